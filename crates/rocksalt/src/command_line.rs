//! What all of Salt's commands share: their common options, their config, and how they end.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, Parser};
use nix::unistd;
use rocksalt_core::config::{read_file, with_home};
use rocksalt_core::logging::Level;
use rocksalt_core::{Config, Diagnostic, Error, ErrorKind, IoContext, Map, Result, Value, map, version};
use rocksalt_host::accounts;
use rocksalt_runtime::{Reporter, minion_id};

use crate::{USAGE_ERROR, console, logging};

#[derive(Args)]
pub struct Common {
    /// Show the version
    #[arg(long)]
    version: bool,
    /// Show the version and the system
    #[arg(short = 'V', long)]
    versions_report: bool,
    /// The folder that holds the config [default: /etc/salt]
    #[arg(short, long, value_name = "DIR")]
    config_dir: Option<String>,
    /// A file of default options [default: ./Saltfile, ~/.salt/Saltfile]
    #[arg(long, value_name = "FILE")]
    saltfile: Option<PathBuf>,

    /// The level of the log on standard error [default: warning]
    #[arg(short, long, value_name = "LEVEL", value_parser = Level::NAMES, help_heading = "Logging")]
    log_level: Option<String>,
    /// The log file
    #[arg(long, value_name = "FILE", help_heading = "Logging")]
    log_file: Option<String>,
    /// The level of the log file
    #[arg(long, value_name = "LEVEL", value_parser = Level::NAMES, help_heading = "Logging")]
    log_file_level: Option<String>,
}

/// Parses a command's words, runs it, and gives its exit status.
pub fn run<O: Parser>(words: Vec<String>, common: fn(&O) -> &Common, command: impl FnOnce(O) -> Result<u8>) -> u8 {
    let program = O::command().get_name().to_owned();
    let options = match O::try_parse_from([program.clone()].into_iter().chain(words)) {
        Ok(options) => options,
        Err(help) if !help.use_stderr() => return console::out(help.to_string().trim_end()),
        Err(error) => {
            console::err(error.to_string().trim_end());
            return USAGE_ERROR;
        }
    };
    let Common { version, versions_report, .. } = *common(&options);
    if version || versions_report {
        return console::out(&version_text(&program, versions_report));
    }
    logging::start();
    let status = command(options);
    let flushed = rocksalt_host::files::flush();
    status.and_then(|status| flushed.map(|()| status)).unwrap_or_else(|error| {
        console::err(&error.diagnostic().report(console::errors_have_color()));
        1
    })
}

/// The same for a command that has `--args-stdin`.
pub fn run_with_stdin<O: Parser>(
    words: Vec<String>,
    common: fn(&O) -> &Common,
    reads_stdin: fn(&O) -> bool,
    command: fn(&O) -> Result<u8>,
) -> u8 {
    run(words.clone(), common, |options| {
        if !reads_stdin(&options) {
            return command(&options);
        }
        let words = words.into_iter().chain(std::io::stdin().lines().map_while(Result::ok)).collect();
        Ok(run(words, common, |options| command(&options)))
    })
}

/// Complains of words that parse, but make no sense together.
pub fn misuse<O: Parser>(complaint: &str) -> u8 {
    console::err(O::command().error(clap::error::ErrorKind::ArgumentConflict, complaint).to_string().trim_end());
    USAGE_ERROR
}

pub fn absolute(path: impl AsRef<Path>) -> Result<PathBuf> {
    std::path::absolute(&path).on(path)
}

fn version_text(program: &str, in_full: bool) -> String {
    let (salt, ours) = (version::SALT, version::ROCKSALT);
    if !in_full {
        return format!("{program} {salt} ({}) rocksalt {ours}", version::SALT_NAME);
    }
    let (system, machine) = (std::env::consts::OS, std::env::consts::ARCH);
    format!(
        "Salt Version:\n      Salt: {salt}\n  rocksalt: {ours}\n\nSystem Versions:\n    system: {system}\n   machine: {machine}"
    )
}

