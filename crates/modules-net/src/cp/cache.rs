//! Where Salt keeps copies of files, below `cachedir`.

use std::fs::{self, DirBuilder};
use std::io::{self, BufReader};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rocksalt_core::url::redact;
use rocksalt_core::{Config, Error, IoContext, Result};
use rocksalt_host::files::{self, Access, Replacement};
use rocksalt_host::guarded;
use rocksalt_pycompat::{hashlib, path, url};

const LONGEST_NAME: usize = 255;

pub const PRIVATE: Access = Access { mode: Some(0o600), uid: None, gid: None };

/// `relative` below `folder`, which no `..` leads out of.
fn below(folder: PathBuf, relative: &str) -> PathBuf {
    match path::normpath(&format!("/{relative}")).trim_start_matches('/') {
        "" => folder,
        inner => folder.join(inner),
    }
}

/// For a file from `salt://`.
pub fn served(config: &Config, saltenv: &str, path: &str) -> PathBuf {
    below(below(config.path("cachedir").join("files"), saltenv), path)
}

/// For a file of this machine's.
pub fn local(config: &Config, path: &str) -> PathBuf {
    below(config.path("cachedir").join("localfiles"), path)
}

/// For a download, or a rendered template.
pub fn external(config: &Config, saltenv: &str, address: &str) -> Result<PathBuf> {
    let parts = url::urlparse(address).map_err(|_| Error::invocation(format!("Invalid URL: {}", redact(address))))?;
    let host = parts.netloc.rsplit('@').next().unwrap_or_default();
    let host = if matches!(parts.port(), Ok(Some(_))) { host.replace(':', "") } else { host.to_owned() };
    let mut name = if parts.query.is_empty() { parts.path } else { format!("{}-{}", parts.path, parts.query) };
    if name.len() > LONGEST_NAME {
        name = hashlib::hexdigest("sha256", name.as_bytes())?;
    }
    Ok(below(below(below(config.path("cachedir").join("extrn_files"), saltenv), &host), &name))
}

/// Makes the folders for a cached file, for the owner alone. What was cached in their way, or in the file's, goes.
pub fn make_room(config: &Config, file: &Path) -> Result<()> {
    let (cache, folder) = (config.path("cachedir"), file.parent().unwrap_or(file));
    if file.is_dir() {
        return fs::remove_dir_all(file).on(file);
    }
    if !folder.is_dir() {
        let mut cached = folder.ancestors().take_while(|above| *above != cache);
        if let Some(stale) = cached.find(|above| above.is_file()) {
            fs::remove_file(stale).on(stale)?;
        }
        files::create_dirs(&cache)?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder).on(folder)?;
    }
    Ok(())
}

/// Gives `to` the content of `from`, unless it has it already.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    if same_content(from, to).unwrap_or(false) {
        return Ok(());
    }
    let (mut original, mut replacement) =
        (guarded::open(from).on(from)?, Replacement::of(&files::follow_links(to)?, Access::default())?);
    io::copy(&mut original, replacement.file()).on(to)?;
    replacement.commit()
}

fn same_content(one: &Path, other: &Path) -> io::Result<bool> {
    let open = |path| guarded::open(path).map(BufReader::new);
    Ok(other.metadata()?.len() == one.metadata()?.len() && files::same_bytes(open(one)?, open(other)?)?)
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    #[test]
    fn a_download_is_kept_by_host_path_and_query() {
        let config = Config::from(map! { "cachedir" => "/cache" });
        for (address, place) in [
            ("https://ann:secret@example.test:8443/a/b.tgz?v=1", "example.test8443/a/b.tgz-v=1"),
            ("http://example.test/../../../etc/motd", "example.test/etc/motd"),
        ] {
            assert_eq!(external(&config, "base", address).unwrap(), Path::new("/cache/extrn_files/base").join(place));
        }
    }
}
