//! Named requests: the hot calls. They are inlined, so that unused options cost nothing.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::{mem, ptr, thread};

use crate::ffi::{self, ErrorSlot, sized};
use crate::{CpuSet, Engine, Error, ErrorKind, Pool, Release, Request, Resize, Result, sys};

/// CPUs held under a name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    pub cpus: CpuSet,
    pub pool: Pool,
    /// Tells this allocation from others that had its name.
    pub generation: u64,
    /// For [`Engine::wait_durable`].
    pub version: u64,
    /// False for a repeat, a dry run and a look-up.
    pub changed: bool,
}

impl Allocation {
    #[inline(always)]
    fn empty(engine: &Engine) -> Self {
        Self {
            cpus: CpuSet::with_words(engine.cpu_words),
            ..Self::default()
        }
    }

    /// Lets `call` fill this in.
    #[inline(always)]
    fn receive<T>(
        &mut self,
        engine: &Engine,
        call: impl FnOnce(&mut sys::corepin_grant) -> T,
    ) -> T {
        let cpus = self.cpus.buffer(engine.cpu_words);
        let mut raw = sized!(corepin_grant { cpus });
        let outcome = call(&mut raw);
        self.pool = Pool::from_raw(raw.pool).unwrap_or_default();
        self.generation = raw.generation;
        self.version = raw.version;
        self.changed = raw.changed != 0;
        outcome
    }
}

/// An [`Allocation`] that is released when dropped, unless it is [kept](Self::keep).
///
/// Only the grant that made or renewed the allocation releases it on drop. That of a repeat is a
/// second view of CPUs that someone may still be running on.
#[derive(Debug)]
#[must_use = "dropping a grant releases its CPUs; call keep() to hold them"]
pub struct Grant<'a> {
    engine: &'a Engine,
    name: Cow<'a, str>,
    allocation: Allocation,
    flags: u32,
    owns: bool,
}

impl Grant<'_> {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Leaves the CPUs held until [`Engine::release`].
    #[inline(always)]
    pub fn keep(mut self) -> Allocation {
        self.owns = false;
        mem::take(&mut self.allocation)
    }

    /// Releases now, also for a repeat, and reports a failure, which a drop cannot. False if the
    /// CPUs had been released or taken over already.
    #[inline]
    pub fn release(mut self) -> Result<bool> {
        self.owns = false;
        if self.flags & sys::COREPIN_DRY_RUN != 0 {
            return Ok(false);
        }
        self.give_back()
    }

    /// Growing keeps every CPU held; shrinking keeps those granted first.
    pub fn resize(&mut self, count: u32) -> Result<()> {
        let mut resize = Resize::to(count);
        resize.flags = self.flags;
        let current = self.engine.find(&self.name)?;
        if current.is_none_or(|current| current.generation != self.generation) {
            let message = format!("this grant no longer holds {:?}", self.name);
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        self.allocation = self.engine.resize(&self.name, resize)?;
        Ok(())
    }

    #[inline(always)]
    fn give_back(&self) -> Result<bool> {
        let mut release = Release::new().generation(self.generation);
        release.flags = self.flags & sys::COREPIN_NO_WAIT;
        self.engine.release_with(&self.name, release)
    }
}

impl Deref for Grant<'_> {
    type Target = Allocation;

    #[inline]
    fn deref(&self) -> &Allocation {
        &self.allocation
    }
}

impl Drop for Grant<'_> {
    #[inline]
    fn drop(&mut self) {
        // Nobody is left to try again if too many calls are in flight.
        while self.owns
            && self
                .give_back()
                .is_err_and(|error| error.kind() == ErrorKind::Busy)
        {
            thread::yield_now();
        }
    }
}

type NodeCounts = [u32; sys::COREPIN_MAX_NODES as usize];

