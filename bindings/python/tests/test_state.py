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
    assert engine.export_kubelet(path) == []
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
