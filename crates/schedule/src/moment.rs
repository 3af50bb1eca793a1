//! Times as people write them: `5:00pm`, `Monday 17:00`, `May 1`, `2027-05-01T17:00`.

use jiff::civil::{Date, Time, Weekday};
use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ToSpan, Zoned};

pub(crate) const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
pub(crate) const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
/// The longest wait for a 29th of February.
const SEARCHED_DAYS: usize = 8 * 366 + 2;

/// A time of day, on each date that has the parts given. Without an offset, it is in the machine's zone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moment {
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    weekday: Option<Weekday>,
    time: Option<Time>,
    offset: Option<Offset>,
}

/// Where a name, or its first three letters, stands among `names`.
pub(crate) fn position(names: &[&str], word: &str) -> Option<i8> {
    (0..).zip(names).find(|(_, name)| **name == word || name[..3] == *word).map(|(index, _)| index)
}

/// Fails for a part that is given twice.
fn set<T>(part: &mut Option<T>, value: T) -> Option<()> {
    part.replace(value).is_none().then_some(())
}

fn number<T: std::str::FromStr>(digits: &str) -> Option<T> {
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Moment {
    /// Reads the usual forms of Python's dateutil, to the same effect.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(iso) = Pieces::parse(text.trim()) {
            let moment = Self::dated(iso.date(), iso.time(), iso.to_numeric_offset());
            return iso.time_zone_annotation().is_none().then_some(moment);
        }
        let text = text.to_lowercase().replace("a.m.", "am").replace("p.m.", "pm").replace(',', " ");
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace(" am", "am").replace(" pm", "pm");
        let (mut moment, mut numbers) = (Self::default(), Vec::new());
        text.split(' ').try_for_each(|word| moment.take(word, &mut numbers))?;
        // A number alone would be a day of the month, where an hour or a count of seconds was meant.
        if number::<u64>(&text).is_some() {
            return None;
        }
        moment.take_numbers(&numbers)?;
        Date::new(moment.year.unwrap_or(2000), moment.month.unwrap_or(1), moment.day.unwrap_or(1)).ok()?;
        moment.weekday = moment.weekday.filter(|_| moment.day.is_none());
        (moment != Self { offset: moment.offset, ..Self::default() }).then_some(moment)
    }

    /// Reads a whole date, in a format of `strptime`.
    pub fn parse_as(format: &str, text: &str) -> Option<Self> {
        let parts = strtime::parse(format, text).ok()?;
        Some(Self::dated(parts.to_date().ok()?, Some(parts.to_time().ok()?), parts.offset()))
    }

    fn dated(date: Date, time: Option<Time>, offset: Option<Offset>) -> Self {
        Self { year: Some(date.year()), month: Some(date.month()), day: Some(date.day()), weekday: None, time, offset }
    }

    fn take<'a>(&mut self, word: &'a str, numbers: &mut Vec<&'a str>) -> Option<()> {
        match word {
            "at" | "on" | "of" => return Some(()),
            "utc" | "gmt" | "z" => return set(&mut self.offset, Offset::UTC),
            _ if word.starts_with(['+', '-']) => {
                return set(&mut self.offset, strtime::parse("%z", word.replace(':', "")).ok()?.offset()?);
            }
            _ => {}
        }
        if let Some(time) = time_of_day(word) {
            return set(&mut self.time, time);
        }
        for part in word.trim_end_matches('.').split(['-', '/', '.']) {
            if let Some(index) = position(&WEEKDAYS, part) {
                set(&mut self.weekday, Weekday::from_sunday_zero_offset(index).ok()?)?;
            } else if let Some(index) = position(&MONTHS, if part == "sept" { "sep" } else { part }) {
                set(&mut self.month, index + 1)?;
            } else {
                numbers.push(["st", "nd", "rd", "th"].iter().find_map(|end| part.strip_suffix(end)).unwrap_or(part));
            }
        }
        Some(())
    }

    /// The month comes before the day, unless it can't be one.
    fn take_numbers(&mut self, numbers: &[&str]) -> Option<()> {
        let mut short: Vec<i8> = Vec::new();
        for digits in numbers {
            if digits.len() == 4 { set(&mut self.year, number(digits)?)? } else { short.push(number(digits)?) }
        }
        if self.year.is_none() && short.len() + usize::from(self.month.is_some()) == 3 {
            self.year = Some(2000 + i16::from(short.pop()?));
        }
        (self.month, self.day) = match (self.month, &short[..]) {
            (month, []) if month.is_some() || self.year.is_none() => (month, None),
            (month, &[day]) if month.is_some() || self.year.is_none() => (month, Some(day)),
            (None, &[day @ 13..=31, month] | &[month, day]) => (Some(month), Some(day)),
            _ => return None,
        };
        Some(())
    }

    fn zone(&self, now: &Zoned) -> TimeZone {
        self.offset.map_or_else(|| now.time_zone().clone(), TimeZone::fixed)
    }

    /// A time that the clocks skip is as much later, and one that they repeat is the first of the two.
    fn on(&self, date: Date, zone: &TimeZone) -> Option<Timestamp> {
        zone.to_timestamp(date.to_datetime(self.time.unwrap_or(Time::midnight()))).ok()
    }

    /// What it means today: the parts that it lacks are today's, and a weekday is today or the next such day.
    pub(crate) fn seen_from(&self, now: &Zoned) -> Option<Timestamp> {
        let zone = self.zone(now);
        let today = zone.to_datetime(now.timestamp()).date();
        let month = Date::new(self.year.unwrap_or(today.year()), self.month.unwrap_or(today.month()), 1).ok()?;
        let date = month.with().day(self.day.unwrap_or(today.day()).min(month.days_in_month())).build().ok()?;
        let ahead = self.weekday.map_or(0, |weekday| weekday.since(date.weekday()));
        self.on(date.checked_add(ahead.days()).ok()?, &zone)
    }

    pub(crate) fn next_after(&self, after: &Zoned) -> Option<Timestamp> {
        let zone = self.zone(after);
        let yesterday = zone.to_datetime(after.timestamp()).date().yesterday().ok()?;
        let first = self.year.and_then(|year| Date::new(year, 1, 1).ok()).map_or(yesterday, |day| day.max(yesterday));
        let fits = |date: &Date| {
            self.month.is_none_or(|month| month == date.month())
                && self.day.is_none_or(|day| day == date.day())
                && self.weekday.is_none_or(|weekday| weekday == date.weekday())
        };
        let dates = first.series(1.day()).take(SEARCHED_DAYS);
        let dates = dates.take_while(|date| self.year.is_none_or(|year| year == date.year())).filter(fits);
        dates.filter_map(|date| self.on(date, &zone)).find(|time| *time > after.timestamp())
    }

    pub(crate) fn is_weekly(&self) -> bool {
        self.weekday.is_some()
    }

    /// Whether it is not before `other`, on whichever day one asks.
    pub(crate) fn is_never_before(&self, other: &Self) -> bool {
        let shape = |one: &Self| (one.year.is_some(), one.month.is_some(), one.day.is_some(), one.weekday, one.offset);
        let parts = |one: &Self| (one.year, one.month, one.day, one.time.unwrap_or(Time::midnight()));
        shape(self) == shape(other) && parts(self) >= parts(other)
    }
}

fn time_of_day(word: &str) -> Option<Time> {
    let half = [("am", 0), ("pm", 12)].into_iter().find_map(|(end, hours)| Some((word.strip_suffix(end)?, hours)));
    let parts: Vec<&str> = half.map_or(word, |(digits, _)| digits).split([':', 'h']).collect();
    let (hour, minute, second): (i8, _, _) = match parts[..] {
        [hour] if half.is_some() => (number(hour)?, 0, 0),
        [hour, minute] => (number(hour)?, number(minute)?, 0),
        [hour, minute, second] => (number(hour)?, number(minute)?, number(second.split('.').next()?)?),
        _ => return None,
    };
    let hour = half.map_or(Some(hour), |(_, hours)| (hour <= 12).then_some(hour % 12 + hours))?;
    Time::new(hour, minute, second, 0).ok()
}
