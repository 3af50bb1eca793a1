//! The `module` states, which call execution functions.

use rocksalt_core::args::{Kind, Parameter};
use rocksalt_core::{
    Args, Arguments, Diagnostic, Dispatch, Error, ErrorKind, Function, Map, Module, Outcome, Result, State, StateCall,
    StateFunction, Value, map,
};

use crate::report::key_span;

pub static MODULE: Module = Module {
    states: &[
        StateFunction::of::<Run>("run"),
        StateFunction::of::<Run>("mod_watch"),
        StateFunction::of::<Wait>("wait"),
        StateFunction::of::<Wait>("watch"),
    ],
    ..Module::named("module")
};

/// Does what `module.run` does, but only when a watched state has changed.
#[derive(Args)]
struct Wait {
    _name: Value,
    #[arg(kwargs)]
    _kwargs: Map,
}

impl State for Wait {
    fn run(&self, _: &StateCall<'_>) -> Result<Outcome> {
        Ok(Outcome::success(""))
    }
}

/// Calls execution functions: each argument such as `test.echo` names one, and lists its arguments.
///
/// In the older syntax `name` is the function, and the other arguments are its own. Those that are called `name`,
/// `names`, `fun`, `state` or `saltenv` get `m_` in front, and further keywords go in `kwargs`.
#[derive(Args)]
struct Run {
    #[arg(default)]
    name: String,
    #[arg(kwargs)]
    kwargs: Map,
}

impl State for Run {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let mut given = self.kwargs.clone();
        given.remove("sfun");
        if given.is_empty() || given.keys().any(|key| !key.to_string().contains('.')) {
            return run_named(call, &self.name, given);
        }
        let names = self.kwargs.keys().cloned().chain(call.low.get("__reqs__").map(|_| "__reqs__".into()));
        Ok(run_listed(call, &given)?.with("name", names.collect::<Value>()))
    }
}

/// A key may go on after a colon, so that one function can be called twice.
pub fn function_name(key: &Value) -> String {
    key.to_string().split(':').next().unwrap_or_default().to_owned()
}

fn run_listed(call: &StateCall<'_>, calls: &Map) -> Result<Outcome> {
    let (found, missing): (Vec<_>, Vec<_>) =
        calls.keys().map(function_name).partition(|name| call.cx.function(name).is_ok());
    // Salt prints its test for a plural in place of the ending.
    let listing = |names: &[String]| (if names.len() > 1 { "True" } else { "" }, names.join(", "));
    let mut sentences = Vec::new();
    if let (false, (plural, names)) = (missing.is_empty(), listing(&missing)) {
        sentences.push(format!("Unavailable function{plural}: {names}."));
    }
    if let (true, (plural, names)) = (call.test && !found.is_empty(), listing(&found)) {
        sentences.push(format!("Function{plural} {names} to be executed."));
    }
    if !missing.is_empty() {
        for (key, found) in calls.keys().map(|key| (key, call.cx.function(&function_name(key)))) {
            if let Err(error) = found {
                call.cx.report(error.at(key_span(calls, key).cloned()).into_diagnostic());
            }
        }
        return Ok(Outcome::failure(sentences.join(" ")));
    }
    if call.test {
        return Ok(Outcome::pending(sentences.join(" ")));
    }
    let (mut failures, mut successes, mut changes) = (Vec::new(), Vec::new(), Map::new());
    for (key, listed) in calls.iter() {
        let comment =
            |returned: &Value, default: &str| returned.get("comment").map_or_else(|| default.into(), Value::to_string);
        match call_listed(call.cx, &function_name(key), listed) {
            Ok(returned) if reports_success(&returned) => {
                let summary =
                    if returned.as_map().is_some() { comment(&returned, "Success") } else { returned.to_string() };
                successes.push(format!("{key}: {summary}"));
                changes.insert(key, returned);
            }
            Ok(returned @ Value::Map(_)) => {
                failures.push(format!("'{key}' failed: {}", comment(&returned, "(error message N/A)")))
            }
            Ok(returned) => failures.push(format!("'{key}': {returned}")),
            Err(error) if matches!(error.kind(), ErrorKind::Invocation | ErrorKind::Arguments) => {
                failures.push(format!("'{key}' failed: {error}"));
            }
            Err(error) => return Err(error.at(key_span(calls, key).cloned())),
        }
    }
    let outcome = if failures.is_empty() { Outcome::success } else { Outcome::failure };
    Ok(outcome([failures, successes].concat().join(", ")).changes(changes))
}

