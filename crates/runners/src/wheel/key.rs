//! The minions' keys. `match` is one glob, or several in a list or between commas.

use rocksalt_core::{Dispatch, FromValue, Map, MinionId, Module, Result, function, map};
use rocksalt_fleet::key_lists::{self, Found};
use rocksalt_fleet::{KeyState, Keys, Removal, identity};
use rocksalt_wire::rsa::{self, PrivateKey};

pub static MODULE: Module = Module {
    functions: &[
        LIST,
        LIST_ALL,
        GLOB_MATCH,
        GLOB_MATCH.alias("name_match"),
        ACCEPT,
        ACCEPT_DICT,
        REJECT,
        REJECT_DICT,
        DELETE,
        DELETE_DICT,
        KEY_STR,
        KEY_STR.alias("print"),
        MASTER_KEY_STR,
        FINGER,
        FINGER_MASTER,
        GENERATE.alias("gen"),
        GEN_ACCEPT,
    ],
    ..Module::named("key")
};

/// Which keys a change is for.
enum Chosen {
    Globs(Vec<String>),
    /// Ids by their folders.
    Named(Map),
}

impl Chosen {
    /// Those in `states`. Unless `is_anywhere`, a name counts only for the folder that it is listed under.
    fn find(&self, cx: &dyn Dispatch, states: &[KeyState], is_anywhere: bool) -> Result<Found> {
        let mut found = match self {
            Self::Globs(globs) => key_lists::matching(cx.opts(), states, &globs.join(","))?,
            Self::Named(_) => key_lists::matching(cx.opts(), states, "*")?,
        };
        if let Self::Named(lists) = self {
            for (state, ids) in &mut found {
                let lists = lists.iter().filter(|(folder, _)| is_anywhere || *folder == state.folder());
                let names: Vec<_> = lists.filter_map(|(_, names)| Vec::<String>::from_value(names)).flatten().collect();
                ids.retain(|id| names.iter().any(|name| **name == **id));
            }
        }
        found.retain(|(_, ids)| !ids.is_empty());
        Ok(found)
    }

    fn listed(&self, cx: &dyn Dispatch) -> Result<Map> {
        Ok(key_lists::as_map(&self.find(cx, &KeyState::ALL, true)?))
    }

    /// Moves the keys in `states` to `to`, or deletes them. Returns where the chosen ones are afterwards.
    fn change(&self, cx: &dyn Dispatch, states: &[KeyState], to: Option<KeyState>) -> Result<Map> {
        let (keys, mut displaced) = (Keys(cx.opts()), Vec::new());
        for (state, ids) in self.find(cx, states, false)? {
            for id in ids {
                let was_accepted = keys.read(KeyState::Accepted, &id)?.is_some();
                match to.map_or_else(|| keys.delete(state, &id), |to| keys.change(&id, state, to)) {
                    Ok(()) => displaced.extend((to != Some(KeyState::Accepted) || was_accepted).then_some(id)),
                    Err(error) => cx.report(error.into_diagnostic()),
                }
            }
        }
        displace(cx, &displaced)?;
        self.listed(cx)
    }

    fn accept(&self, cx: &dyn Dispatch, rejected: bool, denied: bool) -> Result<Map> {
        self.change(cx, &pending_and(rejected.then_some(KeyState::Rejected), denied), Some(KeyState::Accepted))
    }

    fn reject(&self, cx: &dyn Dispatch, accepted: bool, denied: bool) -> Result<Map> {
        self.change(cx, &pending_and(accepted.then_some(KeyState::Accepted), denied), Some(KeyState::Rejected))
    }
}

fn pending_and(other: Option<KeyState>, denied: bool) -> Vec<KeyState> {
    [Some(KeyState::Pending), other, denied.then_some(KeyState::Denied)].into_iter().flatten().collect()
}

fn displace(cx: &dyn Dispatch, ids: &[MinionId]) -> Result<()> {
    Keys(cx.opts()).after_removal(ids, cx.store()?, Removal::configured(cx.opts()))
}

