package corepin

/*
#include "bridge.h"

static failure take_snapshot(uintptr_t engine, corepin_snapshot** snapshot) {
  return TRY(corepin_snapshot_take, ENGINE(engine), snapshot);
}
*/
import "C"

// Entry is one container, or one named request.
type Entry struct {
	Name          string
	Container     string // empty in a named request
	IsPod         bool
	Role          Role
	Pool          Pool
	CPUs          CPUSet // where it runs, whichever the pool
	PodCPUs       CPUSet // its pod's own CPUs, if any
	Generation    uint64
	PodGeneration uint64
	Cgroup        Cgroup
}

// Snapshot is everything held, at one version.
type Snapshot struct {
	Entries []Entry // sorted by name
	Shared  CPUSet
	Version uint64
}

// Snapshot copies everything held, stalling no other caller.
func (e *Engine) Snapshot() (Snapshot, error) {
	var raw *C.corepin_snapshot
	if err := e.call(func() C.failure { return C.take_snapshot(e.handle, &raw) }); err != nil {
		return Snapshot{}, err
	}
	return takeSnapshot(raw), nil
}

// takeSnapshot converts and frees a snapshot.
func takeSnapshot(raw *C.corepin_snapshot) Snapshot {
	defer C.corepin_snapshot_free(raw)
	return Snapshot{
		Entries: collect(func(i C.size_t) *C.corepin_entry { return C.corepin_snapshot_get(raw, i) }, entryOf),
		Shared:  cpuSetOf(C.corepin_snapshot_shared(raw)),
		Version: uint64(C.corepin_snapshot_version(raw)),
	}
}

func entryOf(raw *C.corepin_entry) Entry {
	return Entry{
		Name:          stringOf(raw.name),
		Container:     stringOf(raw.container),
		IsPod:         raw.is_pod != 0,
		Role:          Role(raw.role),
		Pool:          Pool(raw.pool),
		CPUs:          cpuSetOf(raw.cpus),
		PodCPUs:       cpuSetOf(raw.pod_cpus),
		Generation:    uint64(raw.generation),
		PodGeneration: uint64(raw.pod_generation),
		Cgroup:        cgroupOf(raw.cgroup),
	}
}

// Allocations returns the named requests, by name. [Engine.Snapshot] has the pods too.
func (e *Engine) Allocations() (map[string]Grant, error) {
	snapshot, err := e.Snapshot()
	if err != nil {
		return nil, err
	}
	grants := map[string]Grant{}
	for _, entry := range snapshot.Entries {
		if !entry.IsPod {
			grants[entry.Name] = Grant{CPUs: entry.CPUs, Generation: entry.Generation, Version: snapshot.Version, Pool: entry.Pool}
		}
	}
	return grants, nil
}
