"""Replays tests/scenarios, whose README has the format."""

import dataclasses
import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import corepin

FOLDER = Path(__file__).resolve().parents[3] / "tests/scenarios"
SCENARIOS = sorted(FOLDER.glob("*.scenario"))
PODS = {pod.name: pod for pod in corepin.read_pods(FOLDER / "inputs/pods.yaml")}
STATUSES = {
    corepin.Refused: "refused",
    corepin.NotFound: "not_found",
    corepin.InvalidInput: "invalid",
    corepin.LimitExceeded: "limit",
    corepin.Locked: "locked",
}
NOT_FOUND = {"status": "not_found"}


def parse_set(text):
    ranges = ([int(end) for end in part.split("-")] for part in text.split(","))
    return {number for ends in ranges for number in range(ends[0], ends[-1] + 1)}


def show(value):
    if isinstance(value, set | frozenset):
        runs = itertools.groupby(enumerate(sorted(value)), lambda pair: pair[1] - pair[0])
        runs = ([number for _, number in run] for _, run in runs)
        return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else f"{run[0]}" for run in runs)
    return str(int(value)) if isinstance(value, bool) else str(value)


def parse_value(key, text):
    if key in ("nodes", "exact", "within", "subset"):
        return parse_set(text)
    if key == "node_counts":
        return dict(map(int, pair.split(":")) for pair in text.split(","))
    if key in ("topology", "config"):
        return FOLDER / "inputs" / text
    if key == "pod":
        return PODS[text]
    return text if key in ("name", "container", "set") else int(text)


@dataclasses.dataclass
class Step:
    line: str
    command: str
    arguments: dict
    expected: dict

    @classmethod
    def parse(cls, line):
        call, _, answer = line.partition("->")
        command, *words = call.split()
        arguments = {key: parse_value(key, text) for key, text in (w.split("=") for w in words)}
        expected = dict(word.split("=") for word in answer.split())
        return cls(line, command, arguments, {"status": "ok", **expected})


def grant_facts(grant):
    return (
        {"cpus": grant.cpus, "pool": grant.pool, "changed": grant.changed} if grant else NOT_FOUND
    )


def admission_facts(admission):
    if admission is None:
        return NOT_FOUND
    facts = {key: getattr(admission, key) for key in ("qos", "pod_cpus", "shared", "changed")}
    facts |= {
        "containers": ",".join(admission.containers),
        "quota": admission.cgroup.quota_us or -1,
    }
    for name, placed in admission.containers.items():
        facts |= {
            f"{name}.pool": placed.pool,
            f"{name}.cpus": placed.cpus,
            f"{name}.quota": placed.cgroup.quota_us or -1,
            f"{name}.period": placed.cgroup.period_us,
            f"{name}.shares": placed.cgroup.shares,
            f"{name}.weight": placed.cgroup.weight,
            f"{name}.isolated_ignored": placed.isolated_ignored,
        }
    return facts


def findings_facts(findings):
    texts = (f"{f.kind}:{f.subject}:{show(f.before)}:{show(f.after)}" for f in findings)
    return {"findings": ";".join(texts)}


def error_facts(error):
    facts = {"status": STATUSES[type(error)]}
    if isinstance(error, corepin.Refused):
        facts |= {key: "" if value is None else value for key, value in vars(error).items()}
        for key in ("free_cpus", "free_cores"):
            facts[key] = ",".join(map(str, facts[key].values()))
    return facts


class Player:
    """One method a command."""

    def __init__(self, state_dir):
        self.state_dir = state_dir
        self.engine = None
        self.generation = None

    def options(self, state=0, plain_writes=0, **others):
        return {
            "state_dir": self.state_dir if state else None,
            "io_uring": not plain_writes,
        } | others

    def open(self, **arguments):
        if self.engine:
            self.engine.close()
        self.engine = corepin.Engine(**self.options(**arguments))

    def open_second(self, **arguments):
        corepin.Engine(**self.options(**arguments)).close()

    def preview(self, **arguments):
        return findings_facts(corepin.preview_open(**self.options(**arguments)))

    def report(self):
        return findings_facts(self.engine.open_report())

    def info(self):
        info = self.engine.info()
        return dataclasses.asdict(info) | {
            "nodes": set(info.nodes),
            "in_memory": info.storage == "memory",
            "durable": info.durable_version == info.version,
        }

    def allocate(self, name="", no_wait=0, remember=0, **arguments):
        grant = self.engine.allocate(name, wait=not no_wait, **arguments)
        if remember:
            self.generation = grant.generation
        return grant_facts(grant)

    def resize(self, **arguments):
        return grant_facts(self.engine.resize(**arguments))

    def find(self, **arguments):
        return grant_facts(self.engine.find(**arguments))

    def release(self, remembered=0, no_wait=0, **arguments):
        generation = self.generation if remembered else None
        released = self.engine.release(generation=generation, wait=not no_wait, **arguments)
        return {} if released else NOT_FOUND

    def admit(self, **arguments):
        return admission_facts(self.engine.admit(**arguments))

    def find_pod(self, name):
        return admission_facts(self.engine.find_pod(name))

    def hints(self, **arguments):
        answer = self.engine.hints(**arguments)
        texts = (show(hint.nodes) + "*" * hint.preferred for hint in answer.hints)
        return {"any_node": answer.any_node, "hints": ";".join(texts)}

    def cpus(self, set, node=None):
        return {"cpus": self.engine.cpus(set, node)}

    def capacity(self, node=None):
        return dataclasses.asdict(self.engine.capacity(node))

    def snapshot(self):
        snapshot = self.engine.snapshot()
        texts = (
            f"{'/'.join(filter(None, (e.name, e.container)))}:{e.pool}:{show(e.cpus)}"
            for e in snapshot.entries
        )
        return {"shared": snapshot.shared, "entries": ";".join(texts)}

    def wait_durable(self):
        self.engine.wait_durable()


def play(player, steps):
    for step in steps:
        try:
            facts = {"status": "ok"} | (getattr(player, step.command)(**step.arguments) or {})
        except corepin.Error as error:
            facts = error_facts(error)
        assert {key: show(facts.get(key)) for key in step.expected} == step.expected, step.line


def replay(scenario, state_dir):
    lines = scenario.read_text(encoding="utf-8").splitlines()
    steps = (Step.parse(line) for line in lines if line and not line.startswith("#"))
    player = Player(state_dir)
    for step in steps:
        if step.command != "parallel":
            play(player, [step])
            continue
        threads = {}
        for inner in itertools.takewhile(lambda inner: inner.command != "end", steps):
            threads.setdefault(inner.arguments.pop("thread"), []).append(inner)
        rounds = step.arguments["rounds"]
        with ThreadPoolExecutor(len(threads)) as pool:
            for done in [pool.submit(play, player, own * rounds) for own in threads.values()]:
                done.result()
    player.engine.close()


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda path: path.stem)
def test_scenario(scenario, tmp_path):
    replay(scenario, tmp_path / "state")


def test_scenarios_from_many_threads(tmp_path):
    assert SCENARIOS
    runs = SCENARIOS * 3
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(replay, runs, (tmp_path / str(index) for index in range(len(runs)))))
