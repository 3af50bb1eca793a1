//! One line on standard error that says how far a command is. Only a terminal gets it.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rocksalt_core::{Config, Value, terminal};

const TICK: Duration = Duration::from_millis(120);

static BAR: OnceLock<ProgressBar> = OnceLock::new();

/// Clears the line when dropped.
pub struct Progress(&'static ProgressBar);

pub fn is_wanted(config: &Config) -> bool {
    std::io::stderr().is_terminal() && config.get("rocksalt_progress").is_none_or(Value::is_truthy)
}

impl Progress {
    /// For work on this machine.
    pub fn of_states(config: &Config) -> Option<Self> {
        Self::start(config, ProgressBar::new_spinner().with_message("compiling"), "{spinner} {elapsed:>3} {wide_msg}")
    }

    pub fn of_minions(config: &Config, count: usize) -> Option<Self> {
        let template = "{spinner} {elapsed:>3} {pos}/{len} minions answered  {wide_msg}";
        Self::start(config, ProgressBar::new(count as u64), template)
    }

    fn start(config: &Config, bar: ProgressBar, template: &str) -> Option<Self> {
        let style = is_wanted(config).then(|| ProgressStyle::with_template(template).ok())??;
        let bar = BAR.get_or_init(|| bar.with_style(style));
        bar.enable_steady_tick(TICK);
        Some(Self(bar))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// The text may come from a minion, and must not steer the terminal.
pub fn say(text: String) {
    BAR.get().inspect(|bar| bar.set_message(text.replace(|c: char| c.is_control() || terminal::steers(c), " ")));
}

pub fn say_of_minion(minion: &str, state: &str) {
    say(format!("{minion}: {state}"));
}

pub fn answered(minion: &str) {
    let Some(bar) = BAR.get() else { return };
    bar.inc(1);
    if bar.message().strip_prefix(minion).is_some_and(|rest| rest.starts_with(':')) {
        bar.set_message("");
    }
}

/// For a command that ends without dropping its [`Progress`].
pub fn clear() {
    BAR.get().inspect(|bar| bar.finish_and_clear());
}

/// Takes the line away while `print` writes to the terminal.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    match BAR.get().filter(|bar| !bar.is_finished()) {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}
