//! The execution functions `saltutil.sync_*`.

use rocksalt_core::{Args, Dispatch, Error, Map, Module, Result, Scope, Value, args, function};

use super::{Offer, Selection, folder_of, split};
use crate::Refresh;

const MASTERLESS_ONLY: [&str; 3] = ["tops", "pillar", "wrapper"];

#[derive(Args)]
struct Sync {
    /// The environments to sync from. By default, those in which the top file has states for this minion.
    #[arg(default)]
    saltenv: Value,
    /// Read the grains and the pillar again, where the kind bears on them.
    #[arg(default = true)]
    refresh: bool,
    #[arg(flatten)]
    selection: Selection,
    #[arg(default)]
    clean_pillar_cache: bool,
}

impl Sync {
    fn run(&self, cx: &dyn Dispatch, names: &[&str]) -> Result<Map> {
        let environments = if self.saltenv.is_none() { top_environments(cx)? } else { split(&self.saltenv) };
        let (offer, mut copied) = (Offer::of(cx, &environments, "_")?, Map::new());
        for name in names {
            let synced = offer.sync(folder_of(name), &self.selection)?;
            if *name == "grains" && (synced.has_changed || self.refresh) {
                cx.refresh_grains()?;
                cx.master().map(|_| Refresh::Grains.ask(cx.opts())).transpose()?;
            }
            let is_for_beacons = ["beacons", "modules", "utils"].contains(name);
            if (is_for_beacons && synced.has_changed) || (*name == "beacons" && self.refresh) {
                rocksalt_beacons::refresh_beacons(cx)?;
            }
            copied.insert(*name, synced.copied);
        }
        if self.refresh && names.iter().any(|name| ["grains", "pillar"].contains(name)) {
            cx.call("saltutil.refresh_pillar", args![; "clean_cache" => self.clean_pillar_cache])?;
        }
        Ok(copied)
    }

    fn one(&self, cx: &dyn Dispatch, name: &str) -> Result<Value> {
        if ["tops", "pillar"].contains(&name) && !is_masterless(cx) {
            let what = if name == "tops" { "Master top" } else { "Pillar" };
            let error = Error::command(format!("{what} modules can only be synced to masterless minions"));
            return Err(error.hint(format!("on the master, run `salt-run saltutil.sync_{name}`")));
        }
        Ok(self.run(cx, &[name])?.remove(name).unwrap_or_default())
    }
}

fn is_masterless(cx: &dyn Dispatch) -> bool {
    cx.master().is_none() || cx.opts().str("file_client") == Some("local")
}

fn top_environments(cx: &dyn Dispatch) -> Result<Vec<String>> {
    let base = vec!["base".to_owned()];
    if cx.files().environments()? == base {
        return Ok(base);
    }
    // The pillar may be failing for want of the very extension that is to be synced.
    let scope = cx.scoped(Scope { opts: None, pillar: Some(cx.pillar().unwrap_or_default()) });
    let retcode = cx.retcode();
    let top = scope.call("state.show_top", args![; "concurrent" => true])?;
    cx.set_retcode(retcode);
    let top = top.as_map().ok_or_else(|| Error::command(format!("Unable to render top file(s): {top}")))?;
    Ok(if top.is_empty() { base } else { top.keys().map(Value::to_string).collect() })
}

macro_rules! kinds {
    ($($function:ident $entry:ident $name:literal,)+) => {
        pub static MODULE: Module = Module {
            functions: &[SYNC_ALL, SYNC_SDB, SYNC_OUTPUT.alias("sync_outputters"), LIST_EXTMODS, $($entry),+],
            ..Module::named("saltutil")
        };
        const KINDS: &[&str] = &["sdb", $($name),+];

        $(
            /// Copies the tree's extensions of this kind to the minion, and returns the names of those that changed.
            #[function]
            fn $function(cx: &dyn Dispatch, #[arg(flatten)] sync: Sync) -> Result<Value> {
                sync.one(cx, $name)
            }
        )+
    };
}

kinds! {
    sync_tops SYNC_TOPS "tops",
    sync_clouds SYNC_CLOUDS "clouds",
    sync_beacons SYNC_BEACONS "beacons",
    sync_modules SYNC_MODULES "modules",
    sync_states SYNC_STATES "states",
    sync_grains SYNC_GRAINS "grains",
    sync_renderers SYNC_RENDERERS "renderers",
    sync_returners SYNC_RETURNERS "returners",
    sync_output SYNC_OUTPUT "output",
    sync_utils SYNC_UTILS "utils",
    sync_log_handlers SYNC_LOG_HANDLERS "log_handlers",
    sync_executors SYNC_EXECUTORS "executors",
    sync_proxymodules SYNC_PROXYMODULES "proxymodules",
    sync_engines SYNC_ENGINES "engines",
    sync_thorium SYNC_THORIUM "thorium",
    sync_serializers SYNC_SERIALIZERS "serializers",
    sync_matchers SYNC_MATCHERS "matchers",
    sync_resources SYNC_RESOURCES "resources",
    sync_pillar SYNC_PILLAR "pillar",
    sync_wrapper SYNC_WRAPPER "wrapper",
}

/// Copies the tree's sdb drivers to the minion, and returns the names of those that changed.
#[function]
fn sync_sdb(cx: &dyn Dispatch, #[arg(default)] saltenv: Value, #[arg(flatten)] selection: Selection) -> Result<Value> {
    Sync { saltenv, refresh: false, selection, clean_pillar_cache: false }.one(cx, "sdb")
}

/// Copies all the tree's extensions to the minion, and returns by kind the names of those that changed.
#[function]
fn sync_all(cx: &dyn Dispatch, #[arg(flatten)] sync: Sync) -> Result<Map> {
    let applies = |name: &&str| is_masterless(cx) || !MASTERLESS_ONLY.contains(name);
    sync.run(cx, &KINDS.iter().copied().filter(applies).collect::<Vec<_>>())
}

/// Lists the extensions that have been synced, by kind.
#[function]
fn list_extmods(cx: &dyn Dispatch) -> Map {
    let names_in = |kind: &std::fs::DirEntry| {
        let files = walkdir::WalkDir::new(kind.path()).sort_by_file_name().into_iter().flatten();
        let files = files.filter(|entry| entry.file_type().is_file());
        files.filter_map(|file| Some(file.file_name().to_str()?.split('.').next()?.to_owned())).collect::<Value>()
    };
    let kinds = std::fs::read_dir(cx.opts().path("extension_modules")).into_iter().flatten().flatten();
    kinds.map(|kind| (kind.file_name().display().to_string(), names_in(&kind))).collect()
}
