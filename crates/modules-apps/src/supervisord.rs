//! The `supervisord` functions, through `supervisorctl`.

mod states;

use std::path::{Path, PathBuf};

use rocksalt_core::{Args, Dispatch, Error, IoContext, Map, Module, Result, StateFunction, Value, args, function, map};
use rocksalt_host::{guarded, which};
use rocksalt_pycompat::text::split;

pub const MODULE: Module = Module {
    functions: &[ADD, CUSTOM, OPTIONS, REMOVE, REREAD, RESTART, START, STATUS, STATUS_BOOL, STATUS_RAW, STOP, UPDATE],
    states: &[
        StateFunction::of::<states::Dead>("dead"),
        StateFunction::of::<states::Watch>("mod_watch"),
        StateFunction::of::<states::Running>("running"),
    ],
    ..Module::named("supervisord")
};

/// The exit status of `supervisorctl status` when a process is not running.
const SOME_STOPPED: i64 = 3;

#[derive(Args, Clone)]
struct Control {
    /// The user that runs `supervisorctl`.
    user: Option<String>,
    conf_file: Option<String>,
    /// The path of `supervisorctl`, or of a virtual environment that has it.
    bin_env: Option<PathBuf>,
}

impl Control {
    fn program(&self) -> Result<PathBuf> {
        let found = match self.bin_env.as_ref().filter(|path| !path.as_os_str().is_empty()) {
            None => which("supervisorctl"),
            Some(folder) if folder.is_dir() => Some(folder.join("bin/supervisorctl")).filter(|path| path.is_file()),
            Some(program) => Some(program.clone()),
        };
        found.ok_or_else(|| Error::exception("CommandNotFoundError", "Could not find a `supervisorctl` binary"))
    }

    /// What it printed, with `ERROR` in it after a failure.
    fn run(&self, cx: &dyn Dispatch, action: &str, name: &str) -> Result<String> {
        let mut command = vec![Value::from(self.program()?)];
        command.extend(self.conf_file.iter().flat_map(|file| ["-c", file]).map(Value::from));
        command.extend([action, name].into_iter().filter(|word| !word.is_empty()).map(Value::from));
        let ran = cx.call(
            "cmd.run_all",
            args![command; "runas" => self.user.clone(), "python_shell" => false, "output_loglevel" => "quiet"],
        )?;
        let text = |stream: &str| ran.get(stream).and_then(Value::as_str).unwrap_or_default();
        Ok(match (ran.get("retcode").and_then(Value::as_int), text("stdout")) {
            (Some(0), output) => output.into(),
            (Some(SOME_STOPPED), output) if action.starts_with("status") => output.into(),
            (_, "") => format!("ERROR: {}", text("stderr")),
            (_, output) if output.contains("ERROR") => output.into(),
            (_, output) => format!("ERROR: {output}"),
        })
    }
}

/// `web:*` is `web:`, which stands for the processes of a group.
fn processes(name: &str) -> &str {
    name.strip_suffix('*').filter(|group| group.ends_with(':')).unwrap_or(name)
}

fn group(name: &str) -> &str {
    processes(name).trim_end_matches(':')
}

/// Starts a process, or those of a group such as `web:`.
#[function]
fn start(cx: &dyn Dispatch, #[arg(default = "all")] name: &str, #[arg(flatten)] control: &Control) -> Result<String> {
    control.run(cx, "start", processes(name))
}

/// Restarts a process, or those of a group.
#[function]
fn restart(cx: &dyn Dispatch, #[arg(default = "all")] name: &str, #[arg(flatten)] control: &Control) -> Result<String> {
    control.run(cx, "restart", processes(name))
}

/// Stops a process, or those of a group.
#[function]
fn stop(cx: &dyn Dispatch, #[arg(default = "all")] name: &str, #[arg(flatten)] control: &Control) -> Result<String> {
    control.run(cx, "stop", processes(name))
}

/// Activates a program or group that `reread` found.
#[function]
fn add(cx: &dyn Dispatch, name: &str, #[arg(flatten)] control: &Control) -> Result<String> {
    control.run(cx, "add", group(name))
}

