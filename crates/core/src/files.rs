use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rocksalt_diagnostic::Source;

use crate::Result;

/// `salt://`. Paths here have no scheme: [`crate::url::SaltUrl`] takes one apart.
pub trait Files: Send + Sync {
    fn environments(&self) -> Result<Vec<String>>;

    /// A local file with this content and mode, only to be read. `None` if there is no such file.
    fn find(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>>;

    /// The file as a text that errors can point into.
    fn source(&self, saltenv: &str, path: &str) -> Result<Option<Arc<Source>>>;

    /// Everything whose path starts with `prefix`.
    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing>;

    /// The file of the SLS `a.b`, as its path (`a/b.sls` or `a/b/init.sls`) and its text.
    fn sls(&self, saltenv: &str, name: &str) -> Result<Option<(String, Arc<Source>)>> {
        let stem = name.replace('.', "/");
        for path in [format!("{stem}.sls"), format!("{stem}/init.sls")] {
            if let Some(source) = self.source(saltenv, &path)? {
                return Ok(Some((path, source)));
            }
        }
        Ok(None)
    }

    /// The sorted names of all SLS files.
    fn sls_names(&self, saltenv: &str) -> Result<Vec<String>> {
        let files = self.list(saltenv, "")?.files;
        let stems = files.iter().filter_map(|path| path.strip_suffix("/init.sls").or(path.strip_suffix(".sls")));
        Ok(stems.map(|stem| stem.replace('/', ".")).collect::<BTreeSet<_>>().into_iter().collect())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub files: BTreeSet<String>,
    pub dirs: BTreeSet<String>,
    pub empty_dirs: BTreeSet<String>,
    /// Each link with its target.
    pub symlinks: BTreeMap<String, String>,
}
