//! Requirements files, put where pip's user can read them.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};

use rocksalt_core::url::SaltUrl;
use rocksalt_core::whole_file::read_open;
use rocksalt_core::{Dispatch, Error, IoContext, Result};
use rocksalt_host::{accounts, guarded};
use rocksalt_pycompat::path::{dirname, join, normpath};
use tempfile::TempDir;

use super::Pip;
use crate::command::given;

/// The copies last as long as this does.
#[derive(Default)]
pub struct Staged {
    pub words: Vec<String>,
    folder: Option<TempDir>,
}

/// The inner error is the comment for a file that `salt://` does not have.
pub fn stage(cx: &dyn Dispatch, pip: &Pip, files: &[String], saltenv: &str) -> Result<Result<Staged, String>> {
    let mut staged = Staged::default();
    for (index, file) in files.iter().enumerate() {
        let path = if let Some(url) = SaltUrl::parse(file) {
            let find = |path: &str| cx.files().find(url.saltenv.unwrap_or(saltenv), path.trim_start_matches('/'));
            if find(url.path)?.is_none() {
                return Ok(Err(format!("pip requirements file '{file}' not found")));
            }
            staged.copy(index, &format!("/{}", url.path), true, &find)?
        } else if given(&pip.user).is_some() && !file.contains("://") {
            let path = std::path::absolute(join(given(&pip.cwd).unwrap_or_default(), file)).on(file)?;
            path.metadata().on(&path)?;
            staged.copy(index, &path.to_string_lossy(), false, &|path| {
                Ok(Some(PathBuf::from(path)).filter(|path| path.is_file()))
            })?
        } else {
            file.clone()
        };
        staged.words.extend(["--requirement".into(), path]);
    }
    if let Some((folder, name)) = staged.folder.as_ref().zip(given(&pip.user)) {
        let user = accounts::user_named(name).ok_or_else(|| Error::command(format!("User {name} does not exist")))?;
        chown(folder.path(), Some(user.uid.as_raw()), None).on(folder.path())?;
    }
    Ok(Ok(staged))
}

impl Staged {
    /// Copies a file and those that it includes, which keep their places relative to it.
    ///
    /// What a user's local file includes is copied only if it is theirs too. Anything else is linked, and so is read
    /// with the rights of pip's user.
    fn copy(
        &mut self,
        index: usize,
        first: &str,
        is_served: bool,
        find: &dyn Fn(&str) -> Result<Option<PathBuf>>,
    ) -> Result<String> {
        let folder = match &mut self.folder {
            Some(folder) => folder,
            none => none.insert(rocksalt_host::files::private_folder()?),
        };
        let place = |path: &str| format!("{}/{index}{}", folder.path().display(), normpath(path));
        let (mut waiting, mut seen) = (vec![(normpath(first), None)], BTreeSet::new());
        while let Some((path, named_by)) = waiting.pop() {
            let Some(source) = find(&path)?.filter(|_| seen.insert(path.clone())) else { continue };
            let file = guarded::open(&source).on(&source)?;
            let owner = file.metadata().on(&source)?.uid();
            let (content, copy) = (read_open(file).on(&source)?, place(&path));
            let is_linked = named_by.is_some_and(|user| user != owner);
            fs::create_dir_all(dirname(&copy)).on(&copy)?;
            if is_linked { symlink(&source, &copy) } else { fs::write(&copy, &content) }.on(&copy)?;
            for inner in Path::new(&copy).ancestors().skip(is_linked.into()).take_while(|inner| *inner != folder.path())
            {
                fs::set_permissions(inner, Permissions::from_mode(0o755)).on(inner)?;
            }
            let text = String::from_utf8_lossy(&content);
            let named_by = named_by.or((!is_served && owner != 0).then_some(owner));
            let paths = text.lines().filter_map(included).map(|name| normpath(&join(dirname(&path), name)));
            waiting.extend(paths.map(|path| (path, named_by)));
        }
        Ok(place(first))
    }
}

/// The relative path that a line includes, if it does.
fn included(line: &str) -> Option<&str> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let rest = ["--requirement", "--constraint", "-r", "-c"].iter().find_map(|option| line.strip_prefix(option))?;
    rest.trim_start_matches('=')
        .split_whitespace()
        .next()
        .filter(|path| !path.starts_with('/') && !path.contains("://"))
}
