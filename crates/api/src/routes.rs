//! From a path to its reply.

use std::sync::Arc;

use hyper::{Method, StatusCode};
use rocksalt_core::{IoContext, Map, Value, list, map};
use rocksalt_pycompat::url::unquote;

use crate::incoming::Incoming;
use crate::reply::{Content, Refusal, Reply};
use crate::{Api, clients, events, logins};

/// One request at work.
pub struct Call<'a> {
    pub api: &'a Arc<Api>,
    pub request: &'a Incoming,
}

pub type Answer = Result<Reply, Refusal>;
/// Gets the words of the path after the route's own.
type Handler = fn(&Call<'_>, &[&str]) -> Answer;

#[derive(Default)]
struct Route {
    get: Option<Handler>,
    post: Option<Handler>,
}

fn words(path: &str) -> Vec<&str> {
    path.split('/').filter(|word| !word.is_empty()).collect()
}

pub fn answer(api: &Arc<Api>, request: &Incoming) -> Answer {
    let (call, allowed) = (Call { api, request }, &api.settings.authorized_ips);
    if !allowed.is_empty() && !allowed.iter().any(|address| address.parse() == Ok(request.peer)) {
        log::warn!("{} is not in authorized_ips", request.peer);
        return Err(Refusal::new(StatusCode::FORBIDDEN, "Bad IP"));
    }
    let path = unquote(request.head.uri.path());
    let path = words(&path);
    let found = path.strip_prefix(&words(&api.settings.root_prefix)[..]).and_then(|path| find(api, path));
    let (route, rest) = found.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "There is no such path"))?;
    let handler = match request.head.method {
        Method::OPTIONS => return Ok(request.preflight()),
        Method::GET | Method::HEAD => route.get,
        Method::POST => route.post,
        _ => None,
    };
    if let Some(handler) = handler {
        return handler(&call, rest);
    }
    let methods: Vec<_> = [route.get.map(|_| "GET, HEAD"), route.post.map(|_| "POST")].into_iter().flatten().collect();
    let reply = request.reply(map! { "status" => 405, "return" => "This path does not take that method" })?;
    Ok(reply.status(StatusCode::METHOD_NOT_ALLOWED).with("allow", &methods.join(", ")))
}

fn find<'a>(api: &'a Api, path: &'a [&'a str]) -> Option<(Route, &'a [&'a str])> {
    let both = |get: Handler, post: Handler| Route { get: Some(get), post: Some(post) };
    if let Some(tag) = path.strip_prefix(&words(&api.settings.webhook_url)[..]) {
        return Some((Route { post: Some(events::hook), ..Route::default() }, tag));
    }
    let route = match path {
        [] | ["index"] => both(welcome, run_in_session),
        ["run"] => both(welcome, run),
        ["token"] => both(welcome, logins::token),
        ["keys"] | ["keys", _] => both(keys, new_key),
        ["events"] => Route { get: Some(events::stream), ..Route::default() },
        _ if !api.settings.enable_sessions => return None,
        ["login"] => both(logins::invite, logins::log_in),
        ["logout"] => Route { post: Some(logins::log_out), ..Route::default() },
        ["minions"] | ["minions", _] => both(minions, start_jobs),
        ["jobs"] | ["jobs", _] => both(jobs, run_in_session),
        _ => return None,
    };
    Some((route, path.get(1..).unwrap_or_default()))
}

impl Call<'_> {
    pub fn commands(&self) -> Result<Vec<Map>, Refusal> {
        self.request.commands(self.api.settings.max_request_body_size)
    }

    /// One after the other, with the session's token or else each with its own credentials.
    fn run_all(&self, commands: Vec<Map>, token: Option<&str>) -> Result<Vec<Value>, Refusal> {
        self.request.format()?;
        let mut returns = Vec::new();
        for command in commands {
            returns.extend(clients::run(self, command, token)?);
        }
        Ok(returns)
    }

    fn ask(&self, command: Map) -> Result<Value, Refusal> {
        Ok(self.run_all(vec![command], Some(&self.session()?.token))?.pop().unwrap_or_default())
    }

    /// The word after the route's own, or else a field of the query.
    fn subject(&self, rest: &[&str], field: &str) -> Option<Value> {
        rest.first().map(|word| Value::from(*word)).or_else(|| self.request.query().remove(field))
    }
}

fn welcome(call: &Call<'_>, _: &[&str]) -> Answer {
    call.request.format()?;
    call.request.reply(map! { "return" => "Welcome", "clients" => clients::NAMES.to_vec() })
}

