//! Which files, folders and links `file.recurse` makes from its sources.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rocksalt_core::data::is_included;
use rocksalt_core::url::{SaltUrl, redact};
use rocksalt_core::{Args, Dispatch, Error, Listing, Result, Value};
use rocksalt_pycompat::path::{dirname, join, normpath};

use crate::source::is_salt_folder;

/// Those of the sources that are folders under `salt://`. There is at least one.
pub fn existing_sources(cx: &dyn Dispatch, sources: &Value, saltenv: &str) -> Result<Vec<String>> {
    let mut existing = Vec::new();
    for source in sources.one_or_many().iter().map(Value::to_string) {
        let source = source.trim_end_matches('/');
        let invalid = || Error::command(format!("Invalid source '{}' (must be a salt:// URI)", redact(source)));
        if is_salt_folder(cx, SaltUrl::parse(source).ok_or_else(invalid)?, saltenv)? {
            existing.push(source.to_owned());
        }
    }
    if existing.is_empty() {
        return Err(Error::command("none of the specified sources were found"));
    }
    Ok(existing)
}

/// What is taken from the sources.
#[derive(Args)]
pub struct Selection {
    /// Only paths that match: globs, or regular expressions after `E@`.
    #[arg(default)]
    include_pat: Vec<String>,
    /// Paths that are neither copied nor cleaned.
    #[arg(default)]
    pub exclude_pat: Vec<String>,
    /// How many levels of folders are entered.
    maxdepth: Option<usize>,
    /// Make empty folders too.
    #[arg(default)]
    include_empty: bool,
    /// Copy links as links.
    #[arg(default)]
    keep_symlinks: bool,
    /// Use all the sources that exist, the earlier before the later, and not only the first.
    #[arg(default)]
    merge: bool,
}

/// Keyed by the paths on this machine.
#[derive(Default)]
pub struct Manifest {
    /// Each file with its address.
    pub files: BTreeMap<String, String>,
    pub folders: BTreeSet<String>,
    /// Each link with its target.
    pub links: BTreeMap<String, String>,
    /// The folders and all their parents.
    implied: BTreeSet<String>,
    /// Links to a folder whose place an earlier source gave to a file.
    skipped: BTreeSet<String>,
}

/// One source folder, and where it goes.
struct Layer<'a> {
    selection: &'a Selection,
    destination: &'a str,
    root: &'a str,
    saltenv: &'a str,
    listing: Listing,
}

impl Selection {
    pub fn manifest(
        &self,
        cx: &dyn Dispatch,
        destination: &str,
        sources: &[String],
        saltenv: &str,
    ) -> Result<Manifest> {
        let mut manifest = Manifest::default();
        for url in sources.iter().take(if self.merge { usize::MAX } else { 1 }).filter_map(|it| SaltUrl::parse(it)) {
            let (root, saltenv) = (url.path, url.saltenv.unwrap_or(saltenv));
            manifest.add(&Layer {
                selection: self,
                destination,
                root,
                saltenv,
                listing: cx.files().list(saltenv, root)?,
            })?;
        }
        Ok(manifest)
    }
}

impl Layer<'_> {
    /// Where a path of the file server goes, if it is selected.
    fn place(&self, path: &str) -> Result<Option<String>> {
        let Selection { include_pat, exclude_pat, maxdepth, .. } = self.selection;
        let Some(relative) = Path::new(path).strip_prefix(self.root).ok().and_then(Path::to_str) else {
            return Ok(None);
        };
        let relative = normpath(relative);
        let reached = maxdepth.is_none_or(|depth| relative.matches('/').count() <= depth);
        let selected =
            reached && !relative.split('/').any(|it| it == "..") && is_included(&relative, include_pat, exclude_pat)?;
        Ok(selected.then(|| join(self.destination, &relative)))
    }

    /// Whether the path is a link that is kept as one, or lies behind such a link.
    fn is_linked(&self, path: &str) -> bool {
        let is_link = |path: &str| path.len() > self.root.len() && self.listing.symlinks.contains_key(path);
        self.selection.keep_symlinks && lineage(path).any(is_link)
    }
}

/// A path and its parents.
fn lineage(path: &str) -> impl Iterator<Item = &str> {
    Path::new(path).ancestors().filter_map(Path::to_str)
}

impl Manifest {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys().chain(&self.folders).chain(self.links.keys())
    }

    fn is_taken(&self, path: &str) -> bool {
        self.implied.contains(path)
            || lineage(path).any(|it| self.files.contains_key(it) || self.links.contains_key(it))
    }

    fn add(&mut self, layer: &Layer<'_>) -> Result<()> {
        if layer.selection.keep_symlinks {
            self.add_links(layer)?;
        }
        for file in layer.listing.files.iter().filter(|file| !layer.is_linked(file)) {
            if let Some(place) = layer.place(file)?.filter(|place| !self.is_taken(place)) {
                self.folders.insert(dirname(&place).to_owned());
                self.implied.extend(lineage(&place).skip(1).map(String::from));
                self.files.insert(place, format!("salt://{file}?saltenv={}", layer.saltenv));
            }
        }
        if layer.selection.include_empty {
            for folder in &layer.listing.dirs {
                if let Some(place) = layer.place(folder)?.filter(|it| !self.skipped.contains(it) && !self.is_taken(it))
                {
                    self.implied.insert(place.clone());
                    self.folders.insert(place);
                }
            }
        } else {
            while self.drop_links_to_folders_left_out(layer) {}
        }
        Ok(())
    }

    fn add_links(&mut self, layer: &Layer<'_>) -> Result<()> {
        for (link, target) in layer.listing.symlinks.iter().filter(|(link, _)| *link != layer.root) {
            let Some(place) = layer.place(link)?.filter(|place| !self.is_taken(place)) else { continue };
            let inside = format!("{link}/");
            let was_folder =
                layer.listing.files.range(inside.clone()..).next().is_some_and(|it| it.starts_with(&inside));
            // An earlier source may have made the target into something of another kind.
            let leads_to = normpath(&join(dirname(&place), target));
            if was_folder && self.files.contains_key(&leads_to) {
                self.skipped.insert(place);
            } else if was_folder || !self.folders.contains(&leads_to) {
                self.links.insert(place, target.clone());
            }
        }
        Ok(())
    }

    /// Says whether it dropped any, as others may have led to those.
    fn drop_links_to_folders_left_out(&mut self, layer: &Layer<'_>) -> bool {
        let dangles = |target: &str| {
            let place = normpath(&join(layer.destination, target));
            let is_made =
                self.files.contains_key(&place) || self.implied.contains(&place) || self.links.contains_key(&place);
            !is_made && layer.listing.dirs.contains(&normpath(&join(layer.root, target)))
        };
        let dangling: Vec<_> = self.links.iter().filter(|(_, target)| dangles(target)).map(|it| it.0.clone()).collect();
        self.links.retain(|link, _| !dangling.contains(link));
        !dangling.is_empty()
    }
}
