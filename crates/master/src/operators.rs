//! Who may publish which jobs: the local users' keys, `publisher_acl` and `external_auth`.

use std::os::unix::fs::PermissionsExt;

use rocksalt_auth::{Account, Rules};
pub use rocksalt_auth::{Permit, starts_with};
use rocksalt_core::{Arguments, Config, IoContext, Map, MinionId, Result, Value};
use rocksalt_fleet::Roster;
use rocksalt_host::files::{self, Access};
use rocksalt_host::{Program, accounts};
use rocksalt_wire::seal::{SymmetricKey, same_secret};

use crate::fits_expression;

/// In a stored job of someone who logged in: the local user who hears of it.
pub const LISTENER: &str = "rocksalt_listener";

/// Each user's name with their key, which is new at every start.
pub struct Operators(Vec<(String, String)>);

/// Someone who has shown a key, a password or a token.
pub struct Operator {
    /// As the job records it.
    pub name: String,
    /// What they may run. `None` for everything.
    rules: Option<Rules>,
    /// The key was not the master's own, so they hear only of their own jobs.
    pub is_limited: bool,
    listener: Option<String>,
}

pub fn rules_of(config: &Config, user: &str) -> Vec<Value> {
    let all = config.get("publisher_acl").and_then(Value::as_map).into_iter().flat_map(Map::iter);
    all.filter(|(users, _)| fits_expression(user, &users.to_string()))
        .flat_map(|(_, rules)| rules.one_or_many().to_vec())
        .collect()
}

/// For the patterns in `publisher_acl`. A directory service may list none of its users.
fn listed_users() -> Vec<accounts::User> {
    let table = Program::new("getent").arg("passwd").output().unwrap_or_default();
    table.lines().filter_map(|line| accounts::user_named(line.split(':').next()?)).collect()
}

fn is_blacklisted(config: &Config, kind: &str, name: &str) -> bool {
    let listed = config.get("publisher_acl_blacklist").and_then(|lists| lists.get(kind));
    listed.is_some_and(|listed| listed.one_or_many().iter().any(|pattern| fits_expression(name, &pattern.to_string())))
}

impl Operators {
    /// Writes `.USER_key` into the cache folder, for the master's user and each that `publisher_acl` names.
    pub fn issue_keys(config: &Config) -> Result<Self> {
        let (cachedir, own) = (config.path("cachedir"), config.str("user").unwrap_or("root"));
        let mut users = vec![(own.to_owned(), None)];
        if let Some(acl) = config.get("publisher_acl").and_then(Value::as_map).filter(|acl| !acl.is_empty()) {
            let named = acl.keys().filter_map(|name| accounts::user_named(&name.to_string()));
            let allowed =
                named.chain(listed_users()).filter(|user| user.name != own && !rules_of(config, &user.name).is_empty());
            users.extend(
                allowed.map(|user| (user.name, Some(user.uid.as_raw()))).collect::<std::collections::BTreeSet<_>>(),
            );
            let mode = cachedir.metadata().on(&cachedir)?.permissions().mode();
            std::fs::set_permissions(&cachedir, PermissionsExt::from_mode(mode | 0o001)).on(&cachedir)?;
        }
        let mut keys = Vec::new();
        for (name, uid) in users {
            let (key, file) = (SymmetricKey::generate()?.text(), cachedir.join(format!(".{name}_key")));
            let _ = std::fs::remove_file(&file);
            match files::write(&file, key.as_bytes(), Access { mode: Some(0o600), uid, gid: None }) {
                Ok(()) => keys.push((name, key)),
                Err(error) if uid.is_some() => {
                    log::warn!("{name} can't publish: only a master run by root can give them a key ({error})")
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Self(keys))
    }

    /// The key says who someone is. Only the holder of the master's own may claim another name, as `sudo` does.
    pub fn identify(&self, config: &Config, key: &str, claimed: &str) -> Option<Operator> {
        let index = self.0.iter().position(|(_, known)| same_secret(known.as_bytes(), key.as_bytes()))?;
        let holder = &self.0[index].0;
        if index > 0 {
            accounts::user_named(holder)?;
            let rules = Some(Rules(rules_of(config, holder)));
            return Some(Operator { name: holder.clone(), rules, is_limited: true, listener: None });
        }
        let through_sudo =
            claimed.strip_prefix("sudo_").filter(|_| config.flag("sudo_acl") && config.flag("publisher_acl"));
        let name = if claimed.is_empty() { holder } else { claimed };
        Some(Operator {
            name: name.to_owned(),
            rules: through_sudo.map(|user| Rules(rules_of(config, user))),
            is_limited: false,
            listener: None,
        })
    }
}

impl Operator {
    /// For a job that nobody asked for.
    pub fn master(config: &Config) -> Self {
        Self { name: config.str("user").unwrap_or("root").to_owned(), rules: None, is_limited: false, listener: None }
    }

    /// For a minion's job, which has the rules of `peer`.
    pub fn peer(config: &Config, rules: Vec<Value>) -> Self {
        Self { rules: Some(Rules(rules)), ..Self::master(config) }
    }

    /// For someone who has logged in. `listener` is the local user whom they want told of their jobs.
    pub fn external(config: &Config, account: &Account, listener: &str) -> Self {
        let (name, listener) = (account.name.clone(), Some(listener.to_owned()));
        Self { name, rules: Some(account.rules(config)), is_limited: true, listener }
    }

    /// The local user who hears of this operator's jobs, if that is not only the master's own.
    pub fn limited_user(&self) -> Option<&str> {
        self.listener.as_deref().or(self.is_limited.then_some(&*self.name))
    }

    /// Whether a job may name executors and returners' settings, which are code and places that no rule has allowed.
    pub fn may_steer_jobs(&self) -> bool {
        !self.is_limited || (self.listener.is_some() && self.rules.as_ref().is_some_and(Rules::allow_all_jobs))
    }

    /// A job's load as it is stored. A name of `external_auth` may be some other local user's too.
    pub fn noted_in(&self, mut load: Map) -> Map {
        load.extend(self.listener.as_ref().map(|user| (LISTENER, user)));
        load
    }

    /// `load` has a job's `fun` and `arg`.
    pub fn permit(&self, roster: Roster<'_>, load: &Map, minions: &[MinionId]) -> Permit {
        let function = load.get("fun").unwrap_or(&Value::None);
        let is_barred = |function: &Value| is_blacklisted(roster.config, "modules", &function.to_string());
        let is_idle = function.one_or_many().is_empty();
        if is_idle || is_blacklisted(roster.config, "users", &self.name) || function.one_or_many().iter().any(is_barred)
        {
            return Permit::Nobody;
        }
        match &self.rules {
            // Waiting for any job takes this one.
            Some(rules) if function != "saltutil.find_job" || rules.0.is_empty() => rules.permit(roster, load, minions),
            _ => Permit::Anyone,
        }
    }

    /// `client` is `runner` or `wheel`.
    pub fn may_call(&self, config: &Config, client: &str, function: &str, arguments: &Arguments) -> bool {
        !is_blacklisted(config, "users", &self.name)
            && self.rules.as_ref().is_none_or(|rules| rules.allow_on_master(client, function, arguments))
    }
}

/// The local user who hears of a stored job.
pub fn limited_user_of(load: &Map) -> Option<String> {
    load.str(LISTENER).or(load.str("user")).map(String::from)
}
