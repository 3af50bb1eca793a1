//! The functions that run states.

use std::path::PathBuf;

use rocksalt_core::{Diagnostic, Dispatch, Error, Map, Result, Source, Value, function, map};

use super::session::{Call, Session, judged};
use super::{disable, split_input};
use crate::cache;
use crate::compile::{High, Loader, Matches, Owner, Schedule, reverse_requisites, verify};
use crate::report::{Halt, Step, key_span, retcode};
use crate::run::{strict, verify_chunk};

/// Applies the named SLS files, or without any the highstate. It takes the keywords of `state.sls`.
#[function(outputter = "highstate")]
pub fn apply(cx: &dyn Dispatch, #[arg(default)] mods: Value, #[arg(kwargs)] kwargs: Map) -> Result<Value> {
    let call = Call::new(cx, "state.apply", kwargs);
    if mods.is_truthy() { apply_files(call, &mods) } else { apply_highstate(call) }
}

/// `state.apply` with `test=True`.
#[function(outputter = "highstate")]
pub fn test(cx: &dyn Dispatch, #[arg(default)] mods: Value, #[arg(kwargs)] mut kwargs: Map) -> Result<Value> {
    kwargs.insert("test", true);
    apply(cx, mods, kwargs)
}

/// Applies what the top files give this minion. `whitelist` keeps only some of those SLS files, and the other
/// keywords are those of `state.sls`.
#[function(outputter = "highstate")]
pub fn highstate(
    cx: &dyn Dispatch,
    #[arg(default)] test: Value,
    #[arg(default)] queue: Value,
    #[arg(default)] _state_events: Value,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    apply_highstate(Call::new(cx, "state.highstate", kwargs).with("test", test).with("queue", queue))
}

fn apply_highstate(mut call: Call<'_>) -> Result<Value> {
    if !disable::refusals(call.cx, &["highstate".into()]).is_empty() {
        let text = "Salt highstate run is disabled. To re-enable, run state.enable highstate";
        return Ok(map! { "name" => text, "result" => "False", "comment" => "Disabled" }.into());
    }
    call.returns_pillar_errors = true;
    call.run(apply_top)
}

/// Like `state.highstate`, with another top file.
#[function(outputter = "highstate")]
pub fn top(
    cx: &dyn Dispatch,
    topfn: &str,
    #[arg(default)] test: Value,
    #[arg(default)] queue: Value,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    let mut call = Call::new(cx, "state.top", kwargs).with("test", test).with("queue", queue);
    call.returns_pillar_errors = true;
    call.settings.insert("state_top", topfn);
    call.run(apply_top)
}

fn apply_top(session: &mut Session<'_>) -> Step<Map> {
    if let Some(high) = cached_high(session)? {
        return session.apply(high, |_| ());
    }
    let mut matches = session.try_matches().map_err(|error| {
        let halt = no_states(error.message());
        session.cx.report(error.into_diagnostic());
        halt
    })?;
    session.reporter.check()?;
    if matches.is_empty() {
        explain_no_match(session);
        return Err(no_states("No Top file or master_tops data matches found. Please see master log for details."));
    }
    session.sync_for_highstate(&matches)?;
    if session.keyword("whitelist").is_truthy() {
        let whitelist = split_input(session.keyword("whitelist"));
        matches.values_mut().for_each(|all| all.retain(|wanted| whitelist.iter().any(|name| *name == *wanted.name)));
    }
    let high = load_and_cache(session, &matches)?;
    if high.is_empty() {
        return Err(no_states("No states found for this minion"));
    }
    session.apply(high, |_| ())
}

fn explain_no_match(session: &Session<'_>) {
    let opts = session.cx.opts();
    let (top, roots) = (opts.str("state_top").unwrap_or_default(), opts.get("file_roots").unwrap_or(&Value::None));
    let fault = Diagnostic::error("top-file", format!("no top file has a target that matches '{}'", opts.id()));
    session.cx.report(fault.cause(format!("{top} was looked for below {roots}")));
}

fn no_states(comment: &str) -> Halt {
    let ret = map! {
        "result" => false, "comment" => comment, "name" => "No States", "changes" => Map::new(), "__run_num__" => 0,
    };
    Halt::Return(map! { "no_|-states_|-states_|-None" => ret }.into(), retcode::STATE_FAILED)
}

