//! Files that root edits on a user's behalf, often in a folder that the user controls.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use rocksalt_core::{Error, IoContext, Result};
use rocksalt_host::accounts::{self, User};
use rocksalt_host::files::{self, Access};
use rocksalt_host::paths::real_path;
use rocksalt_host::{Program, which};

use crate::document::Document;

pub struct UserFile {
    pub path: PathBuf,
    /// `None` for a file of the system's.
    pub owner: Option<User>,
}

impl UserFile {
    /// Refuses a user's link to what is not that user's: writing there would lend them root's rights.
    pub fn check_links(&self) -> Result<()> {
        let owner_of = |path: &Path| path.ancestors().find_map(|path| fs::metadata(path).ok()).map(|found| found.uid());
        for link in self.path.ancestors() {
            if let Some(maker) = fs::symlink_metadata(link).ok().filter(fs::Metadata::is_symlink).map(|link| link.uid())
                && maker != 0
                && owner_of(&real_path(link)) != Some(maker)
            {
                let link = link.display();
                return Err(Error::command(format!("{link} is a link to something that its owner does not own")));
            }
        }
        Ok(())
    }

    pub fn read(&self) -> Result<Document> {
        self.check_links()?;
        Document::read_or_new(&self.path)
    }

    /// The owner's user and group, if this process may give files away.
    pub fn ownership(&self) -> Access {
        let owner = self.owner.as_ref().filter(|_| accounts::is_root());
        Access { mode: None, uid: owner.map(|user| user.uid.as_raw()), gid: owner.map(|user| user.gid.as_raw()) }
    }

    /// A new file, and a new folder for it, are the owner's alone. An old file is given `access`.
    pub fn save(&self, old: Document, content: impl Into<Vec<u8>>, access: Access) -> Result<()> {
        if old.exists() {
            return old.revise(content).with_access(access).save();
        }
        let ownership = self.ownership();
        if let Some(folder) = self.path.parent().filter(|folder| !folder.is_dir()) {
            files::create_dirs(folder)?;
            if self.owner.is_some() {
                fs::set_permissions(folder, Permissions::from_mode(0o700)).on(folder)?;
                lchown(folder, ownership.uid, ownership.gid).on(folder)?;
            }
            relabel(folder)?;
        }
        old.revise(content).with_access(Access { mode: Some(0o600), ..ownership }).save()?;
        relabel(&self.path)
    }
}

/// Under SELinux, sshd reads only files with the right label.
fn relabel(path: &Path) -> Result<()> {
    if which("restorecon").is_some() {
        Program::new("restorecon").arg(path).run()?;
    }
    Ok(())
}