impl Engine {
    /// Grants CPUs under a name. Asking again gives the same CPUs.
    #[inline(always)]
    pub fn allocate<'a, 'r>(
        &'a self,
        name: impl Into<Cow<'a, str>>,
        request: impl Into<Request<'r>>,
    ) -> Result<Grant<'a>> {
        let (name, request) = (name.into(), request.into());
        let mut raw = sized!(corepin_request {
            count: request.count,
            flags: request.flags,
        });
        let node_counts;
        if let Some(counts) = request.node_counts {
            node_counts = self.counts_by_index(counts)?;
            raw.node_counts = node_counts.as_ptr();
            raw.node_counts_length = self.node_ids.len() as u32;
        }
        if let Some(nodes) = request.nodes {
            raw.nodes = self.node_mask(nodes)?;
        }
        if let Some(exact) = request.exact {
            raw.exact = exact.as_constraint()?;
        }
        if let Some(within) = request.within {
            raw.within = within.as_constraint()?;
        }
        let mut allocation = Allocation::empty(self);
        let mut error = ErrorSlot::new();
        // SAFETY: the engine is open, and all that the arguments point to outlives the call.
        allocation.receive(self, |grant| unsafe {
            let status =
                sys::corepin_allocate(self.raw, ffi::text(&name), &raw, grant, error.as_ptr());
            error.check(status, &self.node_ids)
        })?;
        Ok(Grant {
            engine: self,
            name,
            flags: request.flags & (sys::COREPIN_NO_WAIT | sys::COREPIN_DRY_RUN),
            owns: allocation.changed,
            allocation,
        })
    }

    /// Changes the size of a named request, or of a pod's exclusive container, in one step.
    pub fn resize<'r>(&self, name: &str, size: impl Into<Resize<'r>>) -> Result<Allocation> {
        let size = size.into();
        let (name, container) = (ffi::text(name), ffi::text(size.container));
        let mut allocation = Allocation::empty(self);
        let mut error = ErrorSlot::new();
        // SAFETY: the engine is open, and all that the arguments point to outlives the call.
        allocation.receive(self, |grant| unsafe {
            let (count, flags) = (size.count, size.flags);
            let status = sys::corepin_resize(
                self.raw,
                name,
                container,
                count,
                flags,
                grant,
                error.as_ptr(),
            );
            error.check(status, &self.node_ids)
        })?;
        Ok(allocation)
    }

    /// Gives back all that a named request or pod holds. False if there was nothing to give.
    #[inline(always)]
    pub fn release(&self, name: &str) -> Result<bool> {
        self.release_with(name, Release::new())
    }

    #[inline(always)]
    pub fn release_with(&self, name: &str, how: Release<'_>) -> Result<bool> {
        let (name, version) = (ffi::text(name), ptr::null_mut());
        let mut error = ErrorSlot::new();
        let slot = error.as_ptr();
        // SAFETY: the engine is open, and all that the arguments point to outlives the call.
        unsafe {
            let status = match how.container.map(ffi::text) {
                None => {
                    sys::corepin_release(self.raw, name, how.generation, how.flags, version, slot)
                }
                Some(container) => sys::corepin_release_container(
                    self.raw,
                    name,
                    container,
                    how.generation,
                    how.flags,
                    version,
                    slot,
                ),
            };
            error.found(status)
        }
    }

    /// What a named request or a pod holds.
    pub fn find(&self, name: &str) -> Result<Option<Allocation>> {
        self.find_container(name, "")
    }

    pub fn find_container(&self, pod: &str, container: &str) -> Result<Option<Allocation>> {
        let (pod, container) = (ffi::text(pod), ffi::text(container));
        let mut allocation = Allocation::empty(self);
        let mut error = ErrorSlot::new();
        // SAFETY: the engine is open, and all that the arguments point to outlives the call.
        let found = allocation.receive(self, |grant| unsafe {
            let status = sys::corepin_find(self.raw, pod, container, grant, error.as_ptr());
            error.found(status)
        })?;
        Ok(found.then_some(allocation))
    }

    /// Each named request and pod, with the CPUs that it holds, at one version.
    pub fn allocations(&self) -> Result<BTreeMap<String, Allocation>> {
        let snapshot = self.snapshot()?;
        let groups = snapshot.entries.chunk_by(|one, next| one.name == next.name);
        let allocations = groups.map(|entries| {
            let pinned = entries.iter().filter(|entry| {
                entry.container.is_none() || !matches!(entry.pool, Pool::Shared | Pool::Platform)
            });
            let first = pinned.clone().next().unwrap_or(&entries[0]);
            let cpus = pinned.flat_map(|entry| entry.cpus.iter());
            let allocation = Allocation {
                cpus: cpus.chain(first.pod_cpus.iter()).collect(),
                pool: if first.pod_cpus.is_empty() {
                    first.pool
                } else {
                    Pool::Pod
                },
                generation: first.pod_generation,
                version: snapshot.version,
                changed: false,
            };
            (first.name.clone(), allocation)
        });
        Ok(allocations.collect())
    }

    fn counts_by_index(&self, counts: &[(u32, u32)]) -> Result<NodeCounts> {
        let mut by_index: NodeCounts = [0; sys::COREPIN_MAX_NODES as usize];
        for &(node, count) in counts {
            let total = &mut by_index[self.node_index(node)?];
            *total = total.saturating_add(count);
        }
        Ok(by_index)
    }
}
