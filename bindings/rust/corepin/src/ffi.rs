//! The C interface's conventions, written once.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{ptr, slice};

use crate::{Error, Result, sys};

/// A zeroed struct with its `size` set, and then these fields.
macro_rules! sized {
    ($name:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        sys::$name {
            size: size_of::<sys::$name>() as _,
            $($field $(: $value)?,)*
            ..Default::default()
        }
    };
}
pub(crate) use sized;

/// Room for a call's error. It is large and untouched on success, so it is not cleared.
pub(crate) struct ErrorSlot(MaybeUninit<sys::corepin_error>);

impl ErrorSlot {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    pub(crate) fn as_ptr(&mut self) -> *mut sys::corepin_error {
        let error = self.0.as_mut_ptr();
        // SAFETY: the field lies in our own storage.
        unsafe { (&raw mut (*error).size).write(size_of::<sys::corepin_error>() as u32) };
        error
    }

    /// # Safety
    /// `status` comes from a call that was given `as_ptr()`.
    #[inline(always)]
    pub(crate) unsafe fn check(&self, status: sys::corepin_status, node_ids: &[u32]) -> Result<()> {
        if status == sys::COREPIN_OK {
            return Ok(());
        }
        // SAFETY: a call that fails fills in the error.
        Err(unsafe { Error::read(status, self.0.as_ptr(), node_ids) })
    }

    /// As `check`, for a call whose `COREPIN_NOT_FOUND` is an answer.
    #[inline(always)]
    pub(crate) unsafe fn found(&self, status: sys::corepin_status) -> Result<bool> {
        if status == sys::COREPIN_NOT_FOUND {
            return Ok(false);
        }
        // SAFETY: the caller's promise.
        unsafe { self.check(status, &[]) }.map(|()| true)
    }
}

#[inline(always)]
pub(crate) fn text(text: &str) -> sys::corepin_text {
    sys::corepin_text {
        data: text.as_ptr().cast(),
        length: text.len(),
    }
}

pub(crate) fn optional_text(value: Option<&str>) -> sys::corepin_text {
    value.map(text).unwrap_or_default()
}

pub(crate) fn path(path: &Path) -> Result<CString> {
    CString::new(path.as_os_str().as_bytes())
        .map_err(|_| Error::invalid(format!("the path {path:?} has a NUL byte")))
}

pub(crate) fn optional_path(value: Option<&Path>) -> Result<Option<CString>> {
    value.map(path).transpose()
}

pub(crate) fn pointer(string: &Option<CString>) -> *const c_char {
    string.as_deref().map_or(ptr::null(), CStr::as_ptr)
}

pub(crate) fn count<T>(items: &[T]) -> Result<u32> {
    u32::try_from(items.len()).map_err(|_| Error::invalid("too many items".into()))
}

#[inline(always)]
pub(crate) fn flag(set: bool, flag: u32) -> u32 {
    u32::from(set) * flag
}

/// # Safety
/// Unless `length` is 0, `data` points to that many values, which stay as they are for `'a`.
pub(crate) unsafe fn items<'a, T>(data: *const T, length: usize) -> &'a [T] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(data, length) }
}

/// # Safety
/// `text` is valid.
pub(crate) unsafe fn string(text: sys::corepin_text) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { items(text.data.cast(), text.length) }).into_owned()
}

/// # Safety
/// `start` is set up to a NUL.
pub(crate) unsafe fn terminated(start: *const c_char) -> String {
    // SAFETY: the caller's promise.
    let string = unsafe { CStr::from_ptr(start) };
    string.to_string_lossy().into_owned()
}

/// # Safety
/// `start` is a static C string.
pub(crate) unsafe fn static_str(start: *const c_char) -> &'static str {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(start) }.to_str().unwrap_or("")
}

/// Converts the items of one of the library's lists, whose getter gives null past the last.
///
/// # Safety
/// Any other pointer from `get` is valid during this call.
pub(crate) unsafe fn collect<T, U>(
    get: impl Fn(usize) -> *const T,
    convert: impl Fn(&T) -> U,
) -> Vec<U> {
    // SAFETY: the caller's promise.
    let items = (0..).map_while(|index| unsafe { get(index).as_ref() });
    items.map(convert).collect()
}
