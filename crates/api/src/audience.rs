//! Which events a user may see: those that tell no more than their own rules could find out.

use rocksalt_auth::{Permit, Rules};
use rocksalt_core::{Arguments, Map, MinionId, Value, map};
use rocksalt_fleet::Roster;
use rocksalt_wire::events::Event;

use crate::Api;
use crate::logins::Session;

pub fn may_see(api: &Api, session: &Session, event: &Event) -> bool {
    let (Event { tag, data }, rules) = (event, &session.rules);
    let roster = Roster { config: &api.config, store: &*api.store };
    let may_run = |function: Option<&Value>, arguments: Option<&Value>, minions: Option<&Value>| {
        let ids = minions.map(Value::one_or_many).unwrap_or_default().iter();
        let ids: Option<Vec<_>> = ids.map(|id| MinionId::new(id.as_str()?).ok()).collect();
        let load = map! { "fun" => function, "arg" => arguments };
        ids.is_some_and(|ids| !ids.is_empty() && rules.permit(roster, &load, &ids) != Permit::Nobody)
    };
    let on_sender = |function: &str| may_run(Some(&function.into()), None, data.get("id"));
    match tag.split('/').collect::<Vec<_>>()[..] {
        ["salt", "run" | "wheel", ..] => may_see_on_master(session, data),
        ["salt", "auth" | "key", ..] => rules.allow_on_master("wheel", "key.list_all", &Arguments::default()),
        _ if rules.allow_all_jobs() => true,
        ["salt", "job", _, "new"] => may_run(data.get("fun"), data.get("arg"), data.get("minions")),
        ["salt", "job", _, "ret", _] => may_run(data.get("fun"), data.get("fun_args"), data.get("id")),
        ["salt", "job", _, "publish"] => false,
        ["salt", "netapi", "hook", ..] => api.hooks.came_from(&session.user, event),
        ["salt", "minion", _, "start"] => on_sender("test.ping"),
        _ => on_sender(Rules::ANY_FUNCTION),
    }
}

/// An event of a runner's or a wheel function's job.
fn may_see_on_master(session: &Session, report: &Map) -> bool {
    let Some((client, function)) = report.str("fun").and_then(|name| name.split_once('.')) else {
        // A runner's own progress does not name it.
        return session.rules.allow_on_master("runner", Rules::ANY_FUNCTION, &Arguments::default());
    };
    let given = report.get("fun_args").map(Value::one_or_many).unwrap_or_default();
    let named = given.last().and_then(Value::as_map);
    let positional = given[..given.len() - usize::from(named.is_some())].to_vec();
    let arguments = Arguments { positional, named: named.cloned().unwrap_or_default() };
    // A new private key is only for whoever asked for it.
    report.get("return").and_then(|pair| pair.get("priv")).is_none()
        && session.rules.allow_on_master(client, function, &arguments)
}
