"""Stored state, kubelet's file and enforcement, as Python values."""

import json

import pytest

import corepin


def test_state_is_read_and_verified_beside_an_engine(node, tmp_path):
    with pytest.raises(corepin.NotFound):
        corepin.read_state(tmp_path)
    with corepin.Engine(**node, state_dir=tmp_path) as engine:
        engine.allocate("a", 2)
        assert corepin.read_state(tmp_path).entries == engine.snapshot().entries
    assert corepin.verify_state(tmp_path) == []
    for path in tmp_path.iterdir():
        path.write_bytes(b"no state at all")
    with pytest.raises(corepin.Damaged):
        corepin.verify_state(tmp_path)


def test_assignments_go_to_kubelet_and_back(engine, node, tmp_path):
    resources = corepin.Resources(cpu_limit=2000, memory_limit=1)
    engine.admit(corepin.Pod("uid-1", [corepin.Container("l1", resources)]))
    path = tmp_path / "cpu_manager_state"
    engine.export_kubelet(path, mark=True, wait=False)
    marked = json.loads(path.read_text())
    assert engine.export_kubelet(path) == []
    assert json.loads(path.read_text()).keys() < marked.keys()
    assert json.loads(path.read_text())["entries"] == {"uid-1": {"l1": "1,9"}}

    arguments = node | {"state_dir": tmp_path / "state"}
    assert "imported" in [finding.kind for finding in corepin.import_kubelet(path, **arguments)]
    with pytest.raises(corepin.InvalidInput):
        corepin.import_kubelet(path, **arguments)
    assert corepin.import_kubelet(path, **arguments, replace=True, dry_run=True)
    with corepin.Engine(**arguments) as adopted:
        assert adopted.find("uid-1", container="l1").cpus == {1, 9}


def test_a_failed_enforcement_carries_its_findings(engine, tmp_path):
    engine.allocate("a", 2)
    assert engine.enforce([]) == []
    with pytest.raises(corepin.NotEnforced) as caught:
        engine.enforce([corepin.Target(tmp_path, "a")])
    assert "failed" in [finding.kind for finding in caught.value.findings]


def test_version_1_of_kubelets_file_takes_container_ids(node, tmp_path):
    path, state = tmp_path / "cpu_manager_state", tmp_path / "state"
    file = {"policyName": "static", "defaultCpuSet": "0,2-8,10-15", "entries": {"c0ffee": "1,9"}}
    path.write_text(json.dumps(file | {"checksum": 0}))
    corepin.import_kubelet(path, **node, state_dir=state, container_ids={"c0ffee": ("uid", "l1")})
    (entry,) = corepin.read_state(state).entries
    assert (entry.name, entry.container, entry.cpus) == ("uid", "l1", {1, 9})


def test_enforcement_and_its_undoing_on_plain_files(engine, tmp_path):
    first = {
        "cpuset.cpus": "0-15",
        "cpuset.cpus.partition": "member",
        "cpu.max": "max 100000",
        "cpu.weight": "100",
        "default_smp_affinity": "ffff",
    }
    for name, text in first.items():
        (tmp_path / name).write_text(text + "\n")
    (tmp_path / "cpuset.cpus.effective").symlink_to("cpuset.cpus")

    def now():
        return [(tmp_path / name).read_text().strip() for name in first]

    engine.allocate("a", 2)
    targets, undo = [corepin.Target(tmp_path, "a")], tmp_path / "undo"
    assert engine.enforce(targets, dry_run=True)[0].after == {1, 9}
    assert now() == list(first.values())
    engine.enforce(targets, irq_dir=tmp_path, undo_path=undo, partitions=True, irqs_unpinned=True)
    assert (now()[:2], now()[-1]) == (["1,9", "isolated"], "fdfd")
    corepin.undo_enforcement(undo)
    assert now() == list(first.values())
