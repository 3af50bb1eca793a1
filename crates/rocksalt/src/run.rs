//! `salt-run`: runs one runner on the master, and prints its return.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use clap::Parser;
use rocksalt_client::{external, operator_name};
use rocksalt_core::{Config, Dispatch, Error, IoContext, Jid, Map, Plugin, Result, Value, args, map};
use rocksalt_runners::job::{self, Job, Kind};
use rocksalt_runtime::{Session, Surroundings};

use crate::command_line::{self, Common, Side};
use crate::console;
use crate::external_auth::ExternalAuth;
use crate::output::{Output, Printer};
use crate::publishing::{self, arguments};

/// Runs a runner on the master.
#[derive(Parser)]
#[command(name = "salt-run", override_usage = "salt-run [options] <function> [arguments]")]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Options {
    /// The runner, then its arguments: values in YAML, or name=value
    #[arg(value_name = "FUNCTION")]
    words: Vec<String>,
    /// Show the documentation of a runner, a module or everything
    #[arg(short, long, alias = "documentation")]
    doc: bool,
    /// Seconds until minions that have not answered are asked whether they are at work [default: 5]
    #[arg(short, long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Don't print the return
    #[arg(long)]
    quiet: bool,
    /// Fail if there is a warning
    #[arg(long)]
    strict: bool,
    /// The id to give this job
    #[arg(long, value_parser = Jid::new)]
    jid: Option<Jid>,
    /// Read more options and arguments from standard input, one a line
    #[arg(long)]
    args_stdin: bool,
    /// Keywords whose values stay text
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    no_parse: Vec<String>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    auth: ExternalAuth,
    /// Leave the runner at work, and say the tag of its events
    #[arg(long = "async", conflicts_with = "args_stdin")]
    in_background: bool,
    #[arg(long, hide = true)]
    detached: bool,

    // These change no result.
    #[arg(long, hide = true, aliases = ["skip-grains", "enable-profiling"])]
    hard_crash: bool,
    #[arg(long, hide = true)]
    profiling_path: Option<String>,
}

/// As they were typed, for `--async`.
static WORDS: OnceLock<Vec<String>> = OnceLock::new();

pub fn main(words: Vec<String>) -> u8 {
    WORDS.get_or_init(|| words.clone());
    command_line::run_with_stdin(words, |options: &Options| &options.common, |options| options.args_stdin, run)
}

fn run(options: &Options) -> Result<u8> {
    let jid = options.jid.clone().unwrap_or_else(Jid::generate);
    let mut settings = options.common.settings("salt-run")?;
    settings.insert(Config::JOB_ID, &jid);
    settings.update(&options.output.settings());
    let given = map! { "timeout" => options.timeout, "no_parse" => options.no_parse.clone(), "quiet" => options.quiet, "rocksalt_strict" => options.strict };
    settings.extend(given.iter().filter(|(_, value)| value.is_truthy()));
    if let Some((name, words)) = options.words.split_first().filter(|_| options.auth.is_wanted() && !options.doc) {
        return run_on_master(options, publishing::configure(settings)?.0, name, words);
    }
    let (config, reporter) = command_line::configure(Side::Master, settings)?;
    // While this is still the operator, whose `--out-file` and name they are.
    let (mut printer, user) = (Printer::new(&config)?, operator_name());
    command_line::become_user(&config)?;
    let store = rocksalt_store::open(&config);
    let session = Session::start(config, Surroundings { store: Some(store), ..Surroundings::new(reporter) })?;
    let Some((name, words)) = options.words.split_first().filter(|_| !options.doc) else {
        return show_documentation(&session, options.words.first().map_or("", String::as_str));
    };
    let (returned, status) = match session.plugin(Plugin::Runner, name) {
        Ok(_) if options.in_background && !options.detached => return detach(&jid),
        Ok(_) => {
            let arguments = arguments(session.opts(), words);
            let ended = Job { kind: Kind::Runner, name, arguments, jid, user: &user }.run(&session);
            (ended.returned, ended.status)
        }
        // Salt succeeds here, but this may be a runner that only we lack.
        Err(error) => (job::explain(&session, &error).into(), 1),
    };
    show(session.opts(), &mut printer, &returned).map(|()| status)
}

/// The master checks the user's rules, and so it is the master that runs the runner.
fn run_on_master(options: &Options, mut config: Config, name: &str, words: &[String]) -> Result<u8> {
    if options.jid.is_some() || options.strict || options.timeout.is_some() {
        return Err(Error::unsupported("--jid, --strict or --timeout together with --auth"));
    }
    options.auth.log_in(&mut config)?;
    let patience = (!options.in_background).then(|| external::patience(&config));
    let job = external::call_on_master(&config, "runner", name, arguments(&config, words), patience)?;
    let Some(report) = job.get("data") else { return Ok(announce(job.str("jid").unwrap_or_default())) };
    show(&config, &mut Printer::new(&config)?, report.get("return").unwrap_or(&Value::None))?;
    Ok(job.get("status").and_then(Value::as_int).and_then(|status| status.try_into().ok()).unwrap_or(1))
}

fn show(config: &Config, printer: &mut Printer, returned: &Value) -> Result<()> {
    if !config.flag("quiet") {
        let outputter = returned.get("outputter").map(ToString::to_string).unwrap_or_default();
        let is_wrapper = !outputter.is_empty() && returned.as_map().is_some_and(|fields| fields.len() == 2);
        let data = returned.get("data").filter(|_| is_wrapper).unwrap_or(returned);
        printer.print(&outputter, data, 0)?;
    }
    Ok(())
}

fn show_documentation(session: &Session, prefix: &str) -> Result<u8> {
    let docs = session.call("sys.runner_doc", args![format!("{prefix}*")])?;
    let texts = docs.as_map().into_iter().flat_map(Map::iter).map(|(name, doc)| format!("{name}:\n{doc}\n"));
    Ok(console::out(&texts.collect::<Vec<_>>().join("\n")))
}

/// Starts this command again, in a process that outlives this one.
fn detach(jid: &Jid) -> Result<u8> {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("salt-run").args(["--detached", "--quiet", "--jid", &**jid]).process_group(0);
    command.args(WORDS.get().into_iter().flatten());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().on("salt-run")?;
    Ok(announce(jid))
}

fn announce(jid: &str) -> u8 {
    log::warn!(
        "Running in asynchronous mode. Results of this execution may be collected by attaching to the master event \
         bus or by examining the master job cache, if configured. This execution is running under tag salt/run/{jid}"
    );
    0
}
