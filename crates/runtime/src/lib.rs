//! Joins the crates: implements `Dispatch`, and holds the modules that are about the program itself.

mod identity;
mod modules;
mod pillar_runner;
mod reference;
mod refresh;
mod registry;
mod reporter;
mod returners;
mod schedule;
mod session;
mod settings;
mod surroundings;
mod sync;
#[cfg(test)]
mod tests;

pub use identity::minion_id;
pub use modules::RunningJob;
pub use reference::reference;
pub use refresh::{Refresh, pillar_digest, reads_held_pillar};
pub use registry::OWN_RENDERERS;
pub use reporter::{Reporter, details};
pub use returners::send_to_returners;
pub use rocksalt_pyworker::FROM_ROOTS;
pub use rocksalt_render::SharedRenders;
pub use rocksalt_state::master_tops;
pub use schedule::{Board, Live};
pub use session::Session;
pub use settings::{FROM_MASTER, resolve_addresses};
pub use surroundings::{StandIn, Surroundings};
