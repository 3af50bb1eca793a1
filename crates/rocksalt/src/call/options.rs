//! The options of `salt-call`, and the settings that they stand for.

use std::path::PathBuf;

use clap::{ArgAction, Parser};
use rocksalt_core::{Error, Map, Result, map};

use crate::command_line::{Common, absolute};
use crate::output::Output;

/// Runs an execution function on this machine.
#[derive(Parser)]
#[command(name = "salt-call", override_usage = "salt-call [options] <function> [arguments]")]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Options {
    /// The function, then its arguments: values in YAML, or name=value
    #[arg(value_name = "FUNCTION")]
    pub words: Vec<String>,

    /// Show the grains
    #[arg(short, long)]
    pub grains: bool,
    /// Show the documentation of a function, a module or everything
    #[arg(short, long, alias = "documentation")]
    pub doc: bool,

    /// Work without a master
    #[arg(long)]
    local: bool,
    /// The state tree of the base environment; may be repeated
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,
    /// The pillar tree of the base environment; may be repeated
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,
    /// The cache folder
    #[arg(long, value_name = "DIR")]
    cachedir: Option<PathBuf>,
    /// The master to use
    #[arg(long)]
    master: Option<String>,
    /// How long to wait for the master to answer a sign-in
    #[arg(short, long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Do not tell the master of this call
    #[arg(long)]
    no_return_event: bool,
    /// The minion's id
    #[arg(long)]
    id: Option<String>,
    /// The user to run as
    #[arg(long = "priv", value_name = "USER")]
    user: Option<String>,
    /// Detect no grains
    #[arg(long)]
    skip_grains: bool,
    /// Read more options and arguments from standard input, one a line
    #[arg(long)]
    pub args_stdin: bool,
    /// Keywords whose values stay text
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    no_parse: Vec<String>,
    /// Exit with the function's own status
    #[arg(long)]
    retcode_passthrough: bool,
    /// Make warnings errors: no state runs after one
    #[arg(long)]
    strict: bool,
    /// Print the job's metadata with its return
    #[arg(long)]
    metadata: bool,
    /// Attach metadata to the job
    #[arg(long, value_name = "YAML")]
    set_metadata: Option<String>,

    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    output: Output,

    #[arg(short, long, hide = true, value_delimiter = ',')]
    module_dirs: Vec<String>,
    #[arg(long, hide = true)]
    states_dir: Vec<String>,
    /// Give the return to these returners too
    #[arg(long = "return", value_name = "NAMES")]
    returner: Option<String>,

    // These are named as unsupported.
    #[arg(long, hide = true)]
    module_executors: Option<String>,
    #[arg(long, hide = true)]
    proxyid: Option<String>,
    #[arg(short, long, hide = true)]
    resources: bool,

    // These change nothing here.
    #[arg(long, hide = true, aliases = ["tgt", "tgt-type", "profiling-path"], action = ArgAction::Append)]
    executor_opts: Vec<String>,
    #[arg(long, hide = true, aliases = ["refresh-grains-cache", "enable-profiling"])]
    hard_crash: bool,
}

impl Options {
    /// The settings that go over the config files: the Saltfile's, and over those the command line's.
    pub fn settings(&self) -> Result<Map> {
        if self.proxyid.is_some() || self.resources {
            return Err(Error::unsupported("proxy minions and resources"));
        }
        let mut settings = self.common.settings("salt-call")?;
        settings.update(&self.output.settings());
        let (function, arguments) = self.words.split_first().unzip();
        let given = map! {
            "fun" => function, "arg" => arguments.map(<[_]>::to_vec),
            "id" => self.id.clone(), "user" => self.user.clone(),
            "cachedir" => self.cachedir.as_ref().map(absolute).transpose()?,
            "file_root" => self.file_root.clone(), "pillar_root" => self.pillar_root.clone(),
            "local" => self.local, "skip_grains" => self.skip_grains, "no_parse" => self.no_parse.clone(),
            "retcode_passthrough" => self.retcode_passthrough, "print_metadata" => self.metadata,
            "metadata" => self.set_metadata.clone(), "master" => self.master.clone(),
            "auth_timeout" => self.timeout, "no_return_event" => self.no_return_event,
            "rocksalt_strict" => self.strict,
            "module_dirs" => self.module_dirs.clone(), "states_dirs" => self.states_dir.clone(),
            "return" => self.returner.clone(), "module_executors" => self.module_executors.clone(),
        };
        settings.extend(given.iter().filter(|(_, value)| value.is_truthy()));
        derive_settings(settings)
    }
}

/// Turns options that are not settings into those that they stand for.
fn derive_settings(mut settings: Map) -> Result<Map> {
    for (option, setting) in [("file_root", "file_roots"), ("pillar_root", "pillar_roots")] {
        if let Some(folders) = settings.remove(option) {
            let folders = folders.one_or_many().iter().map(|folder| absolute(folder.to_string()));
            settings.insert(setting, map! { "base" => folders.collect::<Result<Vec<_>>>()? });
        }
    }
    if settings.flag("local") {
        settings.insert("file_client", "local");
    }
    settings.insert("caller", true);
    Ok(settings)
}
