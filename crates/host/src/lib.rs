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

/// Whether the machine was booted with systemd. In a container it is often only installed.
pub fn runs_systemd() -> bool {
    std::path::Path::new("/run/systemd/system").exists()
}
