//! From the arguments of a function or a state to a job's settings.

use rocksalt_core::{Diagnostic, Dispatch, Map, Value, closest};
use rocksalt_schedule::{INTERVAL_UNITS, Job, Moment, SHARED_SETTINGS, Whens};

/// In the order of Salt's settings.
const KEYWORDS: &str = "function seconds minutes hours days return_job metadata job_args job_kwargs maxrunning name \
    enabled jid_include splay range when once once_fmt cron returner after return_config return_kwargs until \
    run_on_start skip_during_range run_after_skip_range dry_run";

/// Salt's words for timings that don't go together, after `prefix`. `kinds` ends those about an interval.
pub fn conflict(given: &Map, prefix: &str, kinds: &str) -> Option<String> {
    let has = |key: &str| given.contains_key(key);
    if INTERVAL_UNITS.iter().any(|(unit, _)| has(unit)) && (has("when") || has("cron")) {
        return Some(format!(r#"{prefix}Unable to use "seconds", "minutes", "hours", or "days" with {kinds}."#));
    }
    (has("when") && has("cron")).then(|| r#"Unable to use "when" and "cron" options together.  Ignoring."#.into())
}

pub const WHEN_OR_CRON: &str = r#""when" or "cron" options"#;

/// The error is the comment to fail with. Its place has been reported.
pub fn build(cx: &dyn Dispatch, name: &str, given: &Map) -> Result<Map, String> {
    if name.is_empty() {
        return Err("Job name is required.".into());
    }
    if SHARED_SETTINGS.contains(&name) {
        return Err(format!("{name} is a setting of the whole schedule, and can't be the name of a job."));
    }
    conflict(given, "", WHEN_OR_CRON).map_or(Ok(()), Err)?;
    for (key, kind) in [("job_args", "list"), ("job_kwargs", "dict")] {
        let fits = |value: &Value| if kind == "list" { value.as_list().is_some() } else { value.as_map().is_some() };
        if !given.get(key).is_none_or(fits) {
            return Err(format!("{key} is not a {kind}. please correct and try again."));
        }
    }
    warn_of_unread(cx, name, given);
    let mut item = Map::new();
    item.set_ordered(true);
    for key in KEYWORDS.split(' ') {
        let default = match key {
            "maxrunning" => Some(1.into()),
            "name" => Some(name.into()),
            "enabled" | "jid_include" => Some(true.into()),
            _ => None,
        };
        if let Some(value) = given.get(key).cloned().or(default) {
            item.insert_at(key.trim_start_matches("job_").into(), value, given.origin(key).cloned());
        }
    }
    check(cx, name, &item).map(|()| item)
}

fn warn_of_unread(cx: &dyn Dispatch, name: &str, given: &Map) {
    for (key, _, origin) in given.with_origins().filter(|(key, ..)| !KEYWORDS.split(' ').any(|known| *key == known)) {
        let message = format!("In the scheduled job '{name}', `{key}` is no argument, so nothing reads it");
        let prefixed = KEYWORDS.split(' ').find(|known| known.strip_prefix("job_").is_some_and(|rest| key == rest));
        let meant = prefixed.or_else(|| closest(&key.to_string(), KEYWORDS.split(' ')));
        let warning = Diagnostic::warning("unread-argument", message).at(origin.map(|origin| origin.key.clone()));
        cx.report(Diagnostic { hint: meant.map(|meant| format!("did you mean `{meant}`?")), ..warning });
    }
}

/// Refuses now what the daemon could only log later.
pub fn check(cx: &dyn Dispatch, name: &str, item: &Map) -> Result<(), String> {
    let times = item.get("when").map(Value::one_or_many).unwrap_or_default();
    let is_unread = |time: &Value| Moment::parse(&time.to_string()).is_none();
    // Only a name is worth compiling the pillar for.
    let whens = match times.iter().any(is_unread) {
        true => Whens::new(cx.grain("whens").as_ref(), cx.pillar().unwrap_or_default().get("whens")),
        false => Whens::default(),
    };
    let read = Job::read(name, item, &Map::new(), &whens);
    read.map(|job| job.warnings.into_iter().for_each(|warning| cx.report(warning))).map_err(|error| {
        cx.report(error.diagnostic().clone());
        let invalid = times.iter().find(|time| is_unread(whens.resolve(time)));
        invalid.map_or_else(|| error.to_string(), |time| format!(r#"Schedule item {time} for "when" in invalid."#))
    })
}

/// Whether a job that is listed as `current` needs no change to be `item`.
pub fn is_same(item: &Map, current: &Map) -> bool {
    let mut item = item.clone();
    item.retain(|_, value| !value.is_none());
    item == *current
}
