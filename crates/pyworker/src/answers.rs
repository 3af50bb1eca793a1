//! What Python may ask while it works: data, other functions, and help from our own parsers.

use rocksalt_core::args::{Kind as Takes, typed};
use rocksalt_core::logging::Level;
use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::{
    Arguments, Config, Diagnostic, Dispatch, Error, ErrorKind, Function, Map, Module, Outcome, Result, Source,
    StateCall, StateFunction, Value, args, data, list, map, version,
};

use crate::conversation::Conversation;
use crate::folders::{FROM_ROOTS, Kind};
use crate::{catalog, events, failure, resident};

/// The modules whose results count as secrets.
const SECRET_SOURCES: [&str; 5] = ["pillar.", "config.", "sdb.", "gpg.", "vault."];
/// Of the dictionaries that a beacon or an engine has been given, it can still know only the latest few.
const MAX_SHARED: usize = 16;

/// Takes in what needs no answer.
pub fn hear(cx: &dyn Dispatch, verb: &str, details: &[Value]) {
    match details {
        [level, text] if verb == "log" => Level::named(&level.to_string()).unwrap_or(Level::Error).log(text),
        _ => {
            let warning = Diagnostic::warning("python-print", "an extension printed to standard output");
            let warning = warning.cause("that is kept for the return, so the text went to standard error");
            cx.report(warning.at(details.first().and_then(failure::span)).hint("use `logging` instead"));
        }
    }
}

pub fn answer(conversation: &mut Conversation<'_>, question: &str, details: &[Value]) -> Result<Value> {
    let detail = |at: usize| details.get(at).unwrap_or(&Value::None);
    let text = |at: usize| detail(at).as_str().unwrap_or_default();
    let table = |at: usize| detail(at).as_map().cloned().unwrap_or_default();
    let present = match (question, text(0)) {
        ("call", _) => resident::present(conversation.cx, text(1))?,
        ("shared", "pillar") | ("grain" | "grains" | "source" | "render", _) => resident::present(conversation.cx, "")?,
        _ => None,
    };
    let (cx, state) = (present.as_deref().unwrap_or(conversation.cx), conversation.state);
    let kind = || Kind::of_folder(text(0)).ok_or_else(|| Error::command(format!("There are no '{}'", text(0))));
    Ok(match question {
        "shared" => {
            conversation.has_read_secrets |= text(0) == "pillar";
            let map = if text(0) == "pillar" { cx.pillar()? } else { Map::clone(cx.opts()) };
            match *detail(1) == Value::from(map.identity()) {
                true => Value::None,
                false => list![share(conversation, &map)?, map].into(),
            }
        }
        "set_pillar" => {
            let pillar = table(0);
            cx.set_pillar(pillar.clone());
            share(conversation, &pillar)?
        }
        "grain" => cx.grain(text(0)).into_iter().collect(),
        "grains" => cx.grains().into(),
        "set_grain" => {
            cx.set_grain(text(0), detail(1).one_or_many().first().cloned());
            Value::None
        }
        "running" => state.map(|state| state.running.clone()).unwrap_or_default().into(),
        "chunks" => state.iter().flat_map(|state| state.chunks).cloned().collect(),
        "folders" => kind()?.folders(cx.opts()).iter().filter(|folder| folder.is_dir()).cloned().collect(),
        "find" => find(conversation, kind()?, text(1))?,
        "names" => names(cx, kind()?)?,
        "built_in_module" => Module::in_salt_file(text(1)).into(),
        "is_built_in" => match kind()? {
            Kind::States => built_in_state(cx, text(1)).is_ok().into(),
            _ => built_in_function(cx, text(1)).is_ok().into(),
        },
        "call" => {
            conversation.has_read_secrets |= SECRET_SOURCES.iter().any(|prefix| text(1).starts_with(prefix));
            let arguments = Arguments { positional: detail(2).one_or_many().to_vec(), named: table(3) };
            let before = cx.retcode();
            let result = call(cx, state, kind()?, text(1), arguments, detail(4).is_truthy())?;
            list![result, Some(cx.retcode()).filter(|after| *after != before)].into()
        }
        "source" => {
            let source = cx.files().source(text(0), text(1))?;
            source.map(|source| list![source.path(), source.text()]).into()
        }
        "render" => {
            let request = Render::new(Source::secret(":string:", text(1)), Pipeline::Shebang(Some(text(0))), text(2));
            cx.render(Render { sls: text(3), variables: table(4), ..request })?.into_value()
        }
        "pack_event" => events::pack(cx.opts(), text(0), table(1)),
        "unpack_events" => events::unpack(detail(0))?,
        "config" => {
            let identify = |_: &Config| Ok(cx.opts().id().trim_end_matches("_master").to_owned());
            let (file, overrides) = (std::path::Path::new(text(1)), Map::new());
            let config = match text(0) {
                "master" => Config::of_master(file, &overrides, identify)?,
                _ => Config::of_minion(file, &overrides, identify)?,
            };
            Map::clone(&config).into()
        }
        "version" => list![version::SALT, version::SALT_PARTS.to_vec()].into(),
        "typed" => typed(text(0)),
        "is_true" => data::is_true(detail(0)).into(),
        "load_yaml" => rocksalt_yaml::load(&Source::secret("<text>", text(0)), &Default::default())?,
        "dump_yaml" => rocksalt_yaml::dump(detail(0), &rocksalt_yaml::DumpOptions::from_kwargs(&table(1))?)?.into(),
        "format" => {
            let formatted = rocksalt_output::format(text(0), detail(1), &Map::new());
            formatted.map_err(|error| Error::command(error.to_string()))?.into()
        }
        other => return Err(Error::command(format!("The Python worker asked for '{other}'"))),
    })
}

