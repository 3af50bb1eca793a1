//! Hashing passwords.

use std::fs::File;
use std::io::Read;

use rocksalt_core::{Error, IoContext, Result, function};
use rocksalt_host::crypt;

struct Method {
    name: &'static str,
    /// What a hash starts with.
    prefix: &'static str,
    /// Goes in front of a salt that we choose.
    cost: &'static str,
    salt_length: usize,
}

const METHODS: [Method; 5] = [
    Method { name: "sha512", prefix: "$6$", cost: "", salt_length: 16 },
    Method { name: "sha256", prefix: "$5$", cost: "", salt_length: 16 },
    Method { name: "blowfish", prefix: "$2b$", cost: "12$", salt_length: 22 },
    Method { name: "md5", prefix: "$1$", cost: "", salt_length: 8 },
    Method { name: "crypt", prefix: "", cost: "", salt_length: 2 },
];

/// A hash for `/etc/shadow`, or `None` if the salt does not suit the algorithm.
#[function]
pub fn gen_password(
    password: &str,
    /// By default, a random one.
    crypt_salt: Option<String>,
    /// `sha512`, `sha256`, `blowfish`, `md5` or `crypt`.
    #[arg(default = "sha512")]
    algorithm: &str,
) -> Result<Option<String>> {
    let method = METHODS.iter().find(|method| method.name == algorithm).ok_or_else(|| {
        let known = rocksalt_core::Value::from_iter(METHODS.map(|method| method.name));
        Error::invocation(format!(
            "Cannot hash using '{algorithm}' hash algorithm. Natively supported algorithms are: {known}."
        ))
    })?;
    let salt = match crypt_salt {
        Some(salt) => salt,
        None => method.cost.to_owned() + &random_salt(method.salt_length)?,
    };
    crypt(password, &format!("{}{salt}", method.prefix))
}

/// Hashes with the salt of the `current` hash where it can, so that the same password is no change.
pub fn hash_like(password: &str, current: &str) -> Result<String> {
    let (salt, algorithm) = match current.split('$').collect::<Vec<_>>()[..] {
        [_, "1", salt, _] => (Some(salt), "md5"),
        [_, "5", salt, _] => (Some(salt), "sha256"),
        [_, "6", salt, _] => (Some(salt), "sha512"),
        _ => (None, "sha512"),
    };
    gen_password(password, salt.map(String::from), algorithm)?
        .ok_or_else(|| Error::failed("The password could not be hashed with the salt of the present one"))
}

fn random_salt(length: usize) -> Result<String> {
    const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    const RANDOM: &str = "/dev/urandom";
    let mut bytes = vec![0; length];
    File::open(RANDOM).and_then(|mut random| random.read_exact(&mut bytes)).on(RANDOM)?;
    Ok(bytes.into_iter().map(|byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()])).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_password_gives_another_hash() {
        let first = hash_like("secret", "!").unwrap();
        assert!(first.starts_with("$6$"));
        assert_eq!(hash_like("secret", &first).unwrap(), first);
        assert_ne!(hash_like("other", &first).unwrap(), first);
    }
}
