//! Files that root edits on a user's behalf, often in a folder that the user controls.

use std::path::{Path, PathBuf};

use rocksalt_core::{IoContext, Result};
use rocksalt_host::accounts::{self, User};
use rocksalt_host::files::{self, Access};
use rocksalt_host::guarded::Place;
use rocksalt_host::{Program, which};

use crate::document::Document;

pub struct UserFile {
    pub path: PathBuf,
    /// `None` for a file of the system's.
    pub owner: Option<User>,
}

impl UserFile {
    pub fn read(&self) -> Result<Document> {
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
            if self.owner.is_some() {
                files::create_private_dir(folder)?;
                Place::to_hand_over(folder, false)
                    .and_then(|place| place.set_owner(ownership.uid, ownership.gid))
                    .on(folder)?;
            } else {
                files::create_dirs(folder)?;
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
