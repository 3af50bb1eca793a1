//! The `sys` module: what this program can do, from the declarations themselves.

use std::collections::BTreeSet;

use rocksalt_core::args::{Kind, Signature, typed};
use rocksalt_core::{Dispatch, Function, List, Map, Module, Plugin, Result, StateFunction, Value, function, map};
use rocksalt_pycompat::fnmatch;
use rocksalt_pyworker::Kind as Of;

use crate::registry::{Entry, OWN_RENDERERS, available};

pub static MODULE: Module = Module {
    functions: &[
        DOC,
        STATE_DOC,
        LIST_FUNCTIONS,
        LIST_STATE_FUNCTIONS,
        LIST_MODULES,
        LIST_STATE_MODULES,
        LIST_RENDERERS,
        LIST_RUNNERS,
        LIST_RUNNER_FUNCTIONS,
        RUNNER_DOC,
        LIST_RETURNERS,
        LIST_RETURNER_FUNCTIONS,
        ARGSPEC,
        STATE_ARGSPEC,
        RELOAD_MODULES,
    ],
    ..Module::named("sys")
};

/// What the patterns name: each is a module, a function or a glob. No pattern names everything.
fn selected<E: Entry>(cx: &dyn Dispatch, kind: Of, patterns: &[String]) -> impl Iterator<Item = (String, &'static E)> {
    let fits = |name: &str, pattern: &str| {
        let module = pattern.strip_suffix('.').unwrap_or(pattern);
        module.is_empty() || fnmatch::matches(name, pattern) || name.split('.').next() == Some(module)
    };
    let all = available(cx, kind).into_iter();
    all.filter(move |(name, _)| patterns.is_empty() || patterns.iter().any(|pattern| fits(name, pattern)))
}

fn module_names<E: Entry>(cx: &dyn Dispatch, kind: Of, patterns: &[String]) -> Value {
    let names = selected::<E>(cx, kind, patterns).filter_map(|(name, _)| Some(name.split_once('.')?.0.to_owned()));
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Returns the documentation of modules or functions.
#[function]
fn doc(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Map {
    selected::<Function>(cx, Of::Modules, &args)
        .map(|(name, function)| (name, function.signature.documentation()))
        .collect()
}

/// Returns the documentation of states.
#[function]
fn state_doc(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Map {
    selected::<StateFunction>(cx, Of::States, &args)
        .map(|(name, state)| (name, state.signature.documentation()))
        .collect()
}

/// Lists the execution functions that this machine can use.
#[function(lenient)]
fn list_functions(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Value {
    selected::<Function>(cx, Of::Modules, &args).map(|(name, _)| name).collect()
}

/// Lists the states that this machine can use.
#[function(lenient)]
fn list_state_functions(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Value {
    selected::<StateFunction>(cx, Of::States, &args).map(|(name, _)| name).collect()
}

/// Lists the execution modules that this machine can use.
#[function]
fn list_modules(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Value {
    module_names::<Function>(cx, Of::Modules, &args)
}

/// Lists the state modules that this machine can use.
#[function]
fn list_state_modules(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Value {
    module_names::<StateFunction>(cx, Of::States, &args)
}

/// Lists the renderers.
#[function]
fn list_renderers(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Value {
    let ours =
        OWN_RENDERERS.into_iter().chain(rocksalt_plugins::table(Plugin::Renderer).iter().map(|module| module.name));
    let names = ours.map(String::from).chain(rocksalt_pyworker::names(Of::Plugin(Plugin::Renderer), cx.opts()));
    let wanted = names.filter(|name| args.is_empty() || args.iter().any(|pattern| fnmatch::matches(name, pattern)));
    wanted.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Lists the runners' modules.
#[function]
fn list_runners(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Value {
    module_names::<Function>(cx, Of::Plugin(Plugin::Runner), &args)
}

/// Lists the runners.
#[function(lenient)]
fn list_runner_functions(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Value {
    selected::<Function>(cx, Of::Plugin(Plugin::Runner), &args).map(|(name, _)| name).collect()
}

/// Returns the documentation of runners.
#[function]
fn runner_doc(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Map {
    let runners = selected::<Function>(cx, Of::Plugin(Plugin::Runner), &args);
    runners.map(|(name, runner)| (name, runner.signature.documentation())).collect()
}

/// Lists the returners.
#[function]
fn list_returners(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Value {
    module_names::<Function>(cx, Of::Plugin(Plugin::Returner), &args)
}

/// Lists the returners' functions.
#[function(lenient)]
fn list_returner_functions(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Value {
    selected::<Function>(cx, Of::Plugin(Plugin::Returner), &args).map(|(name, _)| name).collect()
}

/// Returns the parameters of execution functions.
#[function]
fn argspec(cx: &dyn Dispatch, #[arg(default = "")] module: String) -> Map {
    selected::<Function>(cx, Of::Modules, &[module])
        .map(|(name, function)| (name, parameters(&function.signature)))
        .collect()
}

/// Returns the parameters of states.
#[function]
fn state_argspec(cx: &dyn Dispatch, #[arg(default = "")] module: String) -> Map {
    selected::<StateFunction>(cx, Of::States, &[module])
        .map(|(name, state)| (name, parameters(&state.signature)))
        .collect()
}

fn parameters(signature: &Signature) -> Map {
    let (mut names, mut defaults, mut has_rest) = (List::new(), List::new(), false);
    for parameter in signature.all().into_iter().filter(|parameter| !parameter.name.starts_with("__")) {
        match parameter.kind {
            Kind::Required => names.push(parameter.name),
            Kind::Optional(default) => {
                names.push(parameter.name);
                defaults.push(typed(default));
            }
            Kind::Rest => has_rest = true,
            Kind::Kwargs => {}
        }
    }
    let unless_empty = |list: List| (!list.is_empty()).then_some(list);
    map! {
        "args" => unless_empty(names),
        "defaults" => unless_empty(defaults),
        "varargs" => has_rest.then_some(true),
        "kwargs" => signature.takes_any_keyword().then_some(true),
    }
}

/// Has this job load its extensions afresh. Every later job does so anyway.
#[function]
fn reload_modules(cx: &dyn Dispatch) -> Result<bool> {
    rocksalt_pyworker::reload(cx).map(|()| true)
}
