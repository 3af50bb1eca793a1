//! Salt's log levels. They are finer than those of the `log` crate, which carries the messages.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    All,
    Garbage,
    Trace,
    Debug,
    Profile,
    Info,
    Warning,
    Error,
    Critical,
    Quiet,
}

impl Level {
    pub const NAMES: [&str; 10] =
        ["all", "garbage", "trace", "debug", "profile", "info", "warning", "error", "critical", "quiet"];
    const EVERY: [Self; 10] = {
        use Level::{All, Critical, Debug, Error, Garbage, Info, Profile, Quiet, Trace, Warning};
        [All, Garbage, Trace, Debug, Profile, Info, Warning, Error, Critical, Quiet]
    };

    pub fn named(name: &str) -> Option<Self> {
        Self::EVERY.into_iter().find(|level| level.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The nearest level of the `log` crate.
    pub fn coarse(self) -> log::Level {
        match self {
            Self::All | Self::Garbage | Self::Trace => log::Level::Trace,
            Self::Debug | Self::Profile => log::Level::Debug,
            Self::Info => log::Level::Info,
            Self::Warning => log::Level::Warn,
            Self::Error | Self::Critical | Self::Quiet => log::Level::Error,
        }
    }

    /// Logs a message at exactly this level, which travels as the record's target.
    pub fn log(self, message: impl std::fmt::Display) {
        if self != Self::Quiet {
            log::log!(target: self.name(), self.coarse(), "{message}");
        }
    }

    pub fn of(record: &log::Metadata<'_>) -> Self {
        Self::named(record.target()).unwrap_or(match record.level() {
            log::Level::Trace => Self::Trace,
            log::Level::Debug => Self::Debug,
            log::Level::Info => Self::Info,
            log::Level::Warn => Self::Warning,
            log::Level::Error => Self::Error,
        })
    }
}