/// Deactivates a program or group that is stopped.
#[function]
fn remove(cx: &dyn Dispatch, name: &str, #[arg(flatten)] control: &Control) -> Result<String> {
    control.run(cx, "remove", group(name))
}

/// Reads the configuration again, and changes no process.
#[function]
fn reread(cx: &dyn Dispatch, #[arg(flatten)] control: &Control) -> Result<String> {
    control.run(cx, "reread", "")
}

/// Reads the configuration again, and adds, removes and restarts what changed.
#[function]
fn update(
    cx: &dyn Dispatch,
    #[arg(flatten)] control: &Control,
    /// Only this program or group.
    #[arg(default)]
    name: &str,
) -> Result<String> {
    control.run(cx, "update", group(name))
}

/// Runs any command of `supervisorctl`.
#[function]
fn custom(cx: &dyn Dispatch, command: &str, #[arg(flatten)] control: &Control) -> Result<String> {
    control.run(cx, command, "")
}

/// What `supervisorctl status` prints.
#[function]
fn status_raw(cx: &dyn Dispatch, #[arg(default)] name: &str, #[arg(flatten)] control: &Control) -> Result<String> {
    control.run(cx, "status", name)
}

/// Each process's `state` and `reason`.
#[function]
fn status(cx: &dyn Dispatch, #[arg(default)] name: &str, #[arg(flatten)] control: &Control) -> Result<Map> {
    let mut all = Map::new();
    for line in status_raw(cx, name, control)?.lines() {
        if let [process, state, reason @ ..] = &split(line, None, Some(2))?[..] {
            all.insert(*process, map! { "state" => *state, "reason" => reason.concat() });
        }
    }
    Ok(all)
}

/// Whether there is such a process.
#[function]
fn status_bool(
    cx: &dyn Dispatch,
    name: &str,
    /// It must also be in this state, such as `RUNNING`.
    expected_state: Option<String>,
    #[arg(flatten)] control: &Control,
) -> Result<bool> {
    let found = status(cx, name, control)?.get(name).and_then(|process| process.get("state")).map(Value::to_string);
    Ok(found.is_some_and(|state| expected_state.is_none_or(|expected| expected == state)))
}

/// The settings of a program in the main configuration file.
#[function]
fn options(name: &str, conf_file: Option<PathBuf>) -> Result<Map> {
    let usual = ["/etc/supervisor/supervisord.conf", "/etc/supervisord.conf"]
        .map(Path::new)
        .into_iter()
        .find(|path| path.exists());
    let file = conf_file.as_deref().or(usual).ok_or_else(|| Error::command("No suitable config file found"))?;
    let content = guarded::open(file).and_then(std::io::read_to_string).on(file)?;
    let own = section(&content, &format!("program:{name}"))
        .ok_or_else(|| Error::command(format!("Process '{name}' not found")))?;
    let typed = |text: &str| match (text.parse::<i64>(), text.parse::<f64>(), text.to_lowercase().parse::<bool>()) {
        (Ok(number), ..) => Value::from(number),
        (_, Ok(number), _) => number.into(),
        (.., Ok(flag)) => flag.into(),
        _ => text.into(),
    };
    let settings = section(&content, "DEFAULT").into_iter().flatten().chain(own);
    Ok(settings
        .map(|(key, text)| (key, typed(text.replace("%%", "%").split(';').next().unwrap_or_default().trim())))
        .collect())
}

fn section(content: &str, name: &str) -> Option<Vec<(String, String)>> {
    let header = format!("[{name}]");
    let mut lines = content.trim_start_matches('\u{feff}').lines();
    lines.find(|line| line.starts_with(&header))?;
    let mut settings = Vec::<(String, String)>::new();
    for line in lines.take_while(|line| !line.starts_with('[')) {
        match (settings.last_mut(), line.trim()) {
            (_, text) if text.is_empty() || text.starts_with([';', '#']) => {}
            (Some((_, value)), text) if line.starts_with(char::is_whitespace) => *value += &format!("\n{text}"),
            (_, text) => settings
                .extend(text.split_once(['=', ':']).map(|(key, value)| (key.trim().to_lowercase(), value.into()))),
        }
    }
    Some(settings)
}
