//! Reading all of a file that a user names, which may be huge or, like `/dev/zero`, have no end.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A file or a program's output that is held in memory must be smaller than this.
/// It is a byte short of 1 GiB, since a buffer that is full would be doubled once more.
pub const MAX_HELD_BYTES: usize = (1 << 30) - 1;

pub fn read_whole(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    read_open(File::open(path)?)
}

pub fn read_open(file: File) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    read_rest(file, size)
}

/// `expected` is the size, if that is known, and else 0.
pub fn read_rest(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    if expected < MAX_HELD_BYTES as u64 {
        let mut bytes = Vec::with_capacity(expected as usize);
        if reader.take(MAX_HELD_BYTES as u64).read_to_end(&mut bytes)? < MAX_HELD_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::new(io::ErrorKind::FileTooLarge, "Too large to read into memory, where the limit is 1 GiB"))
}
