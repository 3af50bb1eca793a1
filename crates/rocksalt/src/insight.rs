//! `rocksalt explain`, `check`, `diff` and `verify`.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use rocksalt_core::{Error, IoContext, Result, Value};
use rocksalt_insight::{Question, Report, Setup, TROUBLE, Verification, World};
use rocksalt_pycompat::json;
use rocksalt_runtime::Reporter;

use crate::command_line::{self, Common};
use crate::{console, logging};

/// A command that Salt has no name for.
pub struct Command {
    pub word: &'static str,
    pub about: &'static str,
    pub run: fn(Vec<String>) -> u8,
    pub definition: fn() -> clap::Command,
}

pub const COMMANDS: &[Command] = &[
    Command {
        word: "explain",
        about: "Say where a value, state or target comes from",
        run: explain,
        definition: Explain::command,
    },
    Command {
        word: "check",
        about: "Find the faults in a tree, for every minion",
        run: check,
        definition: Check::command,
    },
    Command { word: "diff", about: "Show what a git change does to each minion", run: diff, definition: Diff::command },
    Command {
        word: "verify",
        about: "Compare Salt and rocksalt on this machine",
        run: verify,
        definition: Verify::command,
    },
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    /// Only for `check`
    Sarif,
}

#[derive(Args)]
struct Shared {
    /// The state tree of the base environment; may be repeated
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,
    /// The pillar tree of the base environment; may be repeated
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,
    /// Show secrets
    #[arg(long)]
    unmask: bool,
    /// The form of the output
    #[arg(long, alias = "output", value_name = "FORMAT", default_value = "text")]
    out: Format,
    /// Use no colour
    #[arg(long, alias = "no-colour")]
    no_color: bool,
    /// Use colour, also in a pipe
    #[arg(long, alias = "force-colour")]
    force_color: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Args, Default)]
struct Described {
    /// Minion ids mapped to grains, as `salt '*' grains.items` prints them in YAML or JSON
    /// [default: the master's cache, else this machine]
    #[arg(long, value_name = "FILE")]
    minions: Option<PathBuf>,
    /// What to return for the calls that only the real minion could answer
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
}

