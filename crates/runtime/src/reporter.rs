//! Where every diagnostic passes: repeats are dropped, and warnings are silenced or made errors.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

use rocksalt_core::{Diagnostic, Dispatch, Error, ErrorKind, Map, Severity, Span, Value};

/// Followed by codes, in a comment of YAML or Jinja.
const ALLOW_COMMENT: &str = "rocksalt: allow";

/// Passes diagnostics on to the operator, each once: a state in a loop repeats its mistakes.
pub struct Reporter {
    show: Box<dyn Fn(&Diagnostic) + Send + Sync>,
    seen: Mutex<HashSet<(String, Option<String>)>>,
    is_strict: bool,
    allowed: Vec<String>,
    /// The warnings that were made errors.
    refused: Mutex<Vec<Diagnostic>>,
    watcher: OnceLock<Box<dyn Fn(String) + Send + Sync>>,
}

impl Reporter {
    /// The setting that makes warnings errors.
    pub const STRICT: &str = "rocksalt_strict";
    /// The setting that lists the codes of warnings to leave out.
    pub const ALLOW: &str = "rocksalt_allow";

    pub fn new(show: impl Fn(&Diagnostic) + Send + Sync + 'static) -> Self {
        let (seen, is_strict, allowed, refused, watcher) = Default::default();
        Self { show: Box::new(show), seen, is_strict, allowed, refused, watcher }
    }

    /// Does `work` with a reporter for a session of its own, whose diagnostics `cx` then reports.
    pub(crate) fn relayed<T>(cx: &dyn Dispatch, work: impl FnOnce(Arc<Self>) -> T) -> T {
        let (sender, reports) = mpsc::channel();
        let result = work(Self::new(move |diagnostic| drop(sender.send(diagnostic.clone()))).into());
        reports.try_iter().for_each(|diagnostic| cx.report(diagnostic));
        result
    }

    /// Heeds [`Reporter::STRICT`] and [`Reporter::ALLOW`]. Comments that silence a line are always heeded.
    pub fn configured(self, settings: &Map) -> Self {
        let allowed = settings.get(Self::ALLOW).map(Value::one_or_many).unwrap_or_default();
        let allowed = allowed.iter().map(Value::to_string).collect();
        Self { is_strict: settings.flag(Self::STRICT), allowed, ..self }
    }

    pub fn report(&self, diagnostic: &Diagnostic) {
        let is_warning = diagnostic.severity == Severity::Warning;
        if is_warning && self.silences(diagnostic) {
            return;
        }
        if !lock(&self.seen).insert((diagnostic.message.clone(), diagnostic.span.as_ref().map(ToString::to_string))) {
            return;
        }
        if !(is_warning && self.is_strict) {
            return (self.show)(diagnostic);
        }
        let cause = diagnostic.cause.iter().map(String::as_str).chain(["strict mode makes this warning an error"]);
        let cause = Some(cause.collect::<Vec<_>>().join("\n"));
        let error = Diagnostic { severity: Severity::Error, cause, ..diagnostic.clone() };
        (self.show)(&error);
        lock(&self.refused).push(error);
    }

    /// The warnings that strictness has made errors so far. With any, the command must fail.
    pub fn refused(&self) -> Vec<Diagnostic> {
        lock(&self.refused).clone()
    }

    /// Has `watcher` told of each state as it starts. Only the first watcher counts.
    pub fn watch(&self, watcher: impl Fn(String) + Send + Sync + 'static) {
        self.watcher.get_or_init(|| Box::new(watcher));
    }

    pub(crate) fn show_progress(&self, what: &dyn Fn() -> String) {
        if let Some(watcher) = self.watcher.get() {
            watcher(what());
        }
    }

    fn silences(&self, warning: &Diagnostic) -> bool {
        self.allowed.iter().any(|code| code == warning.code)
            || warning.span.as_ref().is_some_and(|span| is_allowed_at(span, warning.code))
    }
}

/// Whether a comment allows `code`: on the line as written, or by itself on the line above.
fn is_allowed_at(span: &Span, code: &str) -> bool {
    let line = span.written().line();
    let text = line.source().text();
    let above = text[..line.range().start].lines().next_back();
    let above = above.filter(|above| above.trim_start().trim_start_matches('{').starts_with('#'));
    let lists = [&text[line.range()]].into_iter().chain(above).filter_map(|line| line.split_once(ALLOW_COMMENT));
    lists
        .filter(|(before, _)| before.contains('#'))
        .flat_map(|(_, codes)| codes.split([' ', ',']))
        .any(|word| word == code)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What Salt prints after the message of a failed command that has data with it.
pub fn details(error: &Error) -> String {
    let shown = Some(error.info()).filter(|info| info.is_truthy() && error.kind() == ErrorKind::Command);
    let text = shown.and_then(|info| rocksalt_output::format("nested", info, &Map::new()).ok());
    text.map(|text| format!(" Additional info follows:\n\n{text}")).unwrap_or_default()
}
