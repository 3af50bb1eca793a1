//! The `saltutil` module, but for syncing and running jobs.

use rocksalt_core::{Dispatch, Error, IoContext, Map, Module, PillarRequest, Result, Value, function, map};

use crate::{Board, Refresh};

pub static MODULE: Module = Module {
    functions: &[
        REFRESH_PILLAR,
        REFRESH_GRAINS,
        REFRESH_PILLAR.alias("pillar_refresh"),
        REVOKE_AUTH,
        CLEAR_CACHE,
        REFRESH_MODULES,
        REFRESH_MODULES.alias("refresh_matchers"),
    ],
    ..Module::named("saltutil")
};

/// Has the minion fetch its pillar again, or without a master compiles it again for this job.
#[function]
fn refresh_pillar(
    cx: &dyn Dispatch,
    _wait: Option<bool>,
    _timeout: Option<Value>,
    /// Pass over `pillar_cache`.
    #[arg(default = true)]
    clean_cache: bool,
) -> Result<bool> {
    match cx.master() {
        Some(_) => {
            clean_cache.then(|| Refresh::PillarCache.ask(cx.opts())).transpose()?;
            Refresh::Pillar.ask(cx.opts())?;
        }
        None => {
            cx.set_pillar(cx.compile_pillar(PillarRequest { clean_cache, ..Default::default() })?);
            // A masterless daemon holds a pillar too, for its schedule and its beacons.
            let board = Board::of(cx.opts());
            board.has_daemon().then(|| Refresh::Pillar.ask(cx.opts()).map(|()| board.ring())).transpose()?;
        }
    }
    Ok(true)
}

/// Reads the grains again, and then the pillar.
#[function]
fn refresh_grains(
    cx: &dyn Dispatch,
    #[arg(keyword, name = "refresh_pillar", default = true)] with_pillar: bool,
    #[arg(keyword, default)] clean_pillar_cache: bool,
) -> Result<bool> {
    cx.refresh_grains()?;
    cx.master().map(|_| Refresh::Grains.ask(cx.opts())).transpose()?;
    if with_pillar { refresh_pillar(cx, None, None, clean_pillar_cache) } else { Ok(true) }
}

/// Has the master delete this minion's key.
#[function]
fn revoke_auth(cx: &dyn Dispatch, #[arg(default)] preserve_minion_cache: bool) -> Result<bool> {
    let master = cx.master().ok_or_else(|| Error::command("There is no master"))?;
    Ok(master.request("revoke_auth", map! { "preserve_minion_cache" => preserve_minion_cache })?.is_truthy())
}

/// Removes the cached copies of files. Returns that are yet to be delivered stay.
#[function]
fn clear_cache(cx: &dyn Dispatch) -> Result<bool> {
    let folders = ["files", "extrn_files", "localfiles"].map(|name| cx.opts().path("cachedir").join(name));
    folders
        .iter()
        .filter(|folder| folder.exists())
        .try_for_each(|folder| std::fs::remove_dir_all(folder).on(folder))
        .map(|()| true)
}

/// Has this job load its extensions afresh. Every later job does so anyway.
#[function]
fn refresh_modules(cx: &dyn Dispatch, #[arg(kwargs)] _kwargs: Map) -> Result<bool> {
    rocksalt_pyworker::reload(cx).map(|()| true)
}
