package corepin

/*
#include "bridge.h"

static failure import_kubelet(const corepin_options* options, const corepin_import* source,
                              corepin_report** report) {
  return TRY(corepin_import_kubelet, options, source, report);
}
static failure export_kubelet(uintptr_t engine, const char* path, uint32_t flags,
                              corepin_report** report) {
  return TRY(corepin_export_kubelet, ENGINE(engine), path, flags, report);
}
*/
import "C"

// ContainerID says whose a runtime's id is. Version 1 of kubelet's file has only those ids.
type ContainerID struct {
	ID, PodUID, Container string
}

// Import says which cpu_manager_state to take, and when. With neither Replace nor IfNewer, a state
// directory that holds allocations is refused.
type Import struct {
	Path string
	IDs  []ContainerID
	// Replace takes the file whatever the directory has; that is kept aside.
	Replace bool
	// IfNewer takes the file only if the directory has no state, or if a stock kubelet has written
	// the file since it was last imported or exported with a mark. A missing file is no error.
	IfNewer bool
	DryRun  bool
}

// ImportKubelet stores kubelet's assignments in options.StateDir, for [Open] with the same
// options. No engine may have the directory. An "imported" finding says that the file was taken.
func ImportKubelet(options Options, source Import) ([]Finding, error) {
	if err := checkPaths(source.Path); err != nil {
		return nil, err
	}
	var memory arena
	defer memory.free()
	ids := make([]C.corepin_container_id, len(source.IDs))
	for i, id := range source.IDs {
		ids[i] = C.corepin_container_id{id: memory.text(id.ID), pod: memory.text(id.PodUID), container: memory.text(id.Container)}
	}
	raw := C.corepin_import{
		size: C.sizeof_corepin_import,
		flags: flagIf(source.Replace, C.COREPIN_IMPORT_REPLACE) |
			flagIf(source.IfNewer, C.COREPIN_IMPORT_IF_NEWER) |
			flagIf(source.DryRun, C.COREPIN_DRY_RUN),
		path:     memory.path(source.Path),
		ids:      copyTo(&memory, ids),
		id_count: C.size_t(len(ids)),
	}
	var report *C.corepin_report
	err := options.with(func(options *C.corepin_options) C.failure { return C.import_kubelet(options, &raw, &report) })
	return takeReport(report), err
}

// ExportMark makes [Engine.ExportKubelet] add a key that kubelet ignores, and drops when it next
// writes the file. [Import.IfNewer] knows by it that the file is only a copy.
const ExportMark Flags = C.COREPIN_EXPORT_MARK

// ExportKubelet replaces the file at `path`, atomically and durably, with a cpu_manager_state that
// a stock kubelet accepts. It names each platform or isolated assignment as "left-out". Of two
// calls at once, either may win. Flags: ExportMark, and NoWait, with which a power cut may bring
// back an earlier file, whole.
func (e *Engine) ExportKubelet(path string, flags Flags) ([]Finding, error) {
	if err := checkPaths(path); err != nil {
		return nil, err
	}
	var memory arena
	defer memory.free()
	var report *C.corepin_report
	err := e.call(func() C.failure { return C.export_kubelet(e.handle, memory.path(path), C.uint32_t(flags), &report) })
	return takeReport(report), err
}
