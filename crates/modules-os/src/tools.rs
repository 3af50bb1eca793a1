//! Running the system's tools, and returning what they say in the shapes that Salt does.

use rocksalt_core::{Dispatch, Error, Map, Result, Value, args};
use rocksalt_host::{Finished, Tool, which};

/// For a module's `unavailable`: the reason, if the program is not installed.
pub fn lacking(program: &str, reason: &str) -> Option<String> {
    which(program).is_none().then(|| reason.to_owned())
}

/// Refuses a name that a program would take for an option. Not every tool here knows `--`.
pub fn operand(name: &str) -> Result<&str> {
    if name.starts_with('-') {
        return Err(Error::invocation(format!("'{name}' starts with a dash, so it would be taken for an option")));
    }
    Ok(name)
}

pub fn run<'a>(
    cx: &dyn Dispatch,
    program: &'static str,
    arguments: impl IntoIterator<Item = &'a str>,
) -> Result<Finished> {
    Tool::new(program)?.args(arguments).run(cx)
}

/// All that a program prints, as `cmd.run` returns it.
pub fn printed<'a>(
    cx: &dyn Dispatch,
    program: &'static str,
    arguments: impl IntoIterator<Item = &'a str>,
) -> Result<String> {
    let Finished { stdout, stderr, .. } = run(cx, program, arguments)?;
    Ok(if stdout.is_empty() || stderr.is_empty() { stdout + &stderr } else { format!("{stdout}\n{stderr}") })
}

/// Runs a program as another user, or keeps the white space that ends its output. Nothing of it is logged.
pub fn run_with(cx: &dyn Dispatch, command: Vec<&str>, options: Map) -> Result<Finished> {
    let mut arguments = args![command; "python_shell" => false, "output_loglevel" => "quiet"];
    arguments.named.update(&options);
    let done = cx.call("cmd.run_all", arguments)?;
    let text = |key: &str| done.get(key).map(Value::to_string).unwrap_or_default();
    let retcode = done.get("retcode").and_then(Value::as_int).map_or(1, |code| code as i32);
    Ok(Finished { retcode, stdout: text("stdout"), stderr: text("stderr"), ..Finished::default() })
}

/// What many functions return: `True`, or else the tool's complaint.
#[must_use]
pub struct Attempt(pub Result<(), String>);

impl Attempt {
    pub const DONE: Self = Self(Ok(()));

    pub fn refused(complaint: impl Into<String>) -> Self {
        Self(Err(complaint.into()))
    }

    /// Fails a state, with the complaint as its comment.
    pub fn or_fail(self) -> Result<()> {
        self.0.map_err(Error::failed)
    }
}

impl From<Finished> for Attempt {
    fn from(done: Finished) -> Self {
        if done.succeeded() { Self::DONE } else { Self::refused(done.stderr) }
    }
}

impl From<Attempt> for Value {
    fn from(attempt: Attempt) -> Self {
        attempt.0.map_or_else(Value::from, |()| true.into())
    }
}
