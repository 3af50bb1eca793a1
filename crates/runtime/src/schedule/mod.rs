//! The `schedule` functions and states.

mod board;
mod editing;
mod item;
mod reading;
mod runs;
mod states;
mod view;

pub use board::{Board, Live};
pub use editing::MODULE as EDITING;
pub use reading::MODULE as READING;
use rocksalt_core::{Args, Map, Value, map};
pub use runs::MODULE as RUNS;
pub use states::MODULE as STATES;

/// How a change is made.
#[derive(Args, Clone, Copy)]
struct How {
    /// Only say what would be done.
    #[arg(keyword, default)]
    test: bool,
    /// Save the schedule in `minion.d/_schedule.conf`.
    #[arg(keyword, default = true)]
    persist: bool,
    /// Change only that file, for a minion that is not running.
    #[arg(keyword, default)]
    offline: bool,
}

impl How {
    fn or_test(self, test: bool) -> Self {
        Self { test: self.test || test, ..self }
    }
}

/// What most functions return.
fn verdict(result: bool, comment: impl Into<Value>) -> Map {
    let comment: Value = comment.into();
    map! { "comment" => comment, "result" => result }
}

/// The same, for those that have `changes`.
fn changed(result: bool, comment: impl Into<Value>, changes: Map) -> Map {
    let mut returned = verdict(result, comment);
    returned.insert("changes", changes);
    returned
}

fn unchanged(result: bool, comment: impl Into<Value>) -> Map {
    changed(result, comment, Map::new())
}

fn no_such_job(name: &str) -> String {
    format!("Job {name} does not exist.")
}
