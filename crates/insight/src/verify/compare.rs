//! The differences between Salt's answer and ours, less those that say only which program answered.

use indexmap::IndexSet;
use rocksalt_core::{MASK, Map, Value};
use rocksalt_state::inspect::tag;

use super::Stage;
use crate::diff::is_same;
use crate::viewer::{Veil, spelt};

/// The grains that describe the program or its process, and not the machine.
const OF_THE_PROGRAM: &[&str] = &[
    "pid",
    "pythonexecutable",
    "pythonpath",
    "pythonversion",
    "saltpath",
    "saltversion",
    "saltversioninfo",
    "zmqversion",
    "package",
    "rocksaltversion",
    "path",
    "systempath",
];
const OF_THE_RUN: &[&str] = &["start_time", "duration", "__run_num__", "__sls__", "__id__", "warnings"];

pub struct Difference {
    pub what: String,
    pub salt: String,
    pub ours: String,
}

struct Comparison<'a> {
    stage: Stage,
    veil: &'a Veil,
    found: Vec<Difference>,
}

pub fn stage(stage: Stage, salt: &Value, ours: &Value, veil: &Veil) -> Vec<Difference> {
    let mut comparison = Comparison { stage, veil, found: Vec::new() };
    match stage {
        Stage::Grains => {
            comparison.values("", Some(&without(salt, OF_THE_PROGRAM)), Some(&without(ours, OF_THE_PROGRAM)))
        }
        Stage::Pillar => comparison.values("", Some(salt), Some(ours)),
        Stage::LowState => comparison.states(&low_states(salt), &low_states(ours)),
        Stage::DryRun => comparison.states(&returns(salt), &returns(ours)),
    }
    comparison.found
}

fn without(data: &Value, keys: &[&str]) -> Value {
    let mut data = data.as_map().cloned().unwrap_or_default();
    data.retain(|key, _| !keys.iter().any(|known| key == known));
    data.into()
}

/// By tag, in the order of the run. The number in `order` only repeats that.
fn low_states(lows: &Value) -> Map {
    lows.one_or_many().iter().filter_map(|low| Some((tag(low.as_map()?), without(low, &["order"])))).collect()
}

fn returns(returns: &Value) -> Map {
    let mut all: Vec<_> = returns.as_map().into_iter().flat_map(Map::iter).collect();
    all.sort_by_key(|(_, ret)| ret.get("__run_num__").and_then(Value::as_int));
    all.into_iter().map(|(tag, ret)| (tag, without(ret, OF_THE_RUN))).collect()
}

impl Comparison<'_> {
    fn title(&self, tag: &Value) -> String {
        match tag.to_string().split("_|-").collect::<Vec<_>>()[..] {
            [module, id, .., function] => format!("{module}.{function} {}", self.veil.conceal(id)),
            _ => self.veil.conceal(&tag.to_string()),
        }
    }

    fn states(&mut self, salt: &Map, ours: &Map) {
        for tag in salt.keys().chain(ours.keys()).collect::<IndexSet<_>>() {
            let (title, has) =
                (self.title(tag), |side: &Map| if side.contains_key(tag) { "has it" } else { "lacks it" }.into());
            match (salt.get(tag), ours.get(tag)) {
                (Some(salt), Some(ours)) => self.values(&format!("{title}, "), Some(salt), Some(ours)),
                _ => self.found.push(Difference { what: title, salt: has(salt), ours: has(ours) }),
            }
        }
        let mut pairs = salt
            .keys()
            .filter(|tag| ours.contains_key(*tag))
            .zip(ours.keys().filter(|tag| salt.contains_key(*tag)))
            .enumerate();
        if let Some((index, (salt, ours))) = pairs.find(|(_, (salt, ours))| salt != ours) {
            let what = format!("the order, from number {}", index + 1);
            self.found.push(Difference { what, salt: self.title(salt), ours: self.title(ours) });
        }
    }

    /// `path` ends with its separator.
    fn values(&mut self, path: &str, salt: Option<&Value>, ours: Option<&Value>) {
        match (salt, ours) {
            (Some(Value::Map(salt)), Some(Value::Map(ours))) => {
                for key in salt.keys().chain(ours.keys()).collect::<IndexSet<_>>() {
                    let name = if matches!(self.stage, Stage::Grains | Stage::Pillar) {
                        key.to_string()
                    } else {
                        self.veil.conceal(&key.to_string())
                    };
                    self.values(&format!("{path}{name}:"), salt.get(key), ours.get(key));
                }
            }
            (Some(salt), Some(ours)) if is_same(salt, ours) || self.is_same_set(salt, ours) => {}
            _ => {
                let (what, [salt, ours]) =
                    (path.trim_end_matches(':').to_owned(), [salt, ours].map(|value| self.shown(path, value)));
                self.found.push(Difference { what, salt, ours });
            }
        }
    }

    /// Salt lists some grains in the order of a set or a folder, which changes from run to run.
    fn is_same_set(&self, salt: &Value, ours: &Value) -> bool {
        let sorted = |value: &Value| {
            let mut items = value.as_list()?.to_vec();
            items.sort_by(Value::total_cmp);
            Some(items)
        };
        self.stage == Stage::Grains && sorted(salt).is_some_and(|items| Some(items) == sorted(ours))
    }

    /// Salt's answers have no source map, so where there is a pillar, any value of a state may come from it.
    fn shown(&self, path: &str, value: Option<&Value>) -> String {
        let is_public = self.stage == Stage::Grains
            || !self.veil.has_secrets()
            || (self.stage == Stage::DryRun && path.ends_with(", result:"));
        match value {
            None => "(none)".into(),
            Some(value) if is_public => spelt(value),
            Some(value) => format!("{MASK} ({})", value.type_name()),
        }
    }
}
