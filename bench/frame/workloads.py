"""Machines and churn traces, written once as files that every contestant replays.

A workload is a folder with three files:

  topology.csv  the machine, as `lscpu -p` prints it
  kubelet.json  a KubeletConfiguration: the static policy, with one core reserved
  trace.txt     one step a line, "COUNT NAME": allocate COUNT CPUs, or release NAME if COUNT is 0

The steps before the first release fill the machine and are not timed. After them, a pair is one
allocation with the releases before it.
"""

import functools
import hashlib
import json
import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from frame.build import BUILD

PAIRS = 200_000
THREADS_PER_CORE = 2


@dataclass(frozen=True)
class Machine:
    cpus: int
    sockets: int
    nodes: int
    l3_groups: int
    interleaved: bool = False  # CPU numbers alternate between sockets, as on many Xeons

    @property
    def cores(self) -> int:
        return self.cpus // THREADS_PER_CORE

    def __str__(self) -> str:
        return f"{self.cpus:,} CPUs in {self.nodes} node{'s' if self.nodes > 1 else ''}"

    def lscpu(self) -> Iterator[str]:
        """Numbered as Linux does on x86: the first thread of each core, then the second."""
        yield "# CPU,Core,Socket,Node,,L3\n"
        for cpu in range(self.cpus):
            core = position = cpu % self.cores
            if self.interleaved:
                position = core % self.sockets * self.cores // self.sockets + core // self.sockets
            socket, node, l3 = (
                position * groups // self.cores
                for groups in (self.sockets, self.nodes, self.l3_groups)
            )
            yield f"{cpu},{core},{socket},{node},,{l3}\n"


CPUS_32 = Machine(32, sockets=1, nodes=1, l3_groups=1)
CPUS_128 = Machine(128, sockets=2, nodes=2, l3_groups=2, interleaved=True)
CPUS_384 = Machine(384, sockets=2, nodes=8, l3_groups=24)
CPUS_128_IN_16_NODES = Machine(128, sockets=4, nodes=16, l3_groups=16)
CPUS_768 = Machine(768, sockets=2, nodes=2, l3_groups=24)
CPUS_4096 = Machine(4096, sockets=16, nodes=64, l3_groups=256)


@dataclass(frozen=True)
class Workload:
    machine: Machine
    sizes: tuple[int, ...] = (2, 2, 2, 4, 4, 4, 8, 16)
    occupancy: float = 0.7  # random allocations are released until the next fits in this share
    options: tuple[str, ...] = ()  # the cpuManagerPolicyOptions that are "true"
    topology_policy: str = "none"
    placement: str = "kubelet"
    seed: int = 1

    def config(self) -> dict[str, object]:
        options = dict.fromkeys(self.options, "true")
        if self.placement != "kubelet":  # the default, and a key that kubelet would refuse
            options["placement"] = self.placement
        config: dict[str, object] = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "cpuManagerPolicy": "static",
            "cpuManagerPolicyOptions": options,
            "reservedSystemCPUs": f"0,{self.machine.cores}",
            "topologyManagerPolicy": self.topology_policy,
        }
        if self.topology_policy != "none" and self.machine.nodes > 8:
            config["topologyManagerPolicyOptions"] = {
                "max-allowable-numa-nodes": str(self.machine.nodes)
            }
        return config

    def trace(self) -> Iterator[str]:
        draw = random.Random(self.seed)
        held: list[tuple[str, int]] = []
        room = int(self.machine.cpus * self.occupancy)
        pairs = 0
        while pairs < PAIRS:
            size = draw.choice(self.sizes)
            pairs += pairs > 0 or size > room
            while size > room:
                name, freed = held.pop(draw.randrange(len(held)))
                room += freed
                yield f"0 {name}\n"
            name = str(uuid.UUID(int=draw.getrandbits(128), version=4))
            held.append((name, size))
            room -= size
            yield f"{size} {name}\n"

    @functools.cached_property
    def folder(self) -> Path:
        """The files, written now unless this very code has written them before."""
        key = hashlib.sha256(Path(__file__).read_bytes() + repr(self).encode()).hexdigest()[:8]
        words = (self.machine.cpus, f"{self.machine.nodes}n", *self.options, key)
        folder = BUILD / "workloads" / "-".join(map(str, words))
        if not folder.exists():
            unfinished = folder.with_suffix(".part")
            unfinished.mkdir(parents=True, exist_ok=True)
            (unfinished / "topology.csv").write_text("".join(self.machine.lscpu()))
            (unfinished / "kubelet.json").write_text(json.dumps(self.config(), indent=2))
            (unfinished / "trace.txt").write_text("".join(self.trace()))
            unfinished.rename(folder)
        return folder


CHURN_128 = Workload(CPUS_128)
CHURN_384 = Workload(CPUS_384)
