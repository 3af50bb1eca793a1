//! Beacons and engines: the plug-ins that a daemon keeps running.
//!
//! Each has a thread and a session of its own, so that one which hangs holds up no other. The minion daemon has the
//! table of beacons, and the `beacons` functions ask it over its event bus, with Salt's messages.

mod built_in;
pub mod engines;
mod functions;
mod lacking;
mod running;
mod settings;
mod states;
mod table;
mod watcher;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use built_in::BEACONS;
pub use functions::refresh_beacons;
pub use lacking::lacking;
use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::{Diagnostic, Error, ErrorKind, IoContext, Module, Result, Span};
pub use rocksalt_pyworker::Sessions;
pub use running::Beacons;

pub static MODULES: &[&Module] = &[&functions::MODULE, &functions::SALTUTIL, &states::MODULE];

/// The tag of the questions about beacons.
pub const MANAGE: &str = "manage_beacons";
/// The tag that has the beacons' Python loaded again.
pub const REFRESH: &str = "beacons_refresh";

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
    thread.spawn(work).map(drop).on(format!("a thread for the {name}"))
}

/// A panic must not end a plug-in's thread for good.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::command("it ended unexpectedly")))
}

fn misconfigured(message: impl Into<String>) -> Error {
    Diagnostic::error("config", message).into()
}

/// Logs a plug-in's failures, but not the same one twice in a row.
struct Complaints {
    /// Such as "The beacon 'load'".
    subject: String,
    configured_at: Option<Span>,
    last: Option<String>,
}

impl Complaints {
    fn new(subject: String, configured_at: Option<Span>) -> Self {
        Self { subject, configured_at, last: None }
    }

    fn log(&mut self, what: &str, error: Error) {
        let kind = error.kind();
        let exception = if let ErrorKind::Exception(name) = kind { format!("{name}: ") } else { String::new() };
        let error = error.reword(kind, |message| format!("{} {what}: {exception}{message}", self.subject));
        let place = self.configured_at.clone();
        let error = if error.diagnostic().span.is_some() { error.via("configured at", place) } else { error.at(place) };
        let report = error.diagnostic().report(false);
        if self.last.as_ref() != Some(&report) {
            log::error!("{}", self.last.insert(report));
        }
    }
}
