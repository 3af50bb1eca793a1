//! From a command and its options to a finished process.

use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};
use rocksalt_core::args::given;
use rocksalt_core::{Diagnostic, Dispatch, Error, ErrorKind, IoContext, Map, Result, Source, Value, args, map};
use rocksalt_host::process::{Ended, Process};
use rocksalt_host::{accounts, environment};
use rocksalt_pycompat::{codecs, fnmatch, shlex, text};

use super::environment::{Login, variables};
use super::options::{Options, default_shell};

#[derive(Default)]
pub struct Completed {
    pub pid: u32,
    /// `None` for a command in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Completed {
    pub fn failed(&self) -> bool {
        self.retcode.is_some_and(|retcode| retcode != 0)
    }

    pub fn into_map(self) -> Map {
        map! { "pid" => self.pid, "retcode" => self.retcode, "stdout" => self.stdout, "stderr" => self.stderr }
    }
}

/// Runs `command`, which is a line or a list of words.
pub fn execute(cx: &dyn Dispatch, command: &Value, options: &Options) -> Result<Completed> {
    let (process, command) = prepare(cx, command, options)?;
    let (success, level, name) = (Success::of(options)?, options.log_level(), program_name(&command));
    // An unknown encoding fails now, and not when the command has done its work.
    decode(&[], options)?;
    let (cwd, uses_shell) = (process.cwd.clone().unwrap_or_default(), options.uses_shell(cx));
    if level.is_some() {
        log::info!("Executing command '{name}' in directory '{}'", cwd.display());
    }
    let unable = |error: Error| {
        let context = Value::from(map! { "cwd" => &cwd, "shell" => uses_shell });
        Error::command(format!("Unable to run command '{name}' with the context '{context}', reason: {error}"))
    };
    if options.bg {
        cx.set_retcode(0);
        return Ok(Completed { pid: process.start().on(&name).map_err(unable)?, ..Completed::default() });
    }
    let words = || [&process.program].into_iter().chain(&process.arguments).collect::<Value>();
    let shown = if uses_shell { command } else { words() };
    let Ended { pid, retcode, stdout, stderr } = process.run().on(&name).map_err(unable)?;
    let mut done = Completed { pid, ..Completed::default() };
    if let Some(retcode) = retcode {
        (done.stdout, done.stderr) = (decode(&stdout, options)?, decode(&stderr, options)?);
        let retcode = if success.accepts(retcode, &done) { 0 } else { retcode };
        done.retcode = Some(retcode);
        cx.set_retcode(if options.ignore_retcode { 0 } else { retcode });
        level.inspect(|&level| log_result(&name, &done, level, options));
    } else {
        done.retcode = Some(if options.ignore_timeout { 0 } else { 1 });
        done.stdout = format!("{shown} : Timed out after {} seconds", options.timeout);
    }
    if options.hide_output {
        (done.stdout, done.stderr) = Default::default();
    }
    Ok(done)
}

/// The process, and the command as rendered.
fn prepare(cx: &dyn Dispatch, command: &Value, options: &Options) -> Result<(Process, Value)> {
    let runas = options.user(cx);
    let cwd = given(&options.cwd).map_or_else(|| home(runas.as_deref()), Value::from);
    let shell = given(&options.shell).map_or_else(default_shell, String::from);
    if !Path::new(&shell).is_file() || access(shell.as_str(), AccessFlags::X_OK).is_err() {
        return Err(Error::command(format!("The shell {shell} is not available")));
    }
    let (command, cwd) = (render(cx, command, options)?, PathBuf::from(render(cx, &cwd, options)?.to_string()));
    if options.jid.is_some() {
        check_permitted(cx, &as_line(&command))?;
    }
    let (login, umask) = (Login::find(runas.as_deref(), given(&options.group))?, options.mask()?);
    if !cwd.is_absolute() || !cwd.is_dir() {
        let cwd = cwd.display();
        return Err(Error::command(format!("Specified cwd '{cwd}' either not absolute or does not exist")));
    }
    if options.use_vt {
        cx.report(Diagnostic::warning(
            "unsupported",
            "rocksalt does not support `use_vt`: the command gets no terminal",
        ));
    }
    let mut words = words(cx, &command, (options.uses_shell(cx) || options.use_vt).then_some(&shell))?.into_iter();
    let process = Process {
        program: words.next().ok_or_else(|| Error::invocation("The command is empty"))?,
        arguments: words.collect(),
        environment: variables(cx, options, login.as_ref(), &shell)?,
        cwd: Some(cwd),
        identity: login.and_then(|login| login.identity()),
        umask,
        stdin: options.input(),
        stderr_to_stdout: options.redirect_stderr == Some(true),
        timeout: options.time_limit()?,
        spare_children: options.ignore_timeout,
    };
    Ok((process, command))
}

