//! Config, targets, merging, typed arguments, and the traits that join the other crates.

extern crate self as rocksalt_core;

pub mod accumulator;
pub mod args;
mod conceal;
pub mod config;
pub mod data;
pub mod decrypt;
mod dispatch;
mod error;
mod files;
pub mod logging;
mod master_link;
mod memo;
pub mod merge;
mod module;
mod names;
pub mod render;
pub mod state;
pub mod store;
pub mod target;
pub mod text;
pub mod url;
pub mod version;
pub mod warnings;
pub mod whole_file;

pub use args::{Args, Arguments, FromValue};
pub use conceal::{DISTINCTIVE_BYTES, conceal};
pub use config::Config;
pub use dispatch::{Detached, Dispatch, PillarRequest, Scope};
pub use error::{Error, ErrorKind, IoContext, Result};
pub use files::{Files, Listing};
pub use master_link::MasterLink;
pub use memo::Memo;
pub use module::{Function, Module, Plugin};
pub use names::{Jid, MinionId};
pub use rocksalt_diagnostic::{Diagnostic, MASK, Severity, Source, Span, closest, terminal};
pub use rocksalt_macros::{Args, function};
pub use rocksalt_value::{List, Map, Origin, Value, list, map};
pub use state::{Converge, Outcome, Plan, State, StateCall, StateFunction};
pub use store::Store;
