//! A loaded file's functions as entries like those of our own modules, and what calling one does.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use rocksalt_core::args::{Binder, ChangedArguments, Kind as Takes, Parameter, Parameters, Signature};
use rocksalt_core::state::{is_runner_keyword, settle_unknown};
use rocksalt_core::{
    Arguments, Config, Diagnostic, Dispatch, Error, Function, Map, Module, Outcome, Plugin, Result, Scope, StateCall,
    StateFunction, Value, args, list, map,
};

use crate::conversation::Conversation;
use crate::folders::{File, Kind};

/// Entries last as long as the program. Each is made once, so only an edit to an extension adds to them.
fn once<T: ?Sized>(made: &Mutex<BTreeMap<String, &'static T>>, key: &str, make: impl FnOnce() -> Box<T>) -> &'static T {
    let mut made = made.lock().unwrap_or_else(PoisonError::into_inner);
    made.entry(key.to_owned()).or_insert_with(|| Box::leak(make()))
}

pub fn lasting(text: &str) -> &'static str {
    static MADE: Mutex<BTreeMap<String, &str>> = Mutex::new(BTreeMap::new());
    once(&MADE, text, || text.into())
}

pub fn module(file: &File, name: &Value, described: &Value) -> &'static Module {
    static MADE: Mutex<BTreeMap<String, &Module>> = Mutex::new(BTreeMap::new());
    once(&MADE, &format!("{:?} {} {name} {described}", file.kind, file.source), || {
        let mut module = Module::named(lasting(&name.to_string()));
        let functions = described.get("functions").map(Value::one_or_many).unwrap_or_default();
        let targets =
            functions.iter().filter_map(Value::as_map).map(|function| Target::new(file, module.name, function));
        let targets: &'static [Target] = targets.collect::<Vec<_>>().leak();
        match file.kind {
            Kind::States => module.states = targets.iter().map(Target::as_state).collect::<Vec<_>>().leak(),
            _ => module.functions = targets.iter().map(Target::as_function).collect::<Vec<_>>().leak(),
        }
        Box::new(module)
    })
}

struct Target {
    file: File,
    full_name: String,
    name: &'static str,
    outputter: &'static str,
    signature: Signature,
}

impl Target {
    fn new(file: &File, module: &str, described: &Map) -> Self {
        let text = |key| lasting(described.str(key).unwrap_or_default());
        let parameter = |name, kind| Parameter { name, doc: "", kind };
        let named = |pair: &Value| {
            let [name, default] = pair.one_or_many() else { return None };
            let kind = default.as_str().map_or(Takes::Required, |default| Takes::Optional(lasting(default)));
            Some(parameter(lasting(name.as_str()?), kind))
        };
        let declared = described.get("parameters").map(Value::one_or_many).unwrap_or_default();
        let mut parameters: Vec<_> = declared.iter().filter_map(named).collect();
        parameters.extend(described.flag("rest").then(|| parameter("args", Takes::Rest)));
        parameters.extend(described.flag("keywords").then(|| parameter("kwargs", Takes::Kwargs)));
        let signature =
            Signature { doc: text("doc"), parameters: Parameters::Listed(parameters.leak()), lenient: false };
        let (name, outputter) = (text("name"), text("outputter"));
        Self { file: file.clone(), full_name: format!("{module}.{name}"), name, outputter, signature }
    }

