//! The clear commands `runner` and `wheel`.

use std::sync::Arc;

use rocksalt_core::args::Signature;
use rocksalt_core::{Arguments, Config, Dispatch, Error, Jid, Map, Result, Value, map};
use rocksalt_runners::job::{Ended, Job, Kind};
use rocksalt_runtime::Session;
use tokio::sync::oneshot;

use super::users::proof;
use super::{Requests, turn};
use crate::Master;
use crate::jobs::refusal;
use crate::operators::Operator;

/// What a request has beside its function's keywords.
const RESERVED: [&str; 12] = [
    "cmd",
    "client",
    "fun",
    "arg",
    "kwarg",
    "eauth",
    "username",
    "password",
    "token",
    "user",
    "print_event",
    "full_return",
];

/// Salt's clients give `arg` and `kwarg`, or else leave keywords among the rest of the request.
fn arguments_of(kind: Kind, load: &Map) -> Arguments {
    let low = if kind == Kind::Runner { load.get("kwarg").and_then(Value::as_map) } else { Some(load) };
    let Some(low) = low else { return Arguments::default() };
    let positional = low.get("arg").map(Value::one_or_many).unwrap_or_default().to_vec();
    let mut named = low.get("kwarg").and_then(Value::as_map).cloned().unwrap_or_default();
    if !(low.contains_key("arg") && low.contains_key("kwarg")) {
        let has_key = proof(load).0 == "user";
        let is_own = |name: &str| {
            RESERVED.contains(&name)
                || (has_key && name == "key")
                || name.starts_with("__")
                || name.starts_with("rocksalt_")
        };
        named.extend(low.iter().filter(|(name, _)| !is_own(&name.to_string())));
    }
    Arguments { positional, named }
}

/// Salt's API leaves out the keywords that a runner does not take, and its clients count on that.
fn drop_foreign_keywords(job: &mut Job<'_>, signature: &Signature) {
    job.arguments.named.retain(|name, _| {
        let is_taken = signature.takes_any_keyword() || signature.all().iter().any(|parameter| name == parameter.name);
        if !is_taken {
            log::warn!("The runner {} has no argument {:.100}, so nothing reads it", job.name, name.repr().to_string());
        }
        is_taken
    });
}

fn prepare(master: &Master, job: &mut Job<'_>) -> Result<Session> {
    let session = master.session_with(&map! { Config::JOB_ID => &job.jid }, None)?;
    let function = session.plugin(job.kind.plugin(), job.name);
    if job.kind == Kind::Runner {
        drop_foreign_keywords(job, &function?.signature);
    }
    Ok(session)
}

fn outcome(job: &Job<'_>, Ended { mut report, returned, status, .. }: Ended) -> Map {
    report.insert("return", returned);
    if job.kind == Kind::Wheel {
        report.retain(|field, _| field != "fun_args" && field != "retcode");
        report.insert("tag", job.kind.tag(&job.jid));
    }
    map! { "data" => report, "status" => i64::from(status) }
}

impl Requests {
    /// In Salt the reply waits for a wheel function, and not for a runner. Our clients say which they want.
    pub(super) async fn call_on_master(&self, load: Map, operator: Operator) -> Result<Value> {
        let kind = if load.str("cmd") == Some("runner") { Kind::Runner } else { Kind::Wheel };
        let (name, arguments) = (load.str("fun").unwrap_or_default().to_owned(), arguments_of(kind, &load));
        if name.split('.').count() != 2 {
            return Ok(refusal("SaltInvocationError", "A command invocation error occurred: Check syntax."));
        }
        if !operator.may_call(&self.master.config, kind.name(), &name, &arguments) {
            log::warn!(
                "{} may not run the {} function {:?}",
                operator.name,
                kind.name(),
                &name[..name.floor_char_boundary(100)]
            );
            let (proof, exception) = proof(&load);
            let message = format!("Authentication failure of type \"{proof}\" occurred for user {}.", operator.name);
            return Ok(refusal(exception, &message));
        }
        let waits = load.get("rocksalt_wait").map_or(kind == Kind::Wheel, Value::is_truthy);
        let (permit, master) = (turn(&self.users.functions).await?, Arc::clone(&self.master));
        let (reply, replied) = oneshot::channel();
        // The job goes on if whoever asked for it leaves.
        tokio::task::spawn_blocking(move || {
            let _permit = permit;
            let mut job = Job { kind, name: &name, arguments, jid: Jid::generate(), user: &operator.name };
            let mut started = map! { "tag" => kind.tag(&job.jid), "jid" => &job.jid };
            match prepare(&master, &mut job) {
                Err(error) => drop(reply.send(refusal("CommandExecutionError", error.message()))),
                Ok(session) if waits => {
                    started.update(&outcome(&job, job.run(&session)));
                    drop(reply.send(started.into()));
                }
                Ok(session) => {
                    drop(reply.send(started.into()));
                    job.run(&session);
                }
            }
        });
        replied.await.map_err(|_| Error::command("a job on the master failed unexpectedly"))
    }
}
