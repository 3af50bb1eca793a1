//! Jobs: those that run, and those that are on record.

use jiff::civil::DateTime;
use rocksalt_core::{Args, Dispatch, Error, Jid, Map, Module, Result, Value, function, list, map};
use rocksalt_fleet::job_summary::{describe, metadata};
use rocksalt_pycompat::fnmatch;

use crate::ask_everyone;
use crate::job_caches::Cache;

pub static MODULE: Module = Module {
    functions: &[ACTIVE, LOOKUP_JID, LIST_JOB, LIST_JOBS, LIST_JOBS_FILTER, PRINT_JOB, EXIT_SUCCESS, LAST_RUN],
    ..Module::named("jobs")
};

fn shown_with(outputter: Option<String>, data: Value) -> Value {
    outputter.map_or(data.clone(), |outputter| map! { "outputter" => outputter, "data" => data }.into())
}

/// Asks all minions for the jobs that they are running.
#[function]
fn active(cx: &dyn Dispatch, _display_progress: Option<bool>) -> Result<Map> {
    let mut jobs = Map::new();
    for answer in ask_everyone(cx, "saltutil.running")? {
        for job in answer.value().map(Value::one_or_many).unwrap_or_default().iter().filter_map(Value::as_map) {
            let Some(jid) = job.get("jid").map(Value::to_string) else { continue };
            if !jobs.contains_key(&jid) {
                let (_, results) = Cache::default().outcome(cx, &jid)?;
                let mut description = describe(&jid, job);
                description.update(&map! { "Running" => list![], "Returned" => results.keys().collect::<Value>() });
                jobs.insert(&jid, description);
            }
            if let Some(Value::List(running)) = jobs.get_mut(&jid).and_then(|job| job.as_map_mut()?.get_mut("Running"))
            {
                running.push(map! { &answer.minion => job.get("pid") });
            }
        }
    }
    Ok(jobs)
}

/// What each minion returned for a job.
#[function]
fn lookup_jid(
    cx: &dyn Dispatch,
    jid: String,
    #[arg(flatten)] cache: Cache,
    #[arg(default = true)] returned: bool,
    #[arg(default)] missing: bool,
    _display_progress: Option<bool>,
) -> Result<Value> {
    let (minions, results) = cache.outcome(cx, &jid)?;
    let mut all: Map = results.iter().filter(|_| returned).map(|(id, result)| (id, result.get("return"))).collect();
    let silent = minions.iter().filter(|id| missing && !results.contains_key(*id));
    all.extend(silent.map(|id| (id, "Minion did not return")));
    let outputter = results.values().find_map(|result| result.get("out").filter(|name| name.is_truthy()));
    Ok(shown_with(outputter.map(Value::to_string), all.into()))
}

/// A job, with its returns.
#[function]
fn list_job(
    cx: &dyn Dispatch,
    jid: String,
    #[arg(flatten)] cache: Cache,
    _display_progress: Option<bool>,
) -> Result<Map> {
    let mut job = map! { "jid" => &jid };
    job.update(&cache.details(cx, &jid)?);
    Ok(job)
}

/// A job, with its returns, under its id.
#[function]
fn print_job(cx: &dyn Dispatch, jid: String, #[arg(flatten)] cache: Cache) -> Result<Map> {
    Ok(map! { &jid => cache.details(cx, &jid)? })
}

/// For each minion of a job, whether it returned something true.
#[function]
fn exit_success(cx: &dyn Dispatch, jid: String, #[arg(flatten)] cache: Cache) -> Result<Map> {
    let (minions, results) = cache.outcome(cx, &jid)?;
    let mut verdicts: Map = minions.iter().map(|id| (id, false)).collect();
    verdicts.extend(results.iter().map(|(id, result)| (id, result.get("return").is_some_and(Value::is_truthy))));
    Ok(verdicts)
}

#[derive(Args)]
struct Search {
    /// Any one of these entries must be in the job's metadata.
    #[arg(default)]
    search_metadata: Map,
    /// Globs, as a list or with commas.
    #[arg(default)]
    search_function: Vec<String>,
    #[arg(default)]
    search_target: Vec<String>,
}

