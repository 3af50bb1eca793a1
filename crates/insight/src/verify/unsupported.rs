//! What this machine uses of Salt that rocksalt lacks.

use indexmap::{IndexMap, IndexSet};
use rocksalt_core::{Dispatch, Map, Result, Value};
use rocksalt_state::inspect::function_name;

use crate::compile::{Compiler, Trial};
use crate::world::World;

const PLUGIN_FOLDERS: [&str; 6] = ["_executors", "_log_handlers", "_matchers", "_output", "_proxy", "_thorium"];

/// Makes a call through our `salt-call`, and gives the names that it lists.
pub type Lister<'a> = &'a dyn Fn(&[&str]) -> Vec<String>;

/// The functions that the low state and the mine name.
pub fn functions(world: &World, lows: &[Value], pillar: Option<&Map>, list: Lister<'_>) -> Result<Vec<String>> {
    let (mut states, mut functions) = (IndexMap::new(), IndexSet::new());
    for low in lows.iter().filter_map(Value::as_map) {
        let name = format!("{}.{}", low.str("state").unwrap_or_default(), low.str("fun").unwrap_or_default());
        states.entry(name).or_insert(low.str("__sls__").unwrap_or_default());
        if low.str("state") == Some("module") {
            let dotted: Vec<_> = low.keys().map(function_name).filter(|key| key.contains('.')).collect();
            functions.extend(low.str("name").filter(|_| dotted.is_empty()).map(String::from).into_iter().chain(dotted));
        }
    }
    let mined = [Some(&**world.config()), pillar].into_iter().filter_map(|data| data?.get("mine_functions")?.as_map());
    for (name, definition) in mined.flat_map(Map::iter) {
        functions.insert(
            definition.one_or_many().iter().find_map(|item| item.get("mine_function")).unwrap_or(name).to_string(),
        );
    }

    // With a stand-in, a module counts though this machine lacks what it needs, which is no different in Salt.
    let compiler = Compiler::new(world);
    let cx = Trial::new(&compiler, world.one(None)?).state_session(Map::new())?;
    // Only a real call sees the Python that a master has sent.
    let (synced_states, synced_functions) = (list(&["sys.list_state_functions"]), list(&["sys.list_functions"]));
    states.retain(|name, _| cx.state_function(name).is_err() && !synced_states.contains(name));
    functions.retain(|name| cx.function(name).is_err() && !synced_functions.contains(name));
    let states = states.iter().map(|(name, sls)| format!("the state function {name}, in {sls}"));
    Ok(states.chain(functions.iter().map(|name| format!("the function {name}"))).collect())
}

/// `of_daemon` are those that the minion daemon ignores. No call would name them.
pub fn settings(world: &World, of_daemon: &[&str], pillar: Option<&Map>) -> Vec<String> {
    let mut found = rocksalt_beacons::lacking(world.config(), pillar);
    for setting in of_daemon.iter().filter(|setting| world.config().flag(setting)) {
        let place = world.config().span(setting).map(|span| format!(", at {}", world.viewer.place(&span)));
        found.push(format!("the setting '{setting}'{}", place.unwrap_or_default()));
    }
    found
}

pub fn plugins(list: Lister<'_>) -> Vec<String> {
    let folders = list(&["cp.list_master_dirs", "prefix=_"]);
    let unknown = folders.iter().filter(|folder| PLUGIN_FOLDERS.contains(&folder.as_str()));
    unknown.map(|folder| format!("the plug-ins in salt://{folder}")).collect()
}

/// What our own diagnostics call unsupported, and the functions that a template asked for in vain.
pub fn named_in(stderr: &str) -> impl Iterator<Item = String> {
    stderr.lines().filter_map(|line| {
        let missing =
            line.split_once("AliasedLoader object' has no attribute '").and_then(|(_, rest)| rest.split('\'').next());
        let refused = line.split_once("rocksalt does not support ").or_else(|| line.split_once("[unsupported]: "));
        missing.map(|name| format!("the function {name}")).or(refused.map(|(_, what)| what.to_owned()))
    })
}
