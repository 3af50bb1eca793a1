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

pub(crate) use crate::args::{flag, given};
use crate::{Object, Result};

pub(crate) fn int_or(argument: Option<Object>, default: i64) -> Result<i64> {
    argument.map_or(Ok(default), |argument| argument.to_int())
}

/// A size, where a negative one counts as zero.
pub(crate) fn size(argument: &Object) -> Result<usize> {
    Ok(usize::try_from(argument.to_int()?).unwrap_or(0))
}
