//! From an event and its SLS files to reactions, and running one.

use std::sync::Arc;

use rocksalt_client::{Request, Target};
use rocksalt_core::config::expand_glob;
use rocksalt_core::data::repack_dictlist;
use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::url::SaltUrl;
use rocksalt_core::{
    Arguments, Config, Diagnostic, Dispatch, Error, FromValue, Jid, Map, Result, Source, Span, Value, map,
};
use rocksalt_runners::job::{Job, Kind};
use rocksalt_wire::events::Event;

use super::{USER, guarded};
use crate::operators::Operator;
use crate::{Master, jobs};

/// What a `local` reaction hands on with its job.
const JOB_EXTRAS: [&str; 4] = ["delimiter", "metadata", "ret_config", "ret_kwargs"];

#[derive(Clone, Copy, PartialEq)]
enum Client {
    Local,
    Master(Kind),
    Caller,
}

#[derive(Clone)]
pub struct Reaction {
    pub id: String,
    pub span: Option<Span>,
    pub tag: String,
    depth: u64,
    client: Client,
    /// Such as `local.state.apply`.
    declared: String,
    /// The items below it, as one dictionary.
    fields: Map,
}

fn malformed(message: impl Into<String>, span: Option<Span>) -> Error {
    Diagnostic::error("invalid-reaction", message).at(span).into()
}

/// A file that fails is logged, and the others still count.
pub fn compile(master: &Master, event: &Event, files: &[Value], depth: u64) -> Result<Vec<Reaction>> {
    let session = master.session_with(&map! { Config::REACTION_DEPTH => depth }, Some(Map::new()))?;
    let mut all: Vec<Reaction> = Vec::new();
    for file in files {
        let mut found = Vec::new();
        guarded(&event.tag, || sources(&session, &file.to_string()).map(|sources| found = sources));
        for (source, saltenv) in found {
            guarded(&event.tag, || {
                let variables = map! { "tag" => &event.tag, "data" => event.data.clone() };
                let request = Render { variables, ..Render::new(source, Pipeline::Shebang(None), &saltenv) };
                let fresh = parse(&session.render(request)?.into_value(), &event.tag, depth)?;
                // As in Salt, an id that a later file uses again is that file's.
                all.retain(|earlier| fresh.iter().all(|later| later.id != earlier.id));
                all.extend(fresh);
                Ok(())
            });
        }
    }
    all.sort_by_cached_key(Reaction::rank);
    Ok(all)
}

/// Each text with its environment.
fn sources(cx: &dyn Dispatch, name: &str) -> Result<Vec<(Arc<Source>, String)>> {
    let found = match SaltUrl::parse(name) {
        Some(url) => {
            let saltenv = url.saltenv.unwrap_or("base");
            cx.files().source(saltenv, url.path)?.map(|source| (source, saltenv.to_owned())).into_iter().collect()
        }
        None => {
            let read = |file: std::path::PathBuf| {
                let text = rocksalt_core::text::read(&file)?;
                Ok((Source::new(file.display().to_string(), text), "base".to_owned()))
            };
            expand_glob(name.as_ref()).into_iter().map(read).collect::<Result<Vec<_>>>()?
        }
    };
    if found.is_empty() {
        return Err(malformed(
            format!("Can not render SLS {name}. File missing or not found."),
            cx.opts().span("reactor"),
        ));
    }
    Ok(found)
}

fn parse(high: &Value, tag: &str, depth: u64) -> Result<Vec<Reaction>> {
    let mut reactions = Vec::new();
    if high.is_truthy() && high.as_map().is_none() {
        return Err(malformed("The SLS does not render to a dictionary", None));
    }
    for (id, body, origin) in high.as_map().into_iter().flat_map(Map::with_origins) {
        let id_span = origin.map(|origin| origin.key.clone());
        let body = body.as_map().cloned().unwrap_or_else(|| map! { body.to_string() => () });
        for (key, items, origin) in body.with_origins() {
            let span = origin.map(|origin| origin.key.clone()).or(id_span.clone());
            let (mut declared, mut fields) = (key.to_string(), Map::new());
            for item in items.one_or_many() {
                match item {
                    Value::Map(more) => fields.update(more),
                    Value::Str(function) if !declared.contains('.') => declared = format!("{declared}.{function}"),
                    _ => return Err(malformed(format!("An argument of '{id}' is not `- name: value`"), span)),
                }
            }
            let client = match declared.split_once('.').map(|(client, _)| client) {
                Some("local" | "cmd") => Client::Local,
                Some("runner") => Client::Master(Kind::Runner),
                Some("wheel") => Client::Master(Kind::Wheel),
                Some("caller") => Client::Caller,
                _ => {
                    let error = malformed(format!("'{declared}' is not a reaction"), span);
                    return Err(error.hint("put `local.`, `runner.`, `wheel.` or `caller.` before the function"));
                }
            };
            let names = fields.remove("names").unwrap_or_else(|| vec![fields.get("name").unwrap_or(id).clone()].into());
            for name in names.one_or_many() {
                let (id, span, declared, mut fields) = (id.to_string(), span.clone(), declared.clone(), fields.clone());
                fields.insert("name", name);
                reactions.push(Reaction { id, span, tag: tag.to_owned(), depth, client, declared, fields });
            }
        }
    }
    Ok(reactions)
}

