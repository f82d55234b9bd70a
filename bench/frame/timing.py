"""Runs contestants in turns, and reduces every one of them to the same statistic.

A replayer is run as `PROGRAM [OPTION...] WORKLOAD ROUNDS PAIRS`. It fills the machine, then times
ROUNDS consecutive rounds of PAIRS pairs. A contestant's figure is the median, over all its rounds,
of the mean wall time of a pair.
"""

import json
import os
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from frame.build import target
from frame.workloads import Workload

Command = Sequence[str | Path]
# Runs once, and returns the nanoseconds a pair of each round.
Contestant = Callable[[], list[float]]

NANOSECONDS = {"ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}


def output(command: Command, env: Mapping[str, str] | None = None, cwd: str | None = None) -> str:
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(
        command, env=environment, cwd=cwd, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def replayer(
    command: Command,
    workload: Workload,
    rounds: int = 20,
    pairs: int = 10_000,
    env: Mapping[str, str] | None = None,
) -> Contestant:
    """A replayer that prints one number a round: its nanoseconds a pair."""
    arguments = [*command, workload.folder, str(rounds), str(pairs)]
    return lambda: [float(line) for line in output(arguments, env).split()]


def google_benchmark(command: Command, name: str) -> list[dict[str, Any]]:
    """The repetitions of one benchmark, as Google Benchmark reports them, counters included."""
    flags = [f"--benchmark_filter=^{name}(/|$)", "--benchmark_format=json"]
    runs = json.loads(output([*command, *flags]))["benchmarks"]
    for run in runs:
        if run.get("error_occurred"):
            raise RuntimeError(f"{run['name']}: {run['error_message']}")
    return [run for run in runs if run["run_type"] == "iteration"]


def google_replayer(
    program: str, name: str, workload: Workload, rounds: int = 20, pairs: int = 10_000
) -> Contestant:
    """A benchmark that Meson's target `program` registers with register_rounds()."""
    command: Command = [target(program), workload.folder, str(rounds), str(pairs)]
    return lambda: [
        run["real_time"] * NANOSECONDS[run["time_unit"]] for run in google_benchmark(command, name)
    ]


def c_abi(workload: Workload, call: str = "request") -> Contestant:
    """libcorepin.so called from C++, with each step as a named "request" or as a "pod"."""
    return google_replayer("bench/c_abi_bench", call, workload)


def side_by_side(*contestants: Contestant, turns: int = 5) -> list[float]:
    """Each one's figure. They alternate, so that a slow spell of the host falls on all alike."""
    rounds: list[list[float]] = [[] for _ in contestants]
    for _ in range(turns):
        for own, contestant in zip(rounds, contestants, strict=True):
            own += contestant()
    return [statistics.median(own) for own in rounds]