    fn as_function(&'static self) -> Function {
        let body =
            Box::leak(Box::new(|cx: &dyn Dispatch, binder: &mut Binder<'_>| self.call(cx, binder.whole(), None)));
        Function { name: self.name, signature: self.signature, pure: false, outputter: self.outputter, body }
    }

    fn as_state(&'static self) -> StateFunction {
        let run = Box::leak(Box::new(|call: &StateCall<'_>| self.run_state(call)));
        StateFunction { name: self.name, signature: self.signature, run, bind: |_| Ok(()) }
    }

    fn call(&self, cx: &dyn Dispatch, arguments: Arguments, state: Option<&StateCall<'_>>) -> Result<Value> {
        let File { kind, stem, source, is_borrowed } = &self.file;
        // Python is given the pillar's values, and learns of a dry run from the settings alone.
        let test = state.map(|state| state.test).filter(|test| *test != cx.opts().flag("test"));
        let scope = (cx.masks_pillar() || test.is_some()).then(|| {
            let mut opts = cx.opts().clone();
            opts.extend(test.map(|test| ("test", test)));
            cx.scoped(Scope { opts: Some(opts), pillar: None })
        });
        let mut conversation = Conversation::start(scope.as_deref().unwrap_or(cx), *is_borrowed, Some(*kind))?;
        conversation.state = state;
        if *kind == Kind::Plugin(Plugin::Pillar) {
            conversation.given_secrets = arguments.positional.iter().skip(1).chain(arguments.named.values()).collect();
        }
        // An engine's options are from the config, and a beacon's may be from the pillar.
        if *kind == Kind::Plugin(Plugin::Engine) {
            conversation.given_secrets = arguments.named.clone().into();
        }
        conversation.has_read_secrets = *kind == Kind::Plugin(Plugin::Beacon);
        if *is_borrowed {
            cx.report(Diagnostic::warning("borrowed", format!("{} is borrowed from {source}", self.full_name)));
        }
        let mut globals = Map::new();
        if let Some(state) = state {
            let instance = std::process::id().to_string();
            globals =
                map! { "__low__" => state.low.clone(), "__env__" => state.saltenv(), "__instance_id__" => instance };
        }
        if matches!(kind, Kind::States | Kind::Plugin(Plugin::Runner)) {
            globals.update(&map! { "__user__" => cx.opts().get("user"), "__jid__" => cx.opts().get(Config::JOB_ID) });
        }
        let is_container = |value: &Value| matches!(value, Value::List(_) | Value::Map(_));
        let copies_back = (matches!(kind, Kind::Modules | Kind::Plugin(Plugin::Pillar))
            || self.name == "mod_aggregate")
            && arguments.positional.iter().chain(arguments.named.values()).any(is_container);
        let environment = rocksalt_host::environment::changed().into_iter();
        let environment =
            environment.map(|(name, text)| (name.display().to_string(), text.map(|text| text.display().to_string())));
        let request = map! {
            "kind" => kind.folder(), "stem" => stem, "source" => source, "function" => self.name,
            "args" => arguments.positional, "kwargs" => arguments.named, "globals" => globals,
            "copies_back" => copies_back, "is_nested" => conversation.is_nested(),
            "umask" => rocksalt_host::process::umask_now(), "environment" => environment.collect::<Map>(),
        };
        let answer = conversation.request(&self.full_name, &list!["call", request].into())?;
        if let Some(retcode) = answer.get("retcode").and_then(Value::as_int) {
            cx.set_retcode(i32::try_from(retcode).unwrap_or(1));
        }
        let changed = answer.get("args").zip(answer.get("kwargs").and_then(Value::as_map));
        let changed =
            changed.map(|(all, named)| Arguments { positional: all.one_or_many().to_vec(), named: named.clone() });
        cx.memo().get::<ChangedArguments>().0.replace(changed.map(|changed| (self.full_name.clone(), changed)));
        Ok(answer.get("value").cloned().unwrap_or_default())
    }

    fn run_state(&self, call: &StateCall<'_>) -> Result<Outcome> {
        if self.name == "mod_init" {
            let is_done = self.call(call.cx, args![call.low.clone()], Some(call))?.is_truthy();
            return Ok(Outcome { result: Some(is_done), ..Outcome::default() });
        }
        if self.name == "mod_aggregate" {
            let chunks: Value = call.chunks.iter().cloned().collect();
            let low = self.call(call.cx, args![call.low.clone(), &chunks, call.running.clone()], Some(call))?;
            let changed = ChangedArguments::take(call.cx, &self.full_name);
            let chunks = changed.and_then(|changed| changed.positional.get(1).cloned()).unwrap_or(chunks);
            return Ok(Outcome::success("").with("low", low).with("chunks", chunks));
        }
        let mut declared = self.signature.all();
        declared.retain(|each| matches!(each.kind, Takes::Required | Takes::Optional(_)));
        let declares = |key: &Value| declared.iter().any(|parameter| key == parameter.name);
        let is_for_runner = |key: &Value| key.as_str().is_some_and(|key| is_runner_keyword(key) && key != "__reqs__");
        let mut named = call.low.clone();
        named.retain(|key, _| declares(key) || !is_for_runner(key));
        if !self.signature.takes_any_keyword() {
            named.remove("__reqs__");
            settle_unknown(call, &self.signature, &named.keys().filter(|key| !declares(key)).collect::<Vec<_>>())?;
        }
        let outcome = outcome(&self.call(call.cx, Arguments { positional: Vec::new(), named }, Some(call))?)?;
        Ok(if self.file.is_borrowed { outcome.with("borrowed_from", &self.file.source) } else { outcome })
    }
}

fn outcome(returned: &Value) -> Result<Outcome> {
    let malformed = |why: String| Error::failed(format!("An exception occurred in this state: {why}"));
    let returned = returned.as_map().cloned();
    let mut extra =
        returned.ok_or_else(|| malformed("Malformed state return. Data must be a dictionary type.".into()))?;
    let changes = extra.remove("changes").and_then(|changes| changes.as_map().cloned());
    let changes = changes.ok_or_else(|| malformed("'Changes' should be a dictionary.".into()))?;
    let missing: Vec<_> = ["name", "result", "comment"].into_iter().filter(|key| !extra.contains_key(*key)).collect();
    if !missing.is_empty() {
        return Err(malformed(format!(
            "The following keys were not present in the state return: {}.",
            missing.join(", ")
        )));
    }
    let result = extra.remove("result").filter(|result| !result.is_none()).map(|result| result.is_truthy());
    let comment = match extra.remove("comment").unwrap_or_default() {
        Value::List(lines) => lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"),
        Value::Str(text) => text.to_string(),
        // Salt leaves any other type as it is.
        other => extra.get_or_insert("comment", other).to_string(),
    };
    Ok(Outcome { result, comment, changes, extra })
}
