"""Every feature's CPU time through the C ABI, and each binding's over it, with no goal."""

from collections.abc import Iterator

from frame.build import target
from frame.results import Result, duration, number
from frame.scenes import Scene, time_features
from frame.workloads import CPUS_128
from suites import golang, python, rust

SCENE = Scene(CPUS_128, pods=100)


def run() -> Iterator[Result]:
    timers = {
        "C": ([target("bench/features")], None),
        "Go": ([golang.program("bench/go/features", "go-features")], None),
        "Rust": ([rust.program("features")], rust.ENVIRONMENT),
        "Python": (python.program("python_features.py"), python.ENVIRONMENT),
    }
    times = {name: time_features(timer, SCENE, env) for name, (timer, env) in timers.items()}
    for feature, base in times.pop("C").items():
        ratios = (f"{name} {number(own[feature] / base)}x" for name, own in times.items())
        yield Result(f"{feature}, {SCENE}", duration(base), detail=", ".join(ratios))
