//! Functions and states for packages and repositories.
//!
//! The states and the common functions know a package manager only as a [`provider::Provider`].

mod apt;
mod failure;
mod functions;
mod holds;
mod package;
mod provider;
mod refresh;
mod requirement;
mod states;

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[&functions::MODULE, &states::PKG, &states::PKGREPO, &apt::PKG, &apt::LOWPKG];
