//! `retry`: calling a state again until it gives the wanted result.

use std::time::Duration;

use rocksalt_core::{Diagnostic, Dispatch, Map, Value};

use super::wording::{Returned, comment_of, result_of};
use crate::report::{key_span, value_span};

#[derive(Clone, Copy)]
pub struct Retry {
    until: bool,
    attempts: i64,
    interval: i64,
    splay: i64,
    /// Salt gives a `parallel` state one attempt more, and words its comment differently.
    is_parallel: bool,
}

impl Retry {
    pub fn of(cx: &dyn Dispatch, low: &Map) -> Option<Self> {
        let mut retry = Self { until: true, attempts: 2, interval: 30, splay: 0, is_parallel: low.flag("parallel") };
        match low.get("retry")? {
            Value::Bool(true) => {}
            Value::Bool(false) => retry.attempts = 0,
            Value::Map(options) => options.iter().for_each(|(key, value)| retry.set(cx, options, key, value)),
            _ => {
                let warning = Diagnostic::warning("retry", "`retry` is not a dictionary, so its defaults apply");
                cx.report(warning.at(value_span(low, "retry").cloned()).hint("write its options without `- `"));
            }
        }
        Some(retry)
    }

    fn set(&mut self, cx: &dyn Dispatch, options: &Map, key: &Value, value: &Value) {
        match (key.as_str().unwrap_or_default(), value) {
            ("until", Value::Bool(until)) => self.until = *until,
            ("attempts", Value::Int(attempts)) => self.attempts = *attempts,
            ("interval", Value::Int(interval)) => self.interval = *interval,
            ("splay", Value::Int(splay)) => self.splay = *splay,
            (name, _) => {
                let text = format!("`retry` has no option `{key}` of type {}, so it is ignored", value.type_name());
                let warning = Diagnostic::warning("retry", text).at(key_span(options, key).cloned());
                cx.report(warning.suggest(name, ["until", "attempts", "interval", "splay"]));
            }
        }
    }

    pub fn run(self, test: bool, mut attempt: impl FnMut() -> Returned) -> Returned {
        let mut returned = attempt();
        if test {
            let comment = format!("{}  {}", comment_of(&returned.ret), self.description());
            returned.ret.insert("comment", comment);
            return returned;
        }
        let (start_time, mut earlier, mut spent) = (returned.ret.get("start_time").cloned(), Vec::new(), 0.0);
        let duration = |ret: &Map| ret.get("duration").and_then(Value::as_float).unwrap_or_default();
        for _ in 1..self.attempts.saturating_add(self.is_parallel.into()) {
            if result_of(&returned.ret) == Some(self.until) {
                break;
            }
            let seconds = self.interval.saturating_add(fastrand::i64(0..=self.splay.max(0))).max(0).unsigned_abs();
            log::info!("State result does not match retry until value, state will be re-run in {seconds} seconds");
            std::thread::sleep(Duration::from_secs(seconds));
            spent += duration(&returned.ret) + seconds as f64 * 1000.0;
            earlier.push(std::mem::replace(&mut returned, attempt()).ret);
        }
        if !earlier.is_empty() {
            let ret = &mut returned.ret;
            ret.insert("duration", spent + duration(ret));
            ret.insert("start_time", start_time);
            earlier.push(ret.clone());
            ret.insert("comment", self.history(&earlier));
        }
        returned
    }

    fn description(self) -> String {
        let Self { attempts, interval, splay, .. } = self;
        format!(
            "The state would be retried every {interval} seconds (with a splay of up to {splay} seconds) \
             a maximum of {attempts} times or until a result of {} is returned",
            Value::from(self.until)
        )
    }

    fn history(self, attempts: &[Map]) -> String {
        let plain = if self.is_parallel { 0 } else { attempts.len() - 1 };
        let lines =
            attempts.iter().enumerate().map(|(index, ret)| match (comment_of(ret), Value::from(result_of(ret))) {
                (comment, _) if index == plain => comment,
                (comment, result) => {
                    let number = index + usize::from(!self.is_parallel);
                    format!(
                        "Attempt {number}: Returned a result of \"{result}\", with the following comment: \"{comment}\""
                    )
                }
            });
        lines.collect::<Vec<_>>().join("\n")
    }
}
