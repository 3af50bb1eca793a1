//! The `pillar` runner. It is apart from the others because it starts a session as another minion.

use std::sync::Arc;

use rocksalt_core::store::Bank;
use rocksalt_core::{
    Args, Dispatch, Error, ErrorKind, Files, Map, MinionId, Module, PillarRequest, Result, Value, function, map,
};
use rocksalt_fileserver::Roots;
use rocksalt_fleet::Roster;
use rocksalt_pillar::Cache;

use crate::{Reporter, Session, Surroundings};

pub static MODULE: Module =
    Module { functions: &[SHOW_PILLAR, SHOW_TOP, SHOW_PILLAR_CACHE, CLEAR_PILLAR_CACHE], ..Module::named("pillar") };

/// A setting that counts the runner's calls within each other, since a pillar file can call it.
const DEPTH: &str = "__pillar_runner_depth";
const MAX_DEPTH: i64 = 3;

/// Compiles a minion's pillar from its cached grains. Other keywords are grains to put over those.
#[function]
fn show_pillar(
    cx: &dyn Dispatch,
    #[arg(default = "*")] minion: String,
    #[arg(keyword, default = "base")] saltenv: String,
    #[arg(keyword)] pillarenv: Option<String>,
    #[arg(kwargs)] grains: Map,
) -> Result<Value> {
    let request = PillarRequest { saltenv: Some(saltenv.clone()), pillarenv, ..Default::default() };
    let compiled = as_minion(cx, &minion, &saltenv, &grains, None, |session| session.first_pillar(request));
    or_faults(cx, compiled, |faults| map! { "_errors" => faults }.into())
}

/// Renders the pillar's top files, as for a minion.
#[function]
fn show_top(cx: &dyn Dispatch, minion: Option<String>, #[arg(default = "base")] saltenv: String) -> Result<Value> {
    let (minion, files) = (minion.as_deref().unwrap_or("*"), Arc::new(Roots::of_pillar(cx.opts())));
    let top = as_minion(cx, minion, &saltenv, &Map::new(), Some(files), |session| rocksalt_pillar::top(session));
    or_faults(cx, top, Value::clone)
}

/// Which cached pillars are meant.
#[derive(Args)]
struct Cached {
    /// A glob of minion ids.
    #[arg(default = "*")]
    minion: Value,
    #[arg(keyword)]
    pillarenv: Option<String>,
    #[arg(keyword)]
    saltenv: Option<String>,
}

impl Cached {
    /// `None` if the master caches no pillars.
    fn entries(&self, cx: &dyn Dispatch) -> Result<Option<Vec<(MinionId, Cache)>>> {
        let mut opts = cx.opts().clone();
        if !opts.flag("pillar_cache") && !opts.flag("minion_data_cache") {
            return Ok(None);
        }
        opts.insert("saltenv", self.saltenv.clone());
        opts.extend(self.pillarenv.iter().map(|name| ("pillarenv", name)));
        let minions = Roster { config: &opts, store: cx.store()? }.select(&self.minion, "glob", ":")?.minions;
        minions.into_iter().map(|id| Cache::of(&opts, &id).map(|cache| Some((id, cache)))).collect()
    }
}

/// Returns the minions' cached pillars.
#[function]
fn show_pillar_cache(cx: &dyn Dispatch, #[arg(flatten)] cached: Cached) -> Result<Value> {
    let Some(entries) = cached.entries(cx)? else { return Ok(false.into()) };
    let mut pillars = Map::new();
    for (id, cache) in entries {
        let pillar = if cx.opts().flag("pillar_cache") { cache.read() } else { cx.store()?.data(Bank::Pillar, &id)? };
        pillars.extend(pillar.filter(|pillar| !pillar.is_empty()).map(|pillar| (&id, pillar)));
    }
    Ok(pillars.into())
}

/// Forgets the minions' cached pillars.
#[function]
fn clear_pillar_cache(cx: &dyn Dispatch, #[arg(flatten)] cached: Cached) -> Result<bool> {
    let Some(entries) = cached.entries(cx)? else { return Ok(false) };
    for (id, cache) in entries {
        cache.clear()?;
        if cached.pillarenv.is_none() {
            cx.store()?.remove_data(Bank::Pillar, &id)?;
        }
    }
    Ok(true)
}

fn or_faults(cx: &dyn Dispatch, result: Result<Map>, shape: fn(&Value) -> Value) -> Result<Value> {
    match result {
        Err(error) if error.kind() == ErrorKind::Pillar => {
            cx.set_retcode(1);
            Ok(shape(error.info()))
        }
        other => other.map(Value::from),
    }
}

fn as_minion(
    cx: &dyn Dispatch,
    minion: &str,
    saltenv: &str,
    more_grains: &Map,
    files: Option<Arc<dyn Files>>,
    work: impl FnOnce(&Session) -> Result<Map>,
) -> Result<Map> {
    let depth = cx.opts().get(DEPTH).and_then(Value::as_int).unwrap_or(0);
    if depth >= MAX_DEPTH {
        return Err(Error::exception("RecursionError", "a pillar file calls the pillar runner, without end"));
    }
    let mut grains = cx.store()?.data(Bank::Grains, &MinionId::new(minion)?)?.unwrap_or_default();
    grains.update(more_grains);
    let mut opts = cx.opts().clone();
    opts.update(&map! {
        "id" => minion, "minion_id" => minion, "file_client" => "local", "saltenv" => saltenv, DEPTH => depth + 1,
        "pillar_cache" => false,
    });
    Reporter::relayed(cx, |reporter| {
        let surroundings = Surroundings {
            files,
            grains: Some(grains),
            pillar: Some(Ok(Map::new())),
            store: Some(rocksalt_store::open(&opts)),
            ..Surroundings::new(reporter)
        };
        work(&Session::start(opts, surroundings)?)
    })
}
