use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use rocksalt_core::{IoContext, Listing, Result};
use rocksalt_pycompat::path::normpath;
use walkdir::WalkDir;

use crate::Roots;

impl Roots {
    /// Adds what `root` has below `prefix`, and enters only the folders that lead there.
    pub(crate) fn list_folder(&self, root: &Path, prefix: &str, listing: &mut Listing) -> Result<()> {
        let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();
        let on_the_way = |name: String| name.starts_with(prefix) || prefix.starts_with(&name);
        let walk = WalkDir::new(root).min_depth(1).follow_links(self.follow_links).into_iter();
        for entry in walk.filter_entry(|entry| on_the_way(relative(entry.path()))) {
            let (path, is_link) = match entry {
                Ok(entry) => (entry.path().to_owned(), entry.path_is_symlink()),
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    // Broken and circular links are listed. A folder that can't be read would leave a gap.
                    match error.into_io_error() {
                        _ if path != root && path.is_symlink() => (path, true),
                        Some(error) if error.kind() != ErrorKind::NotFound => return Err(error).on(path),
                        _ => continue,
                    }
                }
            };
            let name = relative(&path);
            if !name.starts_with(prefix) || (is_link && self.ignore_links) || self.ignores(&name)? {
                continue;
            }
            if is_link {
                self.list_link(root, &path, &name, listing)?;
            }
            if !path.is_dir() {
                listing.files.insert(name);
                continue;
            }
            if fs::read_dir(&path).is_ok_and(|mut entries| entries.next().is_none()) {
                listing.empty_dirs.insert(name.clone());
            }
            listing.dirs.insert(name);
        }
        Ok(())
    }

    /// A link that leaves the root is served as what it points to, and so is not listed as a link.
    fn list_link(&self, root: &Path, link: &Path, name: &str, listing: &mut Listing) -> Result<()> {
        let target = fs::read_link(link).on(link)?.to_string_lossy().into_owned();
        // Salt resolves a target that starts with `..` from the link itself, and not from its folder.
        let base = if target.starts_with("..") { link } else { link.parent().unwrap_or(root) };
        let end = std::path::PathBuf::from(normpath(&base.join(&target).to_string_lossy()));
        let inside = if end.exists() { crate::lies_within(&end, root) } else { end.starts_with(root) };
        if inside || !self.follow_links {
            listing.symlinks.insert(name.to_owned(), target);
        }
        Ok(())
    }
}
