use std::sync::Arc;

use rocksalt_diagnostic::{Diagnostic, Source};
use rocksalt_value::Value;

use crate::compose::Composer;
use crate::construct::construct;
use crate::{Error, lint, simple};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DuplicateKeys {
    Refuse,
    LastWins,
}

/// Which of the loaders in Salt to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// For SLS and config files: a leading zero is not octal, and a date stays text.
    Salt,
    /// PyYAML's safe loader.
    PyYaml,
    /// The `yaml` serializer: PyYAML's safe loader, which also takes `!encrypted` text.
    Serializer,
}

/// The default is Salt's own loader, as config files and `import_yaml` use it.
#[derive(Clone, Debug)]
pub struct LoadOptions {
    /// How deep lists and maps may nest, with aliases expanded.
    pub max_depth: usize,
    /// How many keys, values and collections there may be, with aliases expanded.
    pub max_nodes: usize,
    pub duplicate_keys: DuplicateKeys,
    pub dialect: Dialect,
    /// Marks each map as ordered, so that a dump keeps its keys as written.
    pub ordered: bool,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self {
            max_depth: 200,
            max_nodes: 5_000_000,
            duplicate_keys: DuplicateKeys::Refuse,
            dialect: Dialect::Salt,
            ordered: false,
        }
    }
}

impl LoadOptions {
    /// As the `yaml` renderer loads SLS and pillar files.
    pub fn renderer() -> Self {
        Self { ordered: true, ..Self::default() }
    }

    /// As `yaml.safe_load` loads.
    pub fn pyyaml() -> Self {
        Self { duplicate_keys: DuplicateKeys::LastWins, dialect: Dialect::PyYaml, ..Self::default() }
    }

    /// As the `yaml` serializer loads.
    pub fn serializer() -> Self {
        Self { dialect: Dialect::Serializer, ..Self::pyyaml() }
    }
}

/// Loads the source's one document, with the place of every entry and item. No document at all is `None`.
pub fn load(source: &Arc<Source>, options: &LoadOptions) -> Result<Value, Error> {
    load_single(source, options, true)
}

/// Like [`load`], and passes `warn` whatever is read otherwise than its author is likely to think.
pub fn load_with_warnings(
    source: &Arc<Source>,
    options: &LoadOptions,
    warn: &dyn Fn(Diagnostic),
) -> Result<Value, Error> {
    simple::load(source, options, true).map_or_else(|| by_libyaml(source, options, true, Some(warn)), Ok)
}

/// Loads as Salt's own loader does, without origins.
pub fn load_str(text: &str) -> Result<Value, Error> {
    load_single(&Source::new("<string>", text), &LoadOptions::default(), false)
}

/// Loads each document of the source. `max_nodes` bounds them together.
pub fn load_all(source: &Arc<Source>, options: &LoadOptions) -> Result<Vec<Value>, Error> {
    let (mut composer, mut values) = (Composer::new(source, options), Vec::new());
    while let Some(document) = composer.next_document()? {
        values.push(construct(&document, source, options, true)?);
    }
    Ok(values)
}

fn load_single(source: &Arc<Source>, options: &LoadOptions, keep_origins: bool) -> Result<Value, Error> {
    simple::load(source, options, keep_origins).map_or_else(|| by_libyaml(source, options, keep_origins, None), Ok)
}

pub(crate) fn by_libyaml(
    source: &Arc<Source>,
    options: &LoadOptions,
    keep_origins: bool,
    warn: Option<&dyn Fn(Diagnostic)>,
) -> Result<Value, Error> {
    let Some(document) = Composer::new(source, options).only_document()? else { return Ok(Value::None) };
    let value = construct(&document, source, options, keep_origins)?;
    warn.inspect(|warn| lint::check(&document, source, warn));
    Ok(value)
}
