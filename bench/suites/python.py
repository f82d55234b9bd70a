"""A pair through the Python package, beside kubelet's and the C ABI's."""

from collections.abc import Iterator

from frame.build import BUILD, ROOT, shell, target
from frame.kubelet import kubelet
from frame.results import Result, overhead, speedup
from frame.timing import Command, c_abi, replayer, side_by_side
from frame.workloads import CHURN_128

ENVIRONMENT = {"PYTHONPATH": str(BUILD / "bindings/python")}


def program(script: str) -> Command:
    target("python-package")
    return [shell("need_python\ncommand -v python3").strip(), "-B", ROOT / "bench" / script]


def run() -> Iterator[Result]:
    python = replayer(program("python_replay.py"), CHURN_128, env=ENVIRONMENT)
    ours, base, peer = side_by_side(python, c_abi(CHURN_128), kubelet(CHURN_128), turns=3)
    yield speedup(f"Python pair, {CHURN_128.machine}", ours, peer, goal=200)
    yield overhead("Python pair against the C ABI's", ours, base, goal=None)
