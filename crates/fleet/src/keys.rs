//! The minions' keys: in the store if masters share one, and else in files.

use rocksalt_core::store::Bank;
use rocksalt_core::{Config, Error, MinionId, Result, Store, map};
use rocksalt_host::files::{self, Access};
use rocksalt_store::{Message, shared};
use rocksalt_wire::events::Event;
use rocksalt_wire::rsa::PublicKey;

use crate::key_files::{self, KeyFiles};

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
    pub(crate) const EXCLUSIVE: [Self; 3] = [Self::Rejected, Self::Pending, Self::Accepted];

    pub fn folder(self) -> &'static str {
        match self {
            Self::Accepted => "minions",
            Self::Pending => "minions_pre",
            Self::Rejected => "minions_rejected",
            Self::Denied => "minions_denied",
        }
    }

    /// As events and the shared store name it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Pending => "pending",
            Self::Rejected => "rejected",
            Self::Denied => "denied",
        }
    }
}

/// Nothing is cached: an operator or another master may change a key at any time.
pub struct Keys<'a>(pub &'a Config);

/// What goes with keys that lose their place.
#[derive(Clone, Copy)]
pub struct Removal {
    /// Keep the minions' grains, pillar and mine.
    pub preserve_data: bool,
    /// Have the master change the fleet's key, which the minions still know.
    pub rotate: bool,
}

impl Removal {
    pub fn configured(config: &Config) -> Self {
        Self { preserve_data: config.flag("preserve_minion_cache"), rotate: config.flag("rotate_aes_key") }
    }
}

impl Keys<'_> {
    pub fn create_folders(&self) -> Result<()> {
        KeyFiles(self.0).create_folders()
    }

    /// Sorted without regard to case.
    pub fn list(&self, state: KeyState) -> Result<Vec<MinionId>> {
        let mut ids = shared(self.0).map_or_else(|| KeyFiles(self.0).list(state), |store| store.keys(state.name()))?;
        ids.sort_by_cached_key(|id| (id.to_lowercase(), id.clone()));
        Ok(ids)
    }

    /// The key's text.
    pub fn read(&self, state: KeyState, id: &MinionId) -> Result<Option<String>> {
        let Some(store) = shared(self.0) else { return KeyFiles(self.0).read(state, id) };
        Ok(store.keys_of(id)?.into_iter().find(|(name, _)| name == state.name()).map(|(_, pem)| pem))
    }

    /// The key that counts for an id. A denied one never does.
    pub fn find(&self, id: &MinionId) -> Result<Option<(KeyState, String)>> {
        let Some(store) = shared(self.0) else { return KeyFiles(self.0).find(id) };
        let named = |name: &str| KeyState::EXCLUSIVE.into_iter().find(|state| state.name() == name);
        Ok(store.keys_of(id)?.into_iter().find_map(|(name, pem)| Some((named(&name)?, pem))))
    }

    /// Files a key under `state`, in place of the one that the id had.
    pub fn put(&self, state: KeyState, id: &MinionId, pem: &str) -> Result<()> {
        shared(self.0)
            .map_or_else(|| KeyFiles(self.0).put(state, id, pem), |store| store.put_key(state.name(), id, pem))
    }

    /// Files the key of an id that was found to have none. `false` if another master has filed one since.
    pub fn put_first(&self, state: KeyState, id: &MinionId, pem: &str) -> Result<bool> {
        let Some(store) = shared(self.0) else { return self.put(state, id, pem).map(|()| true) };
        store.add_key(state.name(), id, pem)
    }

    fn remove(&self, state: KeyState, id: &MinionId) -> Result<()> {
        let Some(store) = shared(self.0) else { return key_files::remove(&KeyFiles(self.0).path(state, id)) };
        store.remove_key(state.name(), id)
    }

    /// An operator's decision on a key, which is announced on the event bus.
    pub fn change(&self, id: &MinionId, from: KeyState, to: KeyState) -> Result<()> {
        let pem = self
            .read(from, id)?
            .ok_or_else(|| Error::command(format!("The key of {id} is no longer {}", from.name())))?;
        if to == KeyState::Accepted {
            PublicKey::from_pem(&pem)
                .map_err(|error| error.into_comment(&format!("Unable to accept invalid key for {id}: ")))?;
        }
        self.put(to, id, &pem)?;
        self.remove(from, id)?;
        crate::fire(
            self.0,
            &Event::new("salt/key", map! { "result" => true, "act" => to.name(), "id" => id, "pub" => pem }),
        );
        Ok(())
    }

    pub fn delete(&self, state: KeyState, id: &MinionId) -> Result<()> {
        self.remove(state, id)?;
        crate::fire(self.0, &Event::new("salt/key", map! { "result" => true, "act" => "delete", "id" => id }));
        Ok(())
    }

    /// Follows the rejection, deletion or replacement of keys: what their holders knew stops working.
    pub fn after_removal(&self, ids: &[MinionId], store: &dyn Store, removal: Removal) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let cachedir = self.0.path("cachedir");
        if let Some(store) = shared(self.0).filter(|_| removal.rotate) {
            store.append(&[Message::KeyRemoved])?;
        } else if removal.rotate && cachedir.is_dir() {
            // Salt's master heeds this file too, if it is its owner's and read-only.
            files::write(
                &cachedir.join(".dfn"),
                self.0.id().as_bytes(),
                Access { mode: Some(0o400), ..Access::default() },
            )?;
        }
        for id in ids {
            key_files::remove(&cachedir.join("sessions").join(&**id))?;
            if !removal.preserve_data && !matches!(self.find(id)?, Some((KeyState::Accepted, _))) {
                [Bank::Grains, Bank::Pillar, Bank::Mine]
                    .into_iter()
                    .try_for_each(|bank| store.remove_data(bank, id))?;
            }
        }
        Ok(())
    }
}
