//! The minions' keys of a master that is alone, in Salt's own `pki` layout.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rocksalt_core::{Config, IoContext, MinionId, Result};
use rocksalt_host::files::{self, Access};

use crate::KeyState;

pub struct KeyFiles<'a>(pub &'a Config);

impl KeyFiles<'_> {
    pub fn path(&self, state: KeyState, id: &MinionId) -> PathBuf {
        self.folder(state).join(&**id)
    }

    fn folder(&self, state: KeyState) -> PathBuf {
        self.0.path("pki_dir").join(state.folder())
    }

    pub fn create_folders(&self) -> Result<()> {
        let pki = self.0.path("pki_dir");
        pki.parent().map(files::create_dirs).transpose()?;
        let folders = KeyState::ALL.map(|state| self.folder(state)).into_iter().chain([pki.join("minions_autosign")]);
        folders
            .into_iter()
            .try_for_each(|folder| DirBuilder::new().recursive(true).mode(0o700).create(&folder).on(&folder))
    }

    pub fn list(&self, state: KeyState) -> Result<Vec<MinionId>> {
        let (folder, mut ids) = (self.folder(state), Vec::new());
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(ids),
            entries => entries.on(&folder)?,
        };
        for entry in entries {
            let entry = entry.on(&folder)?;
            let name = entry
                .file_name()
                .into_string()
                .ok()
                .filter(|name| !name.starts_with(".rocksalt-") && name != ".key_cache");
            if entry.file_type().is_ok_and(|kind| kind.is_file()) {
                ids.extend(name.and_then(|name| MinionId::new(&name).ok()));
            }
        }
        Ok(ids)
    }

    /// As in Salt, only a regular file counts.
    pub fn read(&self, state: KeyState, id: &MinionId) -> Result<Option<String>> {
        let path = self.path(state, id);
        match fs::symlink_metadata(&path).and_then(|found| found.is_file().then(|| fs::read(&path)).transpose()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => Ok(read.on(&path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())),
        }
    }

    pub fn find(&self, id: &MinionId) -> Result<Option<(KeyState, String)>> {
        let found = KeyState::EXCLUSIVE.into_iter().map(|state| Ok(self.read(state, id)?.map(|pem| (state, pem))));
        found.filter_map(Result::transpose).next().transpose()
    }

    pub fn put(&self, state: KeyState, id: &MinionId, pem: &str) -> Result<()> {
        self.create_folders()?;
        files::write(&self.path(state, id), pem.as_bytes(), Access { mode: Some(0o600), ..Access::default() })?;
        let others = KeyState::EXCLUSIVE.into_iter().filter(|other| *other != state && state != KeyState::Denied);
        others.into_iter().try_for_each(|other| remove(&self.path(other, id)))
    }
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.map(|()| files::changed(path)).on(path),
    }
}
