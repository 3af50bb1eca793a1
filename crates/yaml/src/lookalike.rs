//! Characters that come with text from a web page or a word processor. They look like YAML's own, and are not.

use rocksalt_diagnostic::{Diagnostic, Span};

/// The code of the warning.
pub const LOOKALIKE: &str = "yaml-lookalike";

const SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];
const QUOTES: [char; 5] = ['“', '”', '„', '‘', '’'];

const SPACE: &str = "a non-breaking space, which YAML takes for text and not for a space";
const QUOTE: &str = "curly quotes, which YAML takes for text and not for quotes";

/// Whether a non-breaking space stands where YAML would heed a plain one.
fn has_false_space(text: &str) -> bool {
    let is_heeded = |(at, _): (usize, &str)| matches!(&text[..at], "" | "-") || text[..at].ends_with(':');
    text.ends_with(SPACES) || text.match_indices(SPACES).any(is_heeded)
}

/// The warning for a scalar that is `written` so. In quotes or a block, such characters are meant.
pub(crate) fn warning(written: &str, span: impl FnOnce() -> Span) -> Option<Diagnostic> {
    let (what, hint) = match written {
        _ if written.starts_with(['"', '\'', '|', '>', '!', '&']) => return None,
        _ if has_false_space(written) => (SPACE, "type a plain space, or put the text in quotes"),
        _ if written.starts_with(QUOTES) && written.ends_with(QUOTES) => (QUOTE, "type straight quotes"),
        _ => return None,
    };
    let span = Some(span()).filter(|span| span.computed().is_none())?;
    Some(Diagnostic::warning(LOOKALIKE, format!("this has {what}")).at(span).hint(hint))
}

/// Adds to a syntax error what its line has that the eye can't see.
pub(crate) fn explain(fault: Diagnostic) -> Diagnostic {
    let Some(span) = fault.span.as_ref().filter(|_| fault.cause.is_none()) else { return fault };
    match &span.source().text()[span.line().range()] {
        line if line.contains(SPACES) => fault.cause(format!("this line has {SPACE}")),
        line if line.matches(QUOTES).count() > 1 => fault.cause(format!("this line has {QUOTE}")),
        _ => fault,
    }
}
