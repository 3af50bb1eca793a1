//! The old versions of files, which `backup: minion` keeps in the cache folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Zoned;
use jiff::civil::DateTime;
use rocksalt_core::{Dispatch, FromValue, IoContext, Map, Result, Value, function, map};
use rocksalt_host::files::{self, Access};

use crate::home_path::HomePath;
use crate::permissions::Permissions;
use crate::{transfer, tree};

/// Follows the file's name and an underscore.
const STAMP: &str = "%a_%b_%d_%H:%M:%S_%6f_%Y";

fn folder_for(cx: &dyn Dispatch, folder: &Path) -> PathBuf {
    cx.opts().path("cachedir").join("file_backup").join(folder.strip_prefix("/").unwrap_or(folder))
}

/// Keeps a copy of a file, with its owner and mode. That of a missing file is empty.
pub fn keep(cx: &dyn Dispatch, path: &Path) -> Result<()> {
    // A file may be open to all, and kept from them only by its folder.
    files::create_private_dir(&folder_for(cx, Path::new("/")))?;
    let folder = folder_for(cx, path.parent().unwrap_or(path));
    files::create_dirs(&folder)?;
    let name = format!("{}_{}", path.file_name().unwrap_or_default().display(), Zoned::now().strftime(STAMP));
    if !path.exists() {
        return files::write(&folder.join(name), b"", Access::default());
    }
    transfer::copy_file(path, &folder.join(name), Permissions::like(&path.metadata().on(path)?).access())
}

/// The backups of each file of a folder, by its name and then by their time.
fn backups_in(cx: &dyn Dispatch, folder: &Path) -> BTreeMap<String, BTreeMap<DateTime, PathBuf>> {
    let mut all: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for entry in tree::children(&folder_for(cx, folder)).into_iter().filter(|entry| !entry.is_dir) {
        let full = entry.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if let Some((cut, _)) = full.rmatch_indices('_').nth(STAMP.matches('_').count())
            && let Ok(time) = DateTime::strptime(STAMP, &full[cut + 1..])
        {
            all.entry(full[..cut].to_owned()).or_default().insert(time, entry.path);
        }
    }
    all
}

fn backups_of(cx: &dyn Dispatch, path: &HomePath) -> BTreeMap<DateTime, PathBuf> {
    backups_in(cx, path.folder()).remove(rocksalt_pycompat::path::basename(path.as_str())).unwrap_or_default()
}

fn describe(backups: &BTreeMap<DateTime, PathBuf>, limit: &Value) -> Map {
    let one = |(time, path): (&DateTime, &PathBuf)| {
        let (time, size) = (time.strftime("%a %b %d %Y %H:%M:%S.%6f"), path.metadata().map_or(0, |found| found.len()));
        map! { "Backup Time" => time.to_string(), "Size" => size, "Location" => path }
    };
    backups.iter().rev().take(usize::from_value(limit).unwrap_or(usize::MAX)).map(one).enumerate().collect()
}

/// The backups of a file, by number, with the latest as 0.
#[function]
pub fn list_backups(cx: &dyn Dispatch, path: &HomePath, #[arg(default)] limit: &Value) -> Map {
    describe(&backups_of(cx, path), limit)
}

/// The backups of every file in a folder, whose path ends in a slash.
#[function]
pub fn list_backups_dir(cx: &dyn Dispatch, path: &HomePath, #[arg(default)] limit: &Value) -> Map {
    backups_in(cx, path.folder()).iter().map(|(name, backups)| (name, describe(backups, limit))).collect()
}

/// Does `act` with the numbered backup. Its comment, good or bad, becomes the return.
fn with_backup(cx: &dyn Dispatch, path: &HomePath, id: &Value, act: impl Fn(&Path) -> Result<String, String>) -> Map {
    let number = id.to_string().parse::<usize>().map_err(|_| format!("Invalid backup_id '{id}'"));
    let done = number.and_then(|number| match backups_of(cx, path).values().nth_back(number) {
        Some(backup) => act(backup),
        None => Err(format!("backup_id '{id}' does not exist for {path}")),
    });
    map! { "result" => done.is_ok(), "comment" => done.unwrap_or_else(|comment| comment) }
}

/// Puts back a backup, after making one of the present content.
#[function]
pub fn restore_backup(cx: &dyn Dispatch, path: &HomePath, backup_id: &Value) -> Map {
    with_backup(cx, path, backup_id, |backup| {
        let restore = || match path.exists() {
            true => keep(cx, path)
                .and_then(|()| transfer::copy_file(backup, &files::follow_links(path)?, Access::default())),
            false => transfer::copy_file(backup, path, Permissions::like(&backup.metadata().on(backup)?).access()),
        };
        restore().map_err(|error| format!("Unable to restore {} to {path}: {error}", backup.display()))?;
        Ok(format!("Successfully restored {} to {path}", backup.display()))
    })
}

/// Removes a backup.
#[function]
pub fn delete_backup(cx: &dyn Dispatch, path: &HomePath, backup_id: &Value) -> Map {
    with_backup(cx, path, backup_id, |backup| {
        fs::remove_file(backup)
            .on(backup)
            .map_err(|error| format!("Unable to remove {}: {error}", backup.display()))?;
        Ok(format!("Successfully removed {}", backup.display()))
    })
}