/// Applies SLS files, named in a list or between commas.
///
/// The keywords are `saltenv`, `pillarenv`, `pillar` (data on top of the pillar), `mock` (call no state),
/// `concurrent` (run beside another run), `terse` (return only changes and failures), `localconfig` (a file of
/// settings for this run), and `cache` with `cache_name` (run what was compiled last time).
#[function(outputter = "highstate")]
pub fn sls(
    cx: &dyn Dispatch,
    mods: Value,
    #[arg(default)] test: Value,
    #[arg(default)] exclude: Value,
    #[arg(default)] queue: Value,
    #[arg(default)] sync_mods: Value,
    #[arg(default)] _state_events: Value,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    let call = Call::new(cx, "state.sls", kwargs).with("test", test).with("exclude", exclude).with("queue", queue);
    apply_files(call.with("sync_mods", sync_mods), &mods)
}

fn apply_files(mut call: Call<'_>, mods: &Value) -> Result<Value> {
    let cx = call.cx;
    (call.returns_pillar_errors, call.defaults_to_base) = (true, true);
    call.run(|session| {
        let refusals = disable::refusals(cx, &split_input(mods));
        if !refusals.is_empty() {
            return Err(Halt::refusal(refusals));
        }
        session.sync_as_asked()?;
        let high = match cached_high(session)? {
            Some(high) => high,
            None => load_and_cache(session, &session.named(mods))?,
        };
        session.apply(high, |returns| keep(cx.opts().path("cachedir").join("sls.p"), &returns.clone().into()))
    })
}

fn cache_path(session: &Session<'_>) -> PathBuf {
    let name = session.keywords.get("cache_name").map_or_else(|| "highstate".into(), Value::to_string);
    session.cx.opts().path("cachedir").join(format!("{name}.cache.p"))
}

fn cached_high(session: &Session<'_>) -> Result<Option<High>> {
    let cached = if session.keywords.flag("cache") { cache::read(&cache_path(session))? } else { None };
    Ok(cached.and_then(|high| high.as_map().cloned()).map(High::from))
}

fn load_and_cache(session: &mut Session<'_>, matches: &Matches) -> Step<High> {
    let mut high = session.load(matches)?;
    high.excludes.append(&session.excludes());
    keep(cache_path(session), &high.clone().into());
    Ok(high)
}

fn keep(path: PathBuf, value: &Value) {
    if let Err(error) = cache::write(&path, value) {
        log::warn!("Unable to write a cache file: {error}");
    }
}

/// Removes the cached high data, and returns the names of its files.
#[function]
pub fn clear_cache(cx: &dyn Dispatch) -> Result<Vec<String>> {
    let folder = cx.opts().path("cachedir");
    let mut names = cache::names_in(&folder);
    names.retain(|name| name.ends_with(".cache.p") && folder.join(name).is_file());
    names.iter().try_for_each(|name| cache::remove(&folder.join(name)))?;
    Ok(names)
}

/// Applies one ID of the named SLS files, after the states that it depends on.
#[function(outputter = "highstate")]
pub fn sls_id(
    cx: &dyn Dispatch,
    #[arg(name = "id_")] id: &str,
    mods: Value,
    #[arg(default)] test: Value,
    #[arg(default)] queue: Value,
    #[arg(default)] _state_events: Value,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    let mut call = Call::new(cx, "state.sls_id", kwargs).with("test", test).with("queue", queue);
    (call.returns_pillar_errors, call.defaults_to_base) = (true, true);
    call.run(|session| {
        let mut high = session.load(&session.named(&mods))?;
        if let Some((extend, (extended, _))) =
            high.extends.first().and_then(Value::as_map).and_then(|e| Some((e, e.first()?)))
        {
            let warning =
                Diagnostic::warning("ignored-extend", "state.sls_id runs states as they are without `extend`");
            cx.report(warning.at(key_span(extend, extended).cloned()));
        }
        verify(&high.states, &mut session.reporter);
        reverse_requisites(&mut high, &mut session.reporter);
        let mut schedule = Schedule::of(&high.states, &mut session.reporter)?;
        schedule.narrow_to(&id.into());
        if schedule.sequence.is_empty() {
            let saltenv = session.cx.opts().saltenv();
            let error =
                Error::invocation(format!("No matches for ID '{id}' found in SLS '{mods}' within saltenv '{saltenv}'"));
            let ids = high.states.keys().filter(|id| crate::report::is_public(key_span(&high.states, id)));
            return Err(error.suggest(id, ids.filter_map(Value::as_str)).into());
        }
        strict::clear(session.cx, schedule.chunks())?;
        judged(session.runner().run_without_listeners(&schedule), None)
    })
}

