//! The options of `salt-call`, and the settings that they stand for.

use std::path::{Path, PathBuf};

use clap::{ArgAction, Parser};
use rocksalt_core::args::typed;
use rocksalt_core::config::{read_file, with_home};
use rocksalt_core::logging::Level;
use rocksalt_core::{Error, IoContext, Map, Result, Value, map};

/// Runs an execution function on this machine.
#[derive(Parser)]
#[command(name = "salt-call", override_usage = "salt-call [options] <function> [arguments]")]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Options {
    /// The function, then its arguments: values in YAML, or name=value
    #[arg(value_name = "FUNCTION")]
    pub words: Vec<String>,

    /// Show the version
    #[arg(long)]
    pub version: bool,
    /// Show the version and the system
    #[arg(short = 'V', long)]
    pub versions_report: bool,
    /// Show the grains
    #[arg(short, long)]
    pub grains: bool,
    /// Show the documentation of a function, a module or everything
    #[arg(short, long, alias = "documentation")]
    pub doc: bool,

    /// Work without a master
    #[arg(long)]
    local: bool,
    /// The folder that holds the `minion` file [default: /etc/salt]
    #[arg(short, long, value_name = "DIR")]
    config_dir: Option<String>,
    /// A file of default options [default: ./Saltfile, ~/.salt/Saltfile]
    #[arg(long, value_name = "FILE")]
    saltfile: Option<PathBuf>,
    /// The state tree of the base environment; may be repeated
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,
    /// The pillar tree of the base environment; may be repeated
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,
    /// The cache folder
    #[arg(long, value_name = "DIR")]
    cachedir: Option<PathBuf>,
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
    /// Print the job's metadata with its return
    #[arg(long)]
    metadata: bool,
    /// Attach metadata to the job
    #[arg(long, value_name = "YAML")]
    set_metadata: Option<String>,

    /// The outputter: nested, highstate, json, yaml, txt, raw and others
    #[arg(long = "out", alias = "output", value_name = "NAME", help_heading = "Output")]
    output: Option<String>,
    /// Spaces to indent by; negative for none
    #[arg(long, alias = "output-indent", value_name = "N", allow_negative_numbers = true, help_heading = "Output")]
    out_indent: Option<i64>,
    /// Write the output to a file
    #[arg(long, alias = "output-file", value_name = "FILE", help_heading = "Output")]
    out_file: Option<PathBuf>,
    /// Append to that file
    #[arg(long, alias = "output-file-append", help_heading = "Output")]
    out_file_append: bool,
    /// Use no colour
    #[arg(long, alias = "no-colour", help_heading = "Output")]
    no_color: bool,
    /// Use colour, also in a pipe
    #[arg(long, alias = "force-colour", help_heading = "Output")]
    force_color: bool,
    /// full, terse, mixed, changes or filter
    #[arg(long, alias = "state_output", value_name = "STYLE", help_heading = "Output")]
    state_output: Option<String>,
    /// False leaves out the states that changed nothing
    #[arg(long, alias = "state_verbose", value_name = "BOOL", help_heading = "Output")]
    state_verbose: Option<String>,
    /// Show only the states that changed something
    #[arg(long, help_heading = "Output")]
    output_diff: bool,

    /// The level of the log on standard error [default: warning]
    #[arg(short, long, value_name = "LEVEL", value_parser = Level::NAMES, help_heading = "Logging")]
    log_level: Option<String>,
    /// The log file [default: /var/log/salt/minion]
    #[arg(long, value_name = "FILE", help_heading = "Logging")]
    log_file: Option<String>,
    /// The level of the log file
    #[arg(long, value_name = "LEVEL", value_parser = Level::NAMES, help_heading = "Logging")]
    log_file_level: Option<String>,

    // These become settings that the runtime names as unsupported.
    #[arg(short, long, hide = true, value_delimiter = ',')]
    module_dirs: Vec<String>,
    #[arg(long, hide = true)]
    states_dir: Vec<String>,
    #[arg(long = "return", hide = true)]
    returner: Option<String>,
    #[arg(long, hide = true)]
    module_executors: Option<String>,
    #[arg(long, hide = true)]
    proxyid: Option<String>,
    #[arg(short, long, hide = true)]
    resources: bool,

    // These change nothing in a masterless run.
    #[arg(long, hide = true)]
    master: Option<String>,
    #[arg(short, long, hide = true)]
    timeout: Option<f64>,
    #[arg(long, hide = true, aliases = ["tgt", "tgt-type", "profiling-path"], action = ArgAction::Append)]
    executor_opts: Vec<String>,
    #[arg(long, hide = true, aliases = ["refresh-grains-cache", "no-return-event", "enable-profiling"])]
    hard_crash: bool,
}

