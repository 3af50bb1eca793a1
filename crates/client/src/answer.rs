//! What came of a job on one minion.

use rocksalt_core::{Map, Value};

#[derive(Clone, Debug)]
pub struct Answer {
    pub jid: String,
    pub minion: String,
    /// All that the minion sent. `None` if it stayed silent.
    pub load: Option<Map>,
}

impl Answer {
    fn field(&self, name: &str) -> Option<&Value> {
        self.load.as_ref()?.get(name)
    }

    /// The function's return.
    pub fn value(&self) -> Option<&Value> {
        self.field("return")
    }

    /// The return, or Salt's words for the lack of one.
    pub fn value_or_excuse(&self) -> Value {
        let excuse = || format!("Minion did not return. [No response]\n{}", Self::lookup_advice(&self.jid)).into();
        self.value().cloned().unwrap_or_else(excuse)
    }

    pub fn lookup_advice(jid: &str) -> String {
        format!(
            "The minions may not have all finished running and any remaining minions will return upon completion. \
             To look up the return data for this job later, run the following command:\n\n\
             salt-run jobs.lookup_jid {jid}"
        )
    }

    /// The worst of a compound command's statuses. Silence is a failure.
    pub fn retcode(&self) -> i32 {
        let codes = match self.field("retcode") {
            Some(Value::Map(by_function)) => by_function.values().collect(),
            Some(codes) => codes.one_or_many().iter().collect(),
            None => Vec::new(),
        };
        let failures = codes.into_iter().filter(|code| code.is_truthy());
        let failures = failures.map(|code| code.as_int().and_then(|code| code.try_into().ok()).unwrap_or(1));
        // Salt's minions return a pillar that failed as a success.
        let has_errors = self.value().is_some_and(|value| value.get("_errors").is_some());
        failures
            .max()
            .unwrap_or(i32::from(self.load.is_none() || (has_errors && !self.master_diagnostics().is_empty())))
    }

    pub fn outputter(&self) -> &str {
        self.load.as_ref().map_or("no_return", |load| load.str("out").unwrap_or_default())
    }

    /// The reports of a rocksalt minion on where and why something failed.
    pub fn diagnostics(&self) -> &[Value] {
        self.field("diagnostics").map(Value::one_or_many).unwrap_or_default()
    }

    /// For a caller that shows only returns, such as a runner.
    pub fn log_master_diagnostics(&self) {
        log_reports(&format!("On the master, for {}", self.minion), self.master_diagnostics());
    }

    /// The same for the minion's own reports.
    pub fn log_diagnostics(&self) {
        log_reports(&self.minion, self.diagnostics());
    }

    /// The master's reports on this minion's pillar, which the minion has not seen.
    pub fn master_diagnostics(&self) -> &[Value] {
        self.field("master_diagnostics").map(Value::one_or_many).unwrap_or_default()
    }
}

fn log_reports(whose: &str, reports: &[Value]) {
    for report in reports.iter().filter_map(Value::as_str) {
        let level = if report.starts_with("error") { log::Level::Error } else { log::Level::Warn };
        log::log!(level, "{whose}: {report}");
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    #[test]
    fn no_failure_is_taken_for_success() {
        let retcode = |load| Answer { jid: String::new(), minion: String::new(), load }.retcode();
        assert_eq!(retcode(None), 1);
        assert_eq!(retcode(Some(map! { "return" => false })), 0);
        assert_eq!(retcode(Some(map! { "retcode" => map! { "a" => 0, "b" => -9 } })), -9);
        assert_eq!(retcode(Some(map! { "retcode" => vec![0, 2, 1] })), 2);
        assert_eq!(retcode(Some(map! { "retcode" => "bad" })), 1);
    }
}
