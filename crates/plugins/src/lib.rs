//! External pillars, master tops, returners, sdb and the gpg renderer.

mod ext_nodes;
mod gpg;
mod outside;
mod pillar;
mod returners;
mod sdb;
mod vault;

pub use returners::syslog::facility_code;
use rocksalt_core::{Module, Plugin};
pub use sdb::{has_sdb_address, resolve_sdb};

/// Functions and states that belong with these plug-ins, such as `sdb.get`.
pub static MODULES: &[&Module] = &[&returners::RET, &sdb::MODULE, &vault::MODULE];

static RUNNERS: &[&Module] = &[&sdb::MODULE, &pillar::git::RUNNER, &vault::RUNNER];
static TOPS: &[&Module] = &[&ext_nodes::TOP];
static DRIVERS: &[&Module] = &[&sdb::ENV, &sdb::YAML, &vault::SDB];
static RENDERERS: &[&Module] = &[&gpg::RENDERER];

pub fn table(kind: Plugin) -> &'static [&'static Module] {
    match kind {
        Plugin::Runner => RUNNERS,
        Plugin::Pillar => pillar::SOURCES,
        Plugin::Tops => TOPS,
        Plugin::Sdb => DRIVERS,
        Plugin::Renderer => RENDERERS,
        Plugin::Returner => returners::RETURNERS,
        Plugin::Wheel | Plugin::Beacon | Plugin::Engine | Plugin::Auth => &[],
    }
}
