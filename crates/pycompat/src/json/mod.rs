//! Python's `json`, with its messages, its `NaN` and `Infinity`, and integers of any size.

mod read;
mod write;

pub use read::{Error, loads, loads_source, raw_decode};
pub use write::{Options, dumps};