fn run_in_session(call: &Call<'_>, _: &[&str]) -> Answer {
    let token = call.session()?.token;
    call.request.reply(map! { "return" => call.run_all(call.commands()?, Some(&token))? })
}

fn run(call: &Call<'_>, _: &[&str]) -> Answer {
    call.request.reply(map! { "return" => call.run_all(call.commands()?, None)? })
}

fn minions(call: &Call<'_>, rest: &[&str]) -> Answer {
    let target = call.subject(rest, "mid").unwrap_or("*".into());
    let grains = call.ask(map! { "client" => "local", "tgt" => target, "fun" => "grains.items" })?;
    call.request.reply(map! { "return" => list![grains] })
}

fn start_jobs(call: &Call<'_>, _: &[&str]) -> Answer {
    let (token, mut commands) = (call.session()?.token, call.commands()?);
    commands.iter_mut().for_each(|command| drop(command.insert("client", "local_async")));
    let jobs = call.run_all(commands, Some(&token))?;
    let links: Value =
        jobs.iter().filter_map(|job| job.get("jid")).map(|jid| map! { "href" => format!("/jobs/{jid}") }).collect();
    Ok(call
        .request
        .reply(map! { "return" => jobs, "_links" => map! { "jobs" => links } })?
        .status(StatusCode::ACCEPTED))
}

fn jobs(call: &Call<'_>, rest: &[&str]) -> Answer {
    let Some(jid) = call.subject(rest, "jid") else {
        let all = call.ask(map! { "client" => "runner", "fun" => "jobs.list_jobs" })?;
        return call.request.reply(map! { "return" => list![all] });
    };
    let job = call.ask(map! { "client" => "runner", "fun" => "jobs.list_job", "jid" => jid })?;
    let results = job.get("Result").and_then(Value::as_map).ok_or_else(|| failure(&job))?;
    let returns: Map = results.iter().map(|(minion, result)| (minion, result.get("return"))).collect();
    call.request.reply(map! { "info" => list![job], "return" => list![returns] })
}

/// For a function on the master that gave words in place of data.
fn failure(returned: &Value) -> Refusal {
    Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, returned.to_string())
}

fn wheel_return(job: &Value) -> Result<Map, Refusal> {
    let returned = job.get("data").and_then(|report| report.get("return")).unwrap_or(job);
    returned.as_map().cloned().ok_or_else(|| failure(returned))
}

fn keys(call: &Call<'_>, rest: &[&str]) -> Answer {
    let command = match call.subject(rest, "mid") {
        Some(id) => map! { "client" => "wheel", "fun" => "key.finger", "match" => id },
        None => map! { "client" => "wheel", "fun" => "key.list_all" },
    };
    call.request.reply(map! { "return" => wheel_return(&call.ask(command)?)? })
}

/// Accepts a new key for a minion, and gives both halves in an archive. They are empty if it has a key already.
fn new_key(call: &Call<'_>, _: &[&str]) -> Answer {
    let mut command = call.commands()?.into_iter().next().unwrap_or_default();
    let id =
        command.remove("mid").or(command.remove("id_")).ok_or_else(|| Refusal::bad("Require the \"mid\" param"))?;
    command.update(&map! { "client" => "wheel", "fun" => "key.gen_accept", "id_" => &id });
    // In a form, `force=false` is text.
    if let Some(force) = command.get_mut("force") {
        *force = force.as_str().map_or(force.clone(), rocksalt_core::args::typed);
    }
    let token = call.request.header(crate::incoming::TOKEN_HEADER).filter(|_| !command.contains_key("eauth"));
    let pair = wheel_return(&clients::run(call, command, token)?.pop().unwrap_or_default())?;
    let mut archive = tar::Builder::new(Vec::new());
    for (name, half, mode) in [("minion.pub", "pub", 0o644), ("minion.pem", "priv", 0o600)] {
        let (text, mut header) = (pair.str(half).unwrap_or_default(), tar::Header::new_ustar());
        header.set_size(text.len() as u64);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        archive.append_data(&mut header, name, text.as_bytes()).on(name)?;
    }
    let name = format!("saltkeys-{}.tar", id.to_string().replace(['"', '\\'], "_"));
    let content = Content::Whole(archive.into_inner().on(&name)?.into());
    Ok(Reply::new("application/x-tar", content)
        .with("content-disposition", &format!("attachment; filename=\"{name}\"")))
}
