//! Joins the crates: implements `Dispatch`, and holds the modules that are about the program itself.

mod extensions;
mod identity;
mod modules;
mod registry;
mod reporter;
mod session;

pub use identity::minion_id;
pub use reporter::Reporter;
pub use session::{Session, Surroundings};
