//! The parts of Python 3.11's standard library that trees depend on. Nothing here knows of Salt.

mod error;
pub mod fnmatch;
pub mod ipaddress;
pub mod json;
pub mod path;
pub mod re;
pub mod shlex;
pub mod text;

pub use error::{Error, Result};

/// The largest width, precision or indent accepted, so that a stray number cannot exhaust memory.
pub const MAX_WIDTH: usize = 1 << 24;

/// How deep data and expressions may nest, so that they cannot overflow the stack.
pub const MAX_DEPTH: usize = 256;

/// Python's limit on the decimal digits of an integer that is read from text.
const MAX_DIGITS: usize = 4300;
