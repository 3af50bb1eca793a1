//! What the master counts for Prometheus, under Salt's names where Salt has the same metric.

mod http;
mod labels;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub use http::serve;
use labels::Vocabulary;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use rocksalt_core::{Map, Result, Value};
use rocksalt_wire::events::Event;

use crate::Master;
use crate::requests::Requests;

const PILLAR_SECONDS: [f64; 13] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 60.0];
/// For each `act` of a sign-in's event, its `result`.
const SIGN_INS: [(&str, &str); 5] =
    [("accept", "success"), ("pend", "pending"), ("reject", "rejected"), ("denied", "denied"), ("full", "max_minions")];

type Labelled<M, const N: usize> = Family<[(&'static str, String); N], M>;

/// Counts nothing unless the metrics are served.
#[derive(Default)]
pub struct Metrics(OnceLock<Box<Counts>>);

struct Counts {
    functions: Vocabulary,
    tag_prefixes: Vocabulary,
    published: Labelled<Counter, 1>,
    completed: Labelled<Counter, 2>,
    failed: Counter,
    events: Labelled<Counter, 1>,
    sign_ins: Labelled<Counter, 1>,
    pillar_seconds: Histogram,
    pillar_errors: Counter,
}

/// How many are in a queue. Each holds a [`Place`] meanwhile.
#[derive(Clone, Default)]
pub struct Depth(Arc<AtomicUsize>);

pub struct Place(Depth);

impl Depth {
    pub fn enter(&self) -> Place {
        self.0.fetch_add(1, Relaxed);
        Place(self.clone())
    }

    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

/// A job of several functions has a status for each.
fn has_failed(returned: &Map) -> bool {
    let any = |key: &str, is_bad: fn(&Value) -> bool| match returned.get(key) {
        Some(Value::Map(each)) => each.values().any(is_bad),
        other => other.is_some_and(|status| status.one_or_many().iter().any(is_bad)),
    };
    any("retcode", Value::is_truthy) || any("success", |success| !success.is_truthy())
}

impl Metrics {
    fn switch_on(&self) -> &Counts {
        self.0.get_or_init(|| {
            let counts = Counts {
                functions: Vocabulary::default(),
                tag_prefixes: Vocabulary::default(),
                published: Family::default(),
                completed: Family::default(),
                failed: Counter::default(),
                events: Family::default(),
                sign_ins: Family::default(),
                pillar_seconds: Histogram::new(PILLAR_SECONDS),
                pillar_errors: Counter::default(),
            };
            // A series that starts at its first count hides that one from `increase()`.
            for (_, result) in SIGN_INS {
                counts.sign_ins.get_or_create(&[("result", result.into())]).inc_by(0);
            }
            counts.into()
        })
    }

    /// Takes an event that was fired on this master.
    pub fn hear(&self, event: &Event) {
        let Some(counts) = self.0.get() else { return };
        let parts: Vec<_> = event.tag.splitn(6, '/').collect();
        let prefix = parts.get(usize::from(parts[0] == "salt")).copied();
        counts.events.get_or_create(&[("tag_prefix", counts.tag_prefixes.word(prefix))]).inc();
        let function = || ("fun", counts.functions.word(event.data.str("fun")));
        match parts[..] {
            ["salt", "job", _, "new"] => _ = counts.published.get_or_create(&[function()]).inc(),
            ["salt", "job", _, "ret", _] => {
                let has_failed = has_failed(&event.data);
                counts.completed.get_or_create(&[function(), ("success", (!has_failed).to_string())]).inc();
                counts.failed.inc_by(has_failed.into());
            }
            _ => {}
        }
    }

    pub fn count_sign_in(&self, act: &str) {
        if let Some((counts, (_, result))) = self.0.get().zip(SIGN_INS.into_iter().find(|(known, _)| *known == act)) {
            counts.sign_ins.get_or_create(&[("result", result.into())]).inc();
        }
    }

    pub fn time_pillar(&self, compile: impl FnOnce() -> Result<Map>) -> Result<Map> {
        let (started, pillar) = (Instant::now(), compile());
        if let Some(counts) = self.0.get() {
            counts.pillar_seconds.observe(started.elapsed().as_secs_f64());
            counts.pillar_errors.inc_by(pillar.is_err().into());
        }
        pillar
    }
}

/// The page `/metrics`, in the OpenMetrics text format.
fn page(master: &Master, requests: &Requests) -> Result<String, std::fmt::Error> {
    let (counts, mut all) = (master.bus.metrics.switch_on(), Registry::default());
    all.register("salt_jobs_published", "Jobs sent to minions", counts.published.clone());
    all.register("salt_jobs_completed", "Returns from minions", counts.completed.clone());
    all.register("rocksalt_jobs_failed", "Returns that tell of a failure", counts.failed.clone());
    all.register("salt_events_fired", "Events fired on this master", counts.events.clone());
    all.register("salt_auth_attempts", "Sign-ins of minions", counts.sign_ins.clone());
    all.register("rocksalt_pillar_compile_seconds", "The time that a pillar took", counts.pillar_seconds.clone());
    all.register("rocksalt_pillar_errors", "Pillars that failed to compile", counts.pillar_errors.clone());

    let connected = ConstGauge::new(master.jobs.subscribers.readers() as i64);
    all.register("salt_master_connected_minions_count", "Connections to the publish port", connected);
    if let Ok(descriptors) = std::fs::read_dir("/proc/self/fd") {
        all.register("salt_process_open_fds", "Open file descriptors", ConstGauge::new(descriptors.count() as i64));
    }
    let depths = Labelled::<Gauge, 1>::default();
    for (pool, depth) in requests.depths().into_iter().chain([("reactor", master.bus.reactor.depth.get())]) {
        depths.get_or_create(&[("pool", pool.into())]).set(depth as i64);
    }
    all.register("salt_master_workers_queue_depth", "Work that waits or is under way", depths);

    let (waiting, up, dropped): (Labelled<Gauge, 2>, Labelled<Gauge, 2>, Labelled<Counter, 2>) = Default::default();
    let names = Vocabulary::default();
    for outbox in master.bus.returners.outboxes() {
        let labels = [("setting", outbox.setting.into()), ("returner", names.word(Some(&outbox.returner)))];
        let status = outbox.status();
        waiting.get_or_create(&labels).set(status.waiting as i64);
        up.get_or_create(&labels).set((!status.is_failing).into());
        dropped.get_or_create(&labels).inc_by(status.dropped);
    }
    all.register("rocksalt_returner_queue_depth", "Events, jobs and returns that wait for a returner", waiting);
    all.register("rocksalt_returner_up", "Whether the latest call of a returner worked", up);
    all.register("rocksalt_returner_dropped", "What a returner refused, or its queue had no room for", dropped);

    let mut page = String::new();
    text::encode(&mut page, &all).map(|()| page)
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    #[test]
    fn a_return_fails_if_any_of_its_functions_does() {
        assert!(!has_failed(&map! { "retcode" => 0 }));
        assert!(!has_failed(&map! { "retcode" => map! { "a" => 0 }, "success" => map! { "a" => true } }));
        assert!(has_failed(&map! { "retcode" => 2, "success" => true }));
        assert!(has_failed(&map! { "success" => map! { "a" => true, "b" => false } }));
    }
}
