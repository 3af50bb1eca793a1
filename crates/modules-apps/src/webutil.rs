//! `webutil`: the users of a password file for HTTP, through `htpasswd`.

use std::path::{Path, PathBuf};

use rocksalt_core::{
    Args, Dispatch, Error, IoContext, Module, Outcome, Result, State, StateCall, StateFunction, Value, args, function,
    map,
};
use rocksalt_host::{guarded, succeeded, which};

pub const MODULE: Module = Module {
    functions: &[USERADD, USERDEL, VERIFY],
    states: &[StateFunction::of::<UserAbsent>("user_absent"), StateFunction::of::<UserExists>("user_exists")],
    unavailable: |_| which("htpasswd").is_none().then(|| "Command not found: htpasswd".into()),
    ..Module::named("webutil")
};

/// What `cmd.run_all` says of it. `flags` are words of letters, and the password goes to the standard input.
fn htpasswd(
    cx: &dyn Dispatch,
    flags: &[&str],
    file: &Path,
    user: &str,
    password: &str,
    runas: Option<String>,
) -> Result<Value> {
    if [user, password].iter().any(|text| text.contains(['\n', '\r', '\0'])) {
        return Err(Error::invocation("A user or password for htpasswd must be one line"));
    }
    guarded::check(file).on(file)?;
    // `b` would have it look for the password on the command line.
    let flags = flags.iter().map(|letters| letters.replace('b', "")).filter(|letters| !letters.is_empty());
    let mut command = vec!["htpasswd".to_owned()];
    command.extend(flags.map(|letters| format!("-{letters}")));
    command.extend(["--".into(), file.display().to_string(), user.into()]);
    let input = format!("{password}\n");
    cx.call(
        "cmd.run_all",
        args![command; "runas" => runas, "python_shell" => false, "stdin" => input, "stdin_raw_newlines" => true],
    )
}

fn stderr(ran: &Value) -> &str {
    ran.get("stderr").and_then(Value::as_str).unwrap_or_default()
}

/// Adds a user or sets its password, and makes the file if need be. Returns what `htpasswd` printed.
#[function]
fn useradd(
    cx: &dyn Dispatch,
    pwfile: &Path,
    user: &str,
    password: &str,
    /// Letters for `htpasswd`, such as `B` for bcrypt.
    #[arg(default)]
    opts: &str,
    runas: Option<String>,
) -> Result<Value> {
    htpasswd(cx, &[if pwfile.exists() { "i" } else { "ic" }, opts], pwfile, user, password, runas)
}

/// Removes a user, and returns the lines that `htpasswd` printed.
#[function]
fn userdel(
    cx: &dyn Dispatch,
    pwfile: &Path,
    user: &str,
    runas: Option<String>,
    /// Return its exit status and both streams.
    #[arg(default)]
    all_results: bool,
) -> Result<Value> {
    if !pwfile.exists() {
        return Ok("Error: The specified htpasswd file does not exist".into());
    }
    let ran = htpasswd(cx, &["D"], pwfile, user, "", runas)?;
    Ok(if all_results { ran } else { stderr(&ran).lines().collect() })
}

/// Whether the file has this user with this password.
#[function]
fn verify(
    cx: &dyn Dispatch,
    pwfile: &Path,
    user: &str,
    password: &str,
    #[arg(default)] opts: &str,
    runas: Option<String>,
) -> Result<bool> {
    // With `c`, a check would empty the file.
    Ok(pwfile.exists() && succeeded(&htpasswd(cx, &["iv", &opts.replace('c', "")], pwfile, user, password, runas)?))
}

fn has_user(file: &Path, user: &str) -> Result<bool> {
    let (content, start) =
        (if file.is_file() { guarded::read(file).on(file)? } else { Vec::new() }, format!("{user}:"));
    Ok(content.split(|&byte| byte == b'\n').any(|line| line.starts_with(start.as_bytes())))
}

/// Runs `htpasswd` on a user, unless this is a dry run.
fn change(call: &StateCall<'_>, user: &str, intent: &str, run: impl FnOnce() -> Result<Value>) -> Result<Outcome> {
    let changes = map! { user => true };
    if call.test {
        return Ok(Outcome::pending(format!("User '{user}' is set to be {intent} htpasswd file")).changes(changes));
    }
    let ran = run()?;
    Ok(if succeeded(&ran) { Outcome::success(stderr(&ran)).changes(changes) } else { Outcome::failure(stderr(&ran)) })
}

/// Makes sure that a password file has a user.
#[derive(Args)]
struct UserExists {
    name: String,
    password: Option<String>,
    htpasswd_file: PathBuf,
    /// Letters for `htpasswd`, such as `B` for bcrypt.
    #[arg(default)]
    options: String,
    /// Set the password at every run.
    #[arg(default)]
    force: bool,
    runas: Option<String>,
    /// Set the password if it is another.
    #[arg(default)]
    update: bool,
}

impl State for UserExists {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, htpasswd_file: file, options, runas, .. } = self;
        let password =
            || self.password.as_deref().ok_or_else(|| Error::failed(format!("User '{name}' needs a password")));
        if !self.force
            && has_user(file, name)?
            && (!self.update || verify(call.cx, file, name, password()?, options, runas.clone())?)
        {
            return Ok(Outcome::success("User already known"));
        }
        change(call, name, "added to", || useradd(call.cx, file, name, password()?, options, runas.clone()))
    }
}

/// Makes sure that a password file has no such user.
#[derive(Args)]
struct UserAbsent {
    name: String,
    htpasswd_file: PathBuf,
    runas: Option<String>,
}

impl State for UserAbsent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, htpasswd_file: file, runas } = self;
        if !has_user(file, name)? {
            // Salt's dry run has no result here.
            return Ok(Outcome {
                result: (!call.test).then_some(true),
                ..Outcome::pending("User already not in file")
            });
        }
        change(call, name, "removed from", || userdel(call.cx, file, name, runas.clone(), true))
    }
}
