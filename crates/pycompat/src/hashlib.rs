//! Hashes, by Python's names for them.

use std::io::{self, BufRead, BufReader, Read};

use sha2::digest::DynDigest;

use crate::{Error, Result};

/// One of the hashes that `hashlib` always has, other than the SHAKEs, which have no fixed length.
#[derive(Clone, Copy, Debug)]
pub struct Algorithm(fn() -> Box<dyn DynDigest>);

impl Algorithm {
    pub const MD5: Self = Self::of::<md5::Md5>();
    pub const SHA1: Self = Self::of::<sha1::Sha1>();
    pub const SHA256: Self = Self::of::<sha2::Sha256>();
    pub const SHA512: Self = Self::of::<sha2::Sha512>();

    const fn of<D: DynDigest + Default + 'static>() -> Self {
        Self(|| Box::<D>::default())
    }

    pub fn from_name(name: &str) -> Result<Self> {
        Ok(match name {
            "md5" => Self::MD5,
            "sha1" => Self::SHA1,
            "sha224" => Self::of::<sha2::Sha224>(),
            "sha256" => Self::SHA256,
            "sha384" => Self::of::<sha2::Sha384>(),
            "sha512" => Self::SHA512,
            "sha3_224" => Self::of::<sha3::Sha3_224>(),
            "sha3_256" => Self::of::<sha3::Sha3_256>(),
            "sha3_384" => Self::of::<sha3::Sha3_384>(),
            "sha3_512" => Self::of::<sha3::Sha3_512>(),
            "blake2b" => Self::of::<blake2::Blake2b512>(),
            "blake2s" => Self::of::<blake2::Blake2s256>(),
            _ => return Err(Error::value_error(format!("unsupported hash type {name}"))),
        })
    }

    pub fn digest(self, bytes: &[u8]) -> Vec<u8> {
        let mut hasher = self.0();
        hasher.update(bytes);
        hasher.finalize().into()
    }

    pub fn hexdigest(self, bytes: &[u8]) -> String {
        hex::encode(self.digest(bytes))
    }

    /// Hashes all that `reader` gives, a piece at a time.
    pub fn hexdigest_reader(self, reader: impl Read) -> io::Result<String> {
        let (mut hasher, mut reader) = (self.0(), BufReader::with_capacity(1 << 16, reader));
        loop {
            let length = match reader.fill_buf() {
                Ok([]) => return Ok(hex::encode(hasher.finalize())),
                Ok(piece) => {
                    hasher.update(piece);
                    piece.len()
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
                Err(error) => return Err(error),
            };
            reader.consume(length);
        }
    }
}

/// `hashlib.new(name, bytes).hexdigest()`.
pub fn hexdigest(name: &str, bytes: &[u8]) -> Result<String> {
    Ok(Algorithm::from_name(name)?.hexdigest(bytes))
}
