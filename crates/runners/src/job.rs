//! A runner or a wheel function as a job: between its two events, and with an entry in the job cache.

use std::cell::RefCell;

use rocksalt_core::args::{split_keyword, typed};
use rocksalt_core::store::{self, Return};
use rocksalt_core::{Arguments, Dispatch, Error, ErrorKind, Jid, MASK, Map, MinionId, Plugin, Result, Value, map};
use rocksalt_wire::events::Event;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Runner,
    Wheel,
}

impl Kind {
    pub fn plugin(self) -> Plugin {
        if self == Self::Runner { Plugin::Runner } else { Plugin::Wheel }
    }

    /// As Salt names the client.
    pub fn name(self) -> &'static str {
        if self == Self::Runner { "runner" } else { "wheel" }
    }

    /// What the tags of a job's events start with.
    pub fn tag(self, jid: &str) -> String {
        format!("salt/{}/{jid}", if self == Self::Runner { "run" } else { "wheel" })
    }
}

pub struct Job<'a> {
    pub kind: Kind,
    /// Such as `manage.up`.
    pub name: &'a str,
    pub arguments: Arguments,
    pub jid: Jid,
    pub user: &'a str,
}

pub struct Ended {
    /// The function's return, or Salt's words for its failure.
    pub returned: Value,
    /// What `salt-run` exits with.
    pub status: u8,
    /// The data of the `ret` event: `fun`, `jid`, `user`, `fun_args`, `return` and `success`.
    pub report: Map,
    /// Why the function has no return of its own.
    pub error: Option<Error>,
}

/// In [`Dispatch::memo`]: the id and the user of the job that is running.
#[derive(Default)]
pub(crate) struct Current(pub RefCell<Option<(Jid, String)>>);

impl Job<'_> {
    /// `cx` is a session with the master's config and store.
    pub fn run(&self, cx: &dyn Dispatch) -> Ended {
        let Self { kind, name, arguments, jid, user } = self;
        let keywords = Some(Value::from(arguments.named.clone())).filter(Value::is_truthy);
        // Passwords and tokens are not for the event bus or the job cache.
        let reported = |value: Value| if name.starts_with("auth.") { MASK.into() } else { value };
        let given: Value = arguments.positional.iter().cloned().chain(keywords).map(reported).collect();
        let mut report =
            map! { "fun" => format!("{}.{name}", kind.name()), "jid" => jid, "user" => *user, "fun_args" => given };
        let fire = |stage: &str, report: &Map| {
            rocksalt_fleet::fire(cx.opts(), &Event::new(format!("{}/{stage}", kind.tag(jid)), report.clone()))
        };
        // That one would hear of its own start.
        if *name != "state.event" {
            fire("new", &report);
        }
        let (returned, status, error) = self.call(cx);
        let is_misused = error.as_ref().is_some_and(|error| error.kind() == ErrorKind::Arguments);
        report.update(&map! { "return" => reported(returned.clone()), "success" => status == 0 && !is_misused });
        report.extend((error.is_some() && !is_misused).then_some(("retcode", 1)));
        if cx.opts().flag("runner_returns")
            && cx.opts().flag("job_cache")
            && let Err(error) = record(cx, jid, &report)
        {
            log::warn!("Could not store the job {jid}: {error}");
        }
        fire("ret", &report);
        Ended { returned, status, report, error }
    }

    fn call(&self, cx: &dyn Dispatch) -> (Value, u8, Option<Error>) {
        let function = match cx.plugin(self.kind.plugin(), self.name) {
            Ok(function) => function,
            Err(error) => return (explain(cx, &error).into(), 1, Some(error)),
        };
        let (current, outer_retcode) = (cx.memo().get::<Current>(), cx.retcode());
        let outer = current.0.replace(Some((self.jid.clone(), self.user.to_owned())));
        cx.set_retcode(0);
        let called = function.call(cx, &self.arguments);
        let has_failed = cx.retcode() != 0 || cx.heed_strictness().is_err();
        current.0.replace(outer);
        cx.set_retcode(outer_retcode);
        match called {
            Ok(returned) => {
                let own = returned.get("retcode").and_then(Value::as_int).filter(|code| *code != 0);
                let status = own.map_or(has_failed.into(), |code| (code as u8).max(1));
                (returned, status, None)
            }
            Err(error) if error.kind() == ErrorKind::Arguments => {
                let usage = function.signature.documentation();
                (format!("\nPassed invalid arguments: {error}\n\nUsage:\n{usage}").into(), 0, Some(error))
            }
            Err(error) => {
                let text = format!("Exception occurred in {} {}: {}", self.kind.name(), self.name, explain(cx, &error));
                (text.into(), 1, Some(error))
            }
        }
    }
}

/// Gives the error's message, after reporting whatever more we know of it.
pub fn explain<'a>(cx: &dyn Dispatch, error: &'a Error) -> &'a str {
    if error.has_context() {
        cx.report(error.diagnostic().clone());
    }
    error.message()
}

/// Reads a list of arguments as Salt's clients do: text is typed as on a command line, and `name=value` and a
/// dictionary with `__kwarg__` are keywords. The values of the keywords in `unparsed` stay text.
pub fn typed_arguments(given: &[Value], unparsed: &[Value]) -> Arguments {
    let mut arguments = Arguments::default();
    for argument in given {
        match (argument.as_map().filter(|map| map.flag("__kwarg__")), argument.as_str()) {
            (Some(keywords), _) => arguments.named.extend(keywords.iter().filter(|(key, _)| *key != "__kwarg__")),
            (_, Some(word)) => match split_keyword(word) {
                Some((key, text)) if unparsed.iter().any(|name| name == key) => drop(arguments.named.insert(key, text)),
                Some((key, text)) => drop(arguments.named.insert(key, typed(text))),
                None => arguments.positional.push(typed(word)),
            },
            _ => arguments.positional.push(argument.clone()),
        }
    }
    arguments
}

fn record(cx: &dyn Dispatch, jid: &Jid, report: &Map) -> Result<()> {
    let (store, master) = (cx.store()?, MinionId::new(cx.opts().id())?);
    let mut report = report.clone();
    if report.str("fun").is_some_and(|name| name.starts_with("wheel.key.gen")) {
        report.get_mut("return").and_then(Value::as_map_mut).and_then(|pair| pair.remove("priv"));
    }
    let load = map! { "jid" => jid, "fun" => report.get("fun"), "tgt" => &master, "user" => report.get("user") };
    store.add_job(&store::Job { jid: jid.clone(), load, minions: Vec::new(), offered_until: None })?;
    store.add_returns(&[Return { jid: jid.clone(), minion: master, load: map! { "return" => report } }]).map(drop)
}