/// The keys that are `accepted`, `unaccepted`, `rejected` or `denied`, or `all`.
#[function]
fn list(cx: &dyn Dispatch, r#match: &str) -> Result<Map> {
    if r#match.starts_with("all") {
        return list_all(cx);
    }
    key_lists::listing(cx.opts(), &key_lists::states_named(r#match).unwrap_or_default())
}

/// All keys, with the names of the master's own.
#[function]
fn list_all(cx: &dyn Dispatch) -> Result<Map> {
    let mut all = key_lists::listing(cx.opts(), &KeyState::ALL)?;
    all.insert("local", key_lists::local_names(cx.opts()));
    Ok(all)
}

/// The keys that match.
#[function]
fn glob_match(cx: &dyn Dispatch, r#match: Vec<String>) -> Result<Map> {
    Chosen::Globs(r#match).listed(cx)
}

/// Accepts the pending keys that match.
#[function]
fn accept(
    cx: &dyn Dispatch,
    r#match: Vec<String>,
    #[arg(default)] include_rejected: bool,
    #[arg(default)] include_denied: bool,
) -> Result<Map> {
    Chosen::Globs(r#match).accept(cx, include_rejected, include_denied)
}

/// Accepts keys, given as `{minions_pre: [web1]}`.
#[function]
fn accept_dict(
    cx: &dyn Dispatch,
    r#match: Map,
    #[arg(default)] include_rejected: bool,
    #[arg(default)] include_denied: bool,
) -> Result<Map> {
    Chosen::Named(r#match).accept(cx, include_rejected, include_denied)
}

/// Rejects the pending keys that match.
#[function]
fn reject(
    cx: &dyn Dispatch,
    r#match: Vec<String>,
    #[arg(default)] include_accepted: bool,
    #[arg(default)] include_denied: bool,
) -> Result<Map> {
    Chosen::Globs(r#match).reject(cx, include_accepted, include_denied)
}

/// Rejects keys, given as `{minions_pre: [web1]}`.
#[function]
fn reject_dict(
    cx: &dyn Dispatch,
    r#match: Map,
    #[arg(default)] include_accepted: bool,
    #[arg(default)] include_denied: bool,
) -> Result<Map> {
    Chosen::Named(r#match).reject(cx, include_accepted, include_denied)
}

/// Deletes the keys that match.
#[function]
fn delete(cx: &dyn Dispatch, r#match: Vec<String>) -> Result<Map> {
    Chosen::Globs(r#match).change(cx, &KeyState::ALL, None)
}

/// Deletes keys, given as `{minions: [web1]}`.
#[function]
fn delete_dict(cx: &dyn Dispatch, r#match: Map) -> Result<Map> {
    Chosen::Named(r#match).change(cx, &KeyState::ALL, None)
}

/// The text of the keys that match.
#[function]
fn key_str(cx: &dyn Dispatch, r#match: Vec<String>) -> Result<Map> {
    key_lists::described(cx.opts(), &r#match.join(","), |pem| Ok(pem.to_owned()))
}

/// The master's public key.
#[function]
fn master_key_str(cx: &dyn Dispatch) -> Result<Map> {
    let name = format!("{}.pub", cx.opts().id().trim_end_matches("_master"));
    Ok(map! { "local" => map! { name => rsa::clean_pem(&identity::master_key(cx.opts())?.pem()?) } })
}

/// The fingerprints of the keys that match.
#[function]
fn finger(cx: &dyn Dispatch, r#match: Vec<String>, hash_type: Option<String>) -> Result<Map> {
    key_lists::fingerprints(cx.opts(), &r#match.join(","), hash_type.as_deref())
}

/// The fingerprint of the master's public key.
#[function]
fn finger_master(cx: &dyn Dispatch, hash_type: Option<String>) -> Result<Map> {
    let hash_type = hash_type.as_deref().or(cx.opts().str("hash_type")).unwrap_or("sha256");
    let finger = rsa::finger(&identity::master_key(cx.opts())?.pem()?, hash_type)?;
    Ok(map! { "local" => map! { "master.pub" => finger } })
}

/// Makes a key pair, and keeps neither half.
#[function]
fn generate(#[arg(name = "id_")] _id: Option<String>, #[arg(default = 2048)] keysize: usize) -> Result<Map> {
    let key = PrivateKey::generate(keysize)?;
    Ok(map! { "priv" => key.private_pem()?, "pub" => key.pem()? })
}

/// Makes a key pair, and accepts it for a minion. If that has a key, nothing is done without `force`.
#[function]
fn gen_accept(
    cx: &dyn Dispatch,
    #[arg(name = "id_")] id: &str,
    #[arg(default = 2048)] keysize: usize,
    #[arg(default)] force: bool,
) -> Result<Map> {
    let (keys, id) = (Keys(cx.opts()), MinionId::new(id)?);
    let is_known = keys.find(&id)?.is_some();
    if is_known && !force {
        return Ok(Map::new());
    }
    let pair = generate(None, keysize)?;
    keys.put(KeyState::Accepted, &id, pair.str("pub").unwrap_or_default())?;
    displace(cx, is_known.then_some(id).as_slice()).map(|()| pair)
}
