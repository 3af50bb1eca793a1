//! The safe face of libyaml. All of the crate's `unsafe` is in here.
#![allow(unsafe_code)]

mod astral;
mod emitter;
mod parser;

use std::borrow::Cow;
use std::ffi::CStr;

pub(crate) use emitter::{Collection, Emitter, Scalar};
pub(crate) use parser::{Event, Parser, Properties};

/// # Safety
/// `text` is null, or points at a NUL-terminated string that outlives `'a`.
unsafe fn c_text<'a>(text: *const u8) -> Option<Cow<'a, str>> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy())
}
