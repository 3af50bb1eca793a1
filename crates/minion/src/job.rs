//! A job's own process: how the daemon starts it, and what it does.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use rocksalt_core::args::{split_keyword, typed};
use rocksalt_core::config::Limits;
use rocksalt_core::{
    Arguments, Config, Diagnostic, Dispatch, Error, ErrorKind, FromValue, Function, IoContext, Jid, Map, MasterLink,
    Result, Value, map,
};
use rocksalt_runtime::{Reporter, RunningJob, Session, Surroundings};
use rocksalt_schedule::Call;
use rocksalt_wire::payload::{self, Dialect};

use crate::link::pillar_failure;
use crate::sign_in::Credentials;
use crate::spool::{RETURN_JID, Spool};
use crate::{Link, attach, lock};

/// Makes `salt-minion` run the job that it is given on standard input.
pub const JOB_OPTION: &str = "--job-on-stdin";
const BLACKOUT: &str = "Minion in blackout mode. Set 'minion_blackout' to False in pillar or grains to resume \
    operations. Only saltutil.refresh_pillar allowed in blackout mode.";

/// What the daemon knows as a job starts.
pub struct Snapshot {
    pub grains: Map,
    pub pillar: Option<Result<Map>>,
}

impl Snapshot {
    pub fn surroundings(&self, reporter: Arc<Reporter>) -> Surroundings {
        Surroundings { grains: Some(self.grains.clone()), pillar: self.pillar.clone(), ..Surroundings::new(reporter) }
    }

    fn forbids(&self, function: &str) -> bool {
        let blacks_out = |data: &Map| {
            let allowed = data.get("minion_blackout_whitelist").map(Value::one_or_many).unwrap_or_default();
            data.flag("minion_blackout") && !allowed.iter().any(|allowed| allowed == function)
        };
        function != "saltutil.refresh_pillar" && self.pillar.iter().flatten().chain([&self.grains]).any(blacks_out)
    }
}

/// Returns how the process ended, for a job that turns out to have left no return.
pub fn start_and_wait(config: &Config, jid: &Jid, snapshot: &Snapshot, link: &Link) -> std::io::Result<String> {
    let pillar = snapshot.pillar.clone().map(|pillar| pillar.map_or_else(|error| error.info().clone(), Value::Map));
    let brief = map! {
        "opts" => Map::clone(config), "jid" => jid, "grains" => snapshot.grains.clone(), "pillar" => pillar,
        "credentials" => link.credentials().map(|credentials| credentials.to_map()),
    };
    // This very program, also after an upgrade, and in a process group that a signal to the daemon's does not reach.
    let mut command = Command::new("/proc/self/exe");
    let mut child = command
        .arg0("salt-minion")
        .arg(JOB_OPTION)
        .process_group(0)
        // Or the job's programs would take themselves for the service, and speak to systemd in its name.
        .env_remove("NOTIFY_SOCKET")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()?;
    let told = child
        .stdin
        .take()
        .map(|mut input| input.write_all(&payload::pack_onto(Vec::new(), &brief.into(), Dialect::Typed)));
    let status = child.wait()?;
    told.transpose().map(|_| format!("its process ended with {status}"))
}

/// The fields that every return repeats from its job.
fn heading(load: &Map) -> Map {
    let arguments = load.get("arg").or(load.get("fun_args"));
    let mut heading = map! { "jid" => load.get("jid"), "fun" => load.get("fun"), "fun_args" => arguments };
    let repeated = ["user", "master_id", "metadata", "schedule"];
    heading.extend(repeated.into_iter().filter_map(|key| Some((key, load.get(key)?))));
    heading
}

/// A return as the master is to get it. `job` is its record in the spool.
pub fn addressed(job: &Map, mut returned: Map) -> Map {
    returned.extend(job.get(RETURN_JID).map(|jid| ("jid", jid)));
    returned
}

/// The return of a job that has none of its own.
pub fn failure(load: &Map, why: &str) -> Map {
    let mut returned = heading(load);
    returned.update(&Outcome::failed(format!("The job did not finish: {why}")).fields());
    returned
}

