//! One job of a schedule: when it comes due, and what holds it back.

use std::ops::RangeInclusive;

use jiff::{SignedDuration, Timestamp, Zoned};
use rocksalt_core::Diagnostic;

use crate::cron::Cron;
use crate::{Call, Moment};

pub struct Job {
    /// What in its settings has no effect, or not the one that was meant.
    pub warnings: Vec<Diagnostic>,
    pub(crate) call: Call,
    pub(crate) trigger: Trigger,
    /// In seconds.
    pub(crate) splay: RangeInclusive<u32>,
    pub(crate) is_enabled: bool,
    pub(crate) runs_on_start: bool,
    pub(crate) max_running: usize,
    pub(crate) range: Option<Window>,
    pub(crate) inverts_range: bool,
    pub(crate) skip_range: Option<Window>,
    pub(crate) runs_after_skip_range: bool,
    pub(crate) skip_function: Option<String>,
    pub(crate) after: Option<Moment>,
    pub(crate) until: Option<Moment>,
    /// From `schedule.skip_job` and `schedule.postpone_job`.
    pub(crate) skipped_times: Vec<Moment>,
    pub(crate) extra_times: Vec<Moment>,
}

pub(crate) enum Trigger {
    /// It counts from the last run, or if it is aligned from 1970.
    Every {
        interval: SignedDuration,
        is_aligned: bool,
    },
    Cron(Cron),
    /// With none, the job runs only on request.
    At(Vec<Moment>),
}

impl Trigger {
    pub fn next_after(&self, after: &Zoned) -> Option<Timestamp> {
        match self {
            Self::Every { interval, is_aligned: false } => after.timestamp().checked_add(*interval).ok(),
            Self::Every { interval, is_aligned: true } => {
                let slot = after.timestamp().as_second() / interval.as_secs();
                Timestamp::from_second((slot + 1) * interval.as_secs()).ok()
            }
            Self::Cron(cron) => cron.next_after(after),
            Self::At(moments) => first_after(moments, after),
        }
    }

    pub fn interval(&self) -> Option<SignedDuration> {
        if let Self::Every { interval, .. } = self { Some(*interval) } else { None }
    }
}

pub(crate) fn first_after(moments: &[Moment], after: &Zoned) -> Option<Timestamp> {
    moments.iter().filter_map(|moment| moment.next_after(after)).min()
}

pub(crate) struct Window {
    pub start: Moment,
    pub end: Moment,
}

impl Window {
    pub fn holds(&self, now: &Zoned) -> bool {
        let (Some(start), Some(end)) = (self.start.seen_from(now), self.end.seen_from(now)) else { return false };
        // On a Tuesday, `Monday` is next week's, and `Friday` this week's.
        let has_started = start <= now.timestamp() || (start > end && self.start.is_weekly() && self.end.is_weekly());
        has_started && now.timestamp().as_second() <= end.as_second()
    }
}

/// Why a job that is due does not run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Skip {
    Disabled,
    TooLate,
    TooEarly,
    OutsideRange,
    InsideInvertedRange,
    InsideSkipRange,
    OnRequest,
    MaxRunning,
    Missed,
}

impl Skip {
    /// Salt's `_skip_reason`.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::TooLate => "until_passed",
            Self::TooEarly => "after_not_passed",
            Self::OutsideRange => "not_in_range",
            Self::InsideInvertedRange | Self::InsideSkipRange => "in_skip_range",
            Self::OnRequest => "skip_explicit",
            Self::MaxRunning => "maxrunning",
            Self::Missed => "missed",
        }
    }

    pub fn calls_skip_function(self) -> bool {
        matches!(self, Self::OutsideRange | Self::InsideSkipRange | Self::OnRequest)
    }
}

impl Job {
    pub(crate) fn is_in_skip_range(&self, now: &Zoned) -> bool {
        self.skip_range.as_ref().is_some_and(|range| range.holds(now))
    }

    /// `due` has the times that this run goes by: without its splay, and with it.
    pub(crate) fn hindrance(&self, now: &Zoned, due: &[Timestamp]) -> Option<Skip> {
        let seen = |moment: &Option<Moment>| moment.as_ref()?.seen_from(now);
        let in_range = self.range.as_ref().map(|range| range.holds(now));
        let mut skipped = self.skipped_times.iter().filter_map(|moment| moment.seen_from(now));
        let checks = [
            (Skip::Disabled, !self.is_enabled),
            (Skip::TooLate, seen(&self.until).is_some_and(|until| until <= now.timestamp())),
            (Skip::TooEarly, seen(&self.after).is_some_and(|after| after > now.timestamp())),
            (Skip::OutsideRange, in_range == Some(false) && !self.inverts_range),
            (Skip::InsideInvertedRange, in_range == Some(true) && self.inverts_range),
            (Skip::InsideSkipRange, self.is_in_skip_range(now)),
            (Skip::OnRequest, skipped.any(|time| due.iter().any(|due| due.as_second() == time.as_second()))),
        ];
        checks.into_iter().find(|(_, applies)| *applies).map(|(skip, _)| skip)
    }
}
