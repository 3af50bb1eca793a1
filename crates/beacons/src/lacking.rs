//! What `rocksalt verify` asks: which of a machine's beacons and engines would not run.

use rocksalt_core::{Config, Map, Plugin, Value};
use rocksalt_pyworker::Kind;

use crate::table::Table;
use crate::{BEACONS, engines, settings};

/// Those that are neither built in, nor in a file, nor borrowed. No Python runs to find that out.
pub fn lacking(config: &Config, pillar: Option<&Map>) -> Vec<String> {
    let beacons_in = |data: Option<&Map>| data.and_then(|data| data.get("beacons")?.as_map().cloned());
    let [own, of_pillar] = [Some(&**config), pillar].map(|data| beacons_in(data).unwrap_or_default());
    let beacons = Table { own, of_pillar }.enabled().into_iter();
    let beacons = beacons.map(|beacon| settings::module_of(&beacon.name, &beacon.config));
    let beacons = beacons.filter(|module| BEACONS.iter().all(|ours| ours.name != module));
    let engines = engines::configured(config).into_iter().flatten().map(|engine| engine.module);
    let borrowed = config.get("rocksalt_borrow").map(Value::one_or_many).unwrap_or_default();
    let named = |kind: Plugin, word: &str, module: String| {
        let is_there = rocksalt_pyworker::names(Kind::Plugin(kind), config).contains(&module);
        (!is_there && !borrowed.contains(&Value::from(&module))).then(|| format!("the {word} {module}"))
    };
    let beacons = beacons.filter_map(|module| named(Plugin::Beacon, "beacon", module));
    beacons.chain(engines.filter_map(|module| named(Plugin::Engine, "engine", module))).collect()
}

#[cfg(test)]
mod tests {
    use rocksalt_core::{list, map};

    use super::*;

    #[test]
    fn only_what_would_not_run_is_named() {
        let beacons = map! { "disks" => list![map! { "beacon_module" => "diskusage" }], "sh" => list![] };
        let config = map! { "beacons" => beacons, "engines" => list!["webhook"], "rocksalt_borrow" => list!["sh"] };
        let pillar = map! { "beacons" => map! { "journald" => list![] } };
        assert_eq!(lacking(&config.into(), Some(&pillar)), ["the beacon journald", "the engine webhook"]);
    }
}
