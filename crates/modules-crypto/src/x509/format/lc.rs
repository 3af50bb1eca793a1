//! AWS-LC, from bytes to bytes. Its safe wrapper leaves out most digests, curves and ciphers that certificates use.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int, c_long};
use std::ptr;

use aws_lc_sys as lc;
use rocksalt_wire::owned::Owned;

fn to_der<T>(object: &Owned<T>, encode: unsafe extern "C" fn(*const T, *mut *mut u8) -> c_int) -> Option<Vec<u8>> {
    // SAFETY: the object is live. The first call only measures, and the second writes that many bytes.
    unsafe {
        let mut der = vec![0; encode(object.get(), ptr::null_mut()).try_into().ok()?];
        (encode(object.get(), &mut der.as_mut_ptr()) > 0).then_some(der)
    }
}

fn succeeded(status: c_int) -> Option<()> {
    (status == 1).then_some(())
}

#[derive(Clone, Copy)]
pub struct Digest(*const lc::EVP_MD);

impl Digest {
    /// For Ed25519, which takes the message itself.
    pub const NONE: Self = Self(ptr::null());

    /// Such as `sha256` or `sha3-256`.
    pub fn named(name: &str) -> Option<Self> {
        let name = CString::new(name).ok()?;
        // SAFETY: the name is a live C string, and the result is static.
        let found = unsafe { lc::EVP_get_digestbyname(name.as_ptr()) };
        (!found.is_null()).then_some(Self(found))
    }
}

pub fn hmac(digest: &str, key: &[u8], data: &[u8]) -> Option<Vec<u8>> {
    let (digest, mut mac, mut length) = (Digest::named(digest)?, [0; lc::EVP_MAX_MD_SIZE as usize], 0);
    // SAFETY: each slice goes with its length, and no digest is longer than the buffer.
    let done = unsafe {
        lc::HMAC(digest.0, key.as_ptr().cast(), key.len(), data.as_ptr(), data.len(), mac.as_mut_ptr(), &mut length)
    };
    (!done.is_null()).then(|| mac[..length as usize].to_vec())
}

pub fn pbkdf2(digest: &str, passphrase: &str, salt: &[u8], rounds: u32, length: usize) -> Option<Vec<u8>> {
    let (digest, mut key) = (Digest::named(digest)?, vec![0; length]);
    let (text, out) = (passphrase.as_ptr().cast(), key.as_mut_ptr());
    // SAFETY: each buffer goes with its length.
    succeeded(unsafe {
        lc::PKCS5_PBKDF2_HMAC(text, passphrase.len(), salt.as_ptr(), salt.len(), rounds, digest.0, length, out)
    })?;
    Some(key)
}

#[derive(Clone, Copy)]
pub struct Cipher(*const lc::EVP_CIPHER);

impl Cipher {
    /// Such as `aes-256-cbc`.
    pub fn named(name: &str) -> Option<Self> {
        let text = CString::new(name).ok()?;
        // SAFETY: the name is a live C string, and the result is static.
        let found = unsafe {
            if name == "rc2-40-cbc" { lc::EVP_rc2_40_cbc() } else { lc::EVP_get_cipherbyname(text.as_ptr()) }
        };
        (!found.is_null() && name.ends_with("-cbc")).then_some(Self(found))
    }

    /// Those of its key and of its IV.
    pub fn lengths(self) -> (usize, usize) {
        // SAFETY: the cipher is static.
        unsafe { (lc::EVP_CIPHER_key_length(self.0) as usize, lc::EVP_CIPHER_iv_length(self.0) as usize) }
    }

    /// The key of a PEM block with a `DEK-Info` header.
    pub fn traditional_key(self, passphrase: &str, salt: &[u8; 8]) -> Option<Vec<u8>> {
        let (mut key, mut iv) = (vec![0; self.lengths().0], vec![0; self.lengths().1]);
        let (text, length) = (passphrase.as_ptr(), passphrase.len());
        // SAFETY: the salt has the eight bytes that are read, and the buffers have the cipher's lengths.
        let written = unsafe {
            lc::EVP_BytesToKey(self.0, lc::EVP_md5(), salt.as_ptr(), text, length, 1, key.as_mut_ptr(), iv.as_mut_ptr())
        };
        (written > 0).then_some(key)
    }

    pub fn run(self, encrypt: bool, key: &[u8], iv: &[u8], input: &[u8]) -> Option<Vec<u8>> {
        succeeded((self.lengths() == (key.len(), iv.len())).into())?;
        let (mut output, mut most, mut last) = (vec![0; input.len() + 2 * lc::EVP_MAX_BLOCK_LENGTH as usize], 0, 0);
        // SAFETY: the key and the IV have the cipher's lengths, and the output has room for the padding.
        unsafe {
            let context = Owned::new(lc::EVP_CIPHER_CTX_new(), lc::EVP_CIPHER_CTX_free)?;
            let (state, out) = (context.get(), output.as_mut_ptr());
            succeeded(lc::EVP_CipherInit_ex(
                state,
                self.0,
                ptr::null_mut(),
                key.as_ptr(),
                iv.as_ptr(),
                encrypt.into(),
            ))?;
            succeeded(lc::EVP_CipherUpdate(state, out, &mut most, input.as_ptr(), input.len().try_into().ok()?))?;
            succeeded(lc::EVP_CipherFinal_ex(state, out.add(most.try_into().ok()?), &mut last))?;
        }
        output.truncate((most + last).try_into().ok()?);
        Some(output)
    }
}

