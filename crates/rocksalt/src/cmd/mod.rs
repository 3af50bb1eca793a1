//! `salt`: runs a function on minions, and prints their returns.

mod batch;
mod options;
mod report;

use std::sync::{Arc, OnceLock};

use clap::CommandFactory;
pub use options::Options;
use rocksalt_client::{Answer, Client, Request, Target};
use rocksalt_core::target::{Kind, review};
use rocksalt_core::{Arguments, Config, Error, ErrorKind, FromValue, IoContext, Map, Result, Store, Value};
use rocksalt_fleet::Roster;
use rocksalt_runtime::Reporter;
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;

use crate::output::Printer;
use crate::progress::{self, Progress};
use crate::publishing::{self, NOBODY_MATCHED};
use crate::reports::Reports;
use crate::{command_line, console};

const NO_RETURN: u8 = 2;
const INCOMPLETE_COMMAND: u8 = 42;

pub fn main(words: Vec<String>) -> u8 {
    command_line::run_with_stdin(words, |options: &Options| &options.common, |options| options.args_stdin, run)
}

/// One run of the command.
struct Salt<'a> {
    config: &'a Config,
    store: &'a dyn Store,
    printer: Printer,
    /// The job to name on Ctrl-C.
    jid: Arc<OnceLock<String>>,
    reports: Reports,
}

fn run(options: &Options) -> Result<u8> {
    let needed = if options.doc || options.config_dump { 0 } else { 2 - usize::from(options.preview_target) };
    if options.words.len() < needed {
        console::out(Options::command().render_help().to_string().trim_end());
        return Ok(1);
    }
    let (mut config, reporter) = publishing::configure(options.settings()?)?;
    if !options.config_dump {
        options.auth.log_in(&mut config)?;
    }
    let (store, printer) = (rocksalt_store::open(&config), Printer::new(&config)?);
    let mut salt = Salt { config: &config, store: &*store, printer, jid: Arc::default(), reports: Reports::default() };
    salt.watch_for_interrupt()?;
    let status = salt.carry_out(options, &reporter);
    // Salt's minions know nothing of strictness, and only the master knows of a stale pillar.
    let is_refused = config.flag(Reporter::STRICT) && salt.reports.has_warning();
    status.map(|status| status.max(is_refused.into())).or_else(|error| {
        if error.has_context() {
            reporter.report(error.diagnostic());
        }
        // In a plain run, Salt shows a job that it could not send as if that were a return, and succeeds.
        let is_plain = !["async", "batch", "static"].into_iter().any(|setting| config.flag(setting));
        let status = u8::from(!is_plain || options.preview_target || error.kind() == ErrorKind::Command);
        salt.printer.print("", &error.message().into(), 1).map(|()| status)
    })
}

impl<'a> Salt<'a> {
    fn watch_for_interrupt(&self) -> Result<()> {
        let (mut signals, jid) = (Signals::new([SIGINT]).on("signal handlers")?, Arc::clone(&self.jid));
        std::thread::spawn(move || {
            signals.forever().next();
            progress::clear();
            let advice = jid.get().map(|jid| format!("\nThis job's jid is: {jid}\n{}", Answer::lookup_advice(jid)));
            console::err(&format!("\nExiting gracefully on Ctrl-c{}", advice.unwrap_or_default()));
            std::process::exit(0);
        });
        Ok(())
    }

