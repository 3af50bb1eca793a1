//! Syncing extensions to the master. They are Python, so a tree that has any is refused, and others have nothing to sync.

use rocksalt_core::{Args, Dispatch, Error, Files, Map, Module, Result, Value, function};
use rocksalt_fileserver::Roots;

#[derive(Args)]
struct Extensions {
    #[arg(default = "base")]
    saltenv: Value,
    extmod_whitelist: Option<Map>,
    extmod_blacklist: Option<Map>,
}

impl Extensions {
    fn sync(&self, cx: &dyn Dispatch, kind: &str) -> Result<Vec<String>> {
        let (roots, folder) =
            (Roots::of_states(cx.opts()), format!("_{}/", if kind == "proxymodules" { "proxy" } else { kind }));
        let lists =
            |lists: &Option<Map>, name: &str| Some(lists.as_ref()?.get(kind)?.one_or_many().contains(&name.into()));
        let is_wanted = |file: &String| {
            file.strip_prefix(&folder).and_then(|name| name.strip_suffix(".py")).is_some_and(|name| {
                lists(&self.extmod_whitelist, name) != Some(false) && lists(&self.extmod_blacklist, name) != Some(true)
            })
        };
        for names in self.saltenv.one_or_many() {
            for saltenv in names.to_string().split(',') {
                if let Some(file) = roots.list(saltenv, &folder)?.files.into_iter().find(is_wanted) {
                    return Err(Error::unsupported(format!("extensions written in Python: salt://{file}")));
                }
            }
        }
        Ok(Vec::new())
    }
}

macro_rules! kinds {
    ($($function:ident $entry:ident $kind:literal,)+) => {
        pub static MODULE: Module = Module { functions: &[SYNC_ALL, $($entry),+], ..Module::named("saltutil") };
        const KINDS: &[&str] = &[$($kind),+];

        $(
            /// Checks that the tree has no extensions of this kind.
            #[function]
            fn $function(cx: &dyn Dispatch, #[arg(flatten)] extensions: Extensions) -> Result<Vec<String>> {
                extensions.sync(cx, $kind)
            }
        )+
    };
}

kinds! {
    sync_clouds SYNC_CLOUDS "clouds",
    sync_modules SYNC_MODULES "modules",
    sync_states SYNC_STATES "states",
    sync_grains SYNC_GRAINS "grains",
    sync_renderers SYNC_RENDERERS "renderers",
    sync_returners SYNC_RETURNERS "returners",
    sync_output SYNC_OUTPUT "output",
    sync_proxymodules SYNC_PROXYMODULES "proxymodules",
    sync_runners SYNC_RUNNERS "runners",
    sync_wheel SYNC_WHEEL "wheel",
    sync_engines SYNC_ENGINES "engines",
    sync_thorium SYNC_THORIUM "thorium",
    sync_queues SYNC_QUEUES "queues",
    sync_pillar SYNC_PILLAR "pillar",
    sync_utils SYNC_UTILS "utils",
    sync_sdb SYNC_SDB "sdb",
    sync_cache SYNC_CACHE "cache",
    sync_fileserver SYNC_FILESERVER "fileserver",
    sync_tops SYNC_TOPS "tops",
    sync_eauth_tokens SYNC_EAUTH_TOKENS "tokens",
    sync_serializers SYNC_SERIALIZERS "serializers",
    sync_executors SYNC_EXECUTORS "executors",
    sync_wrapper SYNC_WRAPPER "wrapper",
    sync_roster SYNC_ROSTER "roster",
}

/// Checks that the tree has no extensions.
#[function]
fn sync_all(cx: &dyn Dispatch, #[arg(flatten)] extensions: Extensions) -> Result<Map> {
    KINDS.iter().map(|kind| Ok((*kind, extensions.sync(cx, kind)?))).collect()
}
