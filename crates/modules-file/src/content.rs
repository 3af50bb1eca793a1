//! What a file is to hold.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rocksalt_core::{IoContext, Result, Source, data};
use rocksalt_host::files;
use rocksalt_host::files::same_bytes;
use rocksalt_host::guarded;

/// A file is never read whole, unless it is to be shown in a diff.
#[derive(Clone)]
pub enum Content {
    Bytes(Vec<u8>),
    Rendered(Arc<Source>),
    File(PathBuf),
}

impl Content {
    pub const EMPTY: Self = Self::Bytes(Vec::new());

    fn held(&self) -> Result<&[u8], &Path> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::Rendered(source) => Ok(source.text().as_bytes()),
            Self::File(path) => Err(path),
        }
    }

    /// Up to `limit` bytes from the start.
    pub fn head(&self, limit: usize) -> Result<Cow<'_, [u8]>> {
        self.held().map(|bytes| bytes[..bytes.len().min(limit)].into()).or_else(|path| {
            let mut bytes = Vec::new();
            guarded::open(path).and_then(|file| file.take(limit as u64).read_to_end(&mut bytes)).on(path)?;
            Ok(bytes.into())
        })
    }

    /// Whether the file at `path`, which has `length` bytes, holds just this.
    pub fn is_in(&self, path: &Path, length: u64) -> Result<bool> {
        // The files of /proc and /sys don't tell their true length.
        let is_other_length = |own: u64| own != length && !files::is_kernel_interface(path);
        match self.held() {
            Ok(bytes) if is_other_length(bytes.len() as u64) => Ok(false),
            Ok(bytes) => guarded::open(path).and_then(|file| same_bytes(bytes, buffered(file, length))).on(path),
            Err(source) => {
                let ours = guarded::open(source).on(source)?;
                if is_other_length(ours.metadata().on(source)?.len()) && !files::is_kernel_interface(source) {
                    return Ok(false);
                }
                same_bytes(buffered(ours, length), buffered(guarded::open(path).on(path)?, length)).on(path)
            }
        }
    }

    /// Writes it to `file`, which errors call `path`.
    pub fn write_to(&self, file: &mut File, path: &Path) -> Result<()> {
        match self.held() {
            Ok(bytes) => file.write_all(bytes).on(path),
            Err(source) => io::copy(&mut guarded::open(source).on(source)?, file).map(drop).on(path),
        }
    }

    /// Whether the first `sample` bytes hold a NUL, or too much else that is not text.
    pub fn looks_binary(&self, sample: usize) -> Result<bool> {
        Ok(data::looks_binary(&self.head(sample)?))
    }
}

fn buffered(file: File, length: u64) -> BufReader<File> {
    BufReader::with_capacity(length.clamp(512, 1 << 17) as usize, file)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_difference_in_the_last_of_many_bytes_is_seen() {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut bytes) = (folder.path().join("file"), vec![b'a'; 300_000]);
        fs::write(&path, &bytes).unwrap();
        assert!(Content::Bytes(bytes.clone()).is_in(&path, 300_000).unwrap());
        assert!(Content::File(path.clone()).is_in(&path, 300_000).unwrap());
        bytes[299_999] = b'b';
        assert!(!Content::Bytes(bytes).is_in(&path, 300_000).unwrap());
    }

    #[test]
    fn text_cut_within_a_character_is_still_text() {
        assert!(!Content::Bytes("ééé".into()).looks_binary(5).unwrap());
        assert!(Content::Bytes(b"\xe9\xe9\xe9a".into()).looks_binary(5).unwrap());
        assert!(Content::Bytes(b"text\0".into()).looks_binary(5).unwrap());
    }
}
