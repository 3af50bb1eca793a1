//! The files that state runs keep in `cachedir`. They are MessagePack, in Salt's own layout.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use rocksalt_core::{Error, IoContext, Result, Value};
use rocksalt_wire::payload::{pack, unpack};
use tempfile::NamedTempFile;

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Value>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.on(path)?,
    };
    let damaged = |error: Error| Error::command(format!("{} is damaged", path.display())).cause(error.message());
    unpack(&bytes).map(Some).map_err(|error| damaged(error).hint("remove it"))
}

/// Replaces a file whole, for its owner's eyes only. It is not synced: a reader must expect damage.
pub fn write(path: &Path, value: &Value) -> Result<()> {
    stage(path.parent().unwrap_or(path), value)?.persist(path).map(drop).on(path)
}

/// Writes a file in `folder` under a temporary name.
pub fn stage(folder: &Path, value: &Value) -> Result<NamedTempFile> {
    rocksalt_host::files::create_dirs(folder)?;
    let mut staged = tempfile::Builder::new().prefix(".rocksalt-").tempfile_in(folder).on(folder)?;
    staged.write_all(&pack(value)).on(folder)?;
    Ok(staged)
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.on(path),
    }
}

/// The names in a folder, in order. A folder that can't be read has none.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

#[cfg(test)]
mod tests {
    use rocksalt_core::{list, map};

    use super::*;

    #[test]
    fn data_survives_and_damage_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let (path, value) = (folder.path().join("new/high.cache.p"), Value::from(map! { "a" => list![1, "é"] }));
        assert_eq!(read(&path).unwrap(), None);
        write(&path, &value).unwrap();
        assert_eq!(read(&path).unwrap(), Some(value));
        fs::write(&path, "not a cache").unwrap();
        assert!(read(&path).unwrap_err().message().ends_with("high.cache.p is damaged"));
    }
}
