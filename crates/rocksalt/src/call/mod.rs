//! `salt-call`: runs one function on this machine, and prints its return.

mod job;
mod options;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{CommandFactory, Parser};
use nix::unistd;
use options::Options;
use rocksalt_core::{Config, Diagnostic, Error, ErrorKind, IoContext, Map, Result, version};
use rocksalt_host::accounts;
use rocksalt_runtime::{Reporter, Session};

use crate::{USAGE_ERROR, console, logging};

pub fn main(mut words: Vec<String>) -> u8 {
    let mut parsed = parse(&words);
    if parsed.as_ref().is_ok_and(|options| options.args_stdin) {
        words.extend(std::io::stdin().lines().map_while(Result::ok));
        parsed = parse(&words);
    }
    let options = match parsed {
        Ok(options) => options,
        Err(help) if !help.use_stderr() => return console::out(help.to_string().trim_end()),
        Err(error) => {
            console::err(error.to_string().trim_end());
            return USAGE_ERROR;
        }
    };
    if options.version || options.versions_report {
        return console::out(&version_text(options.versions_report));
    }
    logging::start();
    let status = start(&options).and_then(|session| {
        let status = job::run(&session, &options);
        // The process is about to end, and freeing a large tree piece by piece takes time.
        std::mem::forget(session);
        status
    });
    let flushed = rocksalt_host::files::flush();
    status.and_then(|status| flushed.map(|()| status)).unwrap_or_else(|error| {
        console::err(&error.diagnostic().report(console::errors_have_color()));
        1
    })
}

fn parse(words: &[String]) -> Result<Options, clap::Error> {
    let options = Options::try_parse_from(["salt-call"].into_iter().chain(words.iter().map(String::as_str)))?;
    let complaint = match options.words.len() {
        _ if options.version || options.versions_report => return Ok(options),
        0 if !(options.grains || options.doc || options.args_stdin) => "Requires function, --grains or --doc",
        1.. if options.grains => "-g/--grains does not accept any arguments",
        2.. if options.doc => "You can only get documentation for one method at one time",
        _ => return Ok(options),
    };
    Err(Options::command().error(clap::error::ErrorKind::ArgumentConflict, complaint))
}

fn version_text(in_full: bool) -> String {
    let (salt, ours) = (version::SALT, version::ROCKSALT);
    if !in_full {
        return format!("salt-call {salt} ({}) rocksalt {ours}", version::SALT_NAME);
    }
    let (system, machine) = (std::env::consts::OS, std::env::consts::ARCH);
    format!(
        "Salt Version:\n      Salt: {salt}\n  rocksalt: {ours}\n\nSystem Versions:\n    system: {system}\n   machine: {machine}"
    )
}

fn start(options: &Options) -> Result<Session> {
    let mut settings = options.settings()?;
    let log_file = settings.remove("cli_log_file");
    let mut config = Config::of_minion(&config_file(&settings), &settings, rocksalt_runtime::minion_id)?;
    // Unlike the setting, the option is not below `root_dir`.
    config.extend(log_file.map(|file| ("log_file", file)));
    logging::configure(&config)?;
    let reporter = Arc::new(Reporter::new(logging::diagnostic));
    config.warnings.iter().for_each(|warning| reporter.report(warning));
    if config.str("file_client") != Some("local") && config.str("master_type") != Some("disable") {
        return Err(Error::unsupported("working with a master").hint("add --local, or set `file_client: local`"));
    }
    become_user(&mut config)?;
    Session::start(config, reporter)
}

fn config_file(settings: &Map) -> PathBuf {
    let folder = Path::new(settings.str("config_dir").unwrap_or_default());
    let is_usual = folder == Path::new("/etc/salt");
    if !is_usual && !folder.is_dir() {
        console::err(&format!("WARNING: CONFIG '{}' directory does not exist.", folder.display()));
    }
    let named = std::env::var_os("SALT_MINION_CONFIG").map(PathBuf::from).filter(|file| is_usual && file.is_file());
    named.unwrap_or_else(|| folder.join("minion"))
}

/// Takes on the `user` of the config, as Salt does before it runs anything.
fn become_user(config: &mut Config) -> Result<()> {
    let current = accounts::current_user().map_or_else(|| unistd::geteuid().to_string(), |user| user.name);
    let wanted = config.get_or_insert("user", &current).to_string();
    if wanted == current {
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
