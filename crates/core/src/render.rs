//! What goes into [`crate::Dispatch::render`], and what comes out.

use std::sync::Arc;

use rocksalt_diagnostic::Source;
use rocksalt_value::{Map, Value};

pub struct Render<'a> {
    pub source: Arc<Source>,
    pub pipeline: Pipeline<'a>,
    pub saltenv: &'a str,
    /// The name of the SLS, which gives `sls`, `slspath`, `tpldir` and their kin. Empty if there is none.
    pub sls: &'a str,
    /// The file's path below `salt://`, if it is from there. Relative imports start from it.
    pub path: Option<&'a str>,
    /// For the template, besides `salt`, `grains`, `pillar`, `opts` and `saltenv`.
    pub variables: Map,
}

#[derive(Clone, Copy, Debug)]
pub enum Pipeline<'a> {
    /// As for an SLS: the file's `#!` line chooses the renderers, else this default, else the config's.
    Shebang(Option<&'a str>),
    /// As for `template: jinja`: one engine, from text to text, with any `#!` line left as it is.
    Template(&'a str),
}

impl<'a> Render<'a> {
    pub fn new(source: Arc<Source>, pipeline: Pipeline<'a>, saltenv: &'a str) -> Self {
        Self { source, pipeline, saltenv, sls: "", path: None, variables: Map::new() }
    }
}

#[derive(Clone, Debug)]
pub enum Rendered {
    Text(Arc<Source>),
    Data(Value),
}

impl Rendered {
    pub fn into_value(self) -> Value {
        match self {
            Self::Text(source) => source.text().into(),
            Self::Data(value) => value,
        }
    }
}
