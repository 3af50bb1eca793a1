//! `file.accumulated`.

use rocksalt_core::{Args, Error, Outcome, Result, State, StateCall, Value, accumulator};

/// Gathers text under `name` for the `file.managed` or `file.blockreplace` that it is required in.
#[derive(Args)]
#[args(lenient)]
pub struct Accumulated {
    name: String,
    /// The `name` of the state that reads the text.
    filename: String,
    /// A piece of text, or a list of them.
    text: Value,
}

impl State for Accumulated {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, filename, text } = self;
        if name.is_empty() {
            return Err(Error::failed("Must provide name to file.accumulated"));
        }
        if text.is_none() {
            return Err(Error::failed("No text supplied for accumulator").at(call.span("text")));
        }
        let low = |key: &str| call.low.get(key).unwrap_or(&Value::None);
        let requisites = || ["require_in", "watch_in"].into_iter().flat_map(|key| low(key).one_or_many());
        let names_file = |requisite: &Value| {
            requisite.get("file").is_some() || requisite.as_str().is_some_and(|id| id.contains("file"))
        };
        if !requisites().any(names_file) {
            return Err(Error::failed(format!("Orphaned accumulator {name} in {}:{}", low("__sls__"), low("__id__")))
                .hint("name the state that reads it in `require_in` or `watch_in`, as `file: ID`"));
        }
        let readers = requisites().filter_map(Value::as_map).flat_map(|requisite| requisite.values().cloned());
        let charged = accumulator::add(call.cx, filename, name, text.one_or_many(), readers.collect());
        let comment = charged.then(|| format!("Accumulator {name} for file {filename} was charged by text"));
        Ok(Outcome::success(comment.unwrap_or_default()))
    }
}
