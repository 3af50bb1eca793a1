//! The mine: what minions publish for each other, and who may read it.

use rocksalt_core::store::Bank;
use rocksalt_core::{Config, Map, MinionId, Result, Value};
use rocksalt_pycompat::re::Regex;

use crate::Roster;
use crate::bank_reader::BankReader;

/// Marks an entry that has its data under `__data__`, beside its `allow_tgt`.
const GUARDED: &str = "__saltmine_acl__";

/// Changes one minion's own mine.
pub fn edit(roster: Roster<'_>, owner: &MinionId, change: impl Fn(&mut Map)) -> Result<()> {
    if !roster.config.flag("minion_data_cache") && !roster.config.flag("enforce_mine_cache") {
        return Ok(());
    }
    roster.store.edit_data(Bank::Mine, owner, &change)
}

/// The answer to `mine.get`: by minion, or by function and then minion where `functions` names several.
/// `reader` is `None` for the master itself, which may read all.
pub fn get(
    roster: Roster<'_>,
    reader: Option<&MinionId>,
    tgt: &Value,
    tgt_type: &str,
    functions: &Value,
) -> Result<Map> {
    let names: Vec<String> = match functions {
        Value::Str(names) => names.split(',').map(String::from).collect(),
        names => names.one_or_many().iter().map(Value::to_string).collect(),
    };
    let by_function = names.len() > 1 || functions.as_list().is_some();
    // A pattern would let a minion spell out another's pillar, letter by letter.
    let tgt_type = match (tgt_type.to_lowercase(), reader) {
        (kind, Some(_)) if kind.starts_with("pillar") => "pillar_exact".into(),
        (kind, Some(_)) if kind == "compound" => "compound_pillar_exact".into(),
        (kind, _) => kind,
    };
    let mut answer = Map::new();
    let owners = roster.select(tgt, &tgt_type, ":")?.minions;
    let mines = BankReader::new(roster.store, Bank::Mine, &owners);
    for (index, owner) in owners.iter().enumerate() {
        let mine = mines.get(index)?;
        for (name, entry) in names.iter().filter_map(|name| Some((name, mine.get(name)?))) {
            if let Some(reader) = reader
                && !(master_allows(roster.config, reader, name)? && owner_allows(roster, reader, entry))
            {
                continue;
            }
            let data = entry.get("__data__").filter(|_| entry.get(GUARDED).is_some()).unwrap_or(entry);
            let place =
                if by_function { answer.get_or_insert(name, Map::new()).as_map_mut() } else { Some(&mut answer) };
            place.map(|place| place.insert(owner, data));
        }
    }
    Ok(answer)
}

/// The `mine_get` setting: patterns of ids, each with the patterns of the functions that they may read.
fn master_allows(config: &Config, reader: &MinionId, function: &str) -> Result<bool> {
    let Some(rules) = config.get("mine_get") else { return Ok(true) };
    let fits = |pattern: &Value, text: &str| Regex::new(&pattern.to_string())?.is_match_at_start(text);
    for (readers, functions) in rules.as_map().into_iter().flat_map(Map::iter) {
        for allowed in functions.one_or_many() {
            if fits(readers, reader)? && fits(allowed, function)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The entry's own `allow_tgt`. One that makes no sense allows nobody.
fn owner_allows(roster: Roster<'_>, reader: &MinionId, entry: &Value) -> bool {
    let kind = entry.get("allow_tgt_type").and_then(Value::as_str).unwrap_or("glob");
    let target = entry.get("allow_tgt").filter(|_| entry.get(GUARDED).is_some());
    target.is_none_or(|target| roster.certainly_includes(reader, target, kind))
}

#[cfg(test)]
mod tests {
    use rocksalt_core::{Store, map};
    use rocksalt_store::SqliteStore;

    use super::*;
    use crate::{KeyState, Keys};

    #[test]
    fn the_mine_is_read_only_by_those_allowed_and_never_by_a_pillar_pattern() {
        let folder = tempfile::tempdir().unwrap();
        let config =
            map! { "cachedir" => folder.path(), "pki_dir" => folder.path(), "minion_data_cache" => true }.into();
        let (store, [db, web, gone]) =
            (SqliteStore::new(&config), ["db", "web", "gone"].map(|id| MinionId::new(id).unwrap()));
        let roster = Roster { config: &config, store: &store };
        Keys(&config).put(KeyState::Accepted, &db, "key").unwrap();
        store.set_data(Bank::Pillar, &db, &map! { "password" => "hunter2" }).unwrap();
        let guarded = map! { GUARDED => 1, "__data__" => "t-1", "allow_tgt" => "web*" };
        for owner in [&db, &gone] {
            edit(roster, owner, |mine| mine.update(&map! { "ticket" => guarded.clone(), "ip" => "192.0.2.1" }))
                .unwrap();
        }
        let read = |reader, tgt: &str, kind, fun: &str| {
            format!("{:?}", get(roster, Some(reader), &tgt.into(), kind, &fun.into()).unwrap())
        };
        assert_eq!(read(&web, "*", "glob", "ticket"), "{'db': 't-1'}");
        assert_eq!(read(&db, "*", "glob", "ticket,ip"), "{'ip': {'db': '192.0.2.1'}}");
        assert_eq!(read(&web, "password:hunter2", "pillar", "ip"), "{'db': '192.0.2.1'}");
        for (tgt, kind) in [("password:h*", "pillar"), ("password:h", "pillar_pcre"), ("J@password:h", "compound")] {
            assert_eq!(read(&web, tgt, kind, "ip"), "{}");
        }
    }
}
