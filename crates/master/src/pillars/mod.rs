//! What the master knows of the pillars that it has served, and the minions may not: why one failed, and that one is
//! out of date. It goes to the operator beside a return, and so works for Salt's minions too.

mod changes;
mod refresh;
mod stale;

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::{Instant, SystemTime};

pub use refresh::keep_fresh;
use rocksalt_core::store::Bank;
use rocksalt_core::{Diagnostic, Map, MinionId, PillarRequest, Result, Severity};
use rocksalt_runtime::pillar_digest;
pub use stale::Question;

use crate::{Master, commands, lock};

/// The field of a return in which the master adds its own reports.
pub const REPORTS: &str = "master_diagnostics";

#[derive(Default)]
pub struct Pillars {
    records: Mutex<HashMap<MinionId, Record>>,
    changes: changes::Changes,
}

#[derive(Default)]
struct Record {
    last: Option<Served>,
    /// What the minion's daemon got as it started. Since then it may have refreshed.
    held: Option<Served>,
    reports: Option<Reports>,
}

/// Those of the latest compilation.
struct Reports {
    at: Instant,
    has_error: bool,
    texts: Vec<String>,
}

/// A pillar that was sent.
#[derive(Clone)]
pub struct Served {
    request: PillarRequest,
    /// Before any file was read.
    at: SystemTime,
    digest: String,
}

impl Served {
    pub fn starting(request: &PillarRequest) -> Self {
        Self { request: request.clone(), at: SystemTime::now(), digest: String::new() }
    }

    pub fn ending(self, pillar: &Result<Map>) -> Self {
        Self { digest: pillar_digest(pillar), ..self }
    }

    /// The same request, answered from today's files. `None` without the minion's grains.
    fn again(&self, master: &Master, id: &MinionId) -> Option<(Self, Result<Map>, Vec<Diagnostic>)> {
        let (fresh, grains) = (Self::starting(&self.request), master.store.data(Bank::Grains, id).ok()??);
        let (pillar, reports) = commands::compile_pillar(master, id, grains, self.request.clone(), false);
        Some((fresh.ending(&pillar), pillar, reports))
    }
}

impl Pillars {
    /// `served` is `None` for a pillar with overrides, which no daemon keeps.
    pub fn note(&self, id: &MinionId, served: Option<Served>, reports: &[Diagnostic]) {
        let has_error = reports.iter().any(|report| report.severity == Severity::Error);
        let texts = reports.iter().map(|report| report.report(false)).collect();
        let mut records = lock(&self.records);
        let record = records.entry(id.clone()).or_default();
        record.reports = Some(Reports { at: Instant::now(), has_error, texts });
        record.last = served.or(record.last.take());
    }

    /// A daemon says that it has started once it has its pillar.
    pub fn minion_started(&self, id: &MinionId) {
        if let Some(record) = lock(&self.records).get_mut(id) {
            record.held = record.last.clone();
        }
    }

    pub fn keep_only(&self, accepted: &HashSet<MinionId>) {
        lock(&self.records).retain(|id, _| accepted.contains(id));
    }

    fn held(&self, id: &MinionId) -> Option<Served> {
        lock(&self.records).get(id)?.held.clone()
    }

    /// A digest shows that the daemon has refreshed, if it is that of the last pillar from its environments.
    fn recognize(&self, id: &MinionId, digest: &str) {
        if let Some(Record { last: Some(last), held: Some(held), .. }) = lock(&self.records).get_mut(id)
            && (last.digest == digest && held.digest != digest)
            && (last.request.saltenv == held.request.saltenv && last.request.pillarenv == held.request.pillarenv)
        {
            *held = last.clone();
        }
    }

    fn set_held(&self, id: &MinionId, served: Served) {
        lock(&self.records).entry(id.clone()).or_default().held = Some(served);
    }

    /// Adds to a return the reports of a pillar that was compiled since its job `started`, or that made it fail.
    pub fn explain(&self, id: &MinionId, started: Instant, returned: &mut Map) {
        let records = lock(&self.records);
        let Some(reports) = records.get(id).and_then(|record| record.reports.as_ref()) else { return };
        let is_cause = reports.has_error && returned.get("return").is_some_and(|data| data.get("_errors").is_some());
        if (reports.at >= started || is_cause) && !reports.texts.is_empty() {
            returned.insert(REPORTS, reports.texts.clone());
        }
    }
}