/// The job's process. `prepare` sets up its log, and `show` logs a diagnostic.
pub fn run_job(prepare: fn(&Config), show: fn(&Diagnostic)) -> Result<()> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).on("standard input")?;
    let brief = payload::unpack_within(&input, Dialect::Typed, usize::MAX)?;
    let part = |name: &str| brief.get(name).and_then(Value::as_map).cloned().unwrap_or_default();
    let mut config = Config::from(part("opts"));
    config.limits = Limits::configured(&config)?;
    prepare(&config);
    let (jid, spool) = (Jid::new(brief.get("jid").and_then(Value::as_str).unwrap_or_default())?, Spool::open(&config)?);
    let Some(_lock) = spool.lock_unanswered(&jid)? else { return Ok(()) };
    config.insert(Config::JOB_ID, &jid);
    let job = spool.job(&jid)?;
    let load = job.get("load").and_then(Value::as_map).cloned().unwrap_or_default();
    config.extend(load.flag(Reporter::STRICT).then_some((Reporter::STRICT, true)));
    config.extend(load.get(Config::REACTION_DEPTH).map(|depth| (Config::REACTION_DEPTH, depth)));
    let scheduled = job.get("scheduled").and_then(Value::as_map).cloned().map(Call);
    let announce = || RunningJob::announce(&config, &jid, &load).inspect_err(|error| log::warn!("{error}"));
    let _running = scheduled.as_ref().is_none_or(Call::is_shown_running).then(announce);

    let pillar = brief.get("pillar").filter(|pillar| !pillar.is_none());
    let pillar = pillar.map(|pillar| pillar.as_map().cloned().ok_or_else(|| pillar_failure(pillar.one_or_many())));
    let snapshot = Snapshot { grains: part("grains"), pillar };
    let masters = job.get("masters").and_then(Vec::from_value).unwrap_or_default();
    let link = Arc::new(Link::new(&config, masters, |name| snapshot.grains.get(name).cloned()));
    Credentials::from_map(&part("credentials")).map(|credentials| link.adopt(credentials));
    let reports = Arc::new(Mutex::new(Vec::new()));
    let collected = Arc::clone(&reports);
    let reporter = Reporter::new(move |diagnostic| {
        show(diagnostic);
        lock(&collected).push(diagnostic.report(false));
    });
    let reporter = Arc::new(reporter.configured(&config));
    if load.flag("rocksalt_progress") {
        reporter.watch(crate::progress::sender(Arc::clone(&link), &jid));
    }
    if load.flag("module_executors") {
        reporter
            .report(&Diagnostic::warning("unsupported", Error::unsupported("a job's 'module_executors'").to_string()));
    }

    let work = Job { config: &config, load: &load, snapshot: &snapshot, link: &link, reporter };
    let mut returned = addressed(&job, scheduled.map_or_else(|| work.run_sent(), |call| work.run_scheduled(&call)));
    returned.extend(Some(("diagnostics", lock(&reports).clone())).filter(|(_, reports)| !reports.is_empty()));
    // Our master tells the operator if this copy is out of date. Another would only pass the digest on to its bus.
    if load.str("fun").is_some_and(rocksalt_runtime::reads_held_pillar)
        && !job.contains_key(RETURN_JID)
        && link.credentials().is_some_and(|credentials| credentials.offers_jobs)
    {
        returned.extend(
            snapshot.pillar.as_ref().map(|pillar| ("rocksalt_pillar", rocksalt_runtime::pillar_digest(pillar))),
        );
    }
    if let Err(error) = rocksalt_host::files::flush() {
        log::error!("The job's changes may not be on the disk: {error}");
    }
    // On a full disk, the master is the only place left for it.
    let send = |error| match job.get(RETURN_JID) {
        Some(Value::None) => Err(error),
        _ => link.request("_return", returned.clone()).and_then(|_| spool.close(&jid)),
    };
    spool.answer(&jid, &returned).or_else(send)
}

struct Job<'a> {
    config: &'a Config,
    load: &'a Map,
    snapshot: &'a Snapshot,
    link: &'a Arc<Link>,
    reporter: Arc<Reporter>,
}

struct Outcome {
    data: Value,
    retcode: i32,
    outputter: &'static str,
}

impl Outcome {
    fn failed(text: impl Into<Value>) -> Self {
        Self { data: text.into(), retcode: 1, outputter: "nested" }
    }

    fn fields(self) -> Map {
        let mut fields = map! { "return" => self.data, "retcode" => self.retcode, "success" => self.retcode == 0 };
        fields.extend((!self.outputter.is_empty()).then_some(("out", self.outputter)));
        fields
    }
}