impl Common {
    /// The settings that go over the config files: the Saltfile's, and over those these options'.
    pub fn settings(&self, program: &str) -> Result<Map> {
        let mut settings = self.saltfile_settings(program)?;
        let given = map! {
            "__cli" => program, "config_dir" => self.config_dir.clone(), "cli_log_file" => self.log_file.clone(),
            "log_level" => self.log_level.clone(), "log_level_logfile" => self.log_file_level.clone(),
        };
        settings.extend(given.iter().filter(|(_, value)| value.is_truthy()));
        let folder = settings.str("config_dir").map(String::from).or(std::env::var("SALT_CONFIG_DIR").ok());
        let folder = folder.as_deref().filter(|folder| !folder.is_empty()).unwrap_or(USUAL_CONFIG_DIR);
        settings.insert("config_dir", absolute(with_home(folder))?);
        Ok(settings)
    }

    fn saltfile_settings(&self, program: &str) -> Result<Map> {
        let named = self.saltfile.clone().or(std::env::var_os("SALT_SALTFILE").map(PathBuf::from));
        if let Some(file) = named.as_ref().filter(|file| !file.is_file()) {
            return Err(Error::invocation(format!("'{}' file does not exist.", file.display())));
        }
        let usual =
            || ["Saltfile".into(), with_home("~/.salt/Saltfile")].into_iter().find(|file: &PathBuf| file.is_file());
        let all = named.or_else(usual).map(|file| read_file(&file)).transpose()?.unwrap_or_default();
        Ok(all.get(program).and_then(Value::as_map).cloned().unwrap_or_default())
    }
}

const USUAL_CONFIG_DIR: &str = "/etc/salt";

/// Whose config a command reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Minion,
    Master,
    /// The master's, with a log and a pid file of its own.
    Api,
}

/// Reads the config, puts `settings` over it, and sets up the log.
pub fn configure(side: Side, mut settings: Map) -> Result<(Config, Arc<Reporter>)> {
    let log_file = settings.remove("cli_log_file");
    let mut config = if side == Side::Minion {
        Config::of_minion(&config_file(&settings, "minion", "SALT_MINION_CONFIG"), &settings, minion_id)?
    } else {
        Config::of_master(&config_file(&settings, "master", "SALT_MASTER_CONFIG"), &settings, minion_id)?
    };
    if side == Side::Api {
        crate::api::use_own_files(&mut config)?;
    }
    // Unlike the setting, the option is not below `root_dir`.
    config.extend(log_file.map(|file| ("log_file", file)));
    config.get_or_insert("user", current_user());
    logging::configure(&config);
    let reporter = Arc::new(Reporter::new(logging::diagnostic).configured(&config));
    config.warnings.iter().for_each(|warning| reporter.report(warning));
    rocksalt_runtime::resolve_addresses(&mut config, &reporter)?;
    Ok((config, reporter))
}

fn config_file(settings: &Map, name: &str, variable: &str) -> PathBuf {
    let folder = Path::new(settings.str("config_dir").unwrap_or_default());
    let is_usual = folder == Path::new(USUAL_CONFIG_DIR);
    if !is_usual && !folder.is_dir() {
        console::err(&format!("WARNING: CONFIG '{}' directory does not exist.", folder.display()));
    }
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|file| is_usual && file.is_file());
    named.unwrap_or_else(|| folder.join(name))
}

fn current_user() -> String {
    accounts::current_user().map_or_else(|| unistd::geteuid().to_string(), |user| user.name)
}

/// Takes on the `user` of the config, as Salt does before it runs anything.
pub fn become_user(config: &Config) -> Result<()> {
    let wanted = config.get("user").map(Value::to_string).unwrap_or_default();
    if wanted == current_user() {
        return Ok(());
    }
    let refusal =
        |why: String| Error::new(ErrorKind::Command, Diagnostic::error("config", why).at(config.span("user")));
    let user = accounts::user_named(&wanted).ok_or_else(|| refusal(format!("User not found: \"{wanted}\"")))?;
    let groups: Vec<_> = accounts::group_ids(&user).into_iter().map(unistd::Gid::from_raw).collect();
    let switched =
        unistd::setgroups(&groups).and_then(|()| unistd::setgid(user.gid)).and_then(|()| unistd::setuid(user.uid));
    switched
        .on(&wanted)
        .map_err(|error| refusal(format!("Salt configured to run as user \"{wanted}\" but unable to switch: {error}")))
}
