//! Snapshots, stored state and kubelet's state file.

use std::path::Path;
use std::ptr;
use std::time::Duration;

use crate::ffi::{self, ErrorSlot, flag, sized};
use crate::options::milliseconds;
use crate::{Cgroup, CpuSet, Engine, Options, Pool, Result, Role, sys};

/// One container, or one named request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    pub name: String,
    /// `None` for a named request.
    pub container: Option<String>,
    pub role: Role,
    pub pool: Pool,
    /// Where it runs, whichever the pool.
    pub cpus: CpuSet,
    pub pod_cpus: CpuSet,
    pub cgroup: Cgroup,
    pub generation: u64,
    pub pod_generation: u64,
}

/// Everything held, at one version.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Snapshot {
    pub version: u64,
    pub shared: CpuSet,
    /// Sorted by name.
    pub entries: Vec<Entry>,
}

/// One thing that an operation did or found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// A fixed word, such as "moved".
    pub kind: String,
    /// A pod, request, file, cgroup or interrupt.
    pub subject: String,
    pub container: String,
    pub before: CpuSet,
    pub after: CpuSet,
    pub message: String,
}

/// Version 1 of kubelet's file knows a container only by its runtime's id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContainerId {
    pub id: String,
    /// Its UID.
    pub pod: String,
    pub container: String,
}

/// The options of [`Options::import_kubelet`].
#[derive(Clone, Debug, Default)]
pub struct Import {
    /// Replace whatever state the directory has; it is kept aside.
    pub replace: bool,
    /// Import only if the directory has no state, or a stock kubelet has written the file since.
    pub if_newer: bool,
    pub dry_run: bool,
    pub container_ids: Vec<ContainerId>,
}

/// The options of [`Engine::export_kubelet`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Export {
    /// Let an import with [`Import::if_newer`] know the file for a copy.
    pub mark: bool,
    /// Do not sync the directory: after a power cut the file is whole, but may be an earlier one.
    pub no_wait: bool,
}

/// # Safety
/// `call` passes both pointers to a function of the library, and returns its status.
pub(crate) unsafe fn take_report(
    call: impl FnOnce(*mut *mut sys::corepin_report, *mut sys::corepin_error) -> sys::corepin_status,
) -> Result<Vec<Finding>> {
    let mut raw = ptr::null_mut();
    let mut error = ErrorSlot::new();
    let status = call(&mut raw, error.as_ptr());
    // SAFETY: a report that was set is ours, and is copied before it is freed.
    unsafe {
        let mut findings = Vec::new();
        if !raw.is_null() {
            findings = ffi::collect(
                |index| sys::corepin_report_get(raw, index),
                |found| Finding {
                    kind: ffi::string(found.kind),
                    subject: ffi::string(found.subject),
                    container: ffi::string(found.container),
                    before: CpuSet::from_raw(found.before),
                    after: CpuSet::from_raw(found.after),
                    message: ffi::string(found.message),
                },
            );
            sys::corepin_report_free(raw);
        }
        match error.check(status, &[]) {
            Ok(()) => Ok(findings),
            Err(error) => Err(error.with_findings(findings)),
        }
    }
}

/// # Safety
/// As for `take_report`.
unsafe fn take_snapshot(
    call: impl FnOnce(*mut *mut sys::corepin_snapshot, *mut sys::corepin_error) -> sys::corepin_status,
) -> Result<Snapshot> {
    let mut raw = ptr::null_mut();
    let mut error = ErrorSlot::new();
    let status = call(&mut raw, error.as_ptr());
    // SAFETY: on success the snapshot is ours, and is copied before it is freed.
    unsafe {
        error.check(status, &[])?;
        let entries = ffi::collect(
            |index| sys::corepin_snapshot_get(raw, index),
            |entry| Entry {
                name: ffi::string(entry.name),
                container: (entry.is_pod != 0).then(|| ffi::string(entry.container)),
                role: Role::from_raw(entry.role).unwrap_or_default(),
                pool: Pool::from_raw(entry.pool).unwrap_or_default(),
                cpus: CpuSet::from_raw(entry.cpus),
                pod_cpus: CpuSet::from_raw(entry.pod_cpus),
                cgroup: Cgroup::from_raw(&entry.cgroup),
                generation: entry.generation,
                pod_generation: entry.pod_generation,
            },
        );
        let snapshot = Snapshot {
            version: sys::corepin_snapshot_version(raw),
            shared: CpuSet::from_raw(sys::corepin_snapshot_shared(raw)),
            entries,
        };
        sys::corepin_snapshot_free(raw);
        Ok(snapshot)
    }
}

