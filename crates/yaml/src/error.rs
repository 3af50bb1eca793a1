use std::fmt;

use rocksalt_diagnostic::{Diagnostic, Span};

use crate::{blame, hint, lookalike};

/// The stage that failed. Salt words some of them differently from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A character that YAML does not allow.
    Reader,
    Scanner,
    Parser,
    /// A bad anchor or alias, or a second document.
    Composer,
    /// A node that makes no value, such as one with an unknown tag.
    Constructor,
    DuplicateKey,
    /// Too deep or too large.
    Limit,
    /// A value or an option that cannot be dumped.
    Dump,
}

/// Displays as PyYAML's exceptions do. None of its texts holds a secret.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    problem: String,
    span: Option<Span>,
    context: Option<(String, Span)>,
    first_key: Option<Span>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, problem: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, problem: problem.into(), span: None, context: None, first_key: None }))
    }

    pub(crate) fn dump(problem: impl Into<String>) -> Self {
        Self::new(ErrorKind::Dump, problem)
    }

    pub(crate) fn at(mut self, span: Span) -> Self {
        self.0.span = Some(span);
        self
    }

    pub(crate) fn within(mut self, context: impl Into<String>, span: Span) -> Self {
        self.0.context = Some((context.into(), span));
        self
    }

    pub(crate) fn repeating(mut self, first_key: Option<Span>) -> Self {
        self.0.first_key = first_key;
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, such as `mapping values are not allowed in this context`.
    pub fn problem(&self) -> &str {
        &self.0.problem
    }

    pub fn problem_span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    /// What was under way, such as `while parsing a block mapping`.
    pub fn context(&self) -> Option<&str> {
        self.0.context.as_ref().map(|(context, _)| context.as_str())
    }

    pub fn context_span(&self) -> Option<&Span> {
        self.0.context.as_ref().map(|(_, span)| span)
    }

    /// Its message starts with the line that Salt's `yaml` renderer starts with.
    pub fn diagnostic(&self) -> Diagnostic {
        lookalike::explain(self.located())
    }

    fn located(&self) -> Diagnostic {
        let code = match self.kind() {
            ErrorKind::Reader | ErrorKind::Scanner | ErrorKind::Parser | ErrorKind::Composer => "yaml-syntax",
            ErrorKind::Constructor => "yaml-value",
            ErrorKind::DuplicateKey => "yaml-duplicate-key",
            ErrorKind::Limit => "yaml-limit",
            ErrorKind::Dump => "yaml-dump",
        };
        let message = match self.context() {
            Some(context) if self.kind() != ErrorKind::Scanner => format!("{context}\n{}", self.problem()),
            _ => self.problem().to_owned(),
        };
        // The scanner notices an unfinished key or string only later, often at the end of the file.
        let noticed_late = matches!(self.problem(), "could not find expected ':'" | "found unexpected end of stream");
        let span = self.context_span().filter(|_| noticed_late).or(self.problem_span());
        let diagnostic = Diagnostic::error(code, message);
        let is_pasted = span.is_some_and(|span| span.computed().is_some());
        if let Some((slip, cure)) = blame::slip(self).filter(|_| !is_pasted) {
            return diagnostic.at(slip).hint(cure).via("YAML reads on, and gives up at", span.cloned());
        }
        let mut diagnostic = diagnostic.at(span.cloned());
        diagnostic.hint = span.and_then(|span| hint::advice(self, span)).map(str::to_owned);
        if code != "yaml-limit" {
            diagnostic = hint::for_expression(diagnostic);
        }
        match (&self.0.first_key, &self.0.context) {
            (Some(first), _) => diagnostic.via("the key is first given at", first.clone()),
            (None, Some((context, start))) if span.is_some_and(|span| span.range().start != start.range().start) => {
                diagnostic.via(format!("{context} at"), start.clone())
            }
            _ => diagnostic,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = |span: &Span| {
            let place = span.own_place();
            format!("\n  in \"<unicode string>\", line {}, column {}", place.line, place.column)
        };
        let problem_mark = self.problem_span().map(mark).unwrap_or_default();
        if let Some((context, span)) = &self.0.context {
            writeln!(f, "{context}{}", Some(mark(span)).filter(|mark| *mark != problem_mark).unwrap_or_default())?;
        }
        write!(f, "{}{problem_mark}", self.problem())
    }
}

impl std::error::Error for Error {}
