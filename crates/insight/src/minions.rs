//! The file that `--minions` names: ids mapped to grains.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use rocksalt_core::{Diagnostic, Map, MinionId, Result, Source, Value};
use rocksalt_diagnostic::{PieceKind, SourceMap};
use rocksalt_pycompat::json;
use rocksalt_yaml::{DuplicateKeys, LoadOptions};

const HOW_TO_MAKE_ONE: &str = "`salt '*' grains.items --out=json` prints such a file";

pub struct Minion {
    pub id: String,
    /// `None` for this machine.
    pub grains: Option<Map>,
}

impl Minion {
    pub fn described(id: &str, mut grains: Map) -> Self {
        grains.get_or_insert("id", id);
        Self { id: id.to_owned(), grains: Some(grains) }
    }
}

#[derive(Default)]
pub struct Listed {
    pub minions: Vec<Minion>,
    /// Those that have no grains, each with a warning.
    pub absent: Vec<(String, Diagnostic)>,
}

/// A file of the user's, in UTF-8 or, as PowerShell saves it, in UTF-16. Reports show none of its values.
pub fn read_source(file: &Path) -> Result<Arc<Source>> {
    Ok(Source::secret(file.to_string_lossy(), rocksalt_core::text::read(file)?))
}

pub fn read(file: &Path) -> Result<Listed> {
    let source = read_source(file)?;
    let fault = |text: String| Diagnostic::error("minions-file", text).hint(HOW_TO_MAKE_ONE);
    let (mut minions, mut absent) = (IndexMap::new(), Vec::new());
    for document in documents(&source)?.iter().filter(|document| !document.is_none()) {
        let malformed = || fault(format!("{} is not a dictionary of minion ids", file.display())).at(source.span(0..0));
        for (key, grains, origin) in document.as_map().ok_or_else(malformed)?.with_origins() {
            let span = origin.map(|origin| origin.key.clone());
            // `salt-call` says `local` for the minion's id.
            let id = grains.get("id").filter(|_| *key == "local").unwrap_or(key).to_string();
            MinionId::new(&id).map_err(|error| error.at(span.clone()))?;
            if grains.as_map().is_some() || grains.is_none() {
                let minion = Minion::described(&id, grains.as_map().cloned().unwrap_or_default());
                minions.insert(id, minion);
                continue;
            }
            let cause = match grains.as_str() {
                Some(text) if text.starts_with("Minion did not return") => "it did not return when the file was made",
                _ => "its entry is not a dictionary of grains",
            };
            let warning = Diagnostic::warning("minion-left-out", format!("The minion {id} is left out"));
            absent.push((id, warning.at(span).cause(cause)));
        }
    }
    absent.retain(|(id, _)| !minions.contains_key(id));
    if minions.is_empty() {
        let place = absent.first().and_then(|(_, warning)| warning.span.clone());
        return Err(fault(format!("{} has the grains of no minion", file.display())).at(place).into());
    }
    minions.sort_keys();
    Ok(Listed { minions: minions.into_values().collect(), absent })
}

/// Without `--static`, `salt` prints one JSON document for each minion.
fn documents(source: &Arc<Source>) -> Result<Vec<Value>> {
    let text = source.text();
    let (mut documents, mut rest) = (Vec::new(), text.trim_start());
    while rest.starts_with('{') {
        let start = text.len() - rest.len();
        let length = match json::raw_decode(rest) {
            Ok((_, length)) => length,
            Err(_) if documents.is_empty() => break,
            Err(_) => rest.len(),
        };
        let mut map = SourceMap::default();
        map.push(0, PieceKind::Literal, source.span(start..start + length));
        let part = Source::rendered(source.path(), rest[..length].to_owned(), map, false);
        documents.push(json::loads_source(&part).map_err(|error| error.diagnostic(&part))?);
        rest = rest[length..].trim_start();
    }
    if documents.is_empty() {
        let options =
            LoadOptions { duplicate_keys: DuplicateKeys::LastWins, max_nodes: 100_000_000, ..Default::default() };
        return Ok(rocksalt_yaml::load_all(source, &options)?);
    }
    // What `salt` adds on standard error, when a minion did not return.
    if rest.is_empty() || rest.trim_end() == "ERROR: Minions returned with non-zero exit code" {
        return Ok(documents);
    }
    let at = text.len() - rest.len();
    Err(Diagnostic::error("minions-file", "This is not JSON").at(source.span(at..at)).hint(HOW_TO_MAKE_ONE).into())
}
