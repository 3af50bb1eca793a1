//! The minions' keys, in Salt's own `pki` layout.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rocksalt_core::store::Bank;
use rocksalt_core::{Config, IoContext, MinionId, Result, Store, map};
use rocksalt_host::files::{self, Access};
use rocksalt_wire::events::Event;
use rocksalt_wire::rsa::PublicKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyState {
    Accepted,
    Pending,
    Rejected,
    /// Offered under an id that has another key. It stands beside that one.
    Denied,
}

impl KeyState {
    /// In the order that Salt lists them.
    pub const ALL: [Self; 4] = [Self::Pending, Self::Rejected, Self::Accepted, Self::Denied];
    /// An id has a key in only one of these. Should it have several, the most wary counts.
    const EXCLUSIVE: [Self; 3] = [Self::Rejected, Self::Pending, Self::Accepted];

    pub fn folder(self) -> &'static str {
        match self {
            Self::Accepted => "minions",
            Self::Pending => "minions_pre",
            Self::Rejected => "minions_rejected",
            Self::Denied => "minions_denied",
        }
    }

    /// As events name it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Pending => "pending",
            Self::Rejected => "rejected",
            Self::Denied => "denied",
        }
    }
}

/// Nothing is cached: an operator may add or remove a file at any time.
pub struct Keys<'a>(pub &'a Config);

/// What goes with keys that lose their place.
#[derive(Clone, Copy)]
pub struct Removal {
    /// Keep the minions' grains, pillar and mine.
    pub preserve_data: bool,
    /// Have the master change the fleet's key, which the minions still know.
    pub rotate: bool,
}

impl Keys<'_> {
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

    /// Sorted without regard to case.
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
        ids.sort_by_cached_key(|id| (id.to_lowercase(), id.clone()));
        Ok(ids)
    }

    /// The key's text. As in Salt, only a regular file counts.
    pub fn read(&self, state: KeyState, id: &MinionId) -> Result<Option<String>> {
        let path = self.path(state, id);
        match fs::symlink_metadata(&path).and_then(|found| found.is_file().then(|| fs::read(&path)).transpose()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => Ok(read.on(&path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())),
        }
    }

    /// The key that counts for an id. A denied one never does.
    pub fn find(&self, id: &MinionId) -> Result<Option<(KeyState, String)>> {
        let found = KeyState::EXCLUSIVE.into_iter().map(|state| Ok(self.read(state, id)?.map(|pem| (state, pem))));
        found.filter_map(Result::transpose).next().transpose()
    }

    /// Files a key under `state`, in place of the one that the id had.
    pub fn put(&self, state: KeyState, id: &MinionId, pem: &str) -> Result<()> {
        self.create_folders()?;
        files::write(&self.path(state, id), pem.as_bytes(), Access { mode: Some(0o600), ..Access::default() })?;
        let others = KeyState::EXCLUSIVE.into_iter().filter(|other| *other != state && state != KeyState::Denied);
        others.into_iter().try_for_each(|other| remove(&self.path(other, id)))
    }

    /// An operator's decision on a key, which is announced on the event bus.
    pub fn change(&self, id: &MinionId, from: KeyState, to: KeyState) -> Result<()> {
        let pem = self.read(from, id)?.ok_or(std::io::Error::from(ErrorKind::NotFound)).on(self.path(from, id))?;
        if to == KeyState::Accepted {
            PublicKey::from_pem(&pem)
                .map_err(|error| error.into_comment(&format!("Unable to accept invalid key for {id}: ")))?;
        }
        self.put(to, id, &pem)?;
        remove(&self.path(from, id))?;
        crate::fire(
            self.0,
            &Event::new("salt/key", map! { "result" => true, "act" => to.name(), "id" => id, "pub" => pem }),
        );
        Ok(())
    }

    pub fn delete(&self, state: KeyState, id: &MinionId) -> Result<()> {
        remove(&self.path(state, id))?;
        crate::fire(self.0, &Event::new("salt/key", map! { "result" => true, "act" => "delete", "id" => id }));
        Ok(())
    }

    /// Follows the rejection, deletion or replacement of keys: what their holders knew stops working.
    pub fn after_removal(&self, ids: &[MinionId], store: &dyn Store, removal: Removal) -> Result<()> {
        let cachedir = self.0.path("cachedir");
        // Salt's master heeds this file too, if it is its owner's and read-only.
        if removal.rotate && cachedir.is_dir() {
            files::write(
                &cachedir.join(".dfn"),
                self.0.id().as_bytes(),
                Access { mode: Some(0o400), ..Access::default() },
            )?;
        }
        for id in ids {
            remove(&cachedir.join("sessions").join(&**id))?;
            if !removal.preserve_data && !matches!(self.find(id)?, Some((KeyState::Accepted, _))) {
                [Bank::Grains, Bank::Pillar, Bank::Mine]
                    .into_iter()
                    .try_for_each(|bank| store.remove_data(bank, id))?;
            }
        }
        Ok(())
    }
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.map(|()| files::changed(path)).on(path),
    }
}