/// Runs one state function, such as `pkg.installed`, with the other keywords as its arguments.
#[function(outputter = "highstate")]
pub fn single(
    cx: &dyn Dispatch,
    fun: &str,
    name: Value,
    #[arg(default)] test: Value,
    #[arg(default)] queue: Value,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    const OWN: [&str; 7] = ["concurrent", "localconfig", "mock", "pillar", "pillar_enc", "pillarenv", "state_events"];
    let (mut own, mut low) = (kwargs.clone(), kwargs);
    own.retain(|key, _| *key == "saltenv" || OWN.iter().any(|own| key == own));
    low.retain(|key, _| !OWN.iter().any(|own| key == own));
    Call::new(cx, "state.single", own).with("test", test).with("queue", queue).run(|session| {
        let [module, function, ..] = fun.split('.').collect::<Vec<_>>()[..] else {
            return Err(Halt::refusal("Invalid function passed"));
        };
        low.update(&map! { "state" => module, "fun" => function, "__id__" => &name, "name" => &name });
        judged(run_alone(session, &low)?, None)
    })
}

/// Runs one low chunk, such as `{state: pkg, fun: installed, name: vim}`. As in Salt, the exit status is never 0.
#[function]
pub fn low(
    cx: &dyn Dispatch,
    mut data: Map,
    #[arg(default)] queue: Value,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    let name = data.get("name").cloned();
    data.get_or_insert("__id__", name);
    Call::new(cx, "state.low", kwargs).with("queue", queue).run(|session| {
        let ret = run_alone(session, &data)?.values().next().cloned().unwrap_or_default();
        Step::<Value>::Err(Halt::Return(ret, retcode::STATE_FAILED))
    })
}

fn run_alone(session: &mut Session<'_>, low: &Map) -> Step<Map> {
    for fault in verify_chunk(session.cx, low).err().into_iter().flatten() {
        session.reporter.fail("", fault);
    }
    session.reporter.check()?;
    strict::clear(session.cx, [low])?;
    Ok(session.runner().run_alone(low))
}

/// Applies high data, such as `{vim: {pkg: [installed]}}`.
#[function]
pub fn high(
    cx: &dyn Dispatch,
    data: Value,
    #[arg(default)] test: Value,
    #[arg(default)] queue: Value,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    Call::new(cx, "state.high", kwargs).with("test", test).with("queue", queue).run(|session| match data {
        Value::Map(data) => session.apply(data.into(), |_| ()),
        _ => Err(Halt::refusal(vec!["High data is not a dictionary and is invalid"])),
    })
}

/// Applies an SLS file that is on this machine, by its path.
#[function(outputter = "highstate")]
pub fn template(
    cx: &dyn Dispatch,
    tem: &str,
    #[arg(default)] queue: Value,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    let path = if tem.ends_with(".sls") { tem.to_owned() } else { format!("{tem}.sls") };
    Call::new(cx, "state.template", kwargs).with("queue", queue).run(|session| {
        if !std::path::Path::new(&path).is_file() {
            return Err(Halt::refusal(vec![format!("Specified SLS {path} on local filesystem cannot be found.")]));
        }
        let source = rocksalt_core::text::read_source(&path, false)?;
        let (saltenv, matches) = (session.keywords.str("saltenv").unwrap_or_default(), Matches::new());
        let high = Loader::new(&session.tree, &matches, &mut session.reporter).load_source(saltenv, source)?;
        session.reporter.check()?;
        session.apply(high, |_| ())
    })
}

/// Applies the text of an SLS. It can't include, and its states run in the order of their names.
#[function(outputter = "highstate")]
pub fn template_str(
    cx: &dyn Dispatch,
    tem: &str,
    #[arg(default)] queue: Value,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    const NAME: &str = "<template-str>";
    let refusal = |text: String| Err(Halt::refusal(vec![text]));
    Call::new(cx, "state.template_str", kwargs).with("queue", queue).run(|session| {
        let data = match session.tree.render(Source::new(NAME, tem), "base", "", None)? {
            Value::Map(data) => data,
            empty if !empty.is_truthy() => Map::new(),
            _ => return refusal(format!("Template {NAME} does not render to a dictionary")),
        };
        if let Some(section) = ["include", "exclude", "extends"].into_iter().find(|key| data.contains_key(*key)) {
            return refusal(format!(
                "The '{section}' declaration found on '{NAME}' is invalid when rendering single templates"
            ));
        }
        let (owner, mut high) = (Owner { sls: NAME, marks: Map::new(), kind: "template" }, High::default());
        for (id, body, origin) in data.with_origins() {
            if let Some(body) = owner.spell_out(id, body, origin, &mut session.reporter) {
                high.states.insert_at(id.clone(), body.into(), origin.cloned());
            }
        }
        session.reporter.check()?;
        session.apply(high, |_| ())
    })
}
