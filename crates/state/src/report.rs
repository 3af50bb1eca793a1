//! Compile errors go two ways: Salt's text into the return, and the place and cause to the operator.

use foldhash::HashMap;
use rocksalt_core::{Diagnostic, Dispatch, Error, Map, Source, Span, Value};

/// Salt's exit statuses.
pub mod retcode {
    pub const COMPILE_ERROR: i32 = 1;
    pub const STATE_FAILED: i32 = 2;
    pub const PILLAR_FAILED: i32 = 5;
}

/// Why a function ends early.
pub enum Halt {
    /// It returns this, with this exit status.
    Return(Value, i32),
    Raise(Error),
}

pub type Step<T> = Result<T, Halt>;

impl Halt {
    pub fn refusal(texts: impl Into<Value>) -> Self {
        Self::Return(texts.into(), retcode::COMPILE_ERROR)
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Raise(error)
    }
}

/// How an SLS came to be read.
pub struct Trail {
    pub span: Option<Span>,
    pub includer: Option<String>,
}

pub struct Reporter<'a> {
    pub cx: &'a dyn Dispatch,
    is_quiet: bool,
    errors: Vec<String>,
    trails: HashMap<String, Trail>,
}

impl<'a> Reporter<'a> {
    pub fn new(cx: &'a dyn Dispatch, is_quiet: bool) -> Self {
        Self { cx, is_quiet, errors: Vec::new(), trails: HashMap::default() }
    }

    /// Notes that `sls` is named at `span`: in the SLS `includer`, or else in a top file.
    pub fn reached(&mut self, sls: &str, span: Option<&Span>, includer: Option<&str>) {
        let trail = || Trail { span: span.cloned(), includer: includer.map(str::to_owned) };
        self.trails.entry(sls.to_owned()).or_insert_with(trail);
    }

    /// Reports something about `sls`, with the chain of includes that led to it.
    pub fn tell(&self, sls: &str, mut diagnostic: Diagnostic) {
        let mut next = Some(sls);
        while let Some(Trail { span, includer }) = next.and_then(|sls| self.trails.get(sls)) {
            diagnostic = diagnostic.via(if includer.is_some() { "included from" } else { "listed at" }, span.clone());
            next = includer.as_deref();
        }
        self.cx.report(diagnostic);
    }

    pub fn fail(&mut self, sls: &str, diagnostic: Diagnostic) {
        self.fail_as(diagnostic.message.clone(), sls, diagnostic);
    }

    /// For a fault in rendering `source`. Salt's text for some of those goes on to show the line.
    pub fn fail_in(&mut self, source: &Source, sls: &str, diagnostic: Diagnostic) {
        self.fail_as(crate::pointer::with_lines(&diagnostic, source), sls, diagnostic);
    }

    fn fail_as(&mut self, text: String, sls: &str, diagnostic: Diagnostic) {
        self.errors.push(text);
        if !self.is_quiet {
            self.tell(sls, diagnostic);
        }
    }

    /// Looking for the name that was meant reads every state, so only the first errors get that.
    pub fn wants_hints(&self) -> bool {
        const ERRORS_WITH_HINTS: usize = 20;
        self.errors.len() < ERRORS_WITH_HINTS
    }

    pub fn into_trails(self) -> HashMap<String, Trail> {
        self.trails
    }

    /// Halts if anything has failed so far.
    pub fn check(&mut self) -> Step<()> {
        if self.errors.is_empty() { Ok(()) } else { Err(Halt::refusal(std::mem::take(&mut self.errors))) }
    }
}

/// Text from an SLS, masked if it may have come from pillar.
pub fn quoted(text: impl ToString, span: Option<&Span>) -> String {
    match span {
        Some(span) => span.quote(text),
        None => text.to_string(),
    }
}

pub fn key_span<'a>(map: &'a Map, key: &Value) -> Option<&'a Span> {
    map.origin(key).map(|origin| &origin.key)
}

pub fn value_span<'a>(map: &'a Map, key: &str) -> Option<&'a Span> {
    map.origin(key).map(|origin| &origin.value)
}

/// One entry of a low chunk, safe to show.
pub fn shown(low: &Map, key: &str) -> String {
    quoted(low.get(key).unwrap_or(&Value::None), value_span(low, key))
}

/// The SLS of a low chunk or a declaration's body. Salt prints a missing one as `None`.
pub fn sls_of(map: &Map) -> &str {
    map.str("__sls__").unwrap_or("None")
}

pub fn is_public(span: Option<&Span>) -> bool {
    !span.is_some_and(Span::holds_secret)
}