fn absolute(path: impl AsRef<Path>) -> Result<PathBuf> {
    std::path::absolute(&path).on(path)
}

impl Options {
    /// The settings that go over the config files: the Saltfile's, and over those the command line's.
    pub fn settings(&self) -> Result<Map> {
        if self.proxyid.is_some() || self.resources {
            return Err(Error::unsupported("proxy minions and resources"));
        }
        let mut settings = self.saltfile_settings()?;
        let (function, arguments) = self.words.split_first().unzip();
        let given = map! {
            "fun" => function, "arg" => arguments.map(<[_]>::to_vec),
            "config_dir" => self.config_dir.clone(), "id" => self.id.clone(), "user" => self.user.clone(),
            "cachedir" => self.cachedir.as_ref().map(absolute).transpose()?,
            "file_root" => self.file_root.clone(), "pillar_root" => self.pillar_root.clone(),
            "local" => self.local, "skip_grains" => self.skip_grains, "no_parse" => self.no_parse.clone(),
            "retcode_passthrough" => self.retcode_passthrough, "print_metadata" => self.metadata,
            "metadata" => self.set_metadata.clone(), "master" => self.master.clone(),
            "output" => self.output.clone(), "output_file" => self.out_file.clone(),
            "output_file_append" => self.out_file_append, "no_color" => self.no_color, "force_color" => self.force_color,
            "state_output" => self.state_output.clone(), "state_output_diff" => self.output_diff,
            "log_level" => self.log_level.clone(), "log_level_logfile" => self.log_file_level.clone(),
            "module_dirs" => self.module_dirs.clone(), "states_dirs" => self.states_dir.clone(),
            "return" => self.returner.clone(), "module_executors" => self.module_executors.clone(),
        };
        settings.extend(given.iter().filter(|(_, value)| value.is_truthy()));
        settings.extend(self.out_indent.map(|spaces| ("output_indent", spaces)));
        settings.extend(self.state_verbose.as_deref().map(|flag| ("state_verbose", typed(flag))));
        settings.extend(self.log_file.as_ref().map(|file| ("cli_log_file", file)));
        derive_settings(settings)
    }

    fn saltfile_settings(&self) -> Result<Map> {
        let named = self.saltfile.clone().or(std::env::var_os("SALT_SALTFILE").map(PathBuf::from));
        if let Some(file) = named.as_ref().filter(|file| !file.is_file()) {
            return Err(Error::invocation(format!("'{}' file does not exist.", file.display())));
        }
        let usual =
            || ["Saltfile".into(), with_home("~/.salt/Saltfile")].into_iter().find(|file: &PathBuf| file.is_file());
        let all = named.or_else(usual).map(|file| read_file(&file)).transpose()?.unwrap_or_default();
        Ok(all.get("salt-call").and_then(Value::as_map).cloned().unwrap_or_default())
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
    let folder = settings.str("config_dir").map(String::from).or(std::env::var("SALT_CONFIG_DIR").ok());
    let folder = absolute(with_home(folder.as_deref().filter(|folder| !folder.is_empty()).unwrap_or("/etc/salt")))?;
    settings.extend([("config_dir", folder.into()), ("__cli", "salt-call".into()), ("caller", Value::Bool(true))]);
    Ok(settings)
}