/// Says where a pillar value, a state, a grain or a line of an SLS comes from. It changes nothing.
#[derive(Parser)]
#[command(name = "rocksalt explain", disable_help_subcommand = true, mut_args = |arg| arg.global(true))]
struct Explain {
    #[command(subcommand)]
    subject: Option<Subject>,
    /// The minion to explain it for, where there are several
    #[arg(long, value_name = "ID")]
    minion: Option<String>,
    #[command(flatten)]
    described: Described,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Subject {
    /// Where a pillar key such as `db:port` is set, and what it overrode
    Pillar { key: String },
    /// Where a state and its arguments are written, and why it runs when it does
    State {
        /// Its ID or name
        id: String,
    },
    /// Where a grain is set, and what it overrode
    Grain { key: String },
    /// Why each target of the top files does or does not match
    Top,
    /// The text of an SLS after Jinja, each line beside the place that wrote it
    Render {
        sls: String,
        /// It is a pillar file, though a state file has the same name
        #[arg(long)]
        pillar: bool,
    },
}

/// Compiles the pillar, top file, states and managed files of each minion, and reports every fault. It needs no root,
/// changes nothing, and runs no command for a template.
#[derive(Parser)]
#[command(name = "rocksalt check")]
struct Check {
    /// Only these minions: a glob, or a compound target such as 'G@role:web and not web9'
    target: Option<String>,
    /// Make warnings errors
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    described: Described,
    #[command(flatten)]
    shared: Shared,
}

/// Shows what a git change does to each minion's pillar, states and managed files. With one revision, it is compared
/// with the files as they are now.
#[derive(Parser)]
#[command(name = "rocksalt diff", override_usage = "rocksalt diff [OPTIONS] REV [REV] [TARGET]")]
struct Diff {
    /// One or two revisions, or A..B or A...B, and then perhaps a glob or a compound target
    #[arg(value_name = "REV", num_args = 1..=3)]
    words: Vec<String>,
    /// Exit with 1 if anything changes
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    described: Described,
    #[command(flatten)]
    shared: Shared,
}

/// Compares Salt's and rocksalt's grains, pillar, low state and dry run (test=True) on this machine, and lists the
/// differences and whatever rocksalt does not support.
///
/// It applies no state. Templates do run, with the commands that they call, and so do `unless` and `onlyif` commands,
/// as in any dry run: there is one dry run on each side, after its low state has been compiled. --compile-only leaves
/// out the dry runs.
#[derive(Parser)]
#[command(name = "rocksalt verify")]
struct Verify {
    /// Salt's own salt-call
    #[arg(long, value_name = "PATH", required_unless_present_any = ["version", "versions_report"])]
    against: Option<PathBuf>,
    /// Make no dry run, so that no `unless` or `onlyif` command runs. SLS and pillar templates still do
    #[arg(long)]
    compile_only: bool,
    /// Work without a master, as is the default with --file-root or --pillar-root, or if this minion never had one
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    shared: Shared,
}

fn explain(words: Vec<String>) -> u8 {
    command_line::run(
        words,
        |options: &Explain| &options.shared.common,
        |options| {
            let question = match &options.subject {
                Some(Subject::Pillar { key }) => Question::Pillar(key),
                Some(Subject::State { id }) => Question::State(id),
                Some(Subject::Grain { key }) => Question::Grain(key),
                Some(Subject::Top) => Question::Top,
                Some(Subject::Render { sls, pillar }) => Question::Render { sls, is_pillar: *pillar },
                None => return Ok(command_line::misuse::<Explain>("Requires pillar, state, grain, top or render")),
            };
            let Explain { shared, described, minion, .. } = &options;
            Ok(shared.finish::<Explain>(|| {
                rocksalt_insight::explain(&shared.world(shared.setup(described)?)?, minion.as_deref(), question)
            }))
        },
    )
}

fn check(words: Vec<String>) -> u8 {
    command_line::run(
        words,
        |options: &Check| &options.shared.common,
        |Check { target, strict, described, shared }| {
            Ok(shared.print(|| {
                let mut setup = shared.setup(&described)?;
                setup.settings.extend(strict.then_some((Reporter::STRICT, true)));
                let checked = rocksalt_insight::check(&shared.world(setup)?, target.as_deref())?;
                Ok(if shared.out == Format::Sarif { checked.sarif() } else { checked.report() })
            }))
        },
    )
}

fn diff(words: Vec<String>) -> u8 {
    command_line::run(
        words,
        |options: &Diff| &options.shared.common,
        |Diff { words, exit_code, described, shared }| {
            if words.is_empty() {
                return Ok(command_line::misuse::<Diff>("Requires a revision, such as HEAD"));
            }
            Ok(shared.finish::<Diff>(|| {
                rocksalt_insight::diff(&shared.world(shared.setup(&described)?)?, &words, exit_code)
            }))
        },
    )
}

fn verify(words: Vec<String>) -> u8 {
    command_line::run(
        words,
        |options: &Verify| &options.shared.common,
        |Verify { against, compile_only, local, shared }| {
            Ok(shared.finish::<Verify>(|| {
                let world = shared.world(Setup { only_this_machine: true, ..shared.setup(&Described::default())? })?;
                let (salt_call, rocksalt) =
                    (against.unwrap_or_default(), std::env::current_exe().on("/proc/self/exe")?);
                let ignored_by_daemon = &rocksalt_minion::IGNORED_SETTINGS;
                rocksalt_insight::verify(
                    &world,
                    &Verification { salt_call, rocksalt, ignored_by_daemon, compile_only, local },
                )
            }))
        },
    )
}

impl Shared {
    fn setup(&self, described: &Described) -> Result<Setup> {
        Ok(Setup {
            settings: self.common.settings("rocksalt")?,
            file_roots: self.file_root.clone(),
            pillar_roots: self.pillar_root.clone(),
            minions: described.minions.clone(),
            answers: described.answers.clone(),
            unmask: self.unmask,
            only_this_machine: false,
        })
    }

    /// The log is quiet and has no file unless the command line asks: each minion would repeat its lines.
    fn world(&self, setup: Setup) -> Result<World> {
        let level = setup.settings.str("log_level").unwrap_or("quiet").to_owned();
        let file = setup.settings.str("cli_log_file").unwrap_or_default().to_owned();
        let world = World::load(setup)?;
        let mut config = world.config().clone();
        config.extend([("log_level", level), ("log_file", file)]);
        logging::configure(&config);
        Ok(world)
    }

    /// For the commands that have no SARIF.
    fn finish<O: Parser>(&self, command: impl FnOnce() -> Result<Report>) -> u8 {
        match self.out {
            Format::Sarif => command_line::misuse::<O>("Only `rocksalt check` has --out=sarif"),
            _ => self.print(command),
        }
    }

    fn print(&self, command: impl FnOnce() -> Result<Report>) -> u8 {
        let wanted = !self.no_color && std::env::var_os("NO_COLOR").is_none();
        let color = |is_terminal| self.force_color || (wanted && is_terminal);
        let report = command().unwrap_or_else(Report::of_error);
        let text = match self.out {
            Format::Text => Ok(report.text.to_text(color(std::io::stdout().is_terminal()))),
            _ if report.data.is_empty() => Ok(String::new()),
            _ => json::dumps(
                &Value::Map(report.data),
                &json::Options { indent: Some(2), default_repr: true, ..Default::default() },
            ),
        };
        let printed = text.map_err(Error::from).and_then(|text| match text.as_str() {
            "" => Ok(()),
            text => console::try_out(text).on("standard output"),
        });
        let notes = report.notes.to_text(color(std::io::stderr().is_terminal()));
        if !notes.is_empty() {
            console::err(&notes);
        }
        printed.map_err(|error| console::err(error.message())).map_or(TROUBLE, |()| report.status)
    }
}