fn words(cx: &dyn Dispatch, command: &Value, shell: Option<&String>) -> Result<Vec<String>> {
    let items = command.one_or_many().iter().map(Value::to_string);
    match (shell, command.as_list()) {
        (None, Some(_)) => Ok(items.collect()),
        (None, None) => Ok(shlex::split(&command.to_string())?),
        (Some(shell), list) => {
            if list.is_some_and(|list| list.len() > 1) {
                let warning = Diagnostic::warning("unread-argument", "a shell runs only the first item of a list");
                cx.report(warning.hint("give the command as one text, or set `python_shell=False`"));
            }
            Ok([shell.clone(), "-c".into()].into_iter().chain(items).collect())
        }
    }
}

pub fn as_line(command: &Value) -> String {
    command.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join(" ")
}

/// All that the log and errors say of a command. In `TOKEN=secret deploy`, that is `TOKEN`.
fn program_name(command: &Value) -> String {
    let first = command.one_or_many().first().map(Value::to_string).unwrap_or_default();
    first.trim_start().split(|c: char| c.is_whitespace() || c == '=').next().unwrap_or_default().to_owned()
}

fn home(runas: Option<&str>) -> Value {
    let home = match runas {
        Some(name) => accounts::user_named(name).map(|user| user.dir),
        None => environment::get("HOME").map(PathBuf::from).or_else(|| Some(accounts::current_user()?.dir)),
    };
    home.filter(|home| home.is_dir() && access(home, AccessFlags::R_OK).is_ok()).map_or("/".into(), Value::from)
}

fn render(cx: &dyn Dispatch, text: &Value, options: &Options) -> Result<Value> {
    let Some(engine) = given(&options.template) else { return Ok(text.clone()) };
    let template = text.as_str().ok_or_else(|| Error::invocation("With `template`, the command must be a string"))?;
    let rendered = options.render(cx, options.request(cx, Source::secret("<command>", template), engine));
    rendered.map(Value::from).map_err(|error| match error.kind() {
        ErrorKind::Pillar => error,
        _ => error.reword(ErrorKind::Command, |cause| format!("Failed to execute cmd with error: {cause}")),
    })
}

fn check_permitted(cx: &dyn Dispatch, line: &str) -> Result<()> {
    let globs = |setting: &str| cx.call("config.get", args![setting]).map(|globs| globs.is_truthy().then_some(globs));
    let matches = |globs: Value| globs.one_or_many().iter().any(|glob| fnmatch::matches(line, &glob.to_string()));
    if globs("cmd_blacklist_glob")?.is_some_and(matches) || !globs("cmd_whitelist_glob")?.is_none_or(matches) {
        let error = Error::command(format!("The shell command \"{line}\" is not permitted"));
        return Err(error.cause("`cmd_blacklist_glob` or `cmd_whitelist_glob` in the config rules it out"));
    }
    Ok(())
}

fn decode(output: &[u8], options: &Options) -> Result<String> {
    let decoded = codecs::decode(output, given(&options.output_encoding).unwrap_or("utf-8"), "replace")?;
    Ok(if options.rstrip { text::rstrip(&decoded) } else { &decoded }.to_owned())
}

fn log_result(name: &str, done: &Completed, level: log::Level, options: &Options) {
    if let Some(retcode) = done.retcode.filter(|_| done.failed() && !options.ignore_retcode) {
        log::error!("Command '{name}' failed with return code: {retcode}");
    }
    for (stream, output) in [("stdout", &done.stdout), ("stderr", &done.stderr)] {
        if !output.is_empty() && !options.hide_output {
            log::log!(level, "{stream}: {output}");
        }
    }
}

/// What else than the exit status 0 counts as success.
struct Success {
    retcodes: Vec<i32>,
    stdout: Vec<String>,
    stderr: Vec<String>,
}

impl Success {
    fn of(options: &Options) -> Result<Self> {
        let retcodes = crate::split_input(&options.success_retcodes).into_iter().map(|retcode| retcode.parse());
        let retcodes = retcodes.collect::<Result<_, _>>();
        Ok(Self {
            retcodes: retcodes.map_err(|_| Error::invocation("success_retcodes must be a list of integers"))?,
            stdout: crate::split_input(&options.success_stdout),
            stderr: crate::split_input(&options.success_stderr),
        })
    }

    fn accepts(&self, retcode: i32, done: &Completed) -> bool {
        let has_any = |output: &str, texts: &[String]| texts.iter().any(|text| output.contains(text));
        self.retcodes.contains(&retcode) || has_any(&done.stdout, &self.stdout) || has_any(&done.stderr, &self.stderr)
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::list;

    use super::*;

    #[test]
    fn the_name_of_a_command_holds_no_argument_or_value() {
        let commands = ["  mysql -psecret".into(), "TOKEN=secret deploy".into(), list!["curl", "secret"].into()];
        assert_eq!(commands.map(|command: Value| program_name(&command)), ["mysql", "TOKEN", "curl"]);
    }
}
