//! The part of `saltutil` that means something without a running minion.

use rocksalt_core::{Arguments, Dispatch, Map, Module, PillarRequest, Result, Value, function, map};

pub static MODULE: Module =
    Module { functions: &[REFRESH_PILLAR, REFRESH_GRAINS, LIST_EXTMODS, RUNNER], ..Module::named("saltutil") };

/// Compiles the pillar again, for the rest of this job.
#[function]
fn refresh_pillar(
    cx: &dyn Dispatch,
    _wait: Option<bool>,
    _timeout: Option<Value>,
    _clean_cache: Option<bool>,
) -> Result<bool> {
    cx.set_pillar(cx.compile_pillar(PillarRequest::default())?);
    Ok(true)
}

/// Reads the grains again, and then the pillar.
#[function]
fn refresh_grains(
    cx: &dyn Dispatch,
    #[arg(keyword, name = "refresh_pillar", default = true)] with_pillar: bool,
    #[arg(keyword)] _clean_pillar_cache: Option<bool>,
) -> Result<bool> {
    cx.refresh_grains()?;
    if with_pillar { refresh_pillar(cx, None, None, None) } else { Ok(true) }
}

/// Calls a runner. That works on the master only, such as in a pillar file.
#[function]
fn runner(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(default)] arg: Vec<Value>,
    #[arg(default)] kwarg: Map,
    #[arg(default)] full_return: bool,
    _saltenv: Option<String>,
    _jid: Option<String>,
    #[arg(kwargs)] mut kwargs: Map,
) -> Result<Value> {
    cx.store()?;
    kwargs.update(&kwarg);
    let returned = cx.runner(name)?.call(cx, &Arguments { positional: arg, named: kwargs })?;
    Ok(if full_return {
        map! { "fun" => format!("runner.{name}"), "return" => returned, "success" => true }.into()
    } else {
        returned
    })
}

/// Lists the Python extensions that are loaded, which is none.
#[function]
fn list_extmods() -> Map {
    Map::new()
}
