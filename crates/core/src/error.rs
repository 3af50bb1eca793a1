use std::path::Path;
use std::{fmt, io};

use rocksalt_diagnostic::{Diagnostic, Span};
use rocksalt_value::{Value, str_repr};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Which exception Salt would raise. That decides how a caller words the failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A state's own verdict: the message is its comment, as it is.
    Failed,
    /// `CommandExecutionError`.
    Command,
    /// `SaltInvocationError`.
    Invocation,
    /// The `TypeError` of a call that does not fit the signature.
    Arguments,
    /// `SaltRenderError`.
    Render,
    /// There is no such function here.
    Unavailable,
    /// The pillar did not compile. Nothing may go on with what is left of it.
    Pillar,
    /// Any other exception, by its Python name.
    Exception(&'static str),
}

/// Displays as its message alone, in Salt's words. The [`Diagnostic`] has the place and the cause.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    diagnostic: Diagnostic,
    info: Value,
}

impl Error {
    pub fn new(kind: ErrorKind, diagnostic: Diagnostic) -> Self {
        Self(Box::new(Details { kind, diagnostic, info: Value::None }))
    }

    pub fn failed(comment: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, Diagnostic::error("state-failed", comment))
    }

    pub fn command(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Command, Diagnostic::error("function-failed", message))
    }

    pub fn invocation(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invocation, Diagnostic::error("invalid-argument", message))
    }

    pub fn arguments(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Arguments, Diagnostic::error("invalid-argument", message))
    }

    pub fn exception(name: &'static str, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Exception(name), Diagnostic::error("function-failed", message))
    }

    /// For what Salt can do and we cannot, as in `unsupported("the argument 'signature'")`.
    pub fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Command, Diagnostic::error("unsupported", format!("rocksalt does not support {what}")))
    }

    /// For something unsupported that a daemon can do without.
    pub fn log_as_ignored(self) {
        let place = self.diagnostic().span.as_ref().map(|span| format!(" ({span})")).unwrap_or_default();
        log::warn!("{self}, so it has no effect{place}");
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.diagnostic.message
    }

    pub fn diagnostic(&self) -> &Diagnostic {
        &self.0.diagnostic
    }

    /// Whether its report would say more than its message.
    pub fn has_context(&self) -> bool {
        let known = self.diagnostic();
        known.span.is_some() || known.cause.is_some() || known.hint.is_some()
    }

    pub fn into_diagnostic(self) -> Diagnostic {
        self.0.diagnostic
    }

    /// Data that goes with the failure, such as the changes made before it.
    pub fn info(&self) -> &Value {
        &self.0.info
    }

    pub fn with_info(mut self, info: impl Into<Value>) -> Self {
        self.0.info = info.into();
        self
    }

    /// Changes the kind and the message, and keeps the place, the cause and the hint.
    pub fn reword(mut self, kind: ErrorKind, message: impl FnOnce(&str) -> String) -> Self {
        self.0.kind = kind;
        self.0.diagnostic.message = message(self.message());
        self
    }

    /// The same failure as a state's comment, after `prefix`.
    pub fn into_comment(self, prefix: &str) -> Self {
        self.reword(ErrorKind::Failed, |message| format!("{prefix}{message}"))
    }

    fn amend(mut self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        self.0.diagnostic = change(self.0.diagnostic);
        self
    }

    /// Sets the place, unless one is known already.
    pub fn at(self, span: impl Into<Option<Span>>) -> Self {
        self.amend(|diagnostic| diagnostic.at(span))
    }

    pub fn via(self, what: impl Into<String>, span: impl Into<Option<Span>>) -> Self {
        self.amend(|diagnostic| diagnostic.via(what, span))
    }

    pub fn cause(self, cause: impl Into<String>) -> Self {
        self.amend(|diagnostic| diagnostic.cause(cause))
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        self.amend(|diagnostic| diagnostic.hint(hint))
    }

    pub fn suggest<'a>(self, typed: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.amend(|diagnostic| diagnostic.suggest(typed, names))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// A fault in a file that was being read or rendered.
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new(ErrorKind::Render, diagnostic)
    }
}

impl From<rocksalt_pycompat::Error> for Error {
    fn from(error: rocksalt_pycompat::Error) -> Self {
        Self::exception(error.kind, error.message)
    }
}

impl From<rocksalt_yaml::Error> for Error {
    fn from(error: rocksalt_yaml::Error) -> Self {
        error.diagnostic().into()
    }
}

/// The only way from an I/O error to an [`Error`], so that none forgets its path.
pub trait IoContext<T> {
    /// Words the error as Python does: `[Errno 2] No such file or directory: '/etc/app'`.
    fn on(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn on(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| {
            let error: io::Error = error.into();
            let name = match error.kind() {
                io::ErrorKind::NotFound => "FileNotFoundError",
                io::ErrorKind::PermissionDenied => "PermissionError",
                io::ErrorKind::AlreadyExists => "FileExistsError",
                io::ErrorKind::IsADirectory => "IsADirectoryError",
                io::ErrorKind::NotADirectory => "NotADirectoryError",
                _ => "OSError",
            };
            let (text, path) = (error.to_string(), str_repr(&path.as_ref().to_string_lossy()));
            let message = match (error.raw_os_error(), text.split_once(" (os error")) {
                (Some(number), Some((reason, _))) => format!("[Errno {number}] {reason}: {path}"),
                _ => format!("{text}: {path}"),
            };
            Error::new(ErrorKind::Exception(name), Diagnostic::error("io", message))
        })
    }
}