impl Job<'_> {
    fn session(&self, config: Config, function: &str) -> Result<Session> {
        attach(config, Arc::clone(self.link), function, self.snapshot.surroundings(Arc::clone(&self.reporter)))
    }

    fn run_sent(&self) -> Map {
        let mut returned = heading(self.load);
        returned.update(&self.run());
        self.tell_returners(&returned);
        returned
    }

    fn run_scheduled(&self, call: &Call) -> Map {
        let (name, mut heading, mut outputter) = (call.function(), self.load.clone(), "");
        heading.insert("pid", std::process::id());
        let session = match self.snapshot.forbids(name) {
            true => Err(Error::invocation(BLACKOUT)),
            false => self.session(self.config.clone(), name),
        };
        let ended = session.and_then(|session| {
            let function = session.function(name)?;
            outputter = function.outputter;
            Ok((session.run(name, call.arguments(function, &heading))?, session.retcode()))
        });
        let mut returned = call.returned(heading, ended, |fault| self.reporter.report(&fault));
        if let Some((names, load)) = call.for_returners(&returned) {
            // That setting is for the jobs that a master sends.
            let mut config = self.config.clone();
            config.remove("return");
            match self.session(config, "") {
                Ok(session) => rocksalt_runtime::send_to_returners(&session, Some(names), &load),
                Err(error) => self.reporter.report(error.diagnostic()),
            }
        }
        returned.extend((!outputter.is_empty()).then_some(("out", outputter)));
        returned
    }

    fn run(&self) -> Map {
        let (functions, arguments) =
            (self.load.get("fun").unwrap_or(&Value::None), self.load.get("arg").unwrap_or(&Value::None));
        let Some(functions) = functions.as_list() else { return self.call(&functions.to_string(), arguments).fields() };
        let own = |index| arguments.one_or_many().get(index).unwrap_or(&Value::None);
        let each: Vec<Map> = functions
            .iter()
            .enumerate()
            .map(|(index, name)| self.call(&name.to_string(), own(index)).fields())
            .collect();
        let gathered = |field: &str| {
            let values = each.iter().map(|fields| fields.get(field));
            if self.config.flag("multifunc_ordered") {
                values.collect()
            } else {
                Value::Map(functions.iter().zip(values).collect())
            }
        };
        ["return", "retcode", "success"].into_iter().map(|field| (field, gathered(field))).collect()
    }

    fn tell_returners(&self, returned: &Map) {
        if !self.load.flag("ret") && !self.config.flag("return") {
            return;
        }
        // In Salt's order. Its returners hear of an outputter only for a function that gave no return.
        let outputter = returned.get("out").filter(|name| *name == "nested" && !returned.flag("success"));
        let mut load = map! { "success" => (), "return" => (), "retcode" => () };
        load.extend(returned.iter().filter(|(key, _)| *key != "out" || outputter.is_some()));
        load.extend(["ret_config", "ret_kwargs"].into_iter().filter_map(|key| Some((key, self.load.get(key)?))));
        match self.session(self.config.clone(), "") {
            Ok(session) => rocksalt_runtime::send_to_returners(&session, self.load.get("ret"), &load),
            Err(error) => self.reporter.report(error.diagnostic()),
        }
    }

    fn call(&self, name: &str, given: &Value) -> Outcome {
        if self.snapshot.forbids(name) {
            return Outcome::failed(format!("ERROR executing '{name}': {BLACKOUT}"));
        }
        let session = self.session(self.config.clone(), name);
        session.and_then(|session| self.call_in(&session, name, given)).unwrap_or_else(|error| {
            if error.diagnostic().span.is_some() || error.diagnostic().hint.is_some() {
                self.reporter.report(error.diagnostic());
            }
            Outcome::failed(match error.kind() {
                ErrorKind::Pillar if name.starts_with("pillar.") => Value::from(map! { "_errors" => error.info() }),
                ErrorKind::Unavailable => error.message().into(),
                ErrorKind::Invocation => format!("ERROR executing '{name}': {error}").into(),
                ErrorKind::Arguments => format!("Passed invalid arguments to {name}: {error}").into(),
                ErrorKind::Exception(exception) => {
                    format!("The minion function caused an exception: {exception}: {error}").into()
                }
                _ => format!("ERROR: {error}{}", rocksalt_runtime::details(&error)).into(),
            })
        })
    }

    fn call_in(&self, session: &Session, name: &str, given: &Value) -> Result<Outcome> {
        let function = session.function(name)?;
        let data = session.run(name, self.arguments(function, given))?;
        Ok(Outcome { retcode: session.retcode_of(&data), data, outputter: function.outputter })
    }

    fn arguments(&self, function: &Function, given: &Value) -> Arguments {
        let mut arguments = Arguments::default();
        for argument in given.one_or_many() {
            match (argument.as_map().filter(|map| map.flag("__kwarg__")), argument.as_str().and_then(split_keyword)) {
                (Some(keywords), _) => arguments.named.extend(keywords.iter().filter(|(key, _)| *key != "__kwarg__")),
                (_, Some((key, text))) => drop(arguments.named.insert(key, typed(text))),
                _ => arguments.positional.push(argument.clone()),
            }
        }
        if function.signature.takes_any_keyword() {
            arguments.named.extend(self.load.iter().map(|(key, value)| (format!("__pub_{key}"), value)));
        }
        arguments
    }
}
