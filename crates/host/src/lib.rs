//! This machine's files, programs and accounts: the boundary to the operating system.

pub mod accounts;
mod crypt;
pub mod environment;
pub mod files;
pub mod guarded;
pub mod network;
pub mod paths;
pub mod process;
mod program;
mod tool;

pub use crypt::crypt;
pub use program::{Finished, Program, succeeded, which};
pub use tool::Tool;
