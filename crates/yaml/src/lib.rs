//! YAML 1.1 as Salt loads and dumps it. No I/O happens here.
//!
//! Loading goes from libyaml's events to a graph of nodes (`compose`), and from there to values (`construct`).
//! `simple` is a shorter way for plain files.
//! Dumping picks a tag and text for each scalar (`represent`), and libyaml lays them out.

mod blame;
mod compose;
mod construct;
mod dump;
mod dump_options;
mod error;
mod hint;
mod libyaml;
mod lint;
mod load;
mod lookalike;
mod quote;
mod represent;
mod resolve;
mod scalar;
mod simple;

pub use dump::{dump, serialize, yaml_filter};
pub use dump_options::{DumpOptions, LineBreak, ScalarStyle};
pub use error::{Error, ErrorKind};
pub use load::{Dialect, DuplicateKeys, LoadOptions, load, load_all, load_str, load_with_warnings};
pub use lookalike::LOOKALIKE;
pub use quote::{yaml_dquote, yaml_encode, yaml_squote};
