"""Times each feature through the Python package; frame/scenes.py says how it is run."""

import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import corepin


def report(feature: str, use: Callable[[], object]) -> None:
    # timeit would turn off the garbage collector, which users have on.
    timer = timeit.Timer(use, "import gc; gc.enable()", time.process_time_ns)
    uses = 1
    while timer.timeit(uses) < 1e7:
        uses *= 2
    print(feature, min(timer.repeat(3, uses)) / uses)


def main(scene: Path) -> None:
    topology, config = scene / "topology.csv", scene / "kubelet.json"
    report("open", lambda: corepin.Engine(topology, config).close())
    text = (scene / "pods.json").read_bytes()
    report("read", lambda: corepin.read_pods(text))

    engine = corepin.Engine(topology, config)
    for resident in corepin.read_pods(text):
        engine.admit(resident)

    report("pair", lambda: (engine.allocate("request", 1), engine.release("request")))
    engine.allocate("request", 1)
    report("find", lambda: engine.find("request"))
    report("resize", lambda: (engine.resize("request", 2), engine.resize("request", 1)))
    engine.release("request")

    (pod,) = corepin.read_pods(scene / "arrival.json")
    report("admit", lambda: (engine.admit(pod), engine.release(pod.name)))
    engine.admit(pod)
    report("find-pod", lambda: engine.find_pod(pod.name))
    engine.release(pod.name)
    report("hints", lambda: engine.hints(pod, index=0, limit=255))
    report("capacity", engine.capacity)

    report("snapshot", engine.snapshot)
    report("export", lambda: engine.export_kubelet("cpu_manager_state"))

    def take_over(dry_run: bool) -> None:
        corepin.import_kubelet(
            "cpu_manager_state",
            state_dir="state",
            topology=topology,
            config=config,
            dry_run=dry_run,
        )

    report("import", lambda: take_over(dry_run=True))
    take_over(dry_run=False)
    report("migrate", lambda: corepin.preview_open(topology, state_dir="state"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
