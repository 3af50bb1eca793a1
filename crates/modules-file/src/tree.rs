//! Listing and changing what is below a folder, which may belong to a user who is changing it too.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rocksalt_core::{Error, IoContext, Result};
use rocksalt_host::files;
use rocksalt_host::guarded::Place;

/// Something found below a folder.
#[derive(Debug)]
pub struct Entry {
    pub path: PathBuf,
    /// Also true of a link to a folder.
    pub is_dir: bool,
    pub is_link: bool,
}

/// What a folder holds, files before folders. One that can't be read holds nothing.
pub fn children(folder: &Path) -> Vec<Entry> {
    let entry = |found: fs::DirEntry| {
        let (path, kind) = (found.path(), found.file_type().ok()?);
        Some(Entry { is_dir: kind.is_dir() || kind.is_symlink() && path.is_dir(), is_link: kind.is_symlink(), path })
    };
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(entry).collect();
    entries.sort_by_key(|entry| entry.is_dir);
    entries
}

/// Everything down to `depth` levels below `root`, each folder before what it holds. Links are not followed.
pub fn top_down(root: &Path, depth: Option<usize>) -> Vec<Entry> {
    let (mut all, mut pending) = (Vec::new(), vec![(root.to_owned(), 0)]);
    while let Some((folder, level)) = pending.pop() {
        if depth.is_none_or(|depth| level < depth) {
            let entries = children(&folder);
            let folders = entries.iter().rev().filter(|entry| entry.is_dir && !entry.is_link);
            pending.extend(folders.map(|entry| (entry.path.clone(), level + 1)));
            all.extend(entries);
        }
    }
    all
}

/// Everything below `root`, each folder after what it holds. No folder is entered twice.
pub fn bottom_up(root: &Path, follow_links: bool) -> Vec<Entry> {
    fn visit(folder: &Path, follow_links: bool, seen: &mut HashSet<(u64, u64)>, all: &mut Vec<Entry>) {
        if folder.metadata().is_ok_and(|found| seen.insert((found.dev(), found.ino()))) {
            let entries = children(folder);
            for entry in entries.iter().filter(|entry| entry.is_dir && (follow_links || !entry.is_link)) {
                visit(&entry.path, follow_links, seen, all);
            }
            all.extend(entries);
        }
    }
    let mut all = Vec::new();
    visit(root, follow_links, &mut HashSet::new(), &mut all);
    all
}

/// An open folder. Paths below it are reached without passing through a link, so that a folder which
/// is swapped for a link after it was listed can't lead root elsewhere.
pub struct Tree<'a> {
    root: &'a Path,
    folder: Place,
}

impl<'a> Tree<'a> {
    pub fn open(root: &'a Path) -> Result<Self> {
        files::changed(&root.join("_"));
        Ok(Self { root, folder: Place::through(root).on(root)? })
    }

    /// The place of `path`, which is below the root.
    pub fn reach(&self, path: &Path) -> io::Result<Place> {
        self.folder.below(path.strip_prefix(self.root).map_err(io::Error::other)?)
    }

    pub fn remove_empty_folder(&self, path: &Path) -> Result<()> {
        self.reach(path).and_then(|place| place.remove_empty_folder()).on(path)
    }

    /// Removes a file or link, or a folder with all that it holds.
    pub fn remove(&self, path: &Path) -> Result<()> {
        match self.reach(path).and_then(|place| place.remove_all()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.on(path).map_err(|error| not_removed(path, &error)),
        }
    }
}

/// Removes whatever is at `path`, never following a link, and says whether anything was there.
pub fn remove(path: &Path) -> Result<bool> {
    // A final slash would lead through a link.
    let exact: PathBuf = path.components().collect();
    let Ok(found) = fs::symlink_metadata(&exact) else { return Ok(false) };
    if !found.is_dir() && exact.as_os_str() != path.as_os_str() && !path.exists() {
        return Ok(false);
    }
    if found.is_dir() && fs::canonicalize(&exact).is_ok_and(|real| real.parent().is_none()) {
        return Err(not_removed(path, &Error::command("it is the root folder")));
    }
    let removed = Place::at(&exact).and_then(|place| place.remove_all());
    removed.on(path).map_err(|error| not_removed(path, &error))?;
    files::changed(&exact);
    Ok(true)
}

fn not_removed(path: &Path, error: &Error) -> Error {
    Error::command(format!("Could not remove '{}': {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn folder_with_a_way_out() -> (tempfile::TempDir, PathBuf, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let (root, outside) = (folder.path().join("root"), folder.path().join("outside/file"));
        fs::create_dir_all(root.join("sub")).unwrap();
        fs::create_dir(folder.path().join("outside")).unwrap();
        fs::write(&outside, "").unwrap();
        symlink("../../outside", root.join("sub/link")).unwrap();
        (folder, root, outside)
    }

    #[test]
    fn nothing_is_removed_through_a_link() {
        let (_folder, root, outside) = folder_with_a_way_out();
        let tree = Tree::open(&root).unwrap();
        assert!(tree.remove(&root.join("sub/link/file")).is_err());
        assert!(remove(&root.join("sub/link/")).unwrap());
        symlink("../../outside", root.join("sub/link")).unwrap();
        tree.remove(&root.join("sub")).unwrap();
        assert!(outside.exists() && children(&root).is_empty());
    }

    #[test]
    fn walks_follow_links_only_when_told_and_never_in_circles() {
        let (_folder, root, _) = folder_with_a_way_out();
        symlink("..", root.join("sub/up")).unwrap();
        let counts = [top_down(&root, Some(1)), top_down(&root, None), bottom_up(&root, false), bottom_up(&root, true)];
        assert_eq!(counts.map(|entries| entries.len()), [1, 3, 3, 4]);
    }
}
