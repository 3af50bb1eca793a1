//! Cron expressions as Python's croniter reads them. `croner` does the search.

use std::cmp::Ordering;

use croner::parser::{CronParser, FixedTimeRule};
use croner::{CivilDate, CivilDateTime, CivilTime, CronDateTime, CronError, Resolution, Weekday};
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp, Zoned};

use crate::moment::{MONTHS, WEEKDAYS, position};

/// A field's least and greatest value, and the names of its values.
type Field = (u32, u32, &'static [&'static str]);

/// In croniter's order: minute, hour, day, month, weekday, and perhaps second and year.
const FIELDS: [Field; 7] =
    [(0, 59, &[]), (0, 23, &[]), (1, 31, &[]), (1, 12, &MONTHS), (0, 6, &WEEKDAYS), (0, 59, &[]), (1970, 2099, &[])];

pub struct Cron(Box<croner::Cron>);

impl Cron {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let mut fields: Vec<String> = text.split_whitespace().map(String::from).collect();
        // What runs in every hour does so when the clocks change, too. Any other time of day comes once a day.
        let is_hourly = text == "@hourly" || fields.get(1).is_some_and(|hour| hour == "*");
        for (written, field) in fields.iter_mut().zip(FIELDS).filter(|_| !text.starts_with('@')) {
            let items: Option<Vec<String>> = written.split(',').map(|item| translate(item, field)).collect();
            *written = items?.join(",");
        }
        if fields.len() > 5 {
            fields[..6].rotate_right(1);
        }
        let rule = if is_hourly { FixedTimeRule::SingleValue } else { FixedTimeRule::All };
        let cron = Self(CronParser::builder().fixed_time_rule(rule).build().parse(&fields.join(" ")).ok()?.into());
        // There is no 31st of February.
        cron.next_after(&Timestamp::UNIX_EPOCH.to_zoned(TimeZone::UTC)).map(|_| cron)
    }

    pub fn next_after(&self, after: &Zoned) -> Option<Timestamp> {
        self.0.find_next_occurrence(&Local(after.clone()), false).ok().map(|next| next.0.timestamp())
    }
}

/// Spells out ranges and steps, since croniter's may go round the end (`22-2`) or have none (`5/20`).
fn translate(item: &str, (least, most, names): Field) -> Option<String> {
    if let Some(weekday) = item.strip_prefix('l').filter(|rest| !rest.is_empty()) {
        return Some(format!("{weekday}l"));
    }
    if let Some(day) = item.strip_prefix('w').filter(|_| names.is_empty()) {
        return Some(format!("{day}w"));
    }
    if !item.contains(['-', '/']) || item.contains(['#', 'l']) && names != MONTHS {
        return Some(item.to_owned());
    }
    let value = |word: &str| {
        let named = position(names, word).map(|index| least + index as u32);
        let sunday = (names == WEEKDAYS && word == "7").then_some(0);
        named.or(sunday).or(word.parse().ok()).filter(|value| (least..=most).contains(value))
    };
    let (range, step) = item.split_once('/').unwrap_or((item, "1"));
    let step: usize = step.parse().ok().filter(|step| *step > 0)?;
    let (first, last) = match range.split_once('-') {
        Some((first, last)) if value(first)? == value(last)? => (least, most),
        Some((first, last)) => (value(first)?, value(last)?),
        None if range == "*" => (least, most),
        None => (value(range)?, most),
    };
    let count = most - least + 1;
    let values = (first..=if last < first { last + count } else { last }).step_by(step);
    Some(values.map(|value| (least + (value - least) % count).to_string()).collect::<Vec<_>>().join(","))
}

/// `croner` knows only a later `jiff`.
#[derive(Clone)]
struct Local(Zoned);

impl CronDateTime for Local {
    fn to_civil(&self) -> CivilDateTime {
        let Self(time) = self;
        CivilDateTime::new(
            CivilDate::from_parts_unchecked(time.year().into(), time.month() as u32, time.day() as u32),
            CivilTime::from_parts_unchecked(time.hour() as u32, time.minute() as u32, time.second() as u32),
        )
    }

    fn civil_weekday(&self) -> Weekday {
        Weekday::from_days_from_sunday(self.0.weekday().to_sunday_zero_offset() as u32)
    }

    fn resolve_civil(&self, civil: CivilDateTime) -> Result<Resolution<Self>, CronError> {
        let [month, day, hour, minute, second] =
            [civil.month(), civil.day(), civil.hour(), civil.minute(), civil.second()].map(|part| part as i8);
        let resolved = DateTime::new(civil.year() as i16, month, day, hour, minute, second, 0).and_then(|civil| {
            let time = self.0.time_zone().to_ambiguous_zoned(civil);
            Ok(match time.offset() {
                AmbiguousOffset::Unambiguous { .. } => Resolution::Single(Self(time.earlier()?)),
                AmbiguousOffset::Fold { .. } => {
                    Resolution::Ambiguous(Self(time.clone().earlier()?), Self(time.later()?))
                }
                AmbiguousOffset::Gap { .. } => Resolution::Gap,
            })
        });
        resolved.map_err(|_| CronError::InvalidDate)
    }

    fn checked_add_seconds(&self, seconds: i64) -> Option<Self> {
        self.0.checked_add(SignedDuration::from_secs(seconds)).ok().map(Self)
    }

    fn cmp_instant(&self, other: &Self) -> Ordering {
        self.0.timestamp().cmp(&other.0.timestamp())
    }
}
