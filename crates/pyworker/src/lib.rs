//! Runs users' Python extensions in a worker process, which starts when one of them is first needed.

mod answers;
mod catalog;
mod codec;
mod conversation;
mod entries;
mod events;
mod failure;
mod folders;
mod grains;
mod process;
mod resident;

pub use catalog::{BuiltIn, all_modules, apart, has_module, loaded_modules, module_with, reload, replaced_modules};
pub use folders::{FROM_ROOTS, Kind, names};
pub use grains::custom_grains;
pub use process::interpreter;
pub use resident::{Sessions, resident, serves_resident};

/// A Python program that runs pip for the worker's interpreter.
pub const SALT_PIP: &str = include_str!("../python/_rocksalt/extras.py");