/// In the list, a dictionary holds keywords and anything else is positional.
fn call_listed(cx: &dyn Dispatch, name: &str, listed: &Value) -> Result<Value> {
    let mut arguments = Arguments::default();
    match listed {
        Value::None => {}
        Value::List(items) => items.iter().for_each(|item| match item {
            Value::Map(keywords) => arguments.named.update(keywords),
            other => arguments.positional.push(other.clone()),
        }),
        Value::Map(empty) if empty.is_empty() => {}
        other => return Err(Error::arguments(format!("its arguments must be a list, not {}", other.type_name()))),
    }
    let parameters = cx.function(name)?.signature.all().into_iter().skip(arguments.positional.len());
    let required =
        parameters.filter(|parameter| matches!(parameter.kind, Kind::Required)).map(|parameter| parameter.name);
    match required.filter(|name| !arguments.named.contains_key(*name)).collect::<Vec<_>>().join(", ") {
        missing if missing.is_empty() => cx.call(name, arguments),
        missing => Err(Error::invocation(format!("Missing arguments: {missing}"))),
    }
}

fn run_named(call: &StateCall<'_>, name: &str, mut given: Map) -> Result<Outcome> {
    let function = call.cx.function(name).map_err(|error| {
        error.reword(ErrorKind::Failed, |_| format!("Module function {name} is not available")).at(call.span("name"))
    })?;
    if call.test {
        return Ok(Outcome::pending(format!("Module function {name} is set to execute")));
    }
    let arguments = take_arguments(function, &mut given)?;
    for key in given.keys() {
        let text = format!("{name} has no argument `{key}`, so nothing reads it");
        let warning = Diagnostic::warning("unread-argument", text).at(key_span(&given, key).cloned());
        let warning = if function.signature.takes_any_keyword() {
            warning.hint("further keywords go in `kwargs`")
        } else {
            warning
        };
        call.cx
            .report(warning.suggest(&key.to_string(), function.signature.all().iter().map(|parameter| parameter.name)));
    }
    let returned = call.cx.call(name, arguments);
    let returned = returned
        .map_err(|error| error.into_comment(&format!("Module function {name} threw an exception. Exception: ")))?;
    let outcome = if reports_success(&returned) { Outcome::success } else { Outcome::failure };
    Ok(outcome(format!("Module function {name} executed")).changes(map! { "ret" => returned }))
}

/// Takes the function's arguments out of those of the state.
fn take_arguments(function: &Function, given: &mut Map) -> Result<Arguments> {
    let parameters = function.signature.all();
    let by_position = parameters.iter().position(|parameter| matches!(parameter.kind, Kind::Rest)).unwrap_or(0);
    let (mut arguments, mut missing) = (Arguments::default(), Vec::new());
    for (index, Parameter { name, kind, .. }) in parameters.into_iter().enumerate() {
        let is_reserved = matches!(name, "name" | "names" | "fun" | "state" | "saltenv");
        let key = format!("{}{name}", if is_reserved { "m_" } else { "" });
        match (kind, if matches!(kind, Kind::Kwargs) { None } else { given.remove(&key) }) {
            (Kind::Required, None) => missing.push(key),
            (Kind::Rest, Some(Value::List(rest))) => arguments.positional.extend(rest.iter().cloned()),
            (Kind::Rest, Some(_)) => return Err(Error::failed(format!("'{name}' must be a list."))),
            (_, value) if index < by_position => arguments.positional.push(value.unwrap_or_default()),
            (_, value) => arguments.named.extend(value.map(|value| (name, value))),
        }
    }
    if !missing.is_empty() {
        return Err(Error::failed(format!("The following arguments are missing: {}", missing.join(" "))));
    }
    match given.remove("kwargs") {
        Some(Value::Map(keywords)) => arguments.named.update(&keywords),
        Some(_) => return Err(Error::failed("'kwargs' must be a dict.")),
        None => {}
    }
    Ok(arguments)
}

/// False for `False`, and for a false `result` or a `retcode` other than 0 in a dictionary at any depth.
fn reports_success(returned: &Value) -> bool {
    match returned {
        Value::Bool(flag) => *flag,
        Value::Map(entries) => entries.iter().all(|(key, value)| match key.as_str() {
            Some("result") if value.as_bool() == Some(false) => false,
            Some("retcode") => *value == Value::Int(0),
            _ => value.as_map().is_none() || reports_success(value),
        }),
        _ => true,
    }
}
