use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// One step on the way to a fault, such as "imported from" and the place of the import.
#[derive(Clone, Debug)]
pub struct Frame {
    pub what: String,
    pub span: Span,
}

/// An error or warning: what, where and why. None of its texts may hold a secret; see [`Span::quote`].
/// It displays as its message alone, and [`Diagnostic::report`] gives the whole.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    /// A stable name for the kind of fault, such as `jinja-undefined`.
    pub code: &'static str,
    /// In Salt's words, where Salt has any: scripts match them.
    pub message: String,
    pub span: Option<Span>,
    /// What the message leaves out.
    pub cause: Option<String>,
    /// Innermost first.
    pub chain: Vec<Frame>,
    pub hint: Option<String>,
}

/// Runaway recursion leaves hundreds of frames that all say the same.
const FRAMES_SHOWN: usize = 10;

impl Diagnostic {
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity: Severity::Error, code, message, span: None, cause: None, chain: Vec::new(), hint: None }
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    /// Sets the place, unless one is known already.
    pub fn at(mut self, span: impl Into<Option<Span>>) -> Self {
        self.span = self.span.or(span.into());
        self
    }

    pub fn cause(mut self, cause: impl Into<String>) -> Self {
        self.cause = Some(cause.into());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Sets the hint for a misspelt name, if one of `names` is near it.
    pub fn suggest<'a>(self, typed: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(typed, names) {
            Some(meant) => self.hint(format!("did you mean `{meant}`?")),
            None => self,
        }
    }

    /// Adds the next outer step, as in `via("included from", span)`.
    pub fn via(mut self, what: impl Into<String>, span: impl Into<Option<Span>>) -> Self {
        self.chain.extend(span.into().map(|span| Frame { what: what.into(), span }));
        self
    }

    /// The whole way to the fault: the steps of the templates that wrote its place, and then the `chain`.
    pub fn frames(&self) -> Vec<Frame> {
        self.span.iter().flat_map(Span::steps).chain(self.chain.iter().cloned()).collect()
    }

    /// The whole diagnostic for a terminal or log, with the source line and a caret.
    pub fn report(&self, color: bool) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message).id(self.code));
        if let Some(span) = self.span.as_ref().map(Span::written) {
            let (place, line) = (span.own_place(), span.line());
            let shown = line.excerpt();
            let (start, end) = (line.range().start, line.range().end);
            let in_shown = |offset: usize| span.source().span(start..offset.min(end)).excerpt().len().min(shown.len());
            let mut caret = in_shown(span.range().start)..in_shown(span.range().end);
            if caret.is_empty() && shown[..shown.floor_char_boundary(caret.start)].ends_with(crate::MASK) {
                caret.start -= crate::MASK.len();
            }
            let caret = shown.floor_char_boundary(caret.start)..shown.floor_char_boundary(caret.end);
            // Masking moves the caret, so the place is printed apart from the snippet.
            group = group.element(Origin::path(place.path).line(place.line).char_column(place.column));
            let snippet = Snippet::source(shown).line_start(place.line);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(caret)));
        }
        let mut notes: Vec<String> = self.cause.iter().cloned().collect();
        let frames = self.frames();
        let mut steps: Vec<String> = frames.iter().map(|frame| format!("{} {}", frame.what, frame.span)).collect();
        // The outermost steps say which file of the run this is about.
        if steps.len() > FRAMES_SHOWN {
            let hidden = FRAMES_SHOWN - 3..steps.len() - 2;
            steps.splice(hidden.clone(), [format!("and {} more steps", hidden.len())]);
        }
        notes.extend(steps);
        group = group.elements(notes.iter().map(|note| Level::NOTE.message(without_controls(note))));
        group = group.elements(self.hint.iter().map(|hint| Level::HELP.message(without_controls(hint))));
        let report = if color { Renderer::styled() } else { Renderer::plain() }.render(&[group]);
        // The snippet has no path of its own, which leaves a line with only the mark for one.
        let is_bare_mark = |line: &str| line.trim_end_matches("\x1b[0m").ends_with("::: ") && !line.contains('|');
        report.lines().filter(|line| !is_bare_mark(line)).collect::<Vec<_>>().join("\n")
    }
}

/// Notes quote users' text, which must not steer a terminal.
fn without_controls(text: &str) -> String {
    crate::terminal::disarm(text, char::REPLACEMENT_CHARACTER).into_owned()
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The name that `typed` is most likely a misspelling of.
pub fn closest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = (typed.len() / 3).clamp(1, 3);
    let scored = names.into_iter().map(|name| (strsim::osa_distance(typed, name), name));
    scored.filter(|(distance, _)| (1..=allowed).contains(distance)).min().map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Source;

    #[test]
    fn a_report_gives_the_place_and_hides_values() {
        let source = Source::secret("/srv/pillar/db.sls", "db:\n  password: hunter2: x\n");
        let report = Diagnostic::error("yaml-syntax", "bad").at(source.span(23..24)).hint("quote it").report(false);
        assert!(report.contains("/srv/pillar/db.sls:2:20") && !report.contains(":::"), "{report}");
        assert!(report.contains("password: **********") && !report.contains("hunter2"), "{report}");
    }

    #[test]
    fn misspellings_are_recognised() {
        assert_eq!(closest("sourec", ["mode", "source"]), Some("source"));
        assert_eq!(closest("owner", ["mode", "source"]), None);
    }
}
