"""The Topology Manager and the costly policy options, beside kubelet's."""

from collections.abc import Iterator

from frame.kubelet import kubelet
from frame.results import Result, speedup
from frame.timing import c_abi, side_by_side
from frame.workloads import CPUS_128_IN_16_NODES, CPUS_384, Workload


def compare(label: str, workload: Workload, call: str, pairs: int, turns: int, goal: int) -> Result:
    peer = kubelet(workload, pairs=pairs, call=call)
    ours, theirs = side_by_side(c_abi(workload, call), peer, turns=turns)
    return speedup(f"{label}, {workload.machine}", ours, theirs, goal)


def run() -> Iterator[Result]:
    # best-effort searches as hard as the stricter policies and refuses nothing, so the trace holds.
    eight_nodes = Workload(CPUS_384, topology_policy="best-effort")
    yield compare("admission", eight_nodes, "pod", pairs=16, turns=2, goal=10_000)
    sixteen_nodes = Workload(CPUS_128_IN_16_NODES, topology_policy="best-effort")
    yield compare("admission", sixteen_nodes, "pod", pairs=1, turns=1, goal=100_000)

    # A node has 48 CPUs, so each of these requests spans two or three.
    spanning = Workload(
        CPUS_384, sizes=(50, 56, 64, 72, 96, 100), options=("distribute-cpus-across-numa",)
    )
    yield compare("distribute-cpus-across-numa", spanning, "request", pairs=40, turns=3, goal=1_000)
    aligned = Workload(CPUS_384, options=("prefer-align-cpus-by-uncorecache",))
    yield compare("L3 alignment", aligned, "request", pairs=60, turns=3, goal=1_000)
