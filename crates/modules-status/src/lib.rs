//! Functions that report on the machine: status, disk and ps.

mod disk;
mod kernel;
mod minion;
mod monitors;
mod nginx;
mod ps;
mod sockets;
mod status;

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[
    &disk::MODULE,
    &minion::MINION,
    &monitors::DISK,
    &monitors::FIREWALL,
    &monitors::PROCESS,
    &monitors::STATUS,
    &nginx::MODULE,
    &ps::MODULE,
    &sockets::MODULE,
    &status::MODULE,
];
