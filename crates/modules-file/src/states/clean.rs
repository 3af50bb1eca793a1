//! `clean: True`: removing from a folder what no state put there.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use rocksalt_core::data::is_included;
use rocksalt_core::{Args, Map, Result, StateCall, Value};
use rocksalt_pycompat::path::{dirname, normpath};

use super::manifest::{self, Selection};
use crate::tree::{self, Tree};

/// The paths that cleaning spares, with all their parents.
#[derive(Default)]
pub struct Kept(BTreeSet<String>);

impl Kept {
    /// What the `file` states that this one requires have below `root`.
    pub fn required_by(call: &StateCall<'_>, root: &Path) -> Result<Self> {
        let requisites = call.low.get("require").map(Value::one_or_many).unwrap_or_default();
        let required: Vec<_> = requisites.iter().filter_map(|requisite| requisite.get("file")).collect();
        let is_required =
            |low: &&Map| ["name", "__id__"].iter().any(|key| low.get(*key).is_some_and(|it| required.contains(&it)));
        let mut kept = Self::default();
        for low in call.chunks.iter().filter(is_required) {
            kept.add_state(call, low, root)?;
        }
        Ok(kept)
    }

    fn add_state(&mut self, call: &StateCall<'_>, low: &Map, root: &Path) -> Result<()> {
        let name = normpath(&rocksalt_host::paths::expand_user(low.str("name").unwrap_or_default()));
        let path = Path::new(&name);
        if !path.is_dir() {
            self.add(&name);
        } else if path.starts_with(root) && low.str("fun") == Some("recurse") {
            let saltenv = low.str("__env__").unwrap_or(call.saltenv());
            // A state that has no source has failed, and so this one does not run.
            if let Ok(sources) = manifest::existing_sources(call.cx, low.get("source").unwrap_or(&Value::None), saltenv)
            {
                self.extend(Selection::from_map(low)?.manifest(call.cx, &name, &sources, saltenv)?.paths());
            }
        } else if path.starts_with(root) {
            self.add(&name);
            self.extend(tree::top_down(path, None).iter().map(|entry| entry.path.to_string_lossy()));
        }
        Ok(())
    }

    fn add(&mut self, path: &str) {
        let mut path = &*normpath(path);
        while self.0.insert(path.to_owned()) {
            path = dirname(path);
        }
    }

    pub fn extend(&mut self, paths: impl IntoIterator<Item: AsRef<str>>) {
        paths.into_iter().for_each(|path| self.add(path.as_ref()));
    }

    /// Whether a kept path starts with this text. Salt's dry run takes `a` for kept if `a.conf` is.
    pub fn resembles(&self, path: &Path) -> bool {
        let path = &*path.to_string_lossy();
        self.0.range::<str, _>((Bound::Included(path), Bound::Unbounded)).next().is_some_and(|it| it.starts_with(path))
    }

    /// All else below `root` that `exclude` does not match, each folder before what it holds.
    pub fn surplus(&self, root: &Path, exclude: &[String]) -> Result<Vec<PathBuf>> {
        let mut surplus = Vec::new();
        for path in tree::top_down(root, None).into_iter().map(|entry| entry.path) {
            let relative = path.strip_prefix(root).unwrap_or(&path).to_string_lossy();
            if !self.0.contains(&normpath(&path.to_string_lossy())) && is_included(&relative, &[], exclude)? {
                surplus.push(path);
            }
        }
        Ok(surplus)
    }
}

/// Removes the surplus, and returns that part of it which did not go with a folder.
pub fn sweep(root: &Path, mut surplus: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let all: BTreeSet<_> = surplus.iter().cloned().collect();
    surplus.retain(|path| !path.ancestors().skip(1).any(|folder| all.contains(folder)));
    let tree = Tree::open(root)?;
    surplus.iter().try_for_each(|path| tree.remove(path))?;
    Ok(surplus)
}
