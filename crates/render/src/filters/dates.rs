//! The `strftime` filter, and the spellings of a date that it reads.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Zoned};
use rocksalt_jinja::{Args, Error, Object, Result};

use super::{Call, Filter, string_or};

const DATE_FORMATS: [&str; 13] = [
    "%Y-%m-%d",
    "%m/%d/%Y",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%Y-%b-%d",
];

pub fn named(name: &str) -> Option<Filter> {
    matches!(name, "strftime" | "date_format").then_some(strftime)
}

fn strftime(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([], [format]) = args.bind("strftime", [], ["format"])?;
    let moment = match (&value, value.as_str()) {
        (Object::None, _) => Some(Zoned::now().datetime()),
        (Object::DateTime(moment), _) => Some(*moment),
        // Salt reads words such as `now` in UTC, and a bare timestamp in the machine's zone.
        (_, Some(text)) => parse(text, Timestamp::now()).or_else(|| local(text.trim().parse().ok()?)),
        _ => value.freeze()?.as_float().and_then(local),
    };
    let unreadable = || {
        Error::wrong_value("Unable to parse the date")
            .hint("give a timestamp, a date such as `2021-03-04 05:06`, or words such as `tomorrow` and `2 weeks ago`")
    };
    Ok(rocksalt_pycompat::strftime(string_or(&format, "%Y-%m-%d")?, moment.ok_or_else(unreadable)?).into())
}

fn local(seconds: f64) -> Option<DateTime> {
    let microseconds = Some((seconds * 1e6).round()).filter(|number| number.is_finite())?;
    Some(TimeZone::system().to_datetime(Timestamp::from_microsecond(microseconds as i64).ok()?))
}

/// Reads a date, a time or both, and then any steps from there, such as `+1 month`.
fn parse(text: &str, now: Timestamp) -> Option<DateTime> {
    let words: Vec<_> = text.split_whitespace().collect();
    let now = TimeZone::UTC.to_datetime(now);
    let read = |count: usize| {
        let steps = steps(&words[count..])?;
        let start = if count == 0 { now } else { absolute(&words[..count], now)? };
        steps.into_iter().try_fold(start, advance)?.with().subsec_nanosecond(0).build().ok()
    };
    (0..=words.len().min(6)).rev().find_map(read).filter(|_| !words.is_empty())
}

fn absolute(words: &[&str], now: DateTime) -> Option<DateTime> {
    let text = words.join(" ");
    if let Some(seconds) = text.strip_prefix('@') {
        return Some(TimeZone::UTC.to_datetime(Timestamp::from_second(seconds.parse().ok()?).ok()?));
    }
    // Any other run of digits is a timestamp.
    if text.parse::<f64>().is_ok() && !matches!(text.len(), 4 | 6 | 8) {
        return None;
    }
    let (last, first) = words.split_last()?;
    let whole = || {
        // A zone is read, and changes nothing.
        let iso = text.trim_end_matches(['Z', 'z']).trim_end_matches(" UTC").parse().ok();
        iso.or_else(|| rfc2822::parse(&text).ok().map(|moment| moment.datetime()))
    };
    match (time(last), first) {
        _ if text.eq_ignore_ascii_case("now") => Some(now),
        (Some(time), []) => Some(now.date().to_datetime(time)),
        (time, _) => whole()
            .or_else(|| date(&text, now.date()).map(DateTime::from))
            .or_else(|| Some(date(&first.join(" "), now.date())?.to_datetime(time?))),
    }
}

fn date(text: &str, today: Date) -> Option<Date> {
    match text.to_lowercase().as_str() {
        "today" | "midnight" => Some(today),
        "tomorrow" => today.tomorrow().ok(),
        "yesterday" => today.yesterday().ok(),
        _ => {
            let dates = DATE_FORMATS.iter().filter_map(|format| strtime::parse(format, text).ok()?.to_date().ok());
            dates.into_iter().find(|date| date.year() >= 1000)
        }
    }
}

fn time(word: &str) -> Option<Time> {
    if word.eq_ignore_ascii_case("noon") {
        return Some(Time::constant(12, 0, 0, 0));
    }
    ["%H:%M:%S", "%H:%M"].iter().find_map(|format| Time::strptime(format, word).ok()).or_else(|| {
        word.parse().ok().filter(|_| matches!(word.len(), 4 | 6) && word.bytes().all(|byte| byte.is_ascii_digit()))
    })
}

fn steps(words: &[&str]) -> Option<Vec<Span>> {
    let (words, sign) = words.strip_suffix(&["ago"]).map_or((words, 1), |words| (words, -1));
    let step = |pair: &[&str]| {
        let [amount, unit] = pair else { return None };
        let amount = match *amount {
            "next" => sign,
            "last" | "previous" => -sign,
            number => i64::from(number.parse::<i32>().ok()?) * sign,
        };
        let span = Span::new();
        let step = match unit.to_lowercase().trim_end_matches('s') {
            "sec" | "second" => span.try_seconds(amount),
            "min" | "minute" => span.try_minutes(amount),
            "hour" => span.try_hours(amount),
            "day" => span.try_days(amount),
            "week" => span.try_weeks(amount),
            "fortnight" => span.try_weeks(2 * amount),
            "month" => span.try_months(amount),
            "year" => span.try_years(amount),
            _ => return None,
        };
        step.ok()
    };
    words.chunks(2).map(step).collect()
}

/// A day that the new month lacks runs over into the next, so a month after 31 January is in March.
fn advance(moment: DateTime, step: Span) -> Option<DateTime> {
    moment.first_of_month().checked_add(step).ok()?.checked_add(Span::new().days(moment.day() - 1)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_count_from_now() {
        let read = |text| parse(text, "2021-01-31T10:20:30Z".parse().unwrap()).map(|moment| moment.to_string());
        assert_eq!(read("now").unwrap(), "2021-01-31T10:20:30");
        assert_eq!(read("tomorrow 12:30").unwrap(), "2021-02-01T12:30:00");
        assert_eq!(read("2 weeks 1 day ago").unwrap(), "2021-01-16T10:20:30");
        assert_eq!(read("next month").unwrap(), "2021-03-03T10:20:30");
        assert_eq!(["", "soon", "1040814000", "86400", "+1 eon"].map(read), [None, None, None, None, None]);
    }
}
