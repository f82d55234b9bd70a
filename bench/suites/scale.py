"""How a pair's cost follows the machine's size and how full it is. Reported, with no goal."""

from collections.abc import Iterator

from frame.results import Result, duration
from frame.timing import c_abi, side_by_side
from frame.workloads import CPUS_32, CPUS_384, CPUS_768, CPUS_4096, Workload


def run() -> Iterator[Result]:
    for label, workload in (
        ("churn", Workload(CPUS_32)),
        ("5% full", Workload(CPUS_384, occupancy=0.05)),
        ("99% full", Workload(CPUS_384, occupancy=0.99)),
        ("odd sizes", Workload(CPUS_384, sizes=(1, 1, 3, 3, 5, 7, 11))),
        ("churn", Workload(CPUS_768)),
        ("churn", Workload(CPUS_4096)),
        ("topology policy", Workload(CPUS_4096, topology_policy="best-effort")),
    ):
        (pair,) = side_by_side(c_abi(workload), turns=3)
        yield Result(f"{label}, {workload.machine}", duration(pair))
