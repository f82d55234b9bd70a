package corepin

/*
#include "bridge.h"

static failure enforce(uintptr_t engine, const corepin_enforcement* enforcement,
                       corepin_report** report) {
  return TRY(corepin_enforce, ENGINE(engine), enforcement, report);
}
static failure undo_enforcement(const char* undo_path, uint32_t flags, corepin_report** report) {
  return TRY(corepin_undo_enforcement, undo_path, flags, report);
}
*/
import "C"

// Target is a cgroup v2 directory, and whose settings it gets.
type Target struct {
	Cgroup    string
	Name      string // a pod or named request; one that holds nothing gets the shared pool
	Container string // empty for a named request, or for the pod's own cgroup
	Pool      Pool   // with no Name: PoolShared or PoolPlatform
}

// Enforcement lists all that [Engine.Enforce] may write.
type Enforcement struct {
	Targets  []Target
	IRQDir   string // "/proc/irq"; empty leaves interrupts alone
	UndoPath string // a file, made if missing, that keeps the first values; may be empty
	// Partitions makes exclusive and isolated cgroups isolated partitions, where the kernel allows.
	Partitions bool
	// IRQsUnpinned lets interrupts use every CPU that is neither held nor isolated, not only the
	// reserved ones.
	IRQsUnpinned bool
	DryRun       bool
}

// Enforce brings cgroups and interrupts to the engine's present state, shrinking shared cgroups
// first, and reads every effect back. Call it after a change, and before starting the container.
// It returns each write in order, also with [ErrIO], which says that one of them failed.
func (e *Engine) Enforce(enforcement Enforcement) ([]Finding, error) {
	if err := checkPaths(enforcement.IRQDir, enforcement.UndoPath); err != nil {
		return nil, err
	}
	var memory arena
	defer memory.free()
	targets := make([]C.corepin_target, len(enforcement.Targets))
	for i, target := range enforcement.Targets {
		if err := checkPaths(target.Cgroup); err != nil {
			return nil, err
		}
		targets[i] = C.corepin_target{
			cgroup:    memory.path(target.Cgroup),
			name:      memory.text(target.Name),
			container: memory.text(target.Container),
			pool:      C.uint64_t(target.Pool),
		}
	}
	raw := C.corepin_enforcement{
		size: C.sizeof_corepin_enforcement,
		flags: flagIf(enforcement.Partitions, C.COREPIN_ENFORCE_PARTITIONS) |
			flagIf(enforcement.IRQsUnpinned, C.COREPIN_ENFORCE_IRQS_UNPINNED) |
			flagIf(enforcement.DryRun, C.COREPIN_DRY_RUN),
		targets:      copyTo(&memory, targets),
		target_count: C.uint32_t(len(targets)),
		target_size:  C.sizeof_corepin_target,
		irq_dir:      memory.path(enforcement.IRQDir),
		undo_path:    memory.path(enforcement.UndoPath),
	}
	var report *C.corepin_report
	err := e.call(func() C.failure { return C.enforce(e.handle, &raw, &report) })
	return takeReport(report), err
}

// UndoEnforcement puts back what the calls that were given `undoPath` have changed since boot, and
// empties the file. Its results are those of [Engine.Enforce]. Flags: DryRun.
func UndoEnforcement(undoPath string, flags Flags) ([]Finding, error) {
	if err := checkPaths(undoPath); err != nil {
		return nil, err
	}
	var memory arena
	defer memory.free()
	var report *C.corepin_report
	err := errorOf(C.undo_enforcement(memory.path(undoPath), C.uint32_t(flags), &report))
	return takeReport(report), err
}
