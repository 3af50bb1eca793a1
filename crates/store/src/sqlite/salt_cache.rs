//! Salt's own cache of grains, pillar and the mine, for a master that is switched to us and back.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rocksalt_core::store::Bank;
use rocksalt_core::{IoContext, Map, MinionId, Result, Store, Value};
use rocksalt_host::files::{self, Access};
use rocksalt_wire::payload;
use rusqlite::OptionalExtension;

use super::SqliteStore;
use crate::{bank_name, packed};

const BANKS: [Bank; 3] = [Bank::Grains, Bank::Pillar, Bank::Mine];

/// One of Salt's files.
struct Cached {
    path: PathBuf,
    minion: MinionId,
    /// `None` for a file of Salt 3006 that has grains and pillar, each under its name.
    bank: Option<Bank>,
}

fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    all.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
}

impl SqliteStore {
    /// 3006's files, and then 3008's.
    fn salt_files(&self) -> Vec<Cached> {
        let mut found = Vec::new();
        let mut add = |name: &str, path: PathBuf, bank| {
            found.extend(MinionId::new(name).ok().filter(|_| path.is_file()).map(|minion| Cached {
                path,
                minion,
                bank,
            }));
        };
        for (name, folder) in entries(&self.cachedir.join("minions")) {
            add(&name, folder.join("data.p"), None);
            add(&name, folder.join("mine.p"), Some(Bank::Mine));
        }
        for bank in BANKS {
            for (name, path) in entries(&self.cachedir.join(bank_name(bank))) {
                add(name.strip_suffix(".p").unwrap_or_default(), path, Some(bank));
            }
        }
        found
    }

    /// The grains in Salt's files. Of two for one minion, the later counts.
    pub(super) fn salt_grains(&self) -> impl Iterator<Item = (MinionId, Map)> {
        let files = self.salt_files().into_iter().filter(|file| matches!(file.bank, None | Some(Bank::Grains)));
        files.filter_map(|Cached { path, minion, bank }| {
            let data = payload::unpack(&fs::read(path).ok()?).ok()?;
            Some((minion, if bank.is_some() { &data } else { data.get("grains")? }.as_map()?.clone()))
        })
    }

    pub(super) fn import_from_salt(&self) -> Result<()> {
        let query = "SELECT time FROM marks WHERE name = 'salt_cache'";
        let seen: Option<i64> = self.database.read(|db| db.query_row(query, [], |row| row.get(0)).optional())?;
        for Cached { path, minion, bank } in self.salt_files() {
            if written_at(&path) <= seen {
                continue;
            }
            let Some(Value::Map(data)) = fs::read(&path).ok().and_then(|bytes| payload::unpack(&bytes).ok()) else {
                log::warn!("Salt's cache file {} is damaged, and is passed over", path.display());
                continue;
            };
            for wanted in BANKS {
                let part = bank
                    .map_or_else(|| data.get(bank_name(wanted))?.as_map(), |bank| (bank == wanted).then_some(&data));
                part.map(|part| self.set_data(wanted, &minion, part)).transpose()?;
            }
        }
        self.mark_salt_files_seen()
    }

    /// Only where Salt has left a cache, so that a master switched back to Salt does not target by stale grains.
    pub(super) fn export_to_salt(&self) -> Result<()> {
        let old_files = self.salt_files();
        let (is_3008, is_3006) =
            (self.cachedir.join("grains").is_dir(), old_files.iter().any(|file| file.bank.is_none()));
        if !is_3008 && !is_3006 {
            return Ok(());
        }
        old_files.iter().try_for_each(|file| fs::remove_file(&file.path).on(&file.path))?;
        for bank in BANKS {
            for (minion, data) in self.all_data(bank, None)? {
                let (file, data) = match bank {
                    _ if is_3008 => (format!("{}/{minion}.p", bank_name(bank)), data),
                    Bank::Mine => (format!("minions/{minion}/mine.p"), data),
                    Bank::Grains => {
                        let pillar = self.data(Bank::Pillar, &minion)?.unwrap_or_default();
                        (format!("minions/{minion}/data.p"), Map::from_iter([("grains", data), ("pillar", pillar)]))
                    }
                    Bank::Pillar => continue,
                };
                let path = self.cachedir.join(file);
                path.parent().map(files::create_dirs).transpose()?;
                files::write(&path, &packed(&data), Access { mode: Some(0o600), ..Access::default() })?;
            }
        }
        self.mark_salt_files_seen()
    }

    fn mark_salt_files_seen(&self) -> Result<()> {
        let newest = self.salt_files().iter().filter_map(|file| written_at(&file.path)).max();
        let mark =
            |time| self.database.write(true, |db| db.execute("REPLACE INTO marks VALUES ('salt_cache', ?)", [time]));
        newest.map(mark).transpose().map(drop)
    }
}

fn written_at(path: &Path) -> Option<i64> {
    Some(Timestamp::try_from(fs::metadata(path).ok()?.modified().ok()?).ok()?.as_microsecond())
}
