//! What is on record of jobs: in the master's store, and in the job caches that its settings name.

use std::collections::BTreeMap;

use rocksalt_core::args::given;
use rocksalt_core::{Args, Config, Diagnostic, Dispatch, Jid, Map, Plugin, Result, Severity, Store, Value, args, map};
use rocksalt_fleet::job_summary::{describe, load_of, start_time};

/// Salt's names for the master's own records.
const OWN: [&str; 3] = ["", "local_cache", "salt_cache"];

/// The returners that `master_job_cache` or `ext_job_cache` stands for, besides the store.
pub fn named_by(config: &Config, setting: &str) -> Vec<String> {
    let setting = if config.str(setting) == Some("multi_returner") { "multi_returner" } else { setting };
    let names = config.get(setting).map(Value::one_or_many).unwrap_or_default().iter().filter_map(Value::as_str);
    names.filter(|name| !OWN.contains(name)).map(String::from).collect()
}

#[derive(Args, Default)]
pub(crate) struct Cache {
    /// The one returner to ask, in place of the store and the configured job caches.
    ext_source: Option<String>,
}

impl Cache {
    fn store<'a>(&self, cx: &'a dyn Dispatch) -> Result<Option<&'a dyn Store>> {
        given(&self.ext_source).is_none_or(|name| OWN.contains(&name)).then(|| cx.store()).transpose()
    }

    /// Each job cache's answer. One that is not asked for by name may fail, since the store still answers.
    fn ask<T>(&self, cx: &dyn Dispatch, question: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        if let Some(name) = given(&self.ext_source) {
            return Some(name).filter(|name| !OWN.contains(name)).map(question).into_iter().collect();
        }
        let mut names = [named_by(cx.opts(), "ext_job_cache"), named_by(cx.opts(), "master_job_cache")].concat();
        names.dedup();
        let answers = names.iter().filter_map(|name| {
            let warn = |error: rocksalt_core::Error| {
                let message = format!("the job cache '{name}' can't be read, so its jobs may be missing: {error}");
                let fault = error.into_diagnostic();
                cx.report(Diagnostic { severity: Severity::Warning, code: "returner-failed", message, ..fault });
            };
            question(name).map_err(warn).ok()
        });
        Ok(answers.collect())
    }

    /// Each job's id and load, oldest first.
    pub fn jobs(&self, cx: &dyn Dispatch) -> Result<Vec<(String, Map)>> {
        let mut jobs = BTreeMap::new();
        for cached in self.ask(cx, |name| read(cx, name, "get_jids", None))? {
            jobs.extend(cached.iter().map(|(jid, description)| (jid.to_string(), load_of(description))));
        }
        for job in self.store(cx)?.map(Store::jobs).transpose()?.unwrap_or_default() {
            if !job.load.flag("recovered") || !jobs.contains_key(&*job.jid) {
                jobs.insert(job.jid.to_string(), job.load);
            }
        }
        Ok(jobs.into_iter().collect())
    }

    /// A job's description with its minions and their `Result`.
    pub fn details(&self, cx: &dyn Dispatch, jid: &str) -> Result<Map> {
        let (mut load, mut results, mut end_time) = (Map::new(), Map::new(), None);
        let question = |name: &str| {
            let [load, results] = ["get_load", "get_jid"].map(|function| move || read(cx, name, function, Some(jid)));
            Ok((load()?, results()?, ended(cx, name, jid)))
        };
        for (cached_load, cached_results, cached_end) in self.ask(cx, question)? {
            load.update(&cached_load);
            results.update(&cached_results);
            end_time = end_time.or(cached_end);
        }
        if let Some((store, jid)) = self.store(cx)?.zip(Jid::new(jid).ok()) {
            add_stored(store, &jid, &mut load, &mut results)?;
        }
        let mut details = match load.is_empty() {
            true => {
                map! { "Error" => "Cannot contact returner or no job with this jid", "StartTime" => start_time(jid) }
            }
            false => describe(jid, &load),
        };
        details.extend(load.get("Minions").map(|minions| ("Minions", minions)));
        details.insert("Result", results);
        details.extend(end_time.map(|time| ("EndTime", time)));
        Ok(details)
    }

    /// The targeted minions, and the results of those that returned.
    pub fn outcome(&self, cx: &dyn Dispatch, jid: &str) -> Result<(Vec<Value>, Map)> {
        let details = self.details(cx, jid)?;
        let minions = details.get("Minions").map(Value::one_or_many).unwrap_or_default().to_vec();
        Ok((minions, details.get("Result").and_then(Value::as_map).cloned().unwrap_or_default()))
    }
}

fn read(cx: &dyn Dispatch, cache: &str, function: &str, jid: Option<&str>) -> Result<Map> {
    let arguments = jid.map_or(args![], |jid| args![jid]);
    let answer = cx.plugin(Plugin::Returner, &format!("{cache}.{function}"))?.call(cx, &arguments)?;
    Ok(answer.as_map().cloned().unwrap_or_default())
}

fn ended(cx: &dyn Dispatch, cache: &str, jid: &str) -> Option<Value> {
    let function = cx.opts().flag("job_cache_store_endtime").then(|| format!("{cache}.get_endtime"))?;
    cx.plugin(Plugin::Returner, &function).ok()?.call(cx, &args![jid]).ok().filter(Value::is_truthy)
}

/// What the store has goes over what a cache has, which may have been through JSON.
fn add_stored(store: &dyn Store, jid: &Jid, load: &mut Map, results: &mut Map) -> Result<()> {
    let Some(job) = store.job(jid)? else { return Ok(()) };
    if !job.load.flag("recovered") || load.is_empty() {
        *load = job.load;
        load.extend((!job.minions.is_empty()).then(|| ("Minions", job.minions.iter().collect::<Value>())));
    }
    for stored in store.returns(jid)?.iter().filter(|stored| stored.load.contains_key("return")) {
        let mut result = results.get(&*stored.minion).and_then(Value::as_map).cloned().unwrap_or_default();
        let kept = ["return", "retcode", "success", "out"].into_iter();
        result.extend(kept.filter_map(|key| Some((key, stored.load.get(key)?))));
        results.insert(&stored.minion, result);
    }
    Ok(())
}
