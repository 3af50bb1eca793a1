//! Functions and states that edit text inside files.

mod document;
mod file;
mod hosts;
mod ini;
mod lines;
mod sources;
mod ssh;

use rocksalt_core::Module;

pub static MODULES: &[&Module] =
    &[&file::MODULE, &hosts::HOST, &hosts::HOSTS, &ini::MODULE, &ssh::SSH, &ssh::SSH_AUTH, &ssh::SSH_KNOWN_HOSTS];
