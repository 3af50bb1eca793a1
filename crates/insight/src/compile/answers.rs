//! The file that `--answers` names: what the real minion or master would return.

use std::path::Path;

use rocksalt_core::target::{self, Kind, ThisMinion};
use rocksalt_core::{Arguments, Diagnostic, Dispatch, Error, Map, Result, Span, Value};
use rocksalt_pycompat::fnmatch;

use crate::minions::read_source;

const FORMAT: i64 = 1;
const KEYS: [&str; 5] = ["function", "args", "kwargs", "minions", "return"];

#[derive(Default)]
pub struct Answers(Vec<Answer>);

struct Answer {
    function: String,
    /// The first positional arguments. Here and in `named`, text is also a glob.
    positional: Vec<Value>,
    named: Map,
    target: Option<String>,
    value: Value,
}

fn fault(message: impl Into<String>, span: Option<Span>) -> Error {
    let hint = "the file is `version: 1` and `answers:`, a list of `function`, `return`, and perhaps `args`, `kwargs` and `minions`";
    Diagnostic::error("answers-file", message).at(span).hint(hint).into()
}

impl Answers {
    pub fn read(file: &Path) -> Result<Self> {
        let source = read_source(file)?;
        let (data, start) = (rocksalt_yaml::load(&source, &Default::default())?, Some(source.span(0..0)));
        if let Some(version) = data.get("version").filter(|version| version.as_int() != Some(FORMAT)) {
            return Err(fault(format!("This release reads answers of version {FORMAT}, and not {version}"), start));
        }
        let entries = data
            .get("answers")
            .and_then(Value::as_list)
            .ok_or_else(|| fault("There is no list of `answers`", start))?;
        entries.with_spans().map(|(entry, span)| Answer::of(entry, span.cloned())).collect::<Result<_>>().map(Self)
    }

    /// The first that fits. `asks_who` is called if that depends on which minion this is.
    pub fn find(&self, cx: &dyn Dispatch, function: &str, arguments: &Arguments, asks_who: impl Fn()) -> Option<Value> {
        let is_meant = |target: &String| {
            asks_who();
            target::matches(Kind::Compound, target, ":", &ThisMinion { cx, id: cx.opts().id() }).unwrap_or_default()
        };
        let mut fitting = self.0.iter().filter(|answer| answer.function == function && answer.fits(arguments));
        fitting
            .find(|answer| answer.target.as_ref().is_none_or(is_meant))
            .map(|answer| rocksalt_core::merge::deep_copy(&answer.value))
    }
}

impl Answer {
    fn of(entry: &Value, span: Option<Span>) -> Result<Self> {
        let entry = entry.as_map().ok_or_else(|| fault("An answer is a dictionary", span.clone()))?;
        if let Some((key, _, origin)) = entry.with_origins().find(|(key, ..)| !KEYS.iter().any(|known| *key == known)) {
            let error = fault(format!("An answer has no `{key}`"), origin.map(|origin| origin.key.clone()));
            return Err(error.suggest(&key.to_string(), KEYS));
        }
        let (Some(function), Some(value)) = (entry.str("function"), entry.get("return")) else {
            return Err(fault("An answer needs a `function` and a `return`", span));
        };
        let named =
            entry.get("kwargs").map(|named| named.as_map().ok_or_else(|| fault("`kwargs` is a dictionary", span)));
        Ok(Self {
            function: function.to_owned(),
            positional: entry.get("args").map(Value::one_or_many).unwrap_or_default().to_vec(),
            named: named.transpose()?.cloned().unwrap_or_default(),
            target: entry.get("minions").map(|target| match target.as_list() {
                Some(_) => format!("L@{}", Kind::List.expression(target)),
                None => target.to_string(),
            }),
            value: value.clone(),
        })
    }

    fn fits(&self, call: &Arguments) -> bool {
        let fits = |wanted: &Value, given: Option<&Value>| match (wanted, given) {
            (Value::Str(glob), Some(Value::Str(text))) => glob == text || fnmatch::matches(text, glob),
            _ => Some(wanted) == given,
        };
        self.positional.iter().enumerate().all(|(index, wanted)| fits(wanted, call.positional.get(index)))
            && self.named.iter().all(|(key, wanted)| fits(wanted, call.named.get(key)))
    }
}
