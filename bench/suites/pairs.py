"""The headline: one allocation and one release through the C ABI, beside kubelet's."""

from collections.abc import Iterator

from frame.kubelet import kubelet
from frame.results import Result, speedup
from frame.timing import c_abi, side_by_side
from frame.workloads import CHURN_128, CHURN_384


def run() -> Iterator[Result]:
    for workload, pairs, floor, goal in (
        (CHURN_128, 200, 2_000, 4_000),
        (CHURN_384, 60, 10_000, 20_000),
    ):
        request, pod, peer = side_by_side(
            c_abi(workload), c_abi(workload, "pod"), kubelet(workload, pairs=pairs), turns=3
        )
        yield speedup(f"pair, {workload.machine}: floor", request, peer, floor)
        yield speedup(f"pair, {workload.machine}: headline", request, peer, goal)
        yield speedup(f"pair as a pod, {workload.machine}", pod, peer, None)
