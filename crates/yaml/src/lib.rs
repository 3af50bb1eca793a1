//! YAML 1.1 as Salt loads and dumps it. No I/O happens here.
//!
//! Loading goes from libyaml's events to a graph of nodes (`compose`), and from there to values (`construct`).

mod compose;
mod construct;
mod error;
mod hint;
mod libyaml;
mod load;
mod resolve;
mod scalar;

pub use error::{Error, ErrorKind};
pub use load::{Dialect, DuplicateKeys, LoadOptions, load, load_all, load_str};
