//! `--auth` and its fellows: asking for a password, and keeping a token.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;

use clap::Args;
use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};
use rocksalt_client::external;
use rocksalt_core::config::with_home;
use rocksalt_core::{Config, Error, FromValue, IoContext, Result, map};
use rocksalt_host::accounts;
use rocksalt_host::files::{self, Access};

const HEADING: &str = "External authentication";

#[derive(Args)]
pub struct ExternalAuth {
    /// Log in through this system of `external_auth`, such as pam
    #[arg(short = 'a', long, value_name = "SYSTEM", aliases = ["eauth", "external-auth"], help_heading = HEADING)]
    auth: Option<String>,
    /// Keep a token, so that later commands need no password
    #[arg(short = 'T', long, requires = "auth", help_heading = HEADING)]
    make_token: bool,
    /// Asked for unless given
    #[arg(long, value_name = "NAME", requires = "auth", help_heading = HEADING)]
    username: Option<String>,
    /// Asked for unless given. Other users can read a command line
    #[arg(long, value_name = "TEXT", requires = "auth", help_heading = HEADING)]
    password: Option<String>,
}

impl ExternalAuth {
    pub fn is_wanted(&self) -> bool {
        self.auth.is_some()
    }

    /// Has all that is asked with `config` be asked in the user's name, if they log in or have kept a token.
    pub fn log_in(&self, config: &mut Config) -> Result<()> {
        let has_key = || {
            File::open(config.path("cachedir").join(format!(".{}_key", config.str("user").unwrap_or("root")))).is_ok()
        };
        let starts_afresh = self.make_token || self.username.is_some() || self.password.is_some();
        if !starts_afresh
            && (self.is_wanted() || !has_key())
            && let Some(token) = kept_token(config)
        {
            external::act_as(config, map! { "token" => token });
            return Ok(());
        }
        let Some(eauth) = &self.auth else { return Ok(()) };
        let given = |option: &Option<String>, key| option.clone().or_else(|| String::from_value(config.get(key)?));
        let name = given(&self.username, "username").map_or_else(|| ask("username", false), Ok)?;
        let name =
            if name.is_empty() { accounts::current_user().map(|user| user.name).unwrap_or_default() } else { name };
        let password = given(&self.password, "password").map_or_else(|| ask("password", true), Ok)?;
        external::act_as(config, map! { "eauth" => eauth, "username" => name, "password" => password });
        if self.make_token {
            let token = external::make_token(config, None)?.str("token").unwrap_or_default().to_owned();
            files::write(&token_file(config), token.as_bytes(), Access { mode: Some(0o600), ..Access::default() })?;
            external::act_as(config, map! { "token" => token });
        }
        Ok(())
    }
}

fn token_file(config: &Config) -> PathBuf {
    let settings = std::env::var_os("XDG_CONFIG_HOME").map_or(with_home("~/.config"), PathBuf::from).join("salt");
    let usual = || if settings.is_dir() { settings.join("salt_token") } else { with_home("~/salt_token") };
    config.str("token_file").map_or_else(usual, with_home)
}

/// Unless it has expired or is revoked.
fn kept_token(config: &Config) -> Option<String> {
    let token = std::fs::read_to_string(token_file(config)).ok()?.trim().to_owned();
    (!matches!(external::read_token(config, &token), Ok(None))).then_some(token)
}

/// Prompts on standard error. A secret is read from the terminal, if there is one, and is not shown.
fn ask(what: &str, is_secret: bool) -> Result<String> {
    let terminal = File::open("/dev/tty").ok().filter(|_| is_secret);
    let shown = terminal.as_ref().map(tcgetattr).transpose().on("/dev/tty")?;
    if let Some((terminal, mut hidden)) = terminal.as_ref().zip(shown.clone()) {
        hidden.local_flags.remove(LocalFlags::ECHO);
        hidden.local_flags.insert(LocalFlags::ECHONL);
        tcsetattr(terminal, SetArg::TCSADRAIN, &hidden).on("/dev/tty")?;
    }
    let (_, mut line) = (write!(std::io::stderr(), "{what}: "), String::new());
    let length = match &terminal {
        Some(terminal) => BufReader::new(terminal).read_line(&mut line),
        None => std::io::stdin().read_line(&mut line),
    };
    terminal
        .zip(shown)
        .map(|(terminal, shown)| tcsetattr(terminal, SetArg::TCSADRAIN, &shown))
        .transpose()
        .on("/dev/tty")?;
    if length.on("standard input")? == 0 {
        return Err(Error::invocation(format!("There was no {what}")).hint(format!("type it, or give --{what}")));
    }
    Ok(line.trim_end_matches(['\r', '\n']).to_owned())
}
