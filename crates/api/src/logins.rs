//! Logging in and out. A session's id is the master's token, so sessions outlast a restart of the API.

use rocksalt_auth::{Rules, Token};
use rocksalt_client::external;
use rocksalt_core::{Config, FromValue, Map, Value, list, map};

use crate::incoming::{COOKIE, TOKEN_HEADER};
use crate::reply::Refusal;
use crate::routes::{Answer, Call};

const LOGIN_FIELDS: [&str; 3] = ["eauth", "username", "password"];
const MAX_TOKEN_BYTES: usize = 256;

/// Someone whose token the master has just found good.
pub struct Session {
    pub token: String,
    /// With its system, since two of those may have the same name for different people.
    pub user: String,
    pub rules: Rules,
    pub record: Token,
}

impl Session {
    pub fn of(config: &Config, token: &str) -> rocksalt_core::Result<Option<Self>> {
        Ok(external::read_token(config, token)?.map(|record| Self {
            token: token.to_owned(),
            user: ["eauth", "name"].map(|field| record.str(field).unwrap_or_default()).join(":"),
            rules: Rules(record.get("auth_list").map(Value::one_or_many).unwrap_or_default().to_vec()),
            record: Token(record),
        }))
    }
}

impl Call<'_> {
    pub fn session(&self) -> Result<Session, Refusal> {
        let token = self.request.token().filter(|token| token.len() <= MAX_TOKEN_BYTES);
        let session = token.map(|token| Session::of(&self.api.config, token)).transpose()?.flatten();
        session.ok_or_else(|| Refusal::unauthorized("Please log in"))
    }

    /// The config with which to ask the master in the name of `token`, or else of the credentials in `command`. Those
    /// are taken out of it.
    pub fn acting_for(&self, command: &mut Map, token: Option<&str>) -> Result<Config, Refusal> {
        let mut take = |field| command.remove(field).as_ref().and_then(String::from_value);
        let (own_token, [eauth, name, password]) = (take("token"), LOGIN_FIELDS.map(take));
        let credentials = match (token.map(String::from).or(own_token), eauth) {
            (Some(token), _) => map! { "token" => token },
            (None, Some(eauth)) => {
                self.check_address(name.as_deref().unwrap_or_default())?;
                let mut login = external::passed_on_from(&self.api.config, self.request.peer);
                login.update(&map! { "eauth" => eauth, "username" => name, "password" => password });
                login
            }
            (None, None) => return Err(Refusal::unauthorized("No authentication credentials given")),
        };
        let mut config = self.api.config.clone();
        external::act_as(&mut config, credentials);
        Ok(config)
    }

    /// By `api_acl`.
    fn check_address(&self, name: &str) -> Result<(), Refusal> {
        let (acl, peer) = (&self.api.settings.api_acl, self.request.peer);
        let listed = acl.get("users").and_then(|users| users.get(name).or(users.get("*")));
        let is_peer = |address: &Value| address == "*" || address.to_string().parse() == Ok(peer);
        if acl.is_empty() || listed.is_some_and(|addresses| addresses.one_or_many().iter().any(is_peer)) {
            return Ok(());
        }
        log::warn!("api_acl does not let {:?} log in from {peer}", &name[..name.floor_char_boundary(100)]);
        Err(Refusal::unauthorized("Could not authenticate using provided credentials"))
    }

    fn make_token(&self, mut login: Map) -> Result<Map, Refusal> {
        self.request.format()?;
        login.remove("token");
        Ok(external::make_token(&self.acting_for(&mut login, None)?, login.get("token_expire"))?)
    }

    /// Other sites can't have a browser send it, since any of them may read our replies.
    fn cookie(&self, token: &str, seconds: i64) -> String {
        let secure = if self.api.settings.disable_ssl { "" } else { "; Secure" };
        format!("{COOKIE}={token}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict{secure}")
    }
}

/// As Salt lists them: with those of `*` whether they count or not, sorted, and without repeats.
fn permissions(config: &Config, token: &Token) -> Value {
    let [eauth, name] = ["eauth", "name"].map(|field| token.0.str(field).unwrap_or_default());
    let own = token.0.get("auth_list").map(|rules| rules.one_or_many().to_vec());
    let mut rules = own.unwrap_or_else(|| Rules::listed(config, eauth, name, &token.groups(), true).0);
    rules.sort_by_cached_key(|rule| (rule.as_str().is_none(), rule.to_string()));
    rules.dedup();
    if rules.is_empty() { Map::new().into() } else { rules.into() }
}

pub fn invite(call: &Call<'_>, _: &[&str]) -> Answer {
    call.request.format()?;
    Ok(call.request.reply(map! { "status" => (), "return" => "Please log in" })?.with("www-authenticate", "Session"))
}

pub fn log_in(call: &Call<'_>, _: &[&str]) -> Answer {
    let token = Token(call.make_token(call.commands()?.into_iter().next().unwrap_or_default())?);
    let fields = [("token", "token"), ("expire", "expire"), ("start", "start"), ("user", "name"), ("eauth", "eauth")];
    let mut session: Map = fields.into_iter().map(|(shown, field)| (shown, token.0.get(field))).collect();
    session.insert("perms", permissions(&call.api.config, &token));
    let [start, expire] = ["start", "expire"].map(|field| token.0.get(field).and_then(Value::as_float).unwrap_or(0.0));
    let id = token.0.str("token").unwrap_or_default();
    let reply = call.request.reply(map! { "return" => list![session] })?;
    Ok(reply.with(TOKEN_HEADER, id).with("set-cookie", &call.cookie(id, (expire - start).round() as i64)))
}

pub fn log_out(call: &Call<'_>, _: &[&str]) -> Answer {
    external::revoke_token(&call.api.config, &call.session()?.token)?;
    Ok(call.request.reply(map! { "return" => "Your token has been cleared" })?.with("set-cookie", &call.cookie("", 0)))
}

/// Tokens for `/run`.
pub fn token(call: &Call<'_>, _: &[&str]) -> Answer {
    let logins = call.commands()?;
    if !logins.iter().all(|login| LOGIN_FIELDS.iter().all(|field| login.contains_key(*field))) {
        return Err(Refusal::bad(r#"Require "username", "password", and "eauth" params"#));
    }
    call.request.reply(logins.into_iter().map(|login| call.make_token(login)).collect::<Result<Vec<_>, _>>()?)
}
