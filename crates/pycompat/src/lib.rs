//! The parts of Python 3.11's standard library that trees depend on. Nothing here knows of Salt.

pub mod base64;
pub mod codecs;
mod cursor;
pub mod difflib;
mod error;
pub mod fnmatch;
mod format;
pub mod hashlib;
pub mod ipaddress;
pub mod json;
mod literal;
mod number;
pub mod path;
pub mod pprint;
pub mod re;
pub mod shlex;
mod strftime;
pub mod text;
pub mod textwrap;
pub mod url;
pub mod version;

pub use error::{Error, Result};
pub use format::{format_value, percent_format, str_format};
pub use literal::literal_eval;
pub use number::{float_to_int, parse_float, parse_int, round, round_float};
pub use strftime::strftime;

/// The largest width, precision or indent accepted, so that a stray number cannot exhaust memory.
pub const MAX_WIDTH: usize = 1 << 24;

/// The most that one formatting or replacement may add to a text.
const MAX_GROWTH: usize = 256 << 20;

/// How deep data and expressions may nest, so that they cannot overflow the stack.
pub const MAX_DEPTH: usize = 256;

/// Python's limit on the decimal digits of an integer that is read from text.
const MAX_DIGITS: usize = 4300;
