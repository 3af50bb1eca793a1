//! `onlyif`, `unless` and `creates` before a state, and `check_cmd` after it.

use std::path::Path;

use rocksalt_core::data::traverse_value;
use rocksalt_core::{Arguments, Diagnostic, Dispatch, Error, ErrorKind, Map, Result, Span, Value, args};

use super::slots;
use super::verify::Callable;
use super::wording::Returned;
use crate::report::value_span;

/// The arguments of a state that its guards' commands share.
const SHARED: [&str; 7] = ["cwd", "runas", "env", "prepend_path", "timeout", "success_retcodes", "shell"];

/// One guard's comment, and whether it stops the state.
type Finding = (String, bool);

/// The comment of a state that its guards stop. All of them are asked, even when one already has.
pub fn reason_to_skip(cx: &dyn Dispatch, low: &Map) -> Result<Option<String>> {
    let mut findings = Vec::new();
    for (keyword, stops_on) in [("onlyif", false), ("unless", true)] {
        if let Some(conditions) = low.get(keyword) {
            findings.push(Guard { cx, low, keyword, stops_on }.ask(conditions)?);
        }
    }
    findings.extend(low.get("creates").map(creates));
    let is_stopped = findings.iter().any(|(_, stops)| *stops);
    Ok(is_stopped.then(|| findings.into_iter().map(|(comment, _)| comment).collect::<Vec<_>>().join("\n")))
}

fn creates(paths: &Value) -> Finding {
    let exists = |path: &Value| path.as_str().is_some_and(|path| Path::new(path).exists());
    match paths {
        Value::List(paths) if paths.iter().all(exists) => ("All files in creates exist".into(), true),
        path if exists(path) => (format!("{path} exists"), true),
        _ => ("Creates files not found".into(), false),
    }
}

struct Guard<'a> {
    cx: &'a dyn Dispatch,
    low: &'a Map,
    keyword: &'static str,
    /// What the conditions must come to, all taken together, to stop the state.
    stops_on: bool,
}

impl Guard<'_> {
    fn ask(&self, conditions: &Value) -> Result<Finding> {
        let (keyword, whole) = (self.keyword, value_span(self.low, self.keyword));
        let entries = conditions.as_list().map_or(std::slice::from_ref(conditions), |entries| entries);
        let mut finding = None;
        for (index, entry) in entries.iter().enumerate() {
            let span = conditions.as_list().and_then(|entries| entries.span(index)).or(whole);
            let holds = match entry {
                Value::Str(_) => self.command_succeeds(entry, span),
                Value::Map(call) if call.contains_key("fun") => self.function_agrees(call),
                Value::Map(_) => {
                    self.warn_of_no_effect("it has no `fun`", span);
                    return Ok((format!("no `fun` argument in {keyword}: {entry}"), false));
                }
                other => {
                    self.warn_of_no_effect(
                        &format!("it is of type {}; put a command in quotes", other.type_name()),
                        span,
                    );
                    if !self.stops_on {
                        return Ok(("onlyif execution failed, bad type passed".into(), false));
                    }
                    finding = Some(("unless condition is false, bad type passed".into(), false));
                    continue;
                }
            };
            let holds = holds.map_err(|error| error.at(span.cloned()))?;
            finding = Some((format!("{keyword} condition is {holds}"), holds == self.stops_on));
            if !holds {
                break;
            }
        }
        finding.ok_or_else(|| Error::invocation(format!("'{keyword}' is an empty list")).at(whole.cloned()))
    }

    fn warn_of_no_effect(&self, cause: &str, span: Option<&Span>) {
        let text = format!("this `{}` is neither a command nor a function call, so it stops nothing", self.keyword);
        self.cx.report(Diagnostic::warning("ignored-guard", text).at(span.cloned()).cause(cause));
    }

    /// A command that can't be started stops the state.
    fn command_succeeds(&self, command: &Value, span: Option<&Span>) -> Result<bool> {
        let excluded = self.low.get("cmd_opts_exclude").map(Value::one_or_many).unwrap_or_default();
        let shared = SHARED.into_iter().filter(|key| !excluded.iter().any(|excluded| excluded == key));
        let options = shared.filter_map(|key| Some((key, self.low.get(key).filter(|value| !value.is_none())?)));
        match succeeds(self.cx, command, options.collect()) {
            Err(error) if error.kind() == ErrorKind::Command => {
                let text = format!("the command of this `{}` could not be run, so the state is skipped", self.keyword);
                let warning = Diagnostic::warning("guard-not-run", text).at(span.cloned());
                let is_private = super::wording::holds_secret(self.low);
                self.cx.report(if is_private { warning } else { warning.cause(error.message()) });
                Ok(self.stops_on)
            }
            answer => answer,
        }
    }

    fn function_agrees(&self, call: &Map) -> Result<bool> {
        let mut named = call.clone();
        let [function, path, positional] =
            ["fun", "get_return", "args"].map(|key| named.remove(key).unwrap_or_default());
        let positional = positional.one_or_many().iter().map(|argument| slots::fill_argument(self.cx, argument));
        let arguments =
            Arguments { positional: positional.collect::<Result<_>>()?, named: slots::fill(self.cx, &named)? };
        self.cx.set_retcode(0);
        let returned = self.cx.call(&function.to_string(), arguments)?;
        let answer = if path.is_truthy() { traverse_value(&returned, &path, ":") } else { Some(&returned) };
        Ok(self.cx.retcode() == 0 && answer.is_some_and(Value::is_truthy))
    }
}

fn succeeds(cx: &dyn Dispatch, command: &Value, options: Map) -> Result<bool> {
    let mut arguments = args![command; "ignore_retcode" => true, "python_shell" => true];
    arguments.named.extend(cx.grain("shell").map(|shell| ("shell", shell)));
    arguments.named.update(&options);
    Ok(cx.call("cmd.retcode", arguments)? == Value::Int(0))
}

/// Lets `check_cmd` decide the result, unless the state has its own use for that argument or broke off.
pub fn check_afterwards(cx: &dyn Dispatch, low: &Map, callable: &Callable, returned: &mut Returned) -> Result<()> {
    let broke_off = returned.error.as_ref().is_some_and(|error| error.kind() != ErrorKind::Failed);
    let Some(commands) = low.get("check_cmd").filter(|_| !broke_off && !callable.declares("check_cmd")) else {
        return Ok(());
    };
    for command in commands.one_or_many() {
        let passed = succeeds(cx, command, Map::new())?;
        let comment = format!("check_cmd determined the state {}", if passed { "succeeded" } else { "failed" });
        returned.error = (!passed).then(|| Error::failed(&comment).at(value_span(low, "check_cmd").cloned()));
        returned.ret.extend([("result", Value::from(passed)), ("comment", comment.into())]);
        if !passed {
            break;
        }
    }
    Ok(())
}
