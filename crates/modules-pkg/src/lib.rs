//! Functions and states for packages and repositories.
//!
//! The states and the common functions know a package manager only as a [`provider::Provider`].

mod apk;
mod apt;
mod call;
mod failure;
mod family;
mod functions;
mod holds;
mod inventory;
mod offers;
mod options;
mod package;
mod pacman;
mod provider;
mod refresh;
mod requirement;
mod rpm;
mod stand_in;
mod states;
mod yum;
mod zypper;

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[
    &functions::MODULE,
    &holds::MODULE,
    &states::PKG,
    &states::PKGREPO,
    &apt::PKG,
    &apt::LOWPKG,
    &rpm::PKG,
    &rpm::LOWPKG,
    &yum::PKG,
    &zypper::PKG,
    &pacman::PKG,
    &apk::PKG,
];
