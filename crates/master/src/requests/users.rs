//! The clear commands of people and their tools: who is asking, and their tokens.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rocksalt_auth::{Account, Login, Throttle, Tokens};
use rocksalt_client::external::THROTTLED;
use rocksalt_core::{Dispatch, Map, Result, Value};
use tokio::sync::Semaphore;

use super::Requests;
use crate::jobs::{self, refusal};
use crate::operators::Operator;
use crate::{Master, lock};

/// Mostly these wait for PAM or a directory.
const LOGINS_AT_ONCE: usize = 8;
const FUNCTIONS_AT_ONCE: usize = 32;
/// As in Salt. It slows guessing, and hides whether it was the name that was wrong.
const FAILURE_TAKES: Duration = Duration::from_secs(1);

pub struct Users {
    tokens: Tokens,
    throttle: Mutex<Throttle>,
    logins: Arc<Semaphore>,
    /// The lane of runners and wheel functions.
    pub functions: Arc<Semaphore>,
}

impl Default for Users {
    fn default() -> Self {
        let [logins, functions] = [LOGINS_AT_ONCE, FUNCTIONS_AT_ONCE].map(|width| Semaphore::new(width).into());
        Self { tokens: Tokens::default(), throttle: Mutex::default(), logins, functions }
    }
}

enum Verdict {
    Known(Account),
    Unknown,
    Throttled,
}

impl Users {
    fn log_in(&self, master: &Master, credentials: &Map, peer: IpAddr) -> Verdict {
        // The API says where a password has come from, and shows the master's key to be believed.
        let vouches = |key| master.operators.identify(&master.config, key, "").is_some_and(|holder| !holder.is_limited);
        let passed_on =
            credentials.str("rocksalt_origin").filter(|_| credentials.str("rocksalt_key").is_some_and(vouches));
        let (login, origin) = (Login::of(credentials), passed_on.and_then(|text| text.parse().ok()).unwrap_or(peer));
        if !lock(&self.throttle).admits(Instant::now(), origin, &login.name) {
            return Verdict::Throttled;
        }
        let sessions = || master.session().map(|session| Box::new(session) as Box<dyn Dispatch>);
        login.check(&master.config, &sessions).map(Verdict::Known).unwrap_or_else(|why| {
            lock(&self.throttle).note_failure(Instant::now(), origin, &login.name);
            let [name, eauth] = [&login.name, &login.eauth].map(|text| &text[..text.floor_char_boundary(100)]);
            log::warn!(
                "Authentication failure of type \"eauth\" occurred for {name:?} of {eauth:?} from {origin}: {why}"
            );
            Verdict::Unknown
        })
    }

    fn read_token(&self, master: &Master, load: &Map) -> Result<Value> {
        let Some(token) = load.str("token") else { return Ok(false.into()) };
        let Some(mut token) = self.tokens.find(&master.config, token)? else { return Ok(Map::new().into()) };
        if load.flag("rocksalt_rules") {
            let rules = token.account().rules(&master.config);
            token.0.insert("auth_list", rules.0);
        }
        Ok(token.0.into())
    }
}

/// Salt's word for how someone says who they are, and its exception for a refusal of that.
pub fn proof(credentials: &Map) -> (&'static str, &'static str) {
    match (credentials.contains_key("token"), credentials.contains_key("eauth")) {
        (true, _) => ("token", "TokenAuthenticationError"),
        (_, true) => ("eauth", "EauthAuthenticationError"),
        _ => ("user", "UserAuthenticationError"),
    }
}

fn throttled() -> Value {
    refusal(THROTTLED, &format!("Too many logins have failed. Try again in {} seconds.", Throttle::WINDOW.as_secs()))
}

