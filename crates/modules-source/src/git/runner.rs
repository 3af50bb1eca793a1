//! Running `git` as a user, with SSH identities, and without showing credentials.

use std::fs::File;
use std::io;
use std::os::unix::fs::fchown;
use std::path::{Path, PathBuf};

use rocksalt_core::url::SaltUrl;
use rocksalt_core::{Args, Dispatch, Error, FromValue, IoContext, Map, Result, Value, args, map};
use rocksalt_host::accounts;
use rocksalt_host::environment;
use rocksalt_host::guarded;
use rocksalt_host::paths::expand_user;
use rocksalt_pycompat::url::{quote, urlsplit};
use rocksalt_pycompat::{path, shlex};
use tempfile::NamedTempFile;

/// Hides the user and password of each HTTP address in `text`.
pub fn hidden(text: &str) -> String {
    let hide = |word: &str| {
        let lower = word.to_ascii_lowercase();
        let start = ["https://", "http://"].iter().find_map(|scheme| Some(lower.find(scheme)? + scheme.len()));
        match start.zip(word.rfind('@')).filter(|(start, end)| start <= end) {
            Some((start, end)) => format!("{}<redacted>{}", &word[..start], &word[end..]),
            None => word.to_owned(),
        }
    };
    text.split_inclusive(char::is_whitespace).map(hide).collect()
}

/// What `git` said, without the command that [`Git::run`] puts before it.
pub fn reason(error: &Error) -> &str {
    let message = error.message();
    message.strip_prefix("Command '").and_then(|rest| rest.split_once("' failed: ")).map_or(message, |(_, said)| said)
}

/// Command-line options, as one string or as a list.
#[derive(Clone, Default)]
pub struct Words(Vec<String>);

impl FromValue for Words {
    const EXPECTED: &'static str = "a list of options, or a line of them with its quotes closed";

    fn from_value(value: &Value) -> Option<Self> {
        let mut words = value.as_str().map_or_else(|| Vec::from_value(value), |line| shlex::split(line).ok())?;
        words.pop_if(|last| last == "--");
        Some(Self(words))
    }
}

impl Words {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// Who runs `git`.
#[derive(Args, Clone, Default)]
pub struct Account {
    /// The user that runs `git`.
    pub user: Option<String>,
    /// Has no effect on Linux.
    #[arg(default)]
    _password: Value,
    /// The encoding of the output of `git`.
    #[arg(keyword)]
    output_encoding: Option<String>,
    /// Has no effect: a failure is an error, and is never only logged.
    #[arg(keyword, default)]
    _ignore_retcode: bool,
}

#[derive(Args, Clone, Default)]
pub struct HttpsLogin {
    pub https_user: Option<String>,
    pub https_pass: Option<String>,
}

impl HttpsLogin {
    pub fn added_to(&self, url: &str) -> Result<String> {
        if self.https_user.is_none() && self.https_pass.is_none() {
            return Ok(url.to_owned());
        }
        let parts = urlsplit(url).ok().filter(|parts| parts.scheme == "https");
        let mut parts = parts.ok_or_else(|| Error::invocation("Basic Auth only supported for HTTPS"))?;
        let password = self.https_pass.as_ref().map(|password| format!(":{}", quote(password, "")));
        let user = quote(self.https_user.as_deref().unwrap_or_default(), "");
        parts.netloc = format!("{user}{}@{}", password.unwrap_or_default(), parts.netloc);
        Ok(parts.to_string())
    }
}

pub struct Said {
    pub retcode: i64,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Clone, Copy)]
pub struct Git<'a> {
    pub cx: &'a dyn Dispatch,
    pub account: &'a Account,
    /// Below the user's home, unless it is absolute.
    pub cwd: Option<&'a str>,
    /// Private keys, to be tried in turn.
    pub identities: &'a [String],
    pub saltenv: &'a str,
    /// Options that go before the subcommand.
    pub git_opts: &'a [String],
    /// Mix errors into the output, where `git` reports its progress.
    pub mixed: bool,
}

impl<'a> Git<'a> {
    pub fn new(cx: &'a dyn Dispatch, account: &'a Account, cwd: Option<&'a str>) -> Self {
        Self { cx, account, cwd, identities: &[], saltenv: "base", git_opts: &[], mixed: false }
    }

    pub fn identified(self, identities: &'a [String], saltenv: &'a str) -> Self {
        Self { identities, saltenv, ..self }
    }

    pub fn with_options(self, git_opts: &'a Words) -> Self {
        Self { git_opts: &git_opts.0, ..self }
    }

    pub fn mixed(self) -> Self {
        Self { mixed: true, ..self }
    }

    pub fn folder(&self) -> Option<String> {
        let home = format!("~{}", self.account.user.as_deref().unwrap_or_default());
        self.cwd.map(|cwd| if path::isabs(cwd) { cwd.to_owned() } else { path::join(&expand_user(&home), cwd) })
    }

