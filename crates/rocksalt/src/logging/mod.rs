//! The log, on standard error and in the log file, with Salt's levels and Python's formats.

mod sink;

use std::path::PathBuf;
use std::sync::{OnceLock, RwLock};

use rocksalt_core::logging::Level;
use rocksalt_core::{Config, Diagnostic, Severity, Value, map, terminal};

use sink::Sink;

use crate::console;

static LOGGER: Logger = Logger(RwLock::new(None));

/// Until [`configure`] has run, warnings and errors go to standard error.
struct Logger(RwLock<Option<Settings>>);

struct Settings {
    console: Layout,
    file: Layout,
    color: bool,
    destination: String,
    /// Opened for the first message, since most runs have none.
    sink: OnceLock<Option<Sink>>,
}

struct Layout {
    level: Level,
    format: String,
    date_format: String,
}

pub fn start() {
    if log::set_logger(&LOGGER).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

pub fn configure(config: &Config) {
    let first = |keys: &[&'static str]| keys.iter().find_map(|key| Some((*key, config.str(key)?)));
    let text = |keys: &[&'static str]| first(keys).map(|(_, text)| text.to_owned()).unwrap_or_default();
    let level = |keys: &[&'static str]| {
        let (key, name) = first(keys).unwrap_or(("", "warning"));
        Level::named(name).unwrap_or_else(|| {
            let warning = Diagnostic::warning("config", format!("'{name}' is not a log level, so `error` is used"));
            diagnostic(&warning.at(config.span(key)).hint(format!("the levels are {}", Level::NAMES.join(", "))));
            Level::Error
        })
    };
    // So that the log does not break YAML that is read from both streams.
    let prefix = if config.str("output") == Some("yaml") { "# " } else { "" };
    let console = Layout {
        level: level(&["log_level"]),
        format: prefix.to_owned() + &text(&["log_fmt_console"]),
        date_format: text(&["log_datefmt_console", "log_datefmt"]),
    };
    let file = Layout {
        level: if config.flag("log_level_logfile") { level(&["log_level_logfile"]) } else { console.level },
        format: text(&["log_fmt_logfile", "log_fmt_console"]),
        date_format: text(&["log_datefmt_logfile", "log_datefmt"]),
    };
    log::set_max_level(console.level.min(file.level).coarse().to_level_filter());
    let color = config.flag("force_color") || (console::errors_have_color() && !config.flag("no_color"));
    let settings = Settings { console, file, color, destination: text(&["log_file"]), sink: OnceLock::new() };
    if let Ok(mut current) = LOGGER.0.write() {
        *current = Some(settings);
    }
}

/// Opens the log file now, as a daemon must before it gives up root. Returns its path, if it is a file.
pub fn open_file() -> Option<PathBuf> {
    match LOGGER.0.read().ok()?.as_ref()?.sink()? {
        Sink::File(path, _) => Some(path.clone()),
        _ => None,
    }
}

/// Shows a diagnostic in full, at the level of its severity.
pub fn diagnostic(diagnostic: &Diagnostic) {
    let level = if diagnostic.severity == Severity::Error { Level::Error } else { Level::Warning };
    match LOGGER.0.read().as_deref() {
        Ok(Some(settings)) => {
            if level >= settings.console.level {
                console::err(&diagnostic.report(settings.color));
            }
            settings.to_file(&Entry {
                level,
                name: "rocksalt",
                line: 0,
                message: as_one_entry(&diagnostic.report(false)),
            });
        }
        _ => console::err(&diagnostic.report(console::errors_have_color())),
    }
}

/// A message may quote a minion. Its further lines are indented, so that none can pass for an entry of its own.
/// Those of a diagnostic are so already, or are numbered lines of a source.
fn as_one_entry(message: &str) -> String {
    let is_set_off =
        |line: &str| line.starts_with(' ') || line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(" |");
    let message = terminal::disarm(message, char::REPLACEMENT_CHARACTER);
    let mut lines = message.lines();
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, |entry, line| entry + if is_set_off(line) { "\n" } else { "\n    " } + line)
}

struct Entry<'a> {
    level: Level,
    name: &'a str,
    line: u32,
    message: String,
}

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        // Libraries trace requests and headers, which may hold secrets.
        metadata.target().starts_with("rocksalt") || Level::named(metadata.target()).is_some()
    }

    fn log(&self, record: &log::Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let (name, line) = (record.module_path().unwrap_or_default(), record.line().unwrap_or(0));
        let message = as_one_entry(&record.args().to_string());
        let entry = Entry { level: Level::of(record.metadata()), name, line, message };
        match self.0.read().as_deref() {
            Ok(Some(settings)) => {
                if entry.level >= settings.console.level {
                    console::err(&settings.console.line(&entry));
                }
                settings.to_file(&entry);
            }
            _ => console::err(&format!("[{:8}] {}", entry.level.name().to_uppercase(), entry.message)),
        }
    }

    fn flush(&self) {}
}

impl Settings {
    fn sink(&self) -> Option<&Sink> {
        let complain = |error| console::err(&format!("Could not log to {}: {error}", self.destination));
        let is_wanted = !self.destination.is_empty() && self.file.level != Level::Quiet;
        self.sink.get_or_init(|| is_wanted.then(|| Sink::open(&self.destination).map_err(complain).ok())?).as_ref()
    }

    fn to_file(&self, entry: &Entry<'_>) {
        if entry.level >= self.file.level
            && let Some(sink) = self.sink()
        {
            // A full disk must not stop the run that is to clean it up.
            let _ = sink.write(entry.level, &self.file.line(entry));
        }
    }
}

impl Layout {
    fn line(&self, entry: &Entry<'_>) -> String {
        let Entry { level, name, line, message } = entry;
        let (now, level, process) = (jiff::Zoned::now(), level.name().to_uppercase(), std::process::id());
        let time = jiff::fmt::strtime::format(&self.date_format, &now).unwrap_or_else(|_| now.datetime().to_string());
        let mut fields = map! {
            "asctime" => time, "msecs" => i64::from(now.millisecond()), "created" => now.timestamp().as_duration().as_secs_f64(),
            "levelname" => &level, "lineno" => *line, "process" => process, "message" => message, "jid" => "",
            "processName" => "MainProcess", "threadName" => "MainThread", "minion_id" => "",
        };
        fields.extend(["name", "module", "filename", "pathname", "funcName"].map(|key| (key, *name)));
        for style in ["bracket", "color"] {
            let styled = [
                ("level", format!("[{level:8}]")),
                ("name", format!("[{name:17}]")),
                ("process", format!("[{process:5}]")),
            ];
            fields.extend(styled.map(|(field, text)| (format!("{style}{field}"), text)));
        }
        fields.insert("colormsg", message);
        rocksalt_pycompat::percent_format(&self.format, &Value::Map(fields))
            .unwrap_or_else(|error| format!("[{level:8}] {message} (the log format is invalid: {error})"))
    }
}
