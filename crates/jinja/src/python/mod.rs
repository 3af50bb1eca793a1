//! What Python's built-in types can do: operators, attributes and methods.

mod access;
pub(crate) mod arithmetic;
mod bytes;
mod dates;
pub(crate) mod dicts;
pub(crate) mod format;
mod lists;
pub(crate) mod markup;
mod numbers;
pub(crate) mod sets;
pub(crate) mod slice;
pub(crate) mod sort;
pub(crate) mod strings;

use crate::{Object, Result};

/// An optional argument for which `None` means the same as leaving it out.
pub(crate) fn given(argument: Option<Object>) -> Option<Object> {
    argument.filter(|argument| !argument.is_none())
}

/// The truth of an optional argument.
pub(crate) fn flag(argument: Option<Object>, default: bool) -> Result<bool> {
    argument.map_or(Ok(default), |argument| argument.is_truthy())
}

pub(crate) fn int_or(argument: Option<Object>, default: i64) -> Result<i64> {
    argument.map_or(Ok(default), |argument| argument.to_int())
}

/// A size, where a negative one counts as zero.
pub(crate) fn size(argument: &Object) -> Result<usize> {
    Ok(usize::try_from(argument.to_int()?).unwrap_or(0))
}
