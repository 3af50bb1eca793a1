//! The arguments that all commands share.

use std::sync::Arc;
use std::time::Duration;

use log::Level;
use rocksalt_core::args::given;
use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::state::RunAs;
use rocksalt_core::{Args, Dispatch, Error, Map, PillarRequest, Result, Scope, Source, Value};
use rocksalt_host::environment;

#[derive(Args, Clone)]
pub struct Options {
    /// The folder to run in. By default, the user's home.
    pub cwd: Option<String>,
    /// Text for the standard input, in which `\n` stands for a line break.
    #[arg(default)]
    pub stdin: Value,
    /// The user to run as, with the environment of a login.
    pub runas: Option<String>,
    /// The primary group to run with.
    pub group: Option<String>,
    /// The shell's path. By default, `$SHELL`.
    pub shell: Option<String>,
    /// Give the command to the shell. Otherwise it is only split into words.
    #[arg(keyword)]
    pub python_shell: Option<bool>,
    /// Variables, as a dictionary or a list of them.
    #[arg(keyword, default)]
    pub env: Value,
    /// Pass on none of the minion's own variables.
    #[arg(keyword, default)]
    pub clean_env: bool,
    /// Folders to put in front of `PATH`.
    #[arg(keyword)]
    pub prepend_path: Option<String>,
    /// Set the `LC_*` variables to `C`.
    #[arg(keyword, default = true)]
    pub reset_system_locale: bool,
    /// In octal.
    #[arg(keyword)]
    pub umask: Option<String>,
    /// Seconds until the command is ended, with its children.
    #[arg(keyword, default)]
    pub timeout: Value,
    /// Start the command and do not wait for it.
    #[arg(keyword, default)]
    pub bg: bool,
    /// The engine that renders the command and `cwd`, or a script.
    #[arg(keyword)]
    pub template: Option<String>,
    #[arg(keyword)]
    pub saltenv: Option<String>,
    /// The template sees this environment's pillar.
    #[arg(keyword)]
    pub pillarenv: Option<String>,
    /// The template sees these values on top of the pillar.
    #[arg(keyword)]
    pub pillar: Option<Map>,
    #[arg(keyword)]
    pub pillar_override: Option<Map>,
    /// Leave `\n` in `stdin` as it is.
    #[arg(keyword, default)]
    pub stdin_raw_newlines: bool,
    /// Mix the standard error into the standard output.
    #[arg(keyword)]
    pub redirect_stderr: Option<bool>,
    /// Take white space off the end of the output.
    #[arg(keyword, default = true)]
    pub rstrip: bool,
    /// The encoding of the output, if it is not UTF-8.
    #[arg(keyword)]
    pub output_encoding: Option<String>,
    /// The level at which the output is logged, or `quiet`.
    #[arg(keyword, default = "debug")]
    pub output_loglevel: String,
    /// Keep the output out of the return.
    #[arg(keyword, default)]
    pub hide_output: bool,
    /// A failure is not logged, and does not set the job's exit status.
    #[arg(keyword, default)]
    pub ignore_retcode: bool,
    /// Exit statuses that count as 0.
    #[arg(keyword, default)]
    pub success_retcodes: Value,
    /// The command succeeded if its standard output has one of these texts.
    #[arg(keyword, default)]
    pub success_stdout: Value,
    /// The command succeeded if its standard error has one of these texts.
    #[arg(keyword, default)]
    pub success_stderr: Value,
    /// Not supported: the command gets pipes, and no terminal.
    #[arg(keyword, default)]
    pub use_vt: bool,
    /// Running out of time is no failure, and the command's children go on.
    #[arg(keyword, default)]
    pub ignore_timeout: bool,
    /// Only for Windows.
    #[arg(keyword, default)]
    pub _password: Value,
    /// Only for Windows.
    #[arg(keyword, default)]
    pub _encoded_cmd: Value,
    /// Only for Windows.
    #[arg(keyword, default)]
    pub _windows_codepage: Value,
    /// The job's id, which only a call from a command line has.
    #[arg(keyword, name = "__pub_jid")]
    pub jid: Option<String>,
}

