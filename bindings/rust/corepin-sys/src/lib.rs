//! The declarations of `corepin.h`, which documents them. Most programs want the `corepin` crate.
//!
//! The build links an installed library if pkg-config finds one, and otherwise builds its own.
#![no_std]
#![allow(non_camel_case_types)]

mod declarations;

pub use declarations::*;
