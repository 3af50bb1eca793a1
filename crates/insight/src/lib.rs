//! `check`, `explain`, `diff` and `verify`. The first three run the real compiler, with a stand-in for the machine.

mod check;
mod compile;
mod diff;
mod explain;
mod findings;
mod minions;
mod page;
mod setup;
mod tree;
mod verify;
mod viewer;
mod world;

pub use check::{Checked, check};
pub use diff::diff;
pub use explain::{Question, explain};
pub use page::Page;
use rocksalt_core::{Error, Map};
pub use setup::Setup;
pub use verify::{Verification, verify};
pub use world::World;

/// The exit status of a command that could not do its work, as in `diff(1)`.
pub const TROUBLE: u8 = 2;

/// What a command has to say.
#[derive(Default)]
pub struct Report {
    /// For standard output.
    pub text: Page,
    /// The same for programs.
    pub data: Map,
    /// For standard error.
    pub notes: Page,
    pub status: u8,
}

impl Report {
    pub fn of_error(error: Error) -> Self {
        let mut report = Self { status: TROUBLE, ..Self::default() };
        report.notes.diagnostic(error.into_diagnostic());
        report
    }
}

/// Such as `1 minion` and `2 minions`.
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
