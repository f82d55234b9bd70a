"""What durability costs, on the disk that holds the build folder."""

import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from frame.build import BUILD, target
from frame.kubelet import kubelet
from frame.results import Result, at_most, overhead, speedup
from frame.timing import Contestant, replayer, side_by_side
from frame.workloads import CHURN_128, CHURN_384, PAIRS

STORED_PODS = 250


def run() -> Iterator[Result]:
    program = target("bench/state_bench")
    with tempfile.TemporaryDirectory(dir=BUILD) as parent:

        def mode(name: str, rounds: int, pairs: int, *launcher: str) -> Contestant:
            def in_new_folder() -> list[float]:
                folder = tempfile.mkdtemp(dir=parent)
                return replayer([*launcher, program, name, folder], CHURN_128, rounds, pairs)()

            return in_new_folder

        durable, bare, bare_there, peer = side_by_side(
            mode("durable", 10, 50),
            mode("bare", 10, 50),
            # The writer keeps to the reserved CPU, which may be far from the disk's interrupts.
            mode("bare", 10, 50, "taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))),
            kubelet(CHURN_128, pairs=20, state_parent=Path(parent)),
        )
        yield overhead("durable call, to a bare write and fdatasync", durable / 2, bare / 2, 1.5)
        yield overhead("the same, to one on the writer's CPU", durable / 2, bare_there / 2, None)
        yield speedup("durable pair, beside kubelet's with its checkpoint", durable, peer, None)

        many, one = side_by_side(mode("callers-16", 5, 640), mode("callers-1", 5, 80))
        yield speedup("16 waiting callers, to the rate of one", many, one, 5)

        # One long round a turn, since a median of short ones would pass over the checkpoints.
        pairs = PAIRS * 9 // 10
        early, memory = side_by_side(mode("no-wait", 1, pairs), mode("memory", 1, pairs), turns=15)
        yield overhead("pair that returns early, to one in memory", early, memory, 1.2)

        stored = Path(parent, "stored")
        replayer([program, "store", stored], CHURN_384, 1, STORED_PODS)()
        reopen = replayer([program, "open", stored], CHURN_384)
        times, sizes = zip(*(reopen() for _ in range(15)), strict=True)
        label = f"opening {STORED_PODS} stored pods, {CHURN_384.machine}"
        yield at_most(f"{label}: time", statistics.median(times) / 1e6, 10, " ms")
        yield at_most(f"{label}: memory", max(sizes) / 2**20, 8, " MiB")

        yield at_most("idle engine, share of one CPU", 100 * mode("idle", 1, 0)()[0], None, "%")
