//! From a job's settings to a [`Job`], or to what is wrong with them. No message quotes a value: it may be a pillar's.

use std::ops::RangeInclusive;

use jiff::SignedDuration;
use rocksalt_core::{Diagnostic, Error, ErrorKind, FromValue, Map, Result, Span, Value, closest};

use crate::cron::Cron;
use crate::job::{Job, Trigger, Window};
use crate::{Call, Moment, is_enabled};

pub const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S";
/// Each with its seconds.
pub const INTERVAL_UNITS: [(&str, u32); 4] = [("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86400)];
/// How many runs of one job may overlap, whatever its settings.
const MOST_RUNNING: usize = 100;
/// With those that Salt adds when it saves a job.
const KEYS: &str = "function func fun name args kwargs seconds minutes hours days cron when once once_fmt splay range \
    after until skip_during_range run_after_skip_range run_on_start maxrunning jid_include enabled metadata return_job \
    returner return_config return_kwargs dry_run skip_explicit run_explicit run";
const TIME_HINT: &str = "write it in quotes, as '5:00pm', 'Monday 17:00' or '2027-05-01 17:00'";

/// The `schedule` of a config or a pillar.
pub fn schedule_in(settings: &Map) -> Result<Map> {
    let Some(schedule) = settings.get("schedule").filter(|schedule| schedule.is_truthy()) else {
        return Ok(Map::new());
    };
    let place = settings.origin("schedule").map(|origin| origin.key.clone());
    let malformed = || Diagnostic::error("config", "`schedule` is no dictionary, so it gives no jobs").at(place).into();
    schedule.as_map().cloned().ok_or_else(malformed)
}

/// The names for times that `whens` gives, in the grains and in the pillar.
#[derive(Clone, Default, PartialEq)]
pub struct Whens(Map);

impl Whens {
    pub fn new(of_grains: Option<&Value>, of_pillar: Option<&Value>) -> Self {
        Self([of_grains, of_pillar].into_iter().flatten().filter_map(Value::as_map).flat_map(Map::iter).collect())
    }

    pub fn resolve<'a>(&'a self, when: &'a Value) -> &'a Value {
        when.as_str().and_then(|name| self.0.get(name)).unwrap_or(when)
    }
}

/// A dictionary of settings, for the job of this name.
#[derive(Clone, Copy)]
struct Reader<'a> {
    name: &'a str,
    settings: &'a Map,
}

impl Job {
    /// `schedule` has the settings that all jobs share.
    pub fn read(name: &str, settings: &Map, schedule: &Map, whens: &Whens) -> Result<Self> {
        let (own, shared) = (Reader { name, settings }, Reader { name, settings: schedule });
        let either = |key| if own.get(key).is_some() { own } else { shared };
        let mut warnings = own.unread_keys();
        let trigger = own.trigger(whens, &mut warnings)?;
        let max_running = own.typed::<usize>("maxrunning")?.unwrap_or(1).clamp(1, MOST_RUNNING);
        let call = own.call(&mut warnings)?;
        Ok(Self {
            splay: either("splay").splay()?,
            is_enabled: is_enabled(schedule) && is_enabled(settings),
            runs_on_start: own.typed("run_on_start")?.unwrap_or(trigger.interval().is_some()),
            max_running: if call.is_shown_running() { max_running } else { MOST_RUNNING },
            range: own.window("range")?,
            inverts_range: own.get("range").and_then(Value::as_map).is_some_and(|range| range.flag("invert")),
            skip_range: either("skip_during_range").window("skip_during_range")?,
            runs_after_skip_range: settings.flag("run_after_skip_range"),
            skip_function: shared.typed("skip_function")?,
            after: own.get("after").map(|time| own.moment("after", time)).transpose()?,
            until: own.get("until").map(|time| own.moment("until", time)).transpose()?,
            skipped_times: own.explicit_times("skip_explicit")?,
            extra_times: own.explicit_times("run_explicit")?,
            call,
            trigger,
            warnings,
        })
    }
}

impl<'a> Reader<'a> {
    fn get(self, key: &str) -> Option<&'a Value> {
        self.settings.get(key).filter(|value| !value.is_none())
    }

    fn span(self, key: &str) -> Option<Span> {
        self.settings.origin(key).map(|origin| origin.key.clone())
    }

    fn fault(self, key: &str, problem: &str) -> Error {
        let message = format!("The scheduled job '{}' can't run: `{key}` {problem}", self.name);
        Error::new(ErrorKind::Invocation, Diagnostic::error("invalid-argument", message).at(self.span(key)))
    }

    fn warning(self, code: &'static str, key: &str, problem: &str) -> Diagnostic {
        Diagnostic::warning(code, format!("In the scheduled job '{}', `{key}` {problem}", self.name)).at(self.span(key))
    }

    fn typed<T: FromValue>(self, key: &str) -> Result<Option<T>> {
        let convert = |value| T::from_value(value).ok_or_else(|| self.fault(key, &format!("must be {}", T::EXPECTED)));
        self.get(key).map(convert).transpose()
    }

    fn unread_keys(self) -> Vec<Diagnostic> {
        let keys = self.settings.keys().map(Value::to_string);
        let unread = keys.filter(|key| !key.starts_with('_') && !KEYS.split(' ').any(|known| known == key));
        let warn = |key: String| {
            let warning = self.warning("unread-argument", &key, "is no setting, so nothing reads it");
            let unprefixed = KEYS.split(' ').find(|known| key.strip_prefix("job_") == Some(*known));
            let meant = unprefixed.or_else(|| closest(&key, KEYS.split(' ')));
            Diagnostic { hint: meant.map(|meant| format!("did you mean `{meant}`?")), ..warning }
        };
        unread.map(warn).collect()
    }

    fn call(self, warnings: &mut Vec<Diagnostic>) -> Result<Call> {
        let key = ["function", "func", "fun"].into_iter().find(|key| self.get(key).is_some()).unwrap_or("function");
        let function: String = self.typed(key)?.ok_or_else(|| self.fault(key, "is missing"))?;
        self.typed::<rocksalt_core::List>("args")?;
        self.typed::<Map>("kwargs")?;
        if self.typed::<Map>("metadata").is_err() {
            warnings.push(self.warning("invalid-argument", "metadata", "is no dictionary, so it is left out"));
        }
        let mut settings = self.settings.clone();
        *settings.get_or_insert("function", ()) = function.into();
        settings.insert("name", self.typed::<String>("name")?.as_deref().unwrap_or(self.name));
        Ok(Call(settings))
    }

    fn trigger(self, whens: &Whens, warnings: &mut Vec<Diagnostic>) -> Result<Trigger> {
        let mut kinds = ["when", "cron", "once"].into_iter().filter_map(|key| Some((key, self.get(key)?)));
        let kind = kinds.next();
        if let (Some((first, _)), Some((second, _))) = (kind, kinds.next()) {
            return Err(self.fault(second, &format!("does not go with `{first}`")));
        }
        if let Some(interval) = self.interval(warnings)? {
            let overruled = |(key, _)| self.warning("unread-argument", key, "has no effect beside an interval");
            warnings.extend(kind.map(overruled));
            return Ok(Trigger::Every { interval, is_aligned: false });
        }
        match kind {
            Some(("cron", text)) => Cron::parse(&text.to_string()).map(Trigger::Cron).ok_or_else(|| {
                self.fault("cron", "is not a cron expression that ever comes due")
                    .hint("its fields are minute, hour, day, month and weekday, as in '30 2 * * mon-fri'")
            }),
            Some(("once", time)) => {
                let format = self.typed::<String>("once_fmt")?;
                let moment = match time {
                    Value::DateTime(_) => Moment::parse(&time.to_string()),
                    _ => Moment::parse_as(format.as_deref().unwrap_or(TIME_FORMAT), &time.to_string()),
                };
                let hint = format!("`once_fmt` is {TIME_FORMAT} by default");
                let fault = || self.fault("once", "is not a date in the form of `once_fmt`").hint(hint);
                Ok(Trigger::At(vec![moment.ok_or_else(fault)?]))
            }
            _ => {
                let times = self.get("when").map(Value::one_or_many).unwrap_or_default().iter();
                times.map(|time| self.moment("when", whens.resolve(time))).collect::<Result<_>>().map(Trigger::At)
            }
        }
    }

    fn interval(self, warnings: &mut Vec<Diagnostic>) -> Result<Option<SignedDuration>> {
        let mut total = None;
        for (key, seconds) in INTERVAL_UNITS {
            let Some(count) = self.typed::<f64>(key)? else { continue };
            if !(0.0..=f64::from(u32::MAX)).contains(&(count * f64::from(seconds))) {
                return Err(self.fault(key, "must not be negative, nor over 136 years"));
            }
            if count.fract() != 0.0 {
                warnings.push(self.warning("invalid-argument", key, "is rounded down to a whole number"));
            }
            *total.get_or_insert(0) += count as i64 * i64::from(seconds);
        }
        Ok(total.map(|seconds: i64| SignedDuration::from_secs(seconds.max(1))))
    }

    fn splay(self) -> Result<RangeInclusive<u32>> {
        let Some(splay) = self.get("splay").filter(|splay| splay.is_truthy()) else { return Ok(0..=0) };
        let bound = |key| splay.get(key).and_then(u32::from_value);
        let range =
            u32::from_value(splay).map(|most| most.min(1)..=most).or_else(|| Some(bound("start")?..=bound("end")?));
        let fault =
            || self.fault("splay", "must be a number of seconds, or have a `start` and an `end` that is no less");
        range.filter(|range| !range.is_empty()).ok_or_else(fault)
    }

    fn moment(self, key: &str, time: &Value) -> Result<Moment> {
        Moment::parse(&time.to_string()).ok_or_else(|| self.fault(key, "has a time that can't be read").hint(TIME_HINT))
    }

    fn window(self, key: &str) -> Result<Option<Window>> {
        let Some(range) = self.get(key).filter(|range| range.is_truthy()) else { return Ok(None) };
        let bound = |name| {
            self.moment(key, range.get(name).ok_or_else(|| self.fault(key, "must have a `start` and an `end`"))?)
        };
        let (start, end) = (bound("start")?, bound("end")?);
        if start.is_never_before(&end) {
            let hint = "for hours that span midnight, give `range` the other hours and `invert: True`";
            return Err(self.fault(key, "must end after it starts").hint(hint));
        }
        Ok(Some(Window { start, end }))
    }

    fn explicit_times(self, key: &str) -> Result<Vec<Moment>> {
        let read = |item: &Value| {
            let format = item.get("time_fmt").and_then(Value::as_str).unwrap_or(TIME_FORMAT);
            let moment = item.get("time").and_then(|time| Moment::parse_as(format, &time.to_string()));
            moment.ok_or_else(|| self.fault(key, "needs a `time` in the form of `time_fmt` in each item"))
        };
        self.get(key).map(Value::one_or_many).unwrap_or_default().iter().map(read).collect()
    }
}
