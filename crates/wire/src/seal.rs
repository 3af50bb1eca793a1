//! Sealing with a symmetric key: AES-192-CBC, then HMAC-SHA256.

use aws_lc_rs::cipher::{
    AES_192, DecryptionContext, PaddedBlockDecryptingKey, PaddedBlockEncryptingKey, UnboundCipherKey,
};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::{constant_time, hmac, rand};
use base64::prelude::{BASE64_STANDARD, Engine};
use rocksalt_core::{Error, Result, Value};

use crate::payload::{self, Dialect};
use crate::violation;

const AES_BYTES: usize = 24;
const HMAC_BYTES: usize = 32;
const IV_BYTES: usize = 16;
/// What follows is msgpack all the same.
const PREFIX: &[u8] = b"pickle::";

fn library_failed(_: Unspecified) -> Error {
    Error::command("the cryptography library failed")
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    rand::generate(&rand::SystemRandom::new()).map(rand::Random::expose).map_err(library_failed)
}

/// 32 hexadecimal digits.
pub fn nonce() -> Result<String> {
    random::<16>().map(hex::encode)
}

/// Compares secrets without telling, by the time that it takes, where they differ.
pub fn same_secret(left: &[u8], right: &[u8]) -> bool {
    constant_time::verify_slices_are_equal(left, right).is_ok()
}

/// The fleet's key, a session's, or a pillar's.
#[derive(Clone)]
pub struct SymmetricKey([u8; AES_BYTES + HMAC_BYTES]);

impl SymmetricKey {
    pub fn generate() -> Result<Self> {
        random().map(Self)
    }

    pub fn from_text(text: &[u8]) -> Result<Self> {
        let bytes = BASE64_STANDARD.decode(text.trim_ascii()).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or_else(|| violation("a symmetric key is not the base64 of 56 bytes"))
    }

    /// The form in which a key is wrapped and stored.
    pub fn text(&self) -> String {
        BASE64_STANDARD.encode(self.0)
    }

    fn parts(&self) -> Result<(UnboundCipherKey, hmac::Key), Unspecified> {
        let (aes, mac) = self.0.split_at(AES_BYTES);
        Ok((UnboundCipherKey::new(&AES_192, aes)?, hmac::Key::new(hmac::HMAC_SHA256, mac)))
    }

    /// A reply has its request's `nonce`; anything else has an empty one.
    pub fn seal(&self, value: &Value, nonce: &str) -> Result<Vec<u8>> {
        self.encrypt(payload::pack_onto([PREFIX, nonce.as_bytes()].concat(), value, Dialect::Wire))
            .map_err(library_failed)
    }

    fn encrypt(&self, mut data: Vec<u8>) -> Result<Vec<u8>, Unspecified> {
        let (aes, mac) = self.parts()?;
        let context = PaddedBlockEncryptingKey::cbc_pkcs7(aes)?.encrypt(&mut data)?;
        let iv: &[u8] = (&context).try_into()?;
        data.splice(..0, iv.iter().copied());
        let tag = hmac::sign(&mac, &data);
        data.extend_from_slice(tag.as_ref());
        Ok(data)
    }

    /// `None` if this key did not seal it.
    pub fn unseal(&self, sealed: &[u8], nonce: &str) -> Result<Option<Value>> {
        let Ok(plain) = self.decrypt(sealed) else { return Ok(None) };
        let packed = plain.strip_prefix(PREFIX).and_then(|rest| rest.strip_prefix(nonce.as_bytes()));
        payload::unpack(packed.ok_or_else(|| violation("the sealed message is not the reply to this request"))?)
            .map(Some)
    }

    fn decrypt(&self, sealed: &[u8]) -> Result<Vec<u8>, Unspecified> {
        let (aes, mac) = self.parts()?;
        let (signed, tag) = sealed.split_last_chunk::<HMAC_BYTES>().ok_or(Unspecified)?;
        hmac::verify(&mac, signed, tag)?;
        let (iv, ciphertext) = signed.split_first_chunk::<IV_BYTES>().ok_or(Unspecified)?;
        let mut data = ciphertext.to_vec();
        let length =
            PaddedBlockDecryptingKey::cbc_pkcs7(aes)?.decrypt(&mut data, DecryptionContext::Iv128(iv.into()))?.len();
        data.truncate(length);
        Ok(data)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_and_nonce_unseal() {
        let (key, nonce) = (SymmetricKey::generate().unwrap(), nonce().unwrap());
        let mut sealed = key.seal(&"hello".into(), &nonce).unwrap();
        let copy = SymmetricKey::from_text(key.text().as_bytes()).unwrap();
        assert_eq!(copy.unseal(&sealed, &nonce).unwrap(), Some("hello".into()));
        assert!(key.unseal(&sealed, &"0".repeat(32)).is_err());
        assert_eq!(SymmetricKey::generate().unwrap().unseal(&sealed, &nonce).unwrap(), None);
        sealed[20] ^= 1;
        assert_eq!(key.unseal(&sealed, &nonce).unwrap(), None);
        assert_eq!(key.unseal(b"bad load", "").unwrap(), None);
    }
}
