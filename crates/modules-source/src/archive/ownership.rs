//! Giving extracted files to a user and a group.

use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rocksalt_core::{Error, IoContext, Outcome, Result, Value};
use rocksalt_host::guarded::{self, OFlag, Place};
use rocksalt_host::{accounts, files};
use walkdir::WalkDir;

#[derive(Clone, Copy)]
pub struct Ownership {
    uid: Option<u32>,
    gid: Option<u32>,
}

/// What came of enforcing an [`Ownership`].
#[derive(Default)]
pub struct Enforced {
    pub changed: bool,
    missing: Vec<PathBuf>,
    failed: Vec<PathBuf>,
}

impl Ownership {
    /// Each is a name, a number or nothing.
    pub fn of(user: &Value, group: &Value) -> Result<Self> {
        let id = |given: &Value, what: &str, named: fn(&str) -> Option<u32>| {
            let found = || given.as_int().map_or_else(|| named(&given.to_string()), |id| id.try_into().ok());
            given
                .is_truthy()
                .then(|| found().ok_or_else(|| Error::failed(format!("{what} {given} does not exist"))))
                .transpose()
        };
        Ok(Self {
            uid: id(user, "User", |name| Some(accounts::user_named(name)?.uid.as_raw()))?,
            gid: id(group, "Group", |name| Some(accounts::group_named(name)?.gid.as_raw()))?,
        })
    }

    /// Makes a folder and its parents for the user, and says whether it was missing.
    pub fn create(self, folder: &Path) -> Result<bool> {
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        files::create_dirs_with(folder, 0o777)?;
        missing.iter().try_for_each(|folder| {
            Place::to_hand_over(folder, false).and_then(|place| place.set_owner(self.uid, None)).on(folder)
        })?;
        Ok(!missing.is_empty())
    }

    /// Keeps a program's set-id bits, which a change of owner clears.
    fn hand_over(self, path: &Path, found: &fs::Metadata) -> io::Result<()> {
        if !found.is_file() || found.mode() & 0o6000 == 0 {
            return guarded::lchown(path, self.uid, self.gid);
        }
        let file = Place::at(path)?.open(OFlag::O_NONBLOCK)?;
        let permissions = file.metadata()?.permissions();
        fchown(&file, self.uid, self.gid)?;
        file.set_permissions(permissions)
    }

    /// Covers each of `paths` and all below it, and follows no link.
    pub fn enforce(self, paths: &[PathBuf], dry_run: bool) -> Enforced {
        let mut enforced = Enforced::default();
        for path in paths.iter().filter(|_| self.uid.or(self.gid).is_some()) {
            if fs::symlink_metadata(path).is_err() {
                enforced.missing.extend((!dry_run).then(|| path.clone()));
                continue;
            }
            let done = WalkDir::new(path).follow_root_links(false).into_iter().try_for_each(|entry| {
                let entry = entry.on(path)?;
                let found = entry.metadata().on(entry.path())?;
                let differs =
                    self.uid.is_some_and(|uid| uid != found.uid()) || self.gid.is_some_and(|gid| gid != found.gid());
                enforced.changed |= differs;
                if differs && !dry_run { self.hand_over(entry.path(), &found).on(entry.path()) } else { Ok(()) }
            });
            if let Err(error) = done {
                log::error!("{error}");
                enforced.failed.push(path.clone());
            }
        }
        enforced
    }
}

impl Enforced {
    /// Adds to the state's outcome. Paths may be missing if `if_missing` stands in for them.
    pub fn report(self, outcome: &mut Outcome, may_be_missing: bool) {
        if self.changed {
            outcome.changes.insert("updated ownership", true);
        }
        let troubles = [
            (self.missing, "the following paths were missing", !may_be_missing),
            (self.failed, "Salt was unable to change ownership on the following paths", true),
        ];
        for (paths, what, fails) in troubles.into_iter().filter(|(paths, ..)| !paths.is_empty()) {
            outcome.comment += &format!("\n\nWhile trying to enforce user/group ownership, {what}:\n");
            outcome.comment.extend(paths.iter().map(|path| format!("\n- {}", path.display())));
            outcome.result = if fails { Some(false) } else { outcome.result };
        }
    }
}
