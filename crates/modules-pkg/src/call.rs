//! Running a package manager's programs: without prompts, in a scope of their own, and in turn for their lock.

use std::time::{Duration, Instant};

use rocksalt_core::data::traverse;
use rocksalt_core::{Dispatch, Error, IoContext, Map, Result, Value, args};
use rocksalt_host::process::Process;
use rocksalt_host::{Finished, environment, paths, which};

use crate::failure::redact;
use crate::family::Family;

const LOCK_PATIENCE: Duration = Duration::from_secs(34 * 60);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const ZYPPER_IS_LOCKED: i32 = 7;

/// The exit status of a program that was ended at its time limit, as `timeout(1)` has it.
pub const TIMED_OUT: i32 = 124;

#[derive(Clone)]
pub struct Call<'a> {
    cx: &'a dyn Dispatch,
    program: &'static str,
    arguments: Vec<String>,
    env: Map,
    stdin: Vec<u8>,
    timeout: Option<Duration>,
    scoped: bool,
    merged: bool,
    tolerant: bool,
}

impl<'a> Call<'a> {
    pub fn new(cx: &'a dyn Dispatch, program: &'static str) -> Self {
        let (arguments, env, stdin) = Default::default();
        Self { cx, program, arguments, env, stdin, timeout: None, scoped: false, merged: false, tolerant: false }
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

    /// For a program that has no `--`: a name that it would take for an option is refused.
    pub fn names(self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        names.into_iter().try_fold(self, |call, name| match name.as_ref() {
            name if name.starts_with('-') => {
                Err(Error::invocation(format!("{} is not the name of a package", Value::from(name).repr())))
            }
            name => Ok(call.args([name])),
        })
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

    /// Puts the program's complaints into its standard output.
    pub fn merged(self) -> Self {
        Self { merged: true, ..self }
    }

    /// For a question, to which a failure is an answer: the job does not fail with it.
    pub fn tolerant(self) -> Self {
        Self { tolerant: true, ..self }
    }

    /// Only a failure to start the program is an error. Its exit status becomes the job's.
    pub fn run(&self) -> Result<Finished> {
        let start = Instant::now();
        let mut done = self.run_once()?;
        for pause in pauses(|| start.elapsed()) {
            if !self.is_locked_out(&done) {
                break;
            }
            log::warn!("Waiting for the package manager's lock: {} runs again in {pause:?}", self.program);
            std::thread::sleep(pause);
            done = self.run_once()?;
        }
        self.cx.set_retcode(if self.tolerant { 0 } else { done.retcode });
        Ok(done)
    }

    fn is_locked_out(&self, done: &Finished) -> bool {
        let says = |sign: &str| done.stderr.contains(sign) || (self.merged && done.stdout.contains(sign));
        let is_busy = |sign: &str| says(sign) && says("Resource temporarily unavailable");
        let rpm_is_busy = is_busy("can't create transaction lock");
        !done.succeeded()
            && match self.program {
                "zypper" => done.retcode == ZYPPER_IS_LOCKED || rpm_is_busy,
                "dnf" | "dnf5" | "tdnf" | "yum" => rpm_is_busy || says("Failed to obtain rpm transaction lock"),
                // Its lock is a file, which a crash leaves behind.
                "pacman" => says("unable to lock database") && is_open_somewhere("db.lck"),
                "apk" => is_busy("Unable to lock database"),
                _ => says("Could not get lock") || says("locked by another process"),
            }
    }

    /// The standard output of a program that must succeed. `context` goes before its complaint.
    pub fn output(&self, context: &str) -> Result<String> {
        let done = self.run()?;
        if done.succeeded() { Ok(done.stdout) } else { Err(Error::command(format!("{context}{}", complaint(&done)))) }
    }

    /// Runs the program, and says why it failed, if it did.
    pub fn failure(&self) -> Result<Option<String>> {
        let done = self.run()?;
        let said = if self.merged && done.stderr.is_empty() { redact(&done.stdout) } else { complaint(&done) };
        Ok((!done.succeeded()).then_some(said))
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
            stderr_to_stdout: self.merged,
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
        let has_systemd = self.scoped && rocksalt_host::runs_systemd();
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
        let family = Family::of(self.cx).unwrap_or(Family::Apt);
        let fixed = family.variables().iter().chain(&[("LC_ALL", "C"), ("LANGUAGE", "C")]);
        variables.extend(fixed.map(|&(name, value)| (name.into(), value.into())));
        let paths = ["pkg", family.salt_module()].map(|module| format!("system-environment:modules:{module}:_"));
        let pillar = self.cx.pillar().unwrap_or_default();
        let configured = [&**self.cx.opts(), &pillar]
            .into_iter()
            .flat_map(|settings| paths.iter().filter_map(move |path| traverse(settings, path, ":")?.as_map()));
        let chosen = configured.chain([&self.env]).flat_map(Map::iter);
        variables.extend(chosen.map(|(name, value)| (name.to_string().into(), value.to_string().into())));
        variables
    }
}

/// The pauses between tries for a lock. They end when it has been `waited` for too long.
fn pauses(waited: impl Fn() -> Duration) -> impl Iterator<Item = Duration> {
    std::iter::successors(Some(Duration::from_secs(2)), |pause| Some(LONGEST_PAUSE.min(*pause * 2)))
        .take_while(move |_| waited() < LOCK_PATIENCE)
}

fn is_open_somewhere(file_name: &str) -> bool {
    paths::glob("/proc/[0-9]*/fd/*").iter().any(|fd| std::fs::read_link(fd).is_ok_and(|file| file.ends_with(file_name)))
}

/// Why a program failed, also if it did not say.
pub fn complaint(done: &Finished) -> String {
    if done.stderr.is_empty() { format!("the program exited with {}", done.retcode) } else { done.stderr.clone() }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn the_wait_for_a_lock_ends_after_34_minutes() {
        let waited = Cell::new(Duration::ZERO);
        let slept = pauses(|| waited.get()).take(1000).inspect(|pause| waited.set(waited.get() + *pause));
        let seconds: Vec<_> = slept.map(|pause| pause.as_secs()).collect();
        assert_eq!((&seconds[..6], waited.get().as_secs()), (&[2, 4, 8, 16, 30, 30][..], 34 * 60));
    }
}
