package corepin

/*
#include "bridge.h"

static failure wait_durable(uintptr_t engine, uint64_t version, uint32_t timeout_ms) {
  return TRY(corepin_wait_durable, ENGINE(engine), version, timeout_ms);
}
static failure open_report(uintptr_t engine, corepin_report** report) {
  return TRY(corepin_open_report, ENGINE(engine), report);
}
static failure preview_open(const corepin_options* options, corepin_report** report) {
  return TRY(corepin_preview_open, options, report);
}
static failure verify_state(const char* state_dir, corepin_report** report) {
  return TRY(corepin_state_verify, state_dir, report);
}
static failure read_state(const char* state_dir, corepin_snapshot** snapshot) {
  return TRY(corepin_state_snapshot, state_dir, snapshot);
}
*/
import "C"

import "time"

// WaitDurable sleeps until `version` is on disk, and returns at once without a state directory.
// [ErrNotDurable] means that the disk is failing or that `timeout` (0: the engine's) ran out.
func (e *Engine) WaitDurable(version uint64, timeout time.Duration) error {
	millis, err := millisOf("timeout", timeout)
	if err != nil {
		return err
	}
	return e.call(func() C.failure { return C.wait_durable(e.handle, C.uint64_t(version), millis) })
}

// Finding is one thing that an operation did or found.
type Finding struct {
	Kind          string // a fixed word, such as "moved"
	Subject       string // a pod, request, file, cgroup or interrupt
	Container     string
	Before, After CPUSet
	Message       string
}

// takeReport converts and frees a report, which may be nil.
func takeReport(report *C.corepin_report) []Finding {
	if report == nil {
		return nil
	}
	defer C.corepin_report_free(report)
	return collect(func(i C.size_t) *C.corepin_finding { return C.corepin_report_get(report, i) },
		func(raw *C.corepin_finding) Finding {
			return Finding{
				Kind:      stringOf(raw.kind),
				Subject:   stringOf(raw.subject),
				Container: stringOf(raw.container),
				Before:    cpuSetOf(raw.before),
				After:     cpuSetOf(raw.after),
				Message:   stringOf(raw.message),
			}
		})
}

// OpenReport returns what [Open] found and did: damage kept aside, and each allocation that had
// to move.
func (e *Engine) OpenReport() ([]Finding, error) {
	var report *C.corepin_report
	err := e.call(func() C.failure { return C.open_report(e.handle, &report) })
	return takeReport(report), err
}

// PreviewOpen returns what [Open] would report. It writes nothing and takes no lock.
func PreviewOpen(options Options) ([]Finding, error) {
	var report *C.corepin_report
	err := options.with(func(raw *C.corepin_options) C.failure { return C.preview_open(raw, &report) })
	return takeReport(report), err
}

// VerifyState reads a state directory, even beside a running engine, and names each copy that is
// "damaged" or "missing". It fails with [ErrNotFound] if there is no state, and with [ErrDamaged]
// if no copy can be read.
func VerifyState(stateDir string) ([]Finding, error) {
	if err := checkPaths(stateDir); err != nil {
		return nil, err
	}
	var memory arena
	defer memory.free()
	var report *C.corepin_report
	err := errorOf(C.verify_state(memory.path(stateDir), &report))
	return takeReport(report), err
}

// ReadState is [VerifyState], giving what is stored.
func ReadState(stateDir string) (Snapshot, error) {
	if err := checkPaths(stateDir); err != nil {
		return Snapshot{}, err
	}
	var memory arena
	defer memory.free()
	var raw *C.corepin_snapshot
	if err := errorOf(C.read_state(memory.path(stateDir), &raw)); err != nil {
		return Snapshot{}, err
	}
	return takeSnapshot(raw), nil
}