    fn carry_out(&mut self, options: &Options, reporter: &Reporter) -> Result<u8> {
        let config = self.config;
        if options.config_dump {
            return self.printer.print("yaml", &Map::clone(config).into(), 0).map(|()| 0);
        }
        let target = options.target(config)?;
        if target.tgt_type == "compound"
            && let Some(warning) = review::warning(Kind::Compound, &target.tgt.to_string(), &Map::new())
        {
            reporter.report(&warning);
            if !reporter.refused().is_empty() {
                return Ok(1);
            }
        }
        if options.preview_target {
            return self.show_all(&self.preview(&target)?.into());
        }
        let mut request = match options.request(config, target) {
            Ok(request) => request,
            Err(complaint) => {
                console::err(complaint);
                return Ok(INCOMPLETE_COMMAND);
            }
        };
        if let Some(count) = self.count("subset") {
            request.target = self.subset(&request, count)?;
        }
        match self.batch_size(&request)? {
            Some(_) if config.flag("async") => Err(Error::unsupported("--async together with batches")),
            Some(_) if request.queue_for.is_some() => Err(Error::unsupported("--queue-for together with batches")),
            Some(size) => self.run_in_batches(&request, &size),
            None if config.flag("async") => self.run_detached(&request),
            None if config.flag("static") => self.run_in_batches(&request, "100%"),
            None => self.run_at_once(&request),
        }
    }

    fn client(&self) -> Result<Client<'a>> {
        let mut client = Client::connect(self.config, self.store)?;
        client.watch_states(progress::say_of_minion);
        Ok(client)
    }

    fn count(&self, setting: &str) -> Option<usize> {
        self.config.get(setting).and_then(usize::from_value).filter(|count| *count > 0)
    }

    fn preview(&self, Target { tgt, tgt_type, delimiter }: &Target) -> Result<Vec<String>> {
        let selection = Roster { config: self.config, store: self.store }.select(tgt, tgt_type, delimiter)?;
        Ok(selection.minions.iter().map(ToString::to_string).collect())
    }

    fn ping(&self, target: &Target) -> Result<Vec<Answer>> {
        self.client()?.run(&Request::new(self.config, target.clone(), "test.ping", Arguments::default()))
    }

    /// Some of the minions that answer and have the function.
    fn subset(&self, request: &Request, count: usize) -> Result<Target> {
        let functions = request.fun.one_or_many();
        let arguments = Arguments { positional: functions.to_vec(), named: Map::new() };
        let question = Request::new(self.config, request.target.clone(), "sys.list_functions", arguments);
        let mut able = self.client()?.run(&question)?;
        able.retain(|answer| {
            answer.value().is_some_and(|known| functions.iter().all(|function| known.one_or_many().contains(function)))
        });
        fastrand::shuffle(&mut able);
        Ok(Target::list(able.iter().take(count).map(|answer| &answer.minion)))
    }

    fn batch_size(&self, request: &Request) -> Result<Option<String>> {
        let size = |setting: &str| self.config.get(setting).filter(|size| size.is_truthy()).map(Value::to_string);
        let limit = self.count("batch_safe_limit").filter(|limit| *limit > 1 && size("batch").is_none());
        let Some(limit) = limit else { return Ok(size("batch")) };
        // A user of `publisher_acl` can't read the keys, and so has to ask.
        let previewed = self.preview(&request.target).map(|minions| minions.len());
        if previewed.or_else(|_| self.ping(&request.target).map(|answers| answers.len()))? < limit {
            return Ok(None);
        }
        console::out("\nNOTICE: Too many minions targeted, switching to batch execution.");
        Ok(size("batch_safe_size").or(Some("8".to_owned())))
    }

    fn run_detached(&self, request: &Request) -> Result<u8> {
        Ok(match request.publish(self.config)? {
            Some(job) => console::out(&format!("Executed command with job ID: {}", job.jid)),
            None => console::out(&format!("{NOBODY_MATCHED}\nExecuted command with job ID: 0")),
        })
    }

    fn run_at_once(&mut self, request: &Request) -> Result<u8> {
        let mut client = self.client()?;
        let Some(job) = client.start(request)? else {
            console::out(NOBODY_MATCHED);
            return self.show_all(&Map::new().into());
        };
        self.jid.get_or_init(|| job.jid.clone());
        self.announce(&job.jid);
        let _progress = Progress::of_minions(self.config, job.minions.len() + job.missing.len());
        let answers =
            std::iter::from_fn(|| client.next_answer(None)).inspect(|answer| progress::answered(&answer.minion));
        if request.fun == "sys.doc" { self.show_documentation(answers) } else { self.show_each(answers) }
    }
}
