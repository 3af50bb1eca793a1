//! Whom a command runs as, and with which variables.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use rocksalt_core::args::given;
use rocksalt_core::{Diagnostic, Dispatch, Error, Map, Result, Value, data};
use rocksalt_host::accounts::{self, Group, User};
use rocksalt_host::environment::{self, Variables};
use rocksalt_host::process::{Identity, Process};
use rocksalt_host::which;

use super::options::{Options, default_shell};

const LOCALE_VARIABLES: [&str; 13] = [
    "LANGUAGE",
    "LC_ADDRESS",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_IDENTIFICATION",
    "LC_MEASUREMENT",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NAME",
    "LC_NUMERIC",
    "LC_PAPER",
    "LC_TELEPHONE",
    "LC_TIME",
];

/// What `runas` and `group` ask for.
pub struct Login {
    user: User,
    group: Option<Group>,
}

pub fn user_named(name: &str) -> Result<User> {
    accounts::user_named(name).ok_or_else(|| Error::command(format!("User '{name}' is not available")))
}

impl Login {
    /// `None` if the command runs just as we do.
    pub fn find(runas: Option<&str>, group: Option<&str>) -> Result<Option<Self>> {
        let user = runas.map(user_named).transpose()?;
        let find_group = |name| {
            which("sudo").ok_or_else(|| Error::command("group argument requires sudo but not found"))?;
            accounts::group_named(name).ok_or_else(|| Error::command(format!("Group '{name}' is not available")))
        };
        let group = group.map(find_group).transpose()?;
        let user = user.or_else(|| group.as_ref().and_then(|_| accounts::current_user()));
        Ok(user.map(|user| Self { user, group }))
    }

    /// `None` if we have it already.
    pub fn identity(&self) -> Option<Identity> {
        let gid = self.group.as_ref().map(|group| group.gid);
        let is_ours = accounts::current_user()
            .is_some_and(|current| current.name == self.user.name && gid.is_none_or(|gid| gid == current.gid));
        (!is_ours).then(|| Identity::of(&self.user, gid))
    }

    /// The program that logs in and starts a shell, which then reads its standard input.
    fn command(&self, shell: &str) -> (&str, Vec<String>) {
        let name = self.user.name.as_str();
        let (program, arguments) = match &self.group {
            None => ("su", vec!["-s", shell, "-", name, "-c"]),
            Some(group) if shell == default_shell() => ("sudo", vec!["-u", name, "-g", &group.name, "-i", "--"]),
            Some(group) => ("sudo", vec!["-u", name, "-g", &group.name, "-s", "--", shell, "-c"]),
        };
        (program, arguments.into_iter().chain(["/bin/sh"]).map(String::from).collect())
    }

    /// What PAM and the user's profile set. It is asked anew each time, since states change profiles.
    fn variables(&self, shell: &str) -> Variables {
        let (program, arguments) = self.command(shell);
        let process = Process {
            program: which(program).map_or_else(|| program.into(), |path| path.to_string_lossy().into()),
            arguments,
            environment: environment::all(),
            // A profile may print too: the first NUL ends that.
            stdin: Some(b"printf '\\0'; exec /usr/bin/env -0".into()),
            timeout: Some(Duration::from_secs(10)),
            ..Process::default()
        };
        let mut variables = process.run().map(|ended| parse_variables(&ended.stdout)).unwrap_or_default();
        if variables.is_empty() {
            log::error!("Environment could not be retrieved for user '{}'", self.user.name);
        } else if has_plain_locale(&variables) {
            // Salt reads the variables through Python, which sets this one (PEP 538).
            variables.insert("LC_CTYPE".into(), "C.UTF-8".into());
        }
        variables
    }
}

fn parse_variables(output: &[u8]) -> Variables {
    let entries = output.split(|&byte| byte == 0).skip(1);
    // The last piece has no NUL after it, so it is from a logout script.
    let entries = entries.clone().take(entries.count().saturating_sub(1));
    let split = |entry: &[u8]| {
        let at = entry.iter().position(|&byte| byte == b'=')?;
        Some((OsStr::from_bytes(&entry[..at]).into(), OsStr::from_bytes(&entry[at + 1..]).into()))
    };
    entries.filter_map(split).collect()
}

fn has_plain_locale(variables: &Variables) -> bool {
    let get = |name: &str| variables.get(OsStr::new(name)).filter(|value| !value.is_empty());
    get("LC_ALL").is_none() && get("LC_CTYPE").or(get("LANG")).is_none_or(|locale| locale == "C" || locale == "POSIX")
}

/// The `env` argument. Salt takes a malformed one for none at all.
fn requested(cx: &dyn Dispatch, env: &Value) -> Result<Variables> {
    let entries = match env {
        Value::Map(entries) => Some(entries.clone()),
        Value::List(items) => data::repack_dictlist(items),
        _ => None,
    };
    if entries.is_none() && env.is_truthy() {
        let warning = Diagnostic::warning("unread-argument", "`env` is malformed, so it sets no variable");
        cx.report(warning.hint("give a dictionary, or a list with one `NAME: value` in each item"));
    }
    let variable = |(name, value): (&Value, &Value)| {
        let name = name.to_string();
        if name.contains('=') {
            let error = Error::exception("ValueError", "illegal environment variable name");
            return Err(error.hint("in `env`, write `NAME: value` and not `NAME=value`"));
        }
        if value.is_none() {
            log::error!("Environment variable '{name}' passed without a value. Setting value to an empty string");
        }
        Ok((name.into(), if value.is_none() { OsString::new() } else { value.to_string().into() }))
    };
    entries.unwrap_or_else(Map::new).iter().map(variable).collect()
}

/// The command's whole environment.
pub fn variables(cx: &dyn Dispatch, options: &Options, login: Option<&Login>, shell: &str) -> Result<Variables> {
    let mut own = login.map(|login| login.variables(shell)).unwrap_or_default();
    own.extend(requested(cx, &options.env)?);
    if let Some(Login { user, .. }) = login {
        own.extend([("USER".into(), user.name.clone().into()), ("HOME".into(), user.dir.clone().into())]);
    }
    if options.reset_system_locale {
        for name in LOCALE_VARIABLES {
            own.entry(name.into()).or_insert_with(|| "C".into());
        }
    }
    let mut variables = if options.clean_env { Variables::new() } else { environment::all() };
    // That socket is for the minion's own reports to systemd.
    variables.remove(OsStr::new("NOTIFY_SOCKET"));
    variables.extend(own);
    if let Some(front) = given(&options.prepend_path) {
        let mut path = OsString::from(front);
        path.extend(variables.get(OsStr::new("PATH")).into_iter().flat_map(|rest| [OsStr::new(":"), rest]));
        variables.insert("PATH".into(), path);
    }
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_profile_prints_is_no_variable() {
        let variables = parse_variables(b"motd=hello\n\0A=1=2\0B=two\nlines\0bye=now\n");
        assert_eq!(variables, [("A".into(), "1=2".into()), ("B".into(), "two\nlines".into())].into());
    }
}
