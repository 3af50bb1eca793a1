//! A parsed template, and what rendering it gives.

use std::sync::Arc;

use rocksalt_diagnostic::{Source, SourceMap};

use crate::{Environment, Error, Result, Syntax, limits};

/// A parsed template. Threads can share it.
pub struct Template {
    source: Arc<Source>,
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

    /// Parses as if the whole lines in `skipped`, such as a line of options, were not there.
    pub fn parse_without(source: Arc<Source>, _skipped: std::ops::Range<usize>, _syntax: &Syntax) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { source }))
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn render(self: &Arc<Self>, environment: &dyn Environment) -> Result<Rendered> {
        limits::enforce(environment.limits(), || Err(Error::runtime("templates cannot be run yet")))
    }
}
