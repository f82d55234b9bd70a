"""Ten times the pods, containers, CPUs, orders or nodes must take about ten times the CPU time."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from frame.build import target
from frame.results import Result, overhead
from frame.scenes import Scene, pod, time_features
from frame.workloads import CPUS_384, Machine

SLACK = 1.5
# The library's other features concern one name, and should not notice how many others there are.
WHOLE_NODE = ("read", "snapshot", "export", "import", "migrate")

PLAN = "plan -t many/topology.csv -c many/kubelet.json"
STORED = "-t large/topology.csv -c large/kubelet.json cpu_manager_state state"
# What is ten times as many, and the command. They run in this order, on write_inputs()'s files.
COMMANDS = {
    "pods: plan as text": f"{PLAN} many/pods.json",
    "pods: plan as JSON and a page": f"{PLAN} many/pods.json -o json --html plan.html",
    "pods: plan from YAML": f"{PLAN} pods.yaml -o jsonl",
    "pods and refused resizes: plan": f"{PLAN} many/pods.json resizes.jsonl -o jsonl",
    "containers a pod: plan": f"{PLAN} wide/pods.json",
    "orders: plan": f"{PLAN} few/pods.json --orders {{orders}}",
    "nodes: plan a fleet": f"{PLAN} few/pods.json --fleet fleet.json",
    "CPUs: topology": "topology large/topology.csv",
    "CPUs: profile": "profile -t large/topology.csv --preset ran-du",
    "CPUs and pods: state import": f"state import --replace {STORED}",
    "CPUs and pods: state show": "state show state",
    "CPUs and pods: state export": "state export state",
    "CPUs and pods: state migrate, with no room": (
        "state migrate --dry-run -t small/topology.csv -c small/kubelet.json state"
    ),
}


def write_inputs(folder: Path, scale: int) -> None:
    folder.mkdir()
    many = Scene(CPUS_384, 2000 * scale)
    many.write(folder / "many")
    Scene(CPUS_384, 100).write(folder / "few")
    Scene(CPUS_384, 100, containers=25 * scale).write(folder / "wide")
    for name, cpus in (("large", 400 * scale), ("small", 100 * scale)):
        Scene(Machine(cpus, sockets=2, nodes=2, l3_groups=10 * scale), 1).write(folder / name)

    # Flow style, in quotes that only YAML has.
    documents = (json.dumps(each, indent=1).replace('"', "'") for each in many.residents())
    (folder / "pods.yaml").write_text("".join(f"---\n{text}\n" for text in documents))
    # The first container grows, and is put back when the second cannot.
    resize = json.dumps({"type": "MODIFIED", "object": pod("resized", "70", containers=2)})
    arrival = json.dumps(pod("resized", "1", containers=2))
    (folder / "resizes.jsonl").write_text(arrival + f"\n{resize}" * many.pods)
    (folder / "fleet.json").write_text(json.dumps([{"name": "node", "count": 500 * scale}]))
    # A checksum of 0 is one that kubelet does not check.
    pinned = range(200 * scale + 1, 400 * scale)
    state = {
        "policyName": "static",
        "defaultCpuSet": f"0-{pinned.start - 1}",
        "entries": {f"pod-{cpu}": {"app": str(cpu)} for cpu in pinned},
        "checksum": 0,
    }
    (folder / "cpu_manager_state").write_text(json.dumps(state))


def cpu_time(arguments: str, folder: Path) -> float:
    command = [str(target("tools/corepin")), *arguments.split()]
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        raise RuntimeError(f"corepin {arguments} ended with status {child.returncode}")
    return (usage.ru_utime + usage.ru_stime) * 1e9


def command_results(folder: Path) -> Iterator[Result]:
    scales = (10, 1)
    for scale in scales:
        write_inputs(folder / str(scale), scale)
    for label, command in COMMANDS.items():
        turns = [
            [cpu_time(command.format(orders=500 * scale), folder / str(scale)) for scale in scales]
            for _ in range(3)
        ]
        large, small = map(min, zip(*turns, strict=True))
        yield overhead(f"10x {label}", large, small, 10 * SLACK)


def library_results() -> Iterator[Result]:
    timer = [target("bench/features")]
    small, large = (time_features(timer, Scene(CPUS_384, pods)) for pods in (100, 1000))
    for feature in small:
        goal = SLACK * (10 if feature in WHOLE_NODE else 1)
        yield overhead(
            f"10x pods: {feature} through the C ABI", large[feature], small[feature], goal
        )


def run() -> Iterator[Result]:
    yield from library_results()
    with tempfile.TemporaryDirectory() as scratch:
        yield from command_results(Path(scratch))
