//! Running apt's and dpkg's programs: without prompts, in a scope of their own, and in turn for their lock.

use std::path::Path;
use std::sync::Once;
use std::time::Duration;

use rocksalt_core::data::traverse;
use rocksalt_core::{Dispatch, Error, IoContext, Map, Result, Value, args};
use rocksalt_host::process::Process;
use rocksalt_host::{Finished, environment, which};

use crate::failure::redact;

const NO_PROMPTS: [(&str, &str); 4] = [
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("UCF_FORCE_CONFFOLD", "1"),
];

/// The wait doubles from 2 seconds, so these add up to 34 minutes.
const LOCK_RETRIES: u32 = 10;

/// The exit status of a program that was ended at its time limit, as `timeout(1)` has it.
pub const TIMED_OUT: i32 = 124;

/// For the whole job, as in Salt: trees count on it when a command of theirs runs apt.
pub fn silence_prompts() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| NO_PROMPTS.into_iter().for_each(|(name, value)| environment::set(name, Some(value))));
}

#[derive(Clone)]
pub struct Call<'a> {
    cx: &'a dyn Dispatch,
    program: &'static str,
    arguments: Vec<String>,
    env: Map,
    stdin: Vec<u8>,
    timeout: Option<Duration>,
    scoped: bool,
}

impl<'a> Call<'a> {
    pub fn new(cx: &'a dyn Dispatch, program: &'static str) -> Self {
        Self { cx, program, arguments: Vec::new(), env: Map::new(), stdin: Vec::new(), timeout: None, scoped: false }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn flag(self, flag: &str, wanted: bool) -> Self {
        self.args(wanted.then_some(flag))
    }

    /// Ends the options, so that a name that starts with a dash stays a name.
    pub fn on(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.args(["--"]).args(names)
    }

    /// Takes a dictionary, or a list of them.
    pub fn env(mut self, variables: &Value) -> Self {
        variables.one_or_many().iter().filter_map(Value::as_map).for_each(|more| self.env.update(more));
        self
    }

    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { stdin: input.into(), ..self }
    }

    pub fn timeout(self, seconds: Option<f64>) -> Self {
        let timeout =
            seconds.filter(|seconds| *seconds > 0.0).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Self { timeout, ..self }
    }

    /// Takes the program out of the minion's service, which a package may restart.
    pub fn scoped(self) -> Self {
        Self { scoped: true, ..self }
    }

    /// Only a failure to start the program is an error. Its exit status becomes the job's.
    pub fn run(&self) -> Result<Finished> {
        let mut done = self.run_once()?;
        for retry in 1..=LOCK_RETRIES {
            if !is_locked_out(&done) {
                break;
            }
            log::warn!("Waiting for dpkg lock release: retrying... {retry}/{LOCK_RETRIES}");
            std::thread::sleep(Duration::from_secs(1 << retry));
            done = self.run_once()?;
        }
        self.cx.set_retcode(done.retcode);
        Ok(done)
    }

    /// The standard output of a program that must succeed. `context` goes before its complaint.
    pub fn output(&self, context: &str) -> Result<String> {
        let done = self.run()?;
        if done.succeeded() { Ok(done.stdout) } else { Err(Error::command(format!("{context}{}", complaint(&done)))) }
    }

    fn run_once(&self) -> Result<Finished> {
        let found =
            which(self.program).ok_or_else(|| Error::command(format!("Command '{}' cannot be found", self.program)));
        let mut words = self.scope()?;
        words.push(found?.to_string_lossy().into_owned());
        words.extend(self.arguments.iter().cloned());
        log::debug!("Running {}", self.program);
        let process = Process {
            program: words.remove(0),
            arguments: words,
            environment: self.environment(),
            stdin: Some(self.stdin.clone()),
            timeout: self.timeout,
            ..Process::default()
        };
        let ended = process.run().on(self.program)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
        let stderr = match ended.retcode {
            Some(_) => redact(&text(&ended.stderr)),
            None => format!("{} timed out after {:?}", self.program, self.timeout.unwrap_or_default()),
        };
        Ok(Finished {
            pid: ended.pid,
            retcode: ended.retcode.unwrap_or(TIMED_OUT),
            stdout: text(&ended.stdout),
            stderr,
        })
    }

    /// The words to put before the program's.
    fn scope(&self) -> Result<Vec<String>> {
        let has_systemd = self.scoped && Path::new("/run/systemd/system").exists();
        let Some(runner) = has_systemd.then(|| which("systemd-run")).flatten() else { return Ok(Vec::new()) };
        if !self.cx.call("config.get", args!["systemd.scope", true])?.is_truthy() {
            return Ok(Vec::new());
        }
        let words = [&*runner.to_string_lossy(), "--scope", "--quiet", "--description=rocksalt pkg", "--"];
        Ok(words.map(String::from).into())
    }

    fn environment(&self) -> environment::Variables {
        let mut variables = environment::all();
        let search_path = variables.entry("PATH".into()).or_default();
        // dpkg refuses to work unless it finds `ldconfig` and the like, as under cron it would not.
        search_path.push(if search_path.is_empty() { "" } else { ":" });
        search_path.push("/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
        let fixed = NO_PROMPTS.into_iter().chain([("LC_ALL", "C"), ("LANGUAGE", "C")]);
        variables.extend(fixed.map(|(name, value)| (name.into(), value.into())));
        let pillar = self.cx.pillar().unwrap_or_default();
        let configured = [&**self.cx.opts(), &pillar].into_iter().flat_map(|settings| {
            let paths = ["system-environment:modules:pkg:_", "system-environment:modules:aptpkg:_"];
            paths.into_iter().filter_map(move |path| traverse(settings, path, ":")?.as_map())
        });
        let chosen = configured.chain([&self.env]).flat_map(Map::iter);
        variables.extend(chosen.map(|(name, value)| (name.to_string().into(), value.to_string().into())));
        variables
    }
}

fn is_locked_out(done: &Finished) -> bool {
    let signs = ["Could not get lock", "locked by another process"];
    !done.succeeded() && signs.iter().any(|sign| done.stderr.contains(sign))
}

/// Why a program failed, also if it did not say.
pub fn complaint(done: &Finished) -> String {
    if done.stderr.is_empty() { format!("the program exited with {}", done.retcode) } else { done.stderr.clone() }
}