pub enum Recipe {
    Rsa { bits: i32 },
    Ec { curve: i32 },
    Ed25519,
}

type Decode = unsafe extern "C" fn(*mut *mut lc::EVP_PKEY, *mut *const u8, c_long) -> *mut lc::EVP_PKEY;

pub struct Key(Owned<lc::EVP_PKEY>);

impl Key {
    pub fn generate(recipe: Recipe) -> Option<Self> {
        let kind = match recipe {
            Recipe::Rsa { .. } => lc::EVP_PKEY_RSA,
            Recipe::Ec { .. } => lc::EVP_PKEY_EC,
            Recipe::Ed25519 => lc::EVP_PKEY_ED25519,
        };
        // SAFETY: the context is live throughout, and the new key is ours.
        unsafe {
            let context = Owned::new(lc::EVP_PKEY_CTX_new_id(kind, ptr::null_mut()), lc::EVP_PKEY_CTX_free)?;
            succeeded(lc::EVP_PKEY_keygen_init(context.get()))?;
            succeeded(match recipe {
                Recipe::Rsa { bits } => lc::EVP_PKEY_CTX_set_rsa_keygen_bits(context.get(), bits),
                Recipe::Ec { curve } => lc::EVP_PKEY_CTX_set_ec_paramgen_curve_nid(context.get(), curve),
                Recipe::Ed25519 => 1,
            })?;
            let mut key = ptr::null_mut();
            succeeded(lc::EVP_PKEY_keygen(context.get(), &mut key))?;
            Owned::new(key, lc::EVP_PKEY_free).map(Self)
        }
    }

    fn decode(der: &[u8], decode: Decode) -> Option<Self> {
        // SAFETY: the bytes go with their length, and the new key is ours.
        let key = unsafe { decode(ptr::null_mut(), &mut der.as_ptr(), der.len().try_into().ok()?) };
        Owned::new(key, lc::EVP_PKEY_free).map(Self)
    }

    /// From PKCS#8, PKCS#1 or SEC 1.
    pub fn private(der: &[u8]) -> Option<Self> {
        Self::decode(der, lc::d2i_AutoPrivateKey)
    }

    pub fn public(spki: &[u8]) -> Option<Self> {
        Self::decode(spki, lc::d2i_PUBKEY)
    }

    pub fn to_pkcs8(&self) -> Option<Vec<u8>> {
        // SAFETY: the key is live, and the result is ours.
        let info = Owned::new(unsafe { lc::EVP_PKEY2PKCS8(self.0.get()) }, lc::PKCS8_PRIV_KEY_INFO_free)?;
        to_der(&info, lc::i2d_PKCS8_PRIV_KEY_INFO)
    }

    pub fn to_spki(&self) -> Option<Vec<u8>> {
        to_der(&self.0, lc::i2d_PUBKEY)
    }

    pub fn bits(&self) -> i32 {
        // SAFETY: the key is live.
        unsafe { lc::EVP_PKEY_bits(self.0.get()) }
    }

    pub fn sign(&self, digest: Digest, message: &[u8]) -> Option<Vec<u8>> {
        // SAFETY: the key and the context are live, and each buffer goes with its length.
        unsafe {
            let context = Owned::new(lc::EVP_MD_CTX_new(), lc::EVP_MD_CTX_free)?;
            succeeded(lc::EVP_DigestSignInit(context.get(), ptr::null_mut(), digest.0, ptr::null_mut(), self.0.get()))?;
            let mut length = lc::EVP_PKEY_size(self.0.get()).try_into().ok()?;
            let mut signature = vec![0; length];
            let out = signature.as_mut_ptr();
            succeeded(lc::EVP_DigestSign(context.get(), out, &mut length, message.as_ptr(), message.len()))?;
            signature.truncate(length);
            Some(signature)
        }
    }

    pub fn verify(&self, digest: Digest, is_pss: bool, message: &[u8], signature: &[u8]) -> Option<()> {
        // SAFETY: as in `sign`. The context owns `settings`.
        unsafe {
            let (context, mut settings) = (Owned::new(lc::EVP_MD_CTX_new(), lc::EVP_MD_CTX_free)?, ptr::null_mut());
            succeeded(lc::EVP_DigestVerifyInit(context.get(), &mut settings, digest.0, ptr::null_mut(), self.0.get()))?;
            if is_pss {
                succeeded(lc::EVP_PKEY_CTX_set_rsa_padding(settings, lc::RSA_PKCS1_PSS_PADDING))?;
                succeeded(lc::EVP_PKEY_CTX_set_rsa_pss_saltlen(settings, lc::RSA_PSS_SALTLEN_AUTO))?;
            }
            let length = signature.len();
            succeeded(lc::EVP_DigestVerify(context.get(), signature.as_ptr(), length, message.as_ptr(), message.len()))
        }
    }
}