pub fn default_shell() -> String {
    environment::get("SHELL").and_then(|shell| shell.into_string().ok()).unwrap_or_else(|| "/bin/sh".into())
}

impl Options {
    pub fn uses_shell(&self, cx: &dyn Dispatch) -> bool {
        let unsafe_default = || cx.opts().get("cmd_safe").and_then(Value::as_bool) == Some(false);
        self.python_shell.unwrap_or_else(|| given(&self.jid).is_some() || unsafe_default())
    }

    /// The call's own `runas`, or else that of the state in which it is made.
    pub fn user(&self, cx: &dyn Dispatch) -> Option<String> {
        self.runas.clone().or_else(|| cx.memo().get::<RunAs>().0.borrow().clone()).filter(|name| !name.is_empty())
    }

    pub fn saltenv<'a>(&'a self, cx: &'a dyn Dispatch) -> &'a str {
        given(&self.saltenv).unwrap_or_else(|| cx.opts().saltenv())
    }

    /// `None` for `quiet`.
    pub fn log_level(&self) -> Option<Level> {
        match self.output_loglevel.to_lowercase().as_str() {
            "quiet" => None,
            "all" | "garbage" => Some(Level::Trace),
            "profile" => Some(Level::Debug),
            "warning" => Some(Level::Warn),
            "critical" => Some(Level::Error),
            other => Some(other.parse().unwrap_or_else(|_| {
                log::error!("Invalid output_loglevel '{other}'. Falling back to 'info'.");
                Level::Info
            })),
        }
    }

    pub fn mask(&self) -> Result<Option<u32>> {
        let parse = |umask: &str| match umask.trim_start_matches('0') {
            "" => Err(Error::command("Zero umask is not allowed.")),
            digits => u32::from_str_radix(digits, 8).map_err(|_| Error::command(format!("Invalid umask: '{umask}'"))),
        };
        self.umask.as_deref().map(parse).transpose()
    }

    pub fn time_limit(&self) -> Result<Option<Duration>> {
        let limit = |seconds: f64| Duration::try_from_secs_f64(seconds.max(0.0)).ok();
        match self.timeout.as_float() {
            _ if !self.timeout.is_truthy() => Ok(None),
            Some(seconds) => Ok(limit(seconds)),
            None => {
                let message = format!("Error: timeout {} must be a number", self.timeout);
                Err(Error::exception("TimedProcTimeoutError", message))
            }
        }
    }

    pub fn input(&self) -> Option<Vec<u8>> {
        let text = (!self.stdin.is_none()).then(|| self.stdin.to_string())?;
        Some(if self.stdin_raw_newlines { text } else { text.replace("\\n", "\n") }.into_bytes())
    }

    /// Renders with the pillar that the call asks for.
    pub fn render(&self, cx: &dyn Dispatch, request: Render<'_>) -> Result<String> {
        let overrides = self.pillar_override.as_ref().or(self.pillar.as_ref());
        let rendered = if overrides.is_some() || self.pillarenv.is_some() {
            let overrides = overrides.cloned().unwrap_or_default();
            let pillar = cx.compile_pillar(PillarRequest {
                pillarenv: self.pillarenv.clone(),
                overrides,
                ..Default::default()
            })?;
            cx.scoped(Scope { pillar: Some(pillar), opts: None }).render(request)
        } else {
            cx.render(request)
        };
        Ok(rendered?.into_value().to_string())
    }

    pub fn request<'a>(&'a self, cx: &'a dyn Dispatch, source: Arc<Source>, engine: &'a str) -> Render<'a> {
        Render::new(source, Pipeline::Template(engine), self.saltenv(cx))
    }
}
