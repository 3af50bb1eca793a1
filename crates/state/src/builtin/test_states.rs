//! The `test` states, which only pretend.

use rocksalt_core::data::traverse;
use rocksalt_core::{Args, Error, Map, Module, Outcome, Result, State, StateCall, StateFunction, Value, map};

use crate::compile::tag;

pub static MODULE: Module = Module {
    states: &[
        StateFunction::of::<CheckPillar>("check_pillar"),
        StateFunction::of::<Configurable>("configurable_test_state"),
        StateFunction::of::<Fixed>("fail_with_changes"),
        StateFunction::of::<Fixed>("fail_without_changes"),
        StateFunction::of::<ModWatch>("mod_watch"),
        StateFunction::of::<Nop>("nop"),
        StateFunction::of::<ShowNotification>("show_notification"),
        StateFunction::of::<Fixed>("succeed_with_changes"),
        StateFunction::of::<Fixed>("succeed_without_changes"),
    ],
    ..Module::named("test")
};

fn pretended_changes() -> Map {
    map! { "testing" => map! { "old" => "Unchanged", "new" => "Something pretended to change" } }
}

/// Salt returns a comment as it was given, but for joining the lines of a list.
fn commented(result: Option<bool>, comment: &Value) -> Outcome {
    let outcome = Outcome { result, ..Outcome::default() };
    match comment {
        Value::Str(text) => Outcome { comment: String::from(&**text), ..outcome },
        Value::List(lines) => {
            Outcome { comment: lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"), ..outcome }
        }
        other => outcome.with("comment", other),
    }
}

/// Succeeds and does nothing, whatever its arguments. It gives requisites and `use` something to name.
#[derive(Args)]
struct Nop {
    _name: Value,
    #[arg(kwargs)]
    _kwargs: Map,
}

impl State for Nop {
    fn run(&self, _: &StateCall<'_>) -> Result<Outcome> {
        Ok(Outcome::success("Success!"))
    }
}

/// Succeeds or fails, with changes or without, as the function's name says. It takes a `comment`.
#[derive(Args)]
struct Fixed {
    _name: Value,
    #[arg(kwargs)]
    kwargs: Map,
}

impl State for Fixed {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let function = call.low.str("fun").unwrap_or_default();
        let (succeeds, changes) = (function.starts_with("succeed"), function.ends_with("_with_changes"));
        let outcome = match (call.test, succeeds, changes, self.kwargs.get("comment")) {
            (true, true, true, _) => Outcome::pending("If we weren't testing, this would be successful with changes"),
            (true, false, true, _) => Outcome::pending("If we weren't testing, this would be failed with changes"),
            (true, false, false, _) => Outcome::failure("If we weren't testing, this would be a failure!"),
            (.., Some(comment)) => commented(Some(succeeds), comment),
            (_, true, _, None) => Outcome::success("Success!"),
            (_, false, _, None) => Outcome::failure("Failure!"),
        };
        Ok(if changes { outcome.changes(pretended_changes()) } else { outcome })
    }
}

/// Returns what it is told to.
#[derive(Args)]
struct Configurable {
    _name: Value,
    /// True, False or `Random`.
    #[arg(default = Value::Bool(true))]
    changes: Value,
    /// True, False or `Random`.
    #[arg(default = Value::Bool(true))]
    result: Value,
    #[arg(default = "")]
    comment: Value,
    /// A string, or a list of them.
    #[arg(default)]
    warnings: Value,
    /// Let a false `result` fail a dry run too.
    #[arg(default)]
    allow_test_mode_failure: bool,
}

fn invalid_option(option: &str, expected: &str) -> Error {
    Error::invocation(format!(
        "You have specified the state option '{option}' with invalid arguments. It must be {expected}"
    ))
}

fn decide(option: &str, value: &Value) -> Result<bool> {
    let random = || value.to_string().eq_ignore_ascii_case("random").then(fastrand::bool);
    value.as_bool().or_else(random).ok_or_else(|| invalid_option(option, "either True, False, or 'Random'"))
}

impl State for Configurable {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let changes = if decide("changes", &self.changes)? { pretended_changes() } else { Map::new() };
        let mut outcome = commented(Some(decide("result", &self.result)?), &self.comment);
        if call.test {
            let fails = self.allow_test_mode_failure && self.result.as_bool() == Some(false);
            let result = if fails { Some(false) } else { (self.changes.as_bool() == Some(false)).then_some(true) };
            outcome = commented(
                result,
                &if self.comment.is_truthy() { self.comment.clone() } else { "This is a test".into() },
            );
        }
        match &self.warnings {
            Value::None => Ok(outcome.changes(changes)),
            Value::Str(_) | Value::List(_) => {
                Ok(outcome.changes(changes).with("warnings", self.warnings.one_or_many().to_vec()))
            }
            _ => Err(invalid_option("warnings", "a string or a list of strings")),
        }
    }
}