    fn command<'w>(&'w self, words: &[&'w str]) -> Vec<&'w str> {
        ["git"].into_iter().chain(self.git_opts.iter().map(String::as_str)).chain(words.iter().copied()).collect()
    }

    /// `git` would follow any link on the way to the folder.
    pub fn checked_folder(&self) -> Result<Option<String>> {
        self.folder().map(|folder| guarded::check(&folder).on(&folder).map(|()| folder)).transpose()
    }

    fn spawn(&self, words: &[&str], env: Map) -> Result<Said> {
        let inherited = environment::GIT_LOCATIONS.into_iter().filter(|name| std::env::var_os(name).is_some());
        let unset: Vec<_> = inherited.flat_map(|name| ["-u", name]).collect();
        let arguments = args![
            if unset.is_empty() { self.command(words) } else { [vec!["env"], unset, self.command(words)].concat() };
            "cwd" => self.checked_folder()?, "runas" => self.account.user.clone(), "env" => env, "python_shell" => false,
            "redirect_stderr" => self.mixed, "output_encoding" => self.account.output_encoding.clone(),
            "ignore_retcode" => true, "output_loglevel" => "quiet",
        ];
        let said = self.cx.call("cmd.run_all", arguments)?;
        let stream = |name| said.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (retcode, stdout) = (said.get("retcode").and_then(Value::as_int).unwrap_or(1), stream("stdout"));
        Ok(Said { retcode, stderr: hidden(&stream(if self.mixed { "stdout" } else { "stderr" })), stdout })
    }

    /// Runs a command whose exit status is an answer.
    pub fn attempt(&self, words: &[&str]) -> Result<Said> {
        self.spawn(words, Map::new())
    }

    /// The output, if the command succeeds.
    pub fn ask(&self, words: &[&str]) -> Option<String> {
        self.attempt(words).ok().filter(|said| said.retcode == 0).map(|said| said.stdout)
    }

    /// The output of a command that must succeed.
    pub fn run(&self, words: &[&str]) -> Result<String> {
        if !self.identities.is_empty() {
            return self.run_identified(words);
        }
        let Said { retcode, stdout, stderr } = self.attempt(words)?;
        let (command, colon) = (hidden(&self.command(words).join(" ")), if stderr.is_empty() { "" } else { ": " });
        if retcode == 0 {
            Ok(stdout)
        } else {
            Err(Error::command(format!("Command '{command}' failed{colon}{stderr}")))
        }
    }

    /// A copy of a key under `salt://` that only the user can read, as `ssh` demands.
    fn private_copy(&self, url: SaltUrl<'_>) -> Result<Option<NamedTempFile>> {
        let Some(source) = self.cx.files().find(url.saltenv.unwrap_or(self.saltenv), url.path)? else {
            return Ok(None);
        };
        let mut copy = NamedTempFile::new().on(std::env::temp_dir())?;
        io::copy(&mut File::open(&source).on(&source)?, &mut copy).on(&source)?;
        let owner = self.account.user.as_deref().and_then(accounts::user_named).map(|user| user.uid.as_raw());
        fchown(copy.as_file(), owner, None).on(copy.path())?;
        Ok(Some(copy))
    }

    fn run_identified(&self, words: &[&str]) -> Result<String> {
        // Salt's own options, without which a first clone from a host would stop to ask.
        const SSH: &str =
            "ssh -oStrictHostKeyChecking=no -oPasswordAuthentication=no -oKbdInteractiveAuthentication=no";
        let (mut errors, mut missing) = (Vec::new(), Vec::new());
        for identity in self.identities {
            let copy = SaltUrl::parse(identity).map(|url| self.private_copy(url)).transpose()?.flatten();
            let key =
                copy.as_ref().map_or_else(|| PathBuf::from(&*expand_user(identity)), |copy| copy.path().to_owned());
            if !Path::is_file(&key) {
                missing.push(identity.as_str());
                continue;
            }
            let ssh = format!("{SSH} -i {}", shlex::quote(&key.to_string_lossy()));
            match self.spawn(words, map! { "GIT_SSH_COMMAND" => ssh })? {
                Said { retcode: 0, stdout, .. } => return Ok(stdout),
                failed => errors.push(failed.stderr),
            }
        }
        let mut message = format!("Unable to authenticate using identity file:\n\n{}", errors.join("\n"));
        if !missing.is_empty() {
            let gap = if errors.is_empty() { "" } else { "\n\n" };
            message += &format!("{gap}The following identity file(s) were not found: {}", missing.join(", "));
        }
        Err(Error::command(message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_quoted_and_then_hidden() {
        let login = HttpsLogin { https_user: Some("a@b".into()), https_pass: Some("p w/".into()) };
        let url = login.added_to("https://host.test/r.git").unwrap();
        assert_eq!(url, "https://a%40b:p%20w%2F@host.test/r.git");
        assert_eq!(
            hidden(&format!("no '{url}', ssh://git@h/r")),
            "no 'https://<redacted>@host.test/r.git', ssh://git@h/r"
        );
        assert!(login.added_to("http://host.test/r.git").is_err());
    }
}