/// What a state directory holds. Works beside a running engine.
pub fn read_state(state_dir: impl AsRef<Path>) -> Result<Snapshot> {
    let path = ffi::path(state_dir.as_ref())?;
    // SAFETY: the path outlives the call.
    unsafe { take_snapshot(|out, error| sys::corepin_state_snapshot(path.as_ptr(), out, error)) }
}

/// Names each copy of the state that is damaged or missing, and fails if none can be read.
pub fn verify_state(state_dir: impl AsRef<Path>) -> Result<Vec<Finding>> {
    let path = ffi::path(state_dir.as_ref())?;
    // SAFETY: the path outlives the call.
    unsafe { take_report(|out, error| sys::corepin_state_verify(path.as_ptr(), out, error)) }
}

impl Engine {
    pub fn snapshot(&self) -> Result<Snapshot> {
        // SAFETY: the engine is open.
        unsafe { take_snapshot(|out, error| sys::corepin_snapshot_take(self.raw, out, error)) }
    }

    /// What opening found in the stored state, and each allocation that had to move.
    pub fn open_report(&self) -> Result<Vec<Finding>> {
        // SAFETY: the engine is open.
        unsafe { take_report(|out, error| sys::corepin_open_report(self.raw, out, error)) }
    }

    /// Sleeps until `version` is on disk, for at most `timeout` or the engine's own.
    pub fn wait_durable(&self, version: u64, timeout: Option<Duration>) -> Result<()> {
        let timeout_ms = timeout.map_or(0, milliseconds);
        let mut error = ErrorSlot::new();
        // SAFETY: the engine is open.
        unsafe {
            let status = sys::corepin_wait_durable(self.raw, version, timeout_ms, error.as_ptr());
            error.check(status, &[])
        }
    }

    /// Sleeps until every change so far is on disk.
    pub fn flush(&self) -> Result<()> {
        self.wait_durable(self.raw_info()?.version, None)
    }

    /// Writes a `cpu_manager_state` that a stock kubelet accepts, and names what it leaves out.
    pub fn export_kubelet(&self, path: impl AsRef<Path>, how: Export) -> Result<Vec<Finding>> {
        let path = ffi::path(path.as_ref())?;
        let flags =
            flag(how.mark, sys::COREPIN_EXPORT_MARK) | flag(how.no_wait, sys::COREPIN_NO_WAIT);
        // SAFETY: the engine is open, and the path outlives the call.
        unsafe {
            take_report(|out, error| {
                sys::corepin_export_kubelet(self.raw, path.as_ptr(), flags, out, error)
            })
        }
    }
}

impl Options {
    /// Stores the assignments of kubelet's `cpu_manager_state` in the state directory, which no
    /// engine may have open.
    pub fn import_kubelet(&self, path: impl AsRef<Path>, how: &Import) -> Result<Vec<Finding>> {
        let path = ffi::path(path.as_ref())?;
        let ids = how
            .container_ids
            .iter()
            .map(|id| sys::corepin_container_id {
                id: ffi::text(&id.id),
                pod: ffi::text(&id.pod),
                container: ffi::text(&id.container),
            });
        let ids: Vec<_> = ids.collect();
        let source = sys::corepin_import {
            flags: flag(how.replace, sys::COREPIN_IMPORT_REPLACE)
                | flag(how.if_newer, sys::COREPIN_IMPORT_IF_NEWER)
                | flag(how.dry_run, sys::COREPIN_DRY_RUN),
            path: path.as_ptr(),
            ids: ids.as_ptr(),
            id_count: ids.len(),
            ..sized!(corepin_import {})
        };
        // SAFETY: all that the arguments point to outlives the call.
        self.with_raw(|options| unsafe {
            take_report(|out, error| sys::corepin_import_kubelet(options, &source, out, error))
        })
    }
}
