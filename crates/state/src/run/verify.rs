//! Checks that a chunk can be called at all.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use rocksalt_core::args::Kind;
use rocksalt_core::{Diagnostic, Dispatch, Map, StateFunction, Value};

use crate::report::{shown, value_span};

pub struct Callable {
    /// Such as `file.managed`.
    pub name: String,
    pub function: &'static StateFunction,
    pub umask: Option<u32>,
}

impl Callable {
    pub fn declares(&self, argument: &str) -> bool {
        self.function.signature.all().iter().any(|parameter| parameter.name == argument)
    }
}

/// In a job's memo: the parameters that each state can't do without. To list all of `file.managed`'s takes a while.
#[derive(Default)]
struct Required(RefCell<HashMap<*const StateFunction, Rc<[&'static str]>>>);

impl Required {
    fn by(&self, function: &'static StateFunction) -> Rc<[&'static str]> {
        let list = || {
            let required = function.signature.all().into_iter().filter(|each| matches!(each.kind, Kind::Required));
            required.map(|parameter| parameter.name).collect()
        };
        Rc::clone(self.0.borrow_mut().entry(function).or_insert_with(list))
    }
}

/// An error's message may have several lines, each of which is one of Salt's errors.
pub fn verify_chunk(cx: &dyn Dispatch, low: &Map) -> Result<Callable, Vec<Diagnostic>> {
    let fault = |text: String, key: &str| Diagnostic::error("invalid-state", text).at(value_span(low, key).cloned());
    let absent = ["state", "fun", "name"].into_iter().filter(|key| !low.contains_key(*key));
    let mut faults: Vec<_> = absent.map(|key| fault(format!("Missing \"{key}\" data"), "__id__")).collect();
    if let Some(name) = low.get("name").filter(|name| name.is_truthy() && name.as_str().is_none()) {
        let place = low.get("__sls__").map(|sls| format!("in SLS '{sls}' ")).unwrap_or_default();
        let text =
            format!("ID '{}' {place}is not formed as a string, but is a {}", shown(low, "name"), name.type_name());
        faults.push(fault(text, "name").hint("put it in quotes"));
    }
    let umask =
        low.get("umask").map(|mask| u32::from_str_radix(mask.to_string().trim().trim_start_matches("0o"), 8).ok());
    if umask == Some(None) {
        faults.push(fault(format!("Invalid umask: {}", shown(low, "umask")), "umask"));
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    let part = |key| low.get(key).unwrap_or(&Value::None);
    let name = format!("{}.{}", part("state"), part("fun"));
    let function = cx.state_function(&name).map_err(|error| {
        let text = match low.get("__sls__") {
            Some(sls) => format!("State '{name}' was not found in SLS '{sls}'\nReason: {error}"),
            None => format!("Specified state '{name}' was not found"),
        };
        let Diagnostic { cause, hint, .. } = error.into_diagnostic();
        vec![Diagnostic { cause, hint, ..fault(text, "fun") }]
    })?;
    let required = cx.memo().get::<Required>().by(function);
    for parameter in required.iter().copied().filter(|name| !low.contains_key(*name)) {
        let missing = fault(format!("Missing parameter {parameter} for state {name}"), "fun");
        let misspelt = low
            .keys()
            .filter_map(Value::as_str)
            .find_map(|key| missing.clone().suggest(key, [parameter]).hint.zip(low.origin(key)));
        faults.push(match misspelt {
            Some((hint, origin)) => Diagnostic { span: Some(origin.key.clone()), ..missing.hint(hint) },
            None => missing,
        });
    }
    if faults.is_empty() { Ok(Callable { name, function, umask: umask.flatten() }) } else { Err(faults) }
}