impl Reaction {
    /// Whether it only sends a job, and waits for nothing.
    pub fn is_quick(&self) -> bool {
        self.client == Client::Local
    }

    /// Salt's order: by `order`, and then by the client's name and the reaction's.
    fn rank(&self) -> (u8, i64, String) {
        let (group, order) = match self.fields.get("order") {
            Some(order) if order == "first" => (0, 0),
            Some(order) if order == "last" => (3, 0),
            Some(order) => order.as_int().map_or((1, 0), |order| (if order < 0 { 2 } else { 0 }, order)),
            None => (1, 0),
        };
        let (client, name) = (self.declared.split('.').next(), self.fields.get("name").unwrap_or(&Value::None));
        (group, order, format!("{}{name}{}", client.unwrap_or_default(), self.function()))
    }

    fn function(&self) -> &str {
        self.declared.split_once('.').map_or("", |(_, function)| function)
    }

    pub fn run(&self, master: &Master) -> Result<()> {
        let done = match self.client {
            Client::Local => self.publish(master),
            Client::Master(kind) => self.run_job(master, kind),
            Client::Caller => self.session(master).and_then(|cx| cx.call(self.function(), self.arguments()?)).map(drop),
        };
        done.map_err(|error| error.at(self.span.clone()))
    }

    fn session(&self, master: &Master) -> Result<rocksalt_runtime::Session> {
        master.session_with(&map! { Config::REACTION_DEPTH => self.depth }, None)
    }

    /// `args`, or else the older `arg` and `kwarg`.
    fn arguments(&self) -> Result<Arguments> {
        let Some(given) = self.fields.get("args") else {
            let positional = self.fields.get("arg").map(Value::one_or_many).unwrap_or_default().to_vec();
            let named = self.fields.get("kwarg").map_or(Ok(Map::new()), |given| self.keywords("kwarg", given))?;
            return Ok(Arguments { positional, named });
        };
        for unread in ["arg", "kwarg"].into_iter().filter(|key| self.fields.contains_key(*key)) {
            log::warn!("The reaction '{}' has `args`, so nothing reads its `{unread}`", self.id);
        }
        if self.client == Client::Caller && given.one_or_many().iter().any(|item| item.as_map().is_none()) {
            return Ok(Arguments { positional: given.one_or_many().to_vec(), named: Map::new() });
        }
        Ok(Arguments { positional: Vec::new(), named: self.keywords("args", given)? })
    }

    fn keywords(&self, key: &str, given: &Value) -> Result<Map> {
        let items = Some(given.one_or_many()).filter(|items| items.iter().all(|item| item.as_map().is_some()));
        given.as_map().cloned().or_else(|| repack_dictlist(items?)).ok_or_else(|| {
            let span = self.fields.origin(key).map(|origin| origin.key.clone());
            malformed(format!("Each item of `{key}` must be `- name: value`"), span)
        })
    }

    fn publish(&self, master: &Master) -> Result<()> {
        let fields = &self.fields;
        let tgt = fields.get("tgt").cloned().ok_or_else(|| malformed("A `local` reaction needs a `tgt`", None))?;
        let target = Target::new(&master.config, tgt, fields.str("tgt_type").unwrap_or("glob"))?;
        let request = map! {
            "fun" => self.function(), "arg" => Request::flatten(self.arguments()?), "tgt" => target.tgt,
            "tgt_type" => target.tgt_type, "ret" => fields.str("ret").unwrap_or_default(),
        };
        let offered = fields.get("timeout").and_then(f64::from_value).unwrap_or(master.number("timeout") as f64);
        let mut extra = map! { Config::REACTION_DEPTH => self.depth, "rocksalt_offer_seconds" => offered };
        extra.extend(JOB_EXTRAS.into_iter().filter_map(|key| Some((key, fields.get(key)?))));
        let reply = jobs::publish_as(master, &request, &extra, &Operator::master(&master.config))?;
        match reply.get("load").unwrap_or(&reply).get("error") {
            Some(error) => Err(Error::command(error.get("message").unwrap_or(error).to_string())),
            None => Ok(()),
        }
    }

    fn run_job(&self, master: &Master, kind: Kind) -> Result<()> {
        let (session, name, mut arguments) = (self.session(master)?, self.function(), self.arguments()?);
        let parameters = session.plugin(kind.plugin(), name)?.signature.all();
        // In the oldest style, the function's keywords stand directly below it.
        if !self.fields.contains_key("args") {
            let takes_name = parameters.iter().skip(arguments.positional.len()).any(|one| one.name == "name");
            for (key, value) in self.fields.iter() {
                if !["arg", "kwarg", "order"].iter().any(|own| key == own) && (key != "name" || takes_name) {
                    arguments.named.get_or_insert(key, value);
                }
            }
        }
        let ended = Job { kind, name, arguments, jid: Jid::generate(), user: USER }.run(&session);
        if ended.error.is_none() && ended.status != 0 {
            let jid = ended.report.str("jid").unwrap_or_default();
            return Err(Error::command(format!("{name} failed")).hint(format!("see `salt-run jobs.lookup_jid {jid}`")));
        }
        ended.error.map_or(Ok(()), Err)
    }
}
