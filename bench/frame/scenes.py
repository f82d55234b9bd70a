"""A node with pods on it, for timing the features that churn does not use.

A scene is a folder with a workload's topology.csv and kubelet.json, and:

  pods.json     the pods that are on the node
  arrival.json  one more pod, whose containers take one CPU each

A feature timer is run as `PROGRAM SCENE`, in an empty folder that it may write to. For each feature
it prints a line "NAME NANOSECONDS": the process's CPU time for one use, the least of three batches
that take at least 10 ms each.
"""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from frame.timing import Command, output
from frame.workloads import Machine, Workload


def pod(name: str, cpu: str, containers: int = 1) -> dict[str, object]:
    resources = {"limits": {"cpu": cpu, "memory": "1Gi"}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "bench"},
        "spec": {
            "containers": [
                {"name": f"app-{index}", "image": "app", "resources": resources}
                for index in range(containers)
            ]
        },
    }


@dataclass(frozen=True)
class Scene:
    """Pods get exclusive CPUs up to 70% of the machine, and the rest are shared."""

    machine: Machine
    pods: int
    containers: int = 1

    def __str__(self) -> str:
        return f"{self.pods:,} pods on {self.machine.cpus:,} CPUs"

    def residents(self) -> list[dict[str, object]]:
        room = int(self.machine.cpus * 0.7) // self.containers
        size = max(room // self.pods, 1)
        return [
            pod(f"{index:036}", str(size) if index < room else "1m", self.containers)
            for index in range(self.pods)
        ]

    def write(self, folder: Path) -> Path:
        folder.mkdir()
        (folder / "topology.csv").write_text("".join(self.machine.lscpu()))
        for name, content in (
            ("kubelet", Workload(self.machine, topology_policy="best-effort").config()),
            ("pods", {"kind": "List", "items": self.residents()}),
            ("arrival", pod("arrival", "1", self.containers)),
        ):
            (folder / f"{name}.json").write_text(json.dumps(content))
        return folder


def time_features(
    timer: Command, scene: Scene, env: Mapping[str, str] | None = None
) -> dict[str, float]:
    """Nanoseconds by feature."""
    with tempfile.TemporaryDirectory() as scratch:
        text = output([*timer, scene.write(Path(scratch, "scene"))], env, cwd=scratch)
    return {name: float(time) for name, time in map(str.split, text.splitlines())}
