"""Replays a workload through the Python package, making a set of every grant's CPUs.

Usage: python_replay.py WORKLOAD ROUNDS PAIRS
"""

import sys
import time
from pathlib import Path

import corepin


def play(engine: corepin.Engine, steps: list[tuple[int, str]]) -> None:
    for count, name in steps:
        if not (engine.allocate(name, count).cpus if count else engine.release(name)):
            raise RuntimeError(f"{name} holds nothing")


def main(folder: Path, rounds: int, pairs: int) -> None:
    lines = map(str.split, (folder / "trace.txt").read_text().splitlines())
    steps = [(int(count), name) for count, name in lines]
    start = next(index for index, (count, _) in enumerate(steps) if count == 0)
    ends = [index + 1 for index in range(start, len(steps)) if steps[index][0]][pairs - 1 :: pairs]
    with corepin.Engine(folder / "topology.csv", folder / "kubelet.json") as engine:
        play(engine, steps[:start])
        for number in range(rounds):
            part, start = steps[start : ends[number]], ends[number]
            began = time.perf_counter_ns()
            play(engine, part)
            print((time.perf_counter_ns() - began) / pairs)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