impl Search {
    fn finds(&self, load: &Map) -> bool {
        let fits = |key: &str, globs: &[String]| {
            let names = load.get(key).map(Value::one_or_many).unwrap_or_default();
            let fits = |glob: &str| names.iter().any(|name| fnmatch::matches(&name.to_string(), glob.trim()));
            globs.is_empty() || globs.iter().flat_map(|globs| globs.split(',')).any(fits)
        };
        let has = |(key, value): (&Value, &Value)| metadata(load).and_then(|metadata| metadata.get(key)) == Some(value);
        (self.search_metadata.is_empty() || self.search_metadata.iter().any(has))
            && fits("fun", &self.search_function)
            && fits("tgt", &self.search_target)
    }
}

fn parse_time(text: &str) -> Result<DateTime> {
    let days = ["%Y, %b %d", "%Y %b %d", "%b %d %Y", "%b %d, %Y", "%d %b %Y", "%Y/%m/%d"];
    let mut formats = days.iter().flat_map(|day| ["", " %H:%M", " %H:%M:%S%.f"].map(|time| format!("{day}{time}")));
    let time = text.parse().ok().or_else(|| formats.find_map(|format| DateTime::strptime(format, text).ok()));
    time.ok_or_else(|| {
        Error::invocation(format!("'{text}' is not a time")).hint("write it as 2026-03-16 19:00, in UTC")
    })
}

/// The stored jobs, or those that fit the search.
#[function]
fn list_jobs(
    cx: &dyn Dispatch,
    #[arg(flatten)] cache: Cache,
    outputter: Option<String>,
    #[arg(flatten)] search: Search,
    start_time: Option<String>,
    end_time: Option<String>,
    _display_progress: Option<bool>,
) -> Result<Value> {
    let bound = |text: Option<String>, default| text.map_or(Ok(default), |text| parse_time(&text));
    let period = bound(start_time, DateTime::MIN)?..=bound(end_time, DateTime::MAX)?;
    let is_in_period =
        |jid: &str| Jid::new(jid).ok().and_then(|jid| jid.time()).is_none_or(|time| period.contains(&time));
    let mut jobs = cache.jobs(cx)?;
    jobs.retain(|(jid, load)| search.finds(load) && is_in_period(jid));
    let found: Map = jobs.iter().map(|(jid, load)| (jid, describe(jid, load))).collect();
    Ok(shown_with(outputter, found.into()))
}

/// The latest `count` jobs, oldest first.
#[function]
fn list_jobs_filter(
    cx: &dyn Dispatch,
    count: usize,
    #[arg(default = true)] filter_find_job: bool,
    #[arg(flatten)] cache: Cache,
    outputter: Option<String>,
    _display_progress: Option<bool>,
) -> Result<Value> {
    let mut jobs = cache.jobs(cx)?;
    jobs.retain(|(_, load)| !filter_find_job || load.str("fun") != Some("saltutil.find_job"));
    let latest = jobs[jobs.len().saturating_sub(count)..].iter().map(|(jid, load)| {
        let mut description = describe(jid, load);
        description.insert("JID", jid);
        description
    });
    Ok(shown_with(outputter, latest.collect()))
}

/// The latest job that fits the search, with its returns. False if there is none.
#[function]
fn last_run(
    cx: &dyn Dispatch,
    #[arg(flatten)] cache: Cache,
    outputter: Option<String>,
    #[arg(default, name = "metadata")] search_metadata: Map,
    #[arg(default, name = "function")] search_function: Vec<String>,
    #[arg(default, name = "target")] search_target: Vec<String>,
    _display_progress: Option<bool>,
) -> Result<Value> {
    let search = Search { search_metadata, search_function, search_target };
    match cache.jobs(cx)?.into_iter().rfind(|(_, load)| search.finds(load)) {
        Some((jid, _)) => Ok(shown_with(outputter, print_job(cx, jid, cache)?.into())),
        None => Ok(false.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_they_are_shown_and_as_iso() {
        let shown = rocksalt_fleet::job_summary::start_time("20260316190000000000");
        assert_eq!(shown, "2026, Mar 16 19:00:00.000000");
        for text in [&shown, "2026, Mar 16 19:00", "2026-03-16 19:00", "2026-03-16T19:00:00"] {
            assert_eq!(parse_time(text).unwrap().to_string(), "2026-03-16T19:00:00");
        }
        assert!(parse_time("teatime").is_err());
    }
}
