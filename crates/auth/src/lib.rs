//! `external_auth`: who someone is, their tokens, and the rules of what they may run.

mod file;
mod ldap;
pub mod pam;
mod rules;
mod throttle;
mod tokens;

use rocksalt_core::{Config, Dispatch, Error, ErrorKind, FromValue, Map, Plugin, Result, Value, args, conceal};
use rocksalt_wire::seal::same_secret;
pub use rules::{Permit, Rules, starts_with};
pub use throttle::Throttle;
pub use tokens::{Token, Tokens};

const MAX_NAME_BYTES: usize = 256;
/// Room for a ticket in place of a password.
const MAX_PASSWORD_BYTES: usize = 16 << 10;

/// Starts a session of the master's, in which users' modules run.
pub type Sessions<'a> = &'a dyn Fn() -> Result<Box<dyn Dispatch>>;

/// What someone claims.
pub struct Login {
    pub eauth: String,
    pub name: String,
    password: String,
}

/// Someone who has logged in.
pub struct Account {
    pub eauth: String,
    pub name: String,
    groups: Vec<String>,
    /// The rules that a module gave, in place of the config's.
    acl: Option<Vec<Value>>,
}

/// The users, groups and `^` settings of one system of `external_auth`.
fn system<'a>(config: &'a Config, eauth: &str) -> Option<&'a Value> {
    config.get("external_auth")?.get(eauth)
}

impl Login {
    /// From `eauth`, `username` and `password`.
    pub fn of(credentials: &Map) -> Self {
        let text = |key: &str| credentials.get(key).and_then(String::from_value).unwrap_or_default();
        Self { eauth: text("eauth"), name: text("username"), password: text("password") }
    }

    /// The error says why the login is refused, and is only for the master's log.
    pub fn check(&self, config: &Config, sessions: Sessions<'_>) -> Result<Account> {
        let Self { eauth, name, password } = self;
        if system(config, eauth).is_none() {
            return Err(Error::command("that system is not in `external_auth`"));
        }
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains(char::is_control) {
            return Err(Error::command("the name is empty, too long or not printable"));
        }
        // To LDAP, no password means a guest, whom it lets in.
        let needs_password = ["file", "ldap", "pam", "sharedsecret"].contains(&&**eauth);
        if (needs_password && password.is_empty()) || password.len() > MAX_PASSWORD_BYTES || password.contains('\0') {
            return Err(Error::command("the password is empty, too long or not text"));
        }
        let groups = match &**eauth {
            "auto" => Some(Vec::new()),
            "file" => file::knows(config, name, password)?.then(Vec::new),
            "ldap" => ldap::groups_if_known(config, name, password)?,
            "pam" => pam::knows(config, name, password)?.then(|| pam::groups(name)),
            "sharedsecret" => {
                let secret = config.get("sharedsecret").and_then(String::from_value);
                let secret = secret.ok_or_else(|| Error::command("the setting `sharedsecret` is missing"))?;
                same_secret(secret.as_bytes(), password.as_bytes()).then(Vec::new)
            }
            _ => self.ask_module(&*sessions()?)?,
        };
        let groups = groups.ok_or_else(|| Error::command("the name or the password is wrong"))?;
        let acl = match config.str("eauth_acl_module").filter(|module| !module.is_empty()) {
            Some(module) => self.ask_optional(&*sessions()?, module, "acl")?,
            None if needs_password || eauth == "auto" => None,
            None => self.ask_optional(&*sessions()?, eauth, "acl")?,
        };
        let acl = acl.map(|rules| rules.one_or_many().to_vec());
        Ok(Account { eauth: eauth.clone(), name: name.clone(), groups, acl })
    }

    /// The groups of a user whom a user's own module knows.
    fn ask_module(&self, cx: &dyn Dispatch) -> Result<Option<Vec<String>>> {
        let auth = cx.plugin(Plugin::Auth, &format!("{}.auth", self.eauth))?;
        if !auth.call(cx, &args![&self.name, &self.password]).map_err(|error| self.hidden_in(error))?.is_truthy() {
            return Ok(None);
        }
        let groups = self.ask_optional(cx, &self.eauth, "groups")?.filter(Value::is_truthy);
        Ok(Some(groups.as_ref().and_then(Vec::from_value).unwrap_or_default()))
    }

    /// `None` if the module lacks the function, or that returns nothing.
    fn ask_optional(&self, cx: &dyn Dispatch, module: &str, function: &str) -> Result<Option<Value>> {
        let function = match cx.plugin(Plugin::Auth, &format!("{module}.{function}")) {
            Err(error) if error.kind() == ErrorKind::Unavailable => return Ok(None),
            found => found?,
        };
        let mut arguments = args![&self.name];
        let signature = function.signature;
        if signature.takes_any_keyword() || signature.all().iter().any(|parameter| parameter.name == "password") {
            arguments.named.insert("password", &self.password);
        }
        let returned = function.call(cx, &arguments).map_err(|error| self.hidden_in(error))?;
        Ok(Some(returned).filter(|returned| !returned.is_none()))
    }

    fn hidden_in(&self, error: Error) -> Error {
        conceal(error, &Value::from(&self.password), &Value::None, None)
    }
}

impl Account {
    /// As the config has them now.
    pub fn rules(&self, config: &Config) -> Rules {
        let listed = || Rules::listed(config, &self.eauth, &self.name, &self.groups, config.flag("permissive_acl"));
        self.acl.clone().map_or_else(listed, Rules)
    }
}

/// Refuses an `external_auth` that is malformed, and warns of what in it has no effect.
pub fn check_settings(config: &Config) -> Result<()> {
    if !config.flag("external_auth") {
        return Ok(());
    }
    let malformed = || {
        Error::invocation("external_auth takes systems, each with users, each with a list of rules")
            .at(config.span("external_auth"))
    };
    let mut lacking = Vec::new();
    for (eauth, users) in config.get("external_auth").and_then(Value::as_map).ok_or_else(malformed)?.iter() {
        let users = if users.is_none() { &Map::new() } else { users.as_map().ok_or_else(malformed)? };
        let mut targets = users.values().flat_map(Value::one_or_many).filter_map(|rule| rule.as_map()?.first());
        if targets.any(|(target, _)| target.to_string().starts_with("ldap(")) {
            lacking.push(("external_auth", "targets such as `ldap(OU=...)`".to_owned()));
        }
        if users.contains_key("^url") || users.contains_key("^model") {
            lacking.push(("external_auth", format!("Salt's external authentication '{eauth}'")));
        }
    }
    let other_store = config.str("eauth_tokens").filter(|store| *store != "localfs").map(|_| "eauth_tokens");
    let set = ["eauth_tokens.cache_driver", "auth.enable_expanded_auth_matching"].into_iter();
    let set = set.filter(|name| config.flag(name)).chain(other_store);
    for (setting, what) in lacking.into_iter().chain(set.map(|name| (name, format!("the setting '{name}'")))) {
        let place = config.span(setting).map(|span| format!(" ({span})")).unwrap_or_default();
        log::warn!("{}{place}", Error::unsupported(what));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    #[test]
    fn a_name_or_password_beyond_its_limit_is_refused() {
        let config = map! { "external_auth" => map! { "auto" => Map::new() } }.into();
        let is_admitted = |(name, password)| {
            let login = Login { eauth: "auto".into(), name: "n".repeat(name), password: "p".repeat(password) };
            login.check(&config, &|| Err(Error::command("no module is asked"))).is_ok()
        };
        assert_eq!([(256, 16 << 10), (257, 1), (1, (16 << 10) + 1)].map(is_admitted), [true, false, false]);
    }
}
