//! `/hook` puts an event on the master's bus, and `/events` streams the bus.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use hyper::StatusCode;
use hyper::body::Bytes;
use rocksalt_client::{Bus, Heard};
use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::{IoContext, Map, Value, map};
use rocksalt_pycompat::text;
use rocksalt_wire::events::Event;
use tokio::sync::mpsc;

use crate::incoming::{COOKIE, TOKEN_HEADER};
use crate::logins::Session;
use crate::quota::Quota;
use crate::reply::{Content, Refusal, Reply, as_json};
use crate::routes::{Answer, Call};
use crate::{Api, audience};

const MAX_STREAMS: usize = 100;
const STREAMS_PER_USER: usize = 20;
/// How often a quiet stream's token is checked.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Events that follow each other this closely share one check of the token.
const GATHER_TIME: Duration = Duration::from_millis(20);
const MAX_GATHERED: usize = 100;
const MAX_TAG_BYTES: usize = 1024;
const REMEMBERED_HOOKS: usize = 1000;

pub fn quota() -> Arc<Quota<String>> {
    Quota::new(MAX_STREAMS, STREAMS_PER_USER)
}

/// Who sent the latest hooks, each known by its tag and its time.
#[derive(Default)]
pub struct Hooks(Mutex<VecDeque<Mark>>);

type Mark = (String, String, Option<Value>);

impl Hooks {
    fn mark(user: &str, event: &Event) -> Mark {
        (user.to_owned(), event.tag.clone(), event.data.get("_stamp").cloned())
    }

    fn note(&self, user: &str, event: &Event) {
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        latest.truncate(REMEMBERED_HOOKS);
        latest.push_front(Self::mark(user, event));
    }

    pub fn came_from(&self, user: &str, event: &Event) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).contains(&Self::mark(user, event))
    }
}

/// With `pam` or `ldap`, everyone who has an account can log in.
fn session_with_rules(call: &Call<'_>) -> Result<Session, Refusal> {
    let session = Some(call.session()?).filter(|session| !session.rules.0.is_empty());
    session.ok_or_else(|| Refusal::unauthorized("external_auth has no rules for this user"))
}

fn no_master() -> Refusal {
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "Salt Master is not available.")
}

pub fn hook(call: &Call<'_>, words: &[&str]) -> Answer {
    let Call { api, request } = call;
    let session = (!api.settings.webhook_disable_auth).then(|| session_with_rules(call)).transpose()?;
    request.format()?;
    let tag = [&["salt/netapi/hook"], words].concat().join("/");
    if tag.len() > MAX_TAG_BYTES || tag.contains(char::is_control) {
        return Err(Refusal::bad("The path is too long for a tag, or is not printable"));
    }
    let given =
        request.head.headers.iter().map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())));
    let harmless =
        given.filter(|(name, value)| *name != TOKEN_HEADER && !(*name == "cookie" && value.contains(COOKIE)));
    let mut headers: Map = harmless.map(|(name, value)| (text::title(name), value.into_owned())).collect();
    headers.insert("Remote-Addr", request.peer.to_string());
    let post = Some(request.data(api.settings.max_request_body_size)?).filter(Value::is_truthy);
    let event = Event::new(
        tag,
        map! { "body" => request.text()?, "post" => post.unwrap_or(Map::new().into()), "headers" => headers },
    );
    session.inspect(|session| api.hooks.note(&session.user, &event));
    if rocksalt_fleet::fire(&api.config, &event) { request.reply(map! { "success" => true }) } else { Err(no_master()) }
}

pub fn stream(call: &Call<'_>, _: &[&str]) -> Answer {
    if !call.request.query().is_empty() {
        return Err(Refusal::bad("/events takes no query: a token goes in X-Auth-Token or the session's cookie"));
    }
    let (session, api) = (session_with_rules(call)?, Arc::clone(call.api));
    let share = api.streams.take(session.user.clone());
    let share = share.ok_or_else(|| Refusal::new(StatusCode::TOO_MANY_REQUESTS, "There are too many event streams"))?;
    let bus = Bus::connect(&api.config.path("sock_dir")).map_err(|_| no_master())?;
    let (client, pieces) = mpsc::channel(1);
    let work = move || (relay(&api, session, bus, &client), share).0;
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).on("a thread for the event stream")?;
    Ok(Reply::new("text/event-stream;charset=utf-8", Content::Stream(pieces)))
}

/// Ends when the client leaves or its token ends. That is checked after events arrive, and before they are sent on.
fn relay(api: &Api, mut session: Session, mut bus: Bus, client: &mpsc::Sender<Bytes>) -> Option<()> {
    client.blocking_send("retry: 400\n".into()).ok()?;
    while !client.is_closed() && !session.record.has_expired() {
        let events = gather(&mut bus);
        // While the master is away, nothing is shown.
        let Ok(current) = Session::of(&api.config, &session.token) else { continue };
        session = current?;
        for mut event in events.into_iter().filter(|event| audience::may_see(api, &session, event)) {
            // The master tells no limited user why a pillar failed.
            event.data.remove("master_diagnostics");
            let tag = event.tag.replace(char::is_control, "\u{fffd}");
            match as_json(&map! { "tag" => event.tag, "data" => event.data }.into()) {
                Ok(data) => client.blocking_send(format!("tag: {tag}\ndata: {data}\n\n").into()).ok()?,
                Err(error) => log::warn!("The event {tag} can't be written as JSON: {error}"),
            }
        }
    }
    None
}

fn gather(bus: &mut Bus) -> Vec<Event> {
    let (mut events, mut until) = (Vec::new(), Instant::now() + CHECK_INTERVAL);
    while events.len() < MAX_GATHERED {
        match bus.listen(until) {
            Heard::Event(event) => {
                events.push(event);
                until = until.min(Instant::now() + GATHER_TIME);
            }
            Heard::Nothing | Heard::Lost => break,
            Heard::Back => {}
        }
    }
    events
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_are_limited_for_each_user_and_in_all() {
        let streams = quota();
        let open = |user: usize| std::iter::from_fn(|| streams.take(user.to_string())).collect::<Vec<_>>();
        assert_eq!([0, 1, 2, 3, 4, 5].map(open).each_ref().map(Vec::len), [20, 20, 20, 20, 20, 0]);
    }
}
