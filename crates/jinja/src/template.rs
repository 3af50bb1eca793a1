//! A parsed template, and what rendering it gives.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use rocksalt_diagnostic::{Source, SourceMap};

use crate::ast::{Name, Requirement, Routine};
use crate::{Environment, Result, State, Syntax, limits, parse};

/// A parsed template. Threads can share it.
pub struct Template {
    pub(crate) source: Arc<Source>,
    pub(crate) root: Routine,
    pub(crate) blocks: Vec<(Name, Routine)>,
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) newline: Cow<'static, str>,
}

/// A template's output. Hosts may append to `text` before they make a source of it.
pub struct Rendered {
    pub text: String,
    pub map: SourceMap,
}

impl Rendered {
    pub fn into_source(self, path: &str, read_secrets: bool) -> Arc<Source> {
        Source::rendered(path, self.text, self.map, read_secrets)
    }
}

impl Template {
    pub fn parse(source: Arc<Source>, syntax: &Syntax) -> Result<Arc<Self>> {
        Self::parse_without(source, 0..0, syntax)
    }

    /// Parses as if the bytes in `skipped`, such as a line of options, were not there.
    pub fn parse_without(source: Arc<Source>, skipped: Range<usize>, syntax: &Syntax) -> Result<Arc<Self>> {
        parse::parse(&source, skipped, syntax).map(Arc::new)
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn render(self: &Arc<Self>, environment: &dyn Environment) -> Result<Rendered> {
        limits::enforce(environment.limits(), || State::new(environment).render(self))
    }
}
