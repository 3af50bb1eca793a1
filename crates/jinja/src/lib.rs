//! The Jinja2 language, as its sandboxed environment runs it, with source maps. No I/O happens here.
//!
//! [`Template::parse`] gives a template that threads can share. [`Template::render`] runs it in an
//! [`Environment`], which supplies variables, further filters and other templates. A running template works
//! on mutable [`Object`]s, which are thawed from immutable values and frozen back to them.

mod args;
mod ast;
mod builtins;
mod environment;
mod error;
mod eval;
pub mod limits;
mod object;
mod parse;
mod python;
mod template;

pub use args::{Args, flag, given};
pub use environment::{Environment, Function, Variables};
pub use error::{Error, Result, code};
pub use eval::State;
pub use limits::Limits;
pub use object::{
    Captured, Dict, HostObject, Identities, Item, Iter, LazyEntries, List, Object, Shared, Undefined, chance_results,
    shared_changes,
};
pub use parse::{Syntax, Tag};
pub use template::{Rendered, Template};
