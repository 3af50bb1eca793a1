//! `file.retention_schedule`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Zoned;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use rocksalt_core::{Args, Converge, Error, FromValue, Map, Outcome, Plan, Result, StateCall, Value, map};

use crate::functions::inspect::readdir;
use crate::home_path::HomePath;
use crate::tree;

/// Thins out a folder of backups, and keeps the first of each recent hour, day, week, month or year.
#[derive(Args)]
pub struct RetentionSchedule {
    name: HomePath,
    /// For `most_recent`, `first_of_hour`, `first_of_day`, `first_of_week`, `first_of_month` and
    /// `first_of_year`: how many to keep, or `all`.
    retain: Map,
    /// How the names give the time. Without it, the time of the last change counts.
    #[arg(default)]
    strptime_format: String,
    /// Not supported.
    timezone: Option<Value>,
}

/// Each name in the folder, with its time if it has one.
type Dated = Vec<(String, Option<DateTime>)>;

impl RetentionSchedule {
    fn time_of(&self, name: &str) -> Option<DateTime> {
        if matches!(name, "." | "..") {
            return None;
        }
        if self.strptime_format.is_empty() {
            return Some(
                Zoned::try_from(self.name.join(name).symlink_metadata().ok()?.modified().ok()?).ok()?.datetime(),
            );
        }
        let parts = strtime::parse(&self.strptime_format, name).ok()?;
        let partial = || Date::new(parts.year().unwrap_or(1900), parts.month().unwrap_or(1), parts.day().unwrap_or(1));
        Some(parts.to_date().or_else(|_| partial()).ok()?.to_datetime(parts.to_time().unwrap_or(Time::midnight())))
    }
}

/// The files that one rule keeps: the first of each of the latest periods.
fn kept_by<'a>(rule: &Value, count: &Value, files: &BTreeMap<DateTime, &'a str>) -> Result<Vec<&'a str>> {
    let count = if *count == "all" { Some(usize::MAX) } else { usize::from_value(count) };
    let count = count.ok_or_else(|| Error::failed(format!("'{rule}' must be a whole number or 'all'")))?;
    // Salt keeps one week more than it is told to.
    let (period, count) = match rule.as_str() {
        Some("first_of_year") => ("%Y", count),
        Some("first_of_month") => ("%Y%m", count),
        Some("first_of_week") => ("%Y%V", count.saturating_add(1)),
        Some("first_of_day") => ("%Y%m%d", count),
        Some("first_of_hour") => ("%Y%m%d%H", count),
        Some("most_recent") => ("%Y%m%d%H%M%S%9f", count),
        _ => return Err(Error::failed(format!("'{rule}' is not a rule of retention"))),
    };
    let firsts: BTreeMap<_, _> =
        files.iter().rev().map(|(time, name)| (time.strftime(period).to_string(), *name)).collect();
    Ok(firsts.into_values().rev().take(count).collect())
}

impl Converge for RetentionSchedule {
    type Found = Dated;
    /// The names to remove, and the changes.
    type Change = (Vec<String>, Map);

    fn observe(&self, _: &StateCall<'_>) -> Result<Dated> {
        self.name.require_given("retention_schedule")?;
        if !self.name.is_dir() {
            return Err(Error::failed("Name provided to file.retention must be a directory"));
        }
        if self.timezone.is_some() && self.strptime_format.is_empty() {
            return Err(Error::unsupported("the argument 'timezone'"));
        }
        Ok(readdir(&self.name)?.into_iter().map(|name| (name.clone(), self.time_of(&name))).collect())
    }

    fn plan(&self, found: Dated) -> Result<Plan<Self::Change>> {
        let files = found.iter().filter_map(|(name, time)| Some(((*time)?, name.as_str()))).collect();
        let mut kept = BTreeSet::new();
        for (rule, count) in self.retain.iter() {
            kept.extend(kept_by(rule, count, &files)?);
        }
        let names = |dated: bool, is_kept: bool| {
            let chosen =
                found.iter().filter(|(name, time)| time.is_some() == dated && kept.contains(&**name) == is_kept);
            chosen.map(|(name, _)| name.clone()).collect::<BTreeSet<_>>().into_iter().rev().collect::<Vec<_>>()
        };
        let doomed = names(true, false);
        let comment = format!("{} backups would have been removed from {}.\n", doomed.len(), self.name);
        if doomed.is_empty() {
            return Ok(Plan::Change { preview: Outcome::success(comment), change: (doomed, Map::new()) });
        }
        let changes =
            map! { "retained" => names(true, true), "deleted" => doomed.clone(), "ignored" => names(false, false) };
        Ok(Plan::Change { preview: Outcome::pending(comment).changes(changes.clone()), change: (doomed, changes) })
    }

    fn apply(&self, _: &StateCall<'_>, (doomed, changes): Self::Change) -> Result<Outcome> {
        doomed.iter().try_for_each(|name| tree::remove(&self.name.join(name)).map(drop))?;
        Ok(Outcome::success(format!("{} backups were removed from {}.\n", doomed.len(), self.name)).changes(changes))
    }
}