impl Requests {
    pub(super) async fn answer_user(&self, load: Map, peer: IpAddr) -> Result<Value> {
        let users = Arc::clone(&self.users);
        let reply = match load.str("cmd") {
            Some("get_token") => self.run(&self.operators, move |master| users.read_token(master, &load)).await,
            Some("rm_token") => {
                let revoke =
                    move |master: &Master| users.tokens.revoke(&master.config, load.str("token").unwrap_or_default());
                self.run(&self.operators, revoke).await.map(Value::from)
            }
            Some("mk_token") => self.make_token(load, peer).await,
            _ => return self.start_job(load, peer).await,
        };
        Ok(reply.unwrap_or_else(|error| {
            log::error!("Tokens can't be kept: {error}");
            refusal("SaltMasterError", "The master can't keep tokens. Its log says why.")
        }))
    }

    async fn log_in(&self, credentials: Map, peer: IpAddr) -> Result<Verdict> {
        let (users, soonest) = (Arc::clone(&self.users), tokio::time::Instant::now() + FAILURE_TAKES);
        let verdict = self.run(&self.users.logins, move |master| Ok(users.log_in(master, &credentials, peer))).await?;
        if matches!(verdict, Verdict::Unknown) {
            tokio::time::sleep_until(soonest).await;
        }
        Ok(verdict)
    }

    async fn make_token(&self, load: Map, peer: IpAddr) -> Result<Value> {
        if !load.contains_key("eauth") {
            return Ok(refusal("EauthAuthenticationError", "No authentication credentials given"));
        }
        let (users, seconds) = (Arc::clone(&self.users), load.get("token_expire").cloned());
        match self.log_in(load, peer).await? {
            Verdict::Known(account) => {
                let issue = move |master: &Master| users.tokens.issue(&master.config, &account, seconds.as_ref());
                Ok(self.run(&self.users.logins, issue).await?.0.into())
            }
            Verdict::Unknown => Ok("".into()),
            Verdict::Throttled => Ok(throttled()),
        }
    }

    /// `publish`, `runner` or `wheel`.
    async fn start_job(&self, load: Map, peer: IpAddr) -> Result<Value> {
        let is_publish = load.str("cmd") == Some("publish");
        let credentials = if is_publish { load.get("kwargs").and_then(Value::as_map) } else { Some(&load) };
        let credentials = credentials.cloned().unwrap_or_default();
        let (kind, exception) = proof(&credentials);
        let verdict = if kind == "eauth" { self.log_in(credentials.clone(), peer).await? } else { Verdict::Unknown };
        let account = match verdict {
            Verdict::Known(account) => Some(account),
            Verdict::Unknown => None,
            Verdict::Throttled => return Ok(throttled()),
        };
        let (users, request, token) =
            (Arc::clone(&self.users), load.clone(), credentials.str("token").map(String::from));
        let identify = move |master: &Master| {
            let (config, claimed) = (&master.config, request.str("user").unwrap_or_default());
            let by_token = token.map(|token| users.tokens.find(config, &token)).transpose()?.flatten();
            let operator = match account.or(by_token.map(|token| token.account())) {
                Some(account) => Some(Operator::external(config, &account, claimed)),
                None if kind == "user" => {
                    master.operators.identify(config, request.str("key").unwrap_or_default(), claimed)
                }
                None => None,
            };
            if operator.is_none() && kind != "eauth" {
                log::warn!("Authentication failure of type \"{kind}\" occurred from {peer}");
            }
            Result::<_>::Ok(operator)
        };
        if is_publish {
            let publish = move |master: &Master| match identify(master)? {
                Some(operator) => jobs::publish_as(master, &load, &credentials, &operator),
                None => Ok(refusal("AuthenticationError", "Authentication error occurred.")),
            };
            return self.run(&self.operators, publish).await;
        }
        match self.run(&self.operators, identify).await? {
            Some(operator) => self.call_on_master(load, operator).await,
            None => {
                let whose = load.str("username").filter(|_| kind == "eauth").map(|name| format!(" for user {name}"));
                let message =
                    format!("Authentication failure of type \"{kind}\" occurred{}.", whose.unwrap_or_default());
                Ok(refusal(exception, &message))
            }
        }
    }
}
