//! The part of `saltutil` that means something without a master or Python.

use rocksalt_core::{Dispatch, Map, Module, PillarRequest, Result, Value, function};

pub static MODULE: Module =
    Module { functions: &[REFRESH_PILLAR, REFRESH_GRAINS, LIST_EXTMODS], ..Module::named("saltutil") };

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

/// Lists the Python extensions that are loaded, which is none.
#[function]
fn list_extmods() -> Map {
    Map::new()
}