fn share(conversation: &Conversation<'_>, map: &Map) -> Result<Value> {
    conversation.with_process(|process| {
        if process.shared.iter().all(|known| known.identity() != map.identity()) {
            process.shared.push(map.clone());
        }
        if process.shared.len() > MAX_SHARED && resident::is_resident(conversation.cx) {
            process.shared.remove(0);
        }
        map.identity().into()
    })
}

/// `True` for a function to call through us, or else what Python needs to call it by itself.
fn find(conversation: &Conversation<'_>, kind: Kind, name: &str) -> Result<Value> {
    let cx = conversation.cx;
    let (module, own) = name.split_once('.').unwrap_or((name, ""));
    let is_in = |module: &Module, function: *const Function| module.functions.as_ptr_range().contains(&function);
    let file = match kind {
        Kind::Modules => cx.function(name).map(|function| catalog::file_of(cx, |module| is_in(module, function)))?,
        Kind::Plugin(plugin) => {
            cx.plugin(plugin, name).map(|found| catalog::file_of(cx, |module| is_in(module, found)))?
        }
        Kind::States => {
            let state: *const StateFunction = cx.state_function(name)?;
            catalog::file_of(cx, |module| module.states.as_ptr_range().contains(&state))
        }
        Kind::Grains | Kind::Utils | Kind::Serializers => {
            let found = catalog::module_with(cx, kind, module, own, catalog::BuiltIn::Nothing)?;
            let found = found.ok_or_else(|| unavailable(name))?;
            catalog::file_of(cx, |module| std::ptr::eq(module, found))
        }
    };
    // For a tree that is only inspected, what may run is decided on our side.
    let is_watched = kind == Kind::Modules && cx.opts().flag(FROM_ROOTS);
    Ok(match file.filter(|file| file.is_borrowed == conversation.borrows && !is_watched) {
        Some(file) => list![file.kind.folder(), file.stem, file.source, own].into(),
        None => true.into(),
    })
}

