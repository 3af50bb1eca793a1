//! Reads a schedule, and says which of its jobs are due. It does no I/O, and is told the time.

mod call;
mod cron;
mod job;
mod moment;
mod reading;
#[cfg(test)]
mod tests;
mod timetable;

pub use call::Call;
pub use job::Job;
pub use moment::Moment;
pub use reading::{INTERVAL_UNITS, TIME_FORMAT, Whens, schedule_in};
pub use timetable::{Start, Ticket, Timetable};

/// The keys of a schedule that are no jobs, but hold for all of them.
pub const SHARED_SETTINGS: [&str; 4] = ["enabled", "skip_function", "skip_during_range", "splay"];

/// Whether a schedule or a job is switched on. Salt lists the text `false` as off, so here it is.
pub fn is_enabled(settings: &rocksalt_core::Map) -> bool {
    settings.get("enabled").is_none_or(|enabled| enabled.is_truthy() && enabled != "false")
}
