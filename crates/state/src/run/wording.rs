//! A state's outcome as Salt's return, and its failure as a diagnostic.

use rocksalt_core::data::masked;
use rocksalt_core::{Diagnostic, Error, ErrorKind, Map, Outcome, Result, Value};

use crate::report::{shown, value_span};

/// A return, with the error behind it if there was one.
pub struct Returned {
    pub ret: Map,
    pub error: Option<Error>,
}

pub fn result_of(ret: &Map) -> Option<bool> {
    ret.get("result")?.as_bool()
}

pub fn comment_of(ret: &Map) -> String {
    ret.get("comment").map(Value::to_string).unwrap_or_default()
}

/// For `no_log`.
pub fn mask(ret: &mut Map, keys: &[&str]) {
    for key in keys {
        if let Some(value) = ret.get_mut(*key) {
            *value = masked(value);
        }
    }
}

impl Returned {
    pub fn new(low: &Map, outcome: Result<Outcome>) -> Self {
        let (Outcome { result, comment, changes, extra }, error) = match outcome {
            Ok(outcome) => (outcome, None),
            Err(error) => (failure(&error), Some(error)),
        };
        let mut ret = Map::with_capacity(9 + extra.len());
        ret.insert(shared!("name"), low.get("name"));
        ret.insert(shared!("changes"), changes);
        ret.insert(shared!("result"), result);
        ret.insert(shared!("comment"), comment);
        ret.update(&extra);
        Self { ret, error }
    }

    /// For a chunk that can't be called.
    pub fn refused(low: &Map, faults: &[Diagnostic]) -> Self {
        Self::new(low, Ok(Outcome::failure(faults.iter().flat_map(|fault| [&fault.message, "\n"]).collect::<String>())))
    }

    /// Where and why the state failed, if it did. A comment may repeat any argument, so it is left out if one is secret.
    pub fn diagnostic(&self, low: &Map) -> Option<Diagnostic> {
        if result_of(&self.ret) != Some(false) {
            return None;
        }
        let is_private = holds_secret(low);
        let title = || format!("{}.{} failed for `{}`", shown(low, "state"), shown(low, "fun"), shown(low, "__id__"));
        let diagnostic = match self.error.as_ref().map(|error| (error.kind(), error.diagnostic().clone())) {
            _ if low.flag("no_log") => {
                Diagnostic::error("state-failed", format!("a {} state failed", shown(low, "state")))
            }
            Some((kind, known)) if !is_private || kind == ErrorKind::Render => known,
            Some((_, known)) => Diagnostic { message: title(), ..known },
            None if is_private => Diagnostic::error("state-failed", title()),
            None => Diagnostic::error("state-failed", title()).cause(comment_of(&self.ret)),
        };
        let declaration = value_span(low, "__id__").cloned();
        Some(if diagnostic.span.is_some() {
            diagnostic.via("in the state at", declaration)
        } else {
            diagnostic.at(declaration)
        })
    }
}

pub fn holds_secret(low: &Map) -> bool {
    low.with_origins().any(|(.., origin)| origin.is_some_and(|origin| origin.value.holds_secret()))
}

fn failure(error: &Error) -> Outcome {
    let exception = match error.kind() {
        ErrorKind::Failed => return Outcome::of_failed(error),
        ErrorKind::Command | ErrorKind::Pillar => "salt.exceptions.CommandExecutionError",
        ErrorKind::Invocation => "salt.exceptions.SaltInvocationError",
        ErrorKind::Render => "salt.exceptions.SaltRenderError",
        ErrorKind::Arguments => "TypeError",
        ErrorKind::Unavailable => "KeyError",
        ErrorKind::Exception(name) => name,
    };
    Outcome::failure(format!("An exception occurred in this state: {exception}: {error}"))
}