fn names(cx: &dyn Dispatch, kind: Kind) -> Result<Value> {
    let list = |function| built_in_function(cx, function)?.call(cx, &args![]);
    match kind {
        Kind::Modules => list("sys.list_functions"),
        Kind::States => list("sys.list_state_functions"),
        Kind::Plugin(rocksalt_core::Plugin::Runner) => list("sys.list_runner_functions"),
        _ => {
            let named =
                |module: &'static Module| module.functions.iter().map(|f| format!("{}.{}", module.name, f.name));
            Ok(catalog::all_modules(cx, kind).into_iter().flat_map(named).collect())
        }
    }
}

fn unavailable(name: &str) -> Error {
    Error::new(ErrorKind::Unavailable, Diagnostic::error("unavailable", format!("'{name}' is not available.")))
}

fn built_in<E>(
    cx: &dyn Dispatch,
    name: &str,
    entry: impl Fn(&'static Module, &str) -> Option<&'static E>,
) -> Result<&'static E> {
    let (module_name, own) = name.split_once('.').unwrap_or((name, ""));
    let modules = cx.modules().into_iter().filter(|module| module.name == module_name);
    let mut usable = modules.filter(|module| (module.unavailable)(cx).is_none());
    usable.find_map(|module| entry(module, own)).ok_or_else(|| unavailable(name))
}

fn built_in_function(cx: &dyn Dispatch, name: &str) -> Result<&'static Function> {
    built_in(cx, name, |module, own| module.functions.iter().find(|function| function.name == own))
}

fn built_in_state(cx: &dyn Dispatch, name: &str) -> Result<&'static StateFunction> {
    built_in(cx, name, |module, own| module.states.iter().find(|state| state.name == own))
}

fn call(
    cx: &dyn Dispatch,
    within: Option<&StateCall<'_>>,
    kind: Kind,
    name: &str,
    arguments: Arguments,
    is_built_in: bool,
) -> Result<Value> {
    match kind {
        Kind::Plugin(plugin) => cx.plugin(plugin, name)?.call(cx, &arguments),
        Kind::States => {
            let state = if is_built_in { built_in_state(cx, name)? } else { cx.state_function(name)? };
            call_state(cx, within, name, state, arguments)
        }
        _ if is_built_in => {
            let ours = built_in_function(cx, name)?;
            let is_in_force = cx.function(name).is_ok_and(|found| std::ptr::eq(found, ours));
            if is_in_force { cx.call(name, arguments) } else { ours.call(cx, &arguments) }
        }
        _ => cx.call(name, arguments),
    }
}

fn call_state(
    cx: &dyn Dispatch,
    within: Option<&StateCall<'_>>,
    name: &str,
    state: &StateFunction,
    Arguments { positional, named: mut low }: Arguments,
) -> Result<Value> {
    let parameters =
        state.signature.all().into_iter().filter(|each| matches!(each.kind, Takes::Required | Takes::Optional(_)));
    let parameters: Vec<_> = parameters.map(|parameter| parameter.name).collect();
    if positional.len() > parameters.len() {
        return Err(Error::arguments(format!("{name}() takes {} positional arguments", parameters.len())));
    }
    low.extend(parameters.into_iter().zip(positional));
    let (module, function) = name.split_once('.').unwrap_or((name, ""));
    low.update(&map! { "state" => module, "fun" => function });
    for (key, value, origin) in within.iter().flat_map(|outer| outer.low.with_origins()) {
        if ["__id__", "__sls__", "__env__"].iter().any(|kept| key == *kept) {
            low.insert_at(key.clone(), value.clone(), origin.cloned());
        }
    }
    let none = Map::new();
    let (running, chunks) = within.map_or((&none, &[][..]), |outer| (outer.running, outer.chunks));
    let call = StateCall { cx, low: &low, test: cx.opts().flag("test"), running, chunks };
    let Outcome { result, comment, changes, extra } = match (state.run)(&call) {
        Err(error) if error.kind() == ErrorKind::Failed => Outcome::of_failed(&error),
        outcome => outcome?,
    };
    let mut returned =
        map! { "name" => low.get("name"), "changes" => changes, "result" => result, "comment" => comment };
    returned.update(&extra);
    Ok(returned.into())
}
