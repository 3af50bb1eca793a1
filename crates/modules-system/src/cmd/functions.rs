//! The functions that run a command, and those that look for one.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use rocksalt_core::{Dispatch, Error, Map, Result, Value, function, map};

use super::execute::execute;
use super::options::Options;

/// Runs a command, and returns its standard output and error together.
#[function(lenient)]
pub fn run(
    cx: &dyn Dispatch,
    cmd: &Value,
    #[arg(flatten)] mut options: Options,
    /// Fail if the command does.
    #[arg(keyword, default)]
    raise_err: bool,
) -> Result<String> {
    options.redirect_stderr.get_or_insert(true);
    let done = execute(cx, cmd, &options)?;
    if raise_err && done.failed() && !options.ignore_retcode && options.log_level().is_some() {
        return Err(Error::command(done.stdout));
    }
    Ok(done.stdout)
}

/// As `cmd.run`, and through a shell wherever it is called from.
#[function(lenient)]
pub fn shell(
    cx: &dyn Dispatch,
    cmd: &Value,
    #[arg(flatten)] mut options: Options,
    #[arg(keyword, default)] raise_err: bool,
) -> Result<String> {
    options.python_shell.get_or_insert(true);
    run(cx, cmd, options, raise_err)
}

/// Runs a command, and returns its standard output.
#[function(lenient)]
pub fn run_stdout(cx: &dyn Dispatch, cmd: &Value, #[arg(flatten)] options: Options) -> Result<String> {
    Ok(execute(cx, cmd, &Options { redirect_stderr: None, ..options })?.stdout)
}

/// Runs a command, and returns its standard error.
#[function(lenient)]
pub fn run_stderr(cx: &dyn Dispatch, cmd: &Value, #[arg(flatten)] options: Options) -> Result<String> {
    Ok(execute(cx, cmd, &Options { redirect_stderr: None, ..options })?.stderr)
}

/// Runs a command, and returns its `pid`, `retcode`, `stdout` and `stderr`.
#[function(lenient)]
pub fn run_all(cx: &dyn Dispatch, cmd: &Value, #[arg(flatten)] options: Options) -> Result<Map> {
    Ok(execute(cx, cmd, &options)?.into_map())
}

/// Runs a command, and returns its exit status.
#[function(lenient)]
pub fn retcode(
    cx: &dyn Dispatch,
    cmd: &Value,
    #[arg(flatten)] options: Options,
    /// Has no effect: `onlyif` and `unless` pass on their state's.
    #[arg(keyword, default)]
    _root: Value,
) -> Result<Option<i32>> {
    Ok(execute(cx, cmd, &Options { redirect_stderr: Some(true), ..options })?.retcode)
}

/// Starts a command, and returns its `pid` without waiting.
#[function(lenient)]
pub fn run_bg(cx: &dyn Dispatch, cmd: &Value, #[arg(flatten)] options: Options) -> Result<Map> {
    if !options.stdin.is_none() {
        return Err(Error::invocation("cmd.run_bg takes no stdin").hint("give the arguments after `cwd` by name"));
    }
    Ok(map! { "pid" => execute(cx, cmd, &Options { bg: true, ..options })?.pid })
}

/// The path of a program, if there is one.
#[function]
pub fn which(cmd: Option<String>) -> Option<PathBuf> {
    rocksalt_host::which(&cmd?)
}

/// The path of the first of these programs that there is.
#[function]
pub fn which_bin(cmds: Vec<Option<String>>) -> Option<PathBuf> {
    cmds.into_iter().find_map(which)
}

/// Whether there is such a program.
#[function]
pub fn has_exec(cmd: Option<String>) -> bool {
    which(cmd).is_some()
}

/// The shells in `/etc/shells`.
#[function]
pub fn shells() -> Value {
    let listed = fs::read_to_string("/etc/shells").unwrap_or_default();
    listed.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

/// Writes a text to a terminal, such as `tty1` or `pts3`.
#[function]
pub fn tty(device: &str, #[arg(default)] echo: &str) -> Map {
    let path = match device.strip_prefix("pts") {
        Some(number) => format!("/dev/pts/{number}"),
        None if device.starts_with("tty") => format!("/dev/{device}"),
        None => return map! { "Error" => "The specified device is not a valid TTY" },
    };
    match fs::File::options().write(true).open(&path).and_then(|mut terminal| terminal.write_all(echo.as_bytes())) {
        Ok(()) => map! { "Success" => format!("Message was successfully echoed to {path}") },
        Err(_) => map! { "Error" => format!("Echoing to {path} returned error") },
    }
}