/// Shows `text` as its comment.
#[derive(Args)]
#[args(lenient)]
struct ShowNotification {
    _name: Value,
    #[arg(default)]
    text: Value,
}

impl State for ShowNotification {
    fn run(&self, _: &StateCall<'_>) -> Result<Outcome> {
        let text = Some(&self.text).filter(|text| text.is_truthy());
        text.map(|text| commented(Some(true), text)).ok_or_else(|| Error::invocation("Missing required argument text."))
    }
}

/// Lists the watched states that changed, unless it is given `changes`. It also takes `result` and `comment`.
#[derive(Args)]
struct ModWatch {
    _name: Value,
    #[arg(kwargs)]
    kwargs: Map,
}

impl State for ModWatch {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let watched =
            call.low.get("__reqs__").and_then(|all| all.get("watch")).map(Value::one_or_many).unwrap_or_default();
        let has_changes =
            |low: &&Map| call.running.get(&tag(low)).and_then(Value::as_map).is_some_and(|ret| ret.flag("changes"));
        let name =
            |low: &Map| format!("{}: {}", low.str("state").unwrap_or_default(), low.str("__id__").unwrap_or_default());
        let changed: Value = watched.iter().filter_map(Value::as_map).filter(has_changes).map(name).collect();
        let changes = match self.kwargs.get("changes") {
            None => map! { "Requisites with changes" => changed },
            Some(Value::Map(changes)) => changes.clone(),
            Some(_) => {
                return Err(Error::failed("An exception occurred in this state: 'Changes' should be a dictionary."));
            }
        };
        let result =
            self.kwargs.get("result").map_or(Some(true), |result| (!result.is_none()).then(|| result.is_truthy()));
        Ok(commented(result, self.kwargs.get("comment").unwrap_or(&"Watch statement fired.".into())).changes(changes))
    }
}

/// Fails unless the pillar has these keys, with values of these types.
#[derive(Args)]
struct CheckPillar {
    _name: Value,
    /// Keys whose values may be of any type.
    #[arg(default)]
    present: Vec<String>,
    #[arg(default)]
    boolean: Vec<String>,
    #[arg(default)]
    integer: Vec<String>,
    #[arg(default)]
    string: Vec<String>,
    #[arg(default)]
    listing: Vec<String>,
    #[arg(default)]
    dictionary: Vec<String>,
    /// Also list the keys that pass.
    #[arg(default)]
    verbose: bool,
}

impl State for CheckPillar {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let checks: [(_, _, &[&str]); 6] = [
            (&self.present, "None", &[]),
            (&self.boolean, "<class 'bool'>", &["bool"]),
            (&self.integer, "<class 'int'>", &["int", "bool"]),
            (&self.string, "(<class 'str'>,)", &["str"]),
            (&self.listing, "<class 'list'>", &["list"]),
            (&self.dictionary, "<class 'dict'>", &["dict"]),
        ];
        if checks.iter().all(|(keys, ..)| keys.is_empty()) {
            return Err(Error::invocation("Missing required argument text."));
        }
        let (pillar, mut failed, mut passed) = (call.cx.pillar()?, Map::new(), Map::new());
        for (key, label, types) in
            checks.iter().flat_map(|(keys, label, types)| keys.iter().map(move |key| (key, label, types)))
        {
            match traverse(&pillar, key, ":") {
                None | Some(Value::None) => failed.insert(key, format!("Pillar key \"{key}\" is missing.\n")),
                Some(value) if types.is_empty() || types.contains(&value.type_name()) => {
                    passed.insert(key, format!("- {key} ({label})\n"))
                }
                Some(_) => failed.insert(key, format!("Pillar key \"{key}\" is not {label}.\n")),
            };
        }
        let mut comment: String = failed.values().filter_map(Value::as_str).collect();
        if self.verbose && !passed.is_empty() {
            comment.extend(
                ["Those keys passed the check:\n"].into_iter().chain(passed.values().filter_map(Value::as_str)),
            );
        }
        Ok(Outcome { result: Some(failed.is_empty()), ..Outcome::pending(comment) })
    }
}
