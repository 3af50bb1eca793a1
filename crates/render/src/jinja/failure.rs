//! Words a template's faults as Salt does.

use std::sync::Arc;

use rocksalt_core::{Diagnostic, Error, ErrorKind, Source};
use rocksalt_jinja::code;

use super::{Salt, functions};

/// A fault that Salt would meet as an exception in one of its own filters or functions.
const RAISED: &str = "template-raised";
/// A function's own verdict.
const FUNCTION_FAILED: &str = "function-failed";

/// A filter's `SaltInvocationError`.
pub fn raised(message: impl Into<String>) -> rocksalt_jinja::Error {
    rocksalt_jinja::Error::new(FUNCTION_FAILED, message)
}

pub fn from_outside(error: Error) -> rocksalt_jinja::Error {
    let is_verdict = matches!(error.kind(), ErrorKind::Command | ErrorKind::Invocation | ErrorKind::Failed);
    Diagnostic { code: if is_verdict { FUNCTION_FAILED } else { RAISED }, ..error.into_diagnostic() }.into()
}

/// The error for a render of `main` that ended in `error`.
pub fn word(salt: &Salt<'_>, error: rocksalt_jinja::Error, main: &Arc<Source>) -> Error {
    if let Some(fatal) = salt.fatal.take() {
        return fatal;
    }
    let mut fault = functions::explain_missing(salt.cx, error.into());
    let (opening, names_line) = match fault.code {
        code::UNDEFINED => ("Jinja variable", true),
        code::SYNTAX | code::RUNTIME => ("Jinja syntax error:", true),
        FUNCTION_FAILED => ("Problem running salt function in Jinja template:", true),
        _ => ("Jinja error:", false),
    };
    let in_main = fault.span.as_ref().filter(|span| names_line && Arc::ptr_eq(span.source(), main));
    let line = in_main.map(|span| format!("; line {}", span.place().line)).unwrap_or_default();
    fault.message = format!("{opening} {}{line}", fault.message);
    fault.at(main.span(0..0)).into()
}

/// What `raise(message)` raises.
pub fn by_template(message: &str) -> Error {
    Error::new(ErrorKind::Exception("TemplateError"), Diagnostic::error(RAISED, message))
}
