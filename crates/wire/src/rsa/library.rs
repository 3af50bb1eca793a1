//! AWS-LC's RSA. Its safe wrapper leaves out the SHA-1 signatures and the raw operations that Salt's wire needs.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ptr;

use aws_lc_sys as lc;

use crate::owned::Owned;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hash {
    Sha1,
    Sha224,
}

#[derive(Clone, Copy)]
pub enum Padding {
    Oaep(Hash),
    Pkcs1(Hash),
    None,
}

#[derive(Clone, Copy)]
pub enum Operation {
    Encrypt,
    Decrypt,
    /// Of a digest, or of a padded block.
    Sign,
    Recover,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Half<'a> {
    Public,
    /// With its passphrase, which may be empty.
    Private(&'a CStr),
}

fn succeeded(status: i32) -> Option<()> {
    (status == 1).then_some(())
}

pub struct Key(Owned<lc::EVP_PKEY>);

// SAFETY: a key is never changed once made, and the library locks its own caches within it.
unsafe impl Send for Key {}
// SAFETY: as for `Send`.
unsafe impl Sync for Key {}

impl Key {
    fn owning(pointer: *mut lc::EVP_PKEY) -> Option<Self> {
        let key = Owned::new(pointer, lc::EVP_PKEY_free)?;
        // SAFETY: the key is live.
        (unsafe { lc::EVP_PKEY_id(key.get()) } == lc::EVP_PKEY_RSA).then_some(Self(key))
    }

    pub fn generate(bits: i32) -> Option<Self> {
        // SAFETY: the context is live throughout, and the new key is ours.
        unsafe {
            let context =
                Owned::new(lc::EVP_PKEY_CTX_new_id(lc::EVP_PKEY_RSA, ptr::null_mut()), lc::EVP_PKEY_CTX_free)?;
            let mut key = ptr::null_mut();
            succeeded(lc::EVP_PKEY_keygen_init(context.get()))?;
            succeeded(lc::EVP_PKEY_CTX_set_rsa_keygen_bits(context.get(), bits))?;
            succeeded(lc::EVP_PKEY_keygen(context.get(), &mut key))?;
            Self::owning(key)
        }
    }

    pub fn from_pem(pem: &[u8], half: Half<'_>) -> Option<Self> {
        // SAFETY: `pem` outlives the reader. Without a callback, the last argument is the passphrase, only read.
        unsafe {
            let reader =
                Owned::new(lc::BIO_new_mem_buf(pem.as_ptr().cast(), pem.len().try_into().ok()?), lc::BIO_vfree)?;
            let (read, passphrase): (unsafe extern "C" fn(_, _, _, _) -> _, _) = match half {
                Half::Public => (lc::PEM_read_bio_PUBKEY, c""),
                Half::Private(passphrase) => (lc::PEM_read_bio_PrivateKey, passphrase),
            };
            Self::owning(read(reader.get(), ptr::null_mut(), None, passphrase.as_ptr().cast_mut().cast()))
        }
    }

    /// The public half as SPKI, or the whole key as unencrypted PKCS#1.
    pub fn to_pem(&self, private: bool) -> Option<String> {
        // SAFETY: the key and the writer are live, and the writer's contents are copied before it is freed.
        unsafe {
            let writer = Owned::new(lc::BIO_new(lc::BIO_s_mem()), lc::BIO_vfree)?;
            succeeded(if private {
                let rsa = lc::EVP_PKEY_get0_RSA(self.0.get());
                lc::PEM_write_bio_RSAPrivateKey(
                    writer.get(),
                    rsa,
                    ptr::null(),
                    ptr::null_mut(),
                    0,
                    None,
                    ptr::null_mut(),
                )
            } else {
                lc::PEM_write_bio_PUBKEY(writer.get(), self.0.get())
            })?;
            let (mut start, mut length) = (ptr::null(), 0);
            succeeded(lc::BIO_mem_contents(writer.get(), &mut start, &mut length))?;
            String::from_utf8(std::slice::from_raw_parts(start, length).to_vec()).ok()
        }
    }

    /// Big-endian, and as long as every signature and ciphertext.
    pub fn modulus(&self) -> Vec<u8> {
        // SAFETY: an RSA key has a modulus, which lives as long as it, and the buffer has the modulus's size.
        unsafe {
            let modulus = lc::RSA_get0_n(lc::EVP_PKEY_get0_RSA(self.0.get()));
            let mut bytes = vec![0; lc::BN_num_bytes(modulus) as usize];
            lc::BN_bn2bin(modulus, bytes.as_mut_ptr());
            bytes
        }
    }

    pub fn apply(&self, operation: Operation, padding: Padding, input: &[u8]) -> Option<Vec<u8>> {
        type Start = unsafe extern "C" fn(*mut lc::EVP_PKEY_CTX) -> i32;
        type Run = unsafe extern "C" fn(*mut lc::EVP_PKEY_CTX, *mut u8, *mut usize, *const u8, usize) -> i32;
        let (start, run): (Start, Run) = match operation {
            Operation::Encrypt => (lc::EVP_PKEY_encrypt_init, lc::EVP_PKEY_encrypt),
            Operation::Decrypt => (lc::EVP_PKEY_decrypt_init, lc::EVP_PKEY_decrypt),
            Operation::Sign => (lc::EVP_PKEY_sign_init, lc::EVP_PKEY_sign),
            Operation::Recover => (lc::EVP_PKEY_verify_recover_init, lc::EVP_PKEY_verify_recover),
        };
        // SAFETY: the key and the context are live, and `length` tells the library how much room `output` has.
        unsafe {
            let owned = Owned::new(lc::EVP_PKEY_CTX_new(self.0.get(), ptr::null_mut()), lc::EVP_PKEY_CTX_free)?;
            let (context, digest) =
                (owned.get(), |hash| if hash == Hash::Sha1 { lc::EVP_sha1() } else { lc::EVP_sha224() });
            succeeded(start(context))?;
            succeeded(match padding {
                Padding::None => lc::EVP_PKEY_CTX_set_rsa_padding(context, lc::RSA_NO_PADDING),
                Padding::Pkcs1(hash) => lc::EVP_PKEY_CTX_set_signature_md(context, digest(hash)),
                Padding::Oaep(hash) => {
                    succeeded(lc::EVP_PKEY_CTX_set_rsa_padding(context, lc::RSA_PKCS1_OAEP_PADDING))?;
                    lc::EVP_PKEY_CTX_set_rsa_oaep_md(context, digest(hash))
                }
            })?;
            let mut length = usize::try_from(lc::EVP_PKEY_size(self.0.get())).ok()?;
            let mut output = vec![0; length];
            succeeded(run(context, output.as_mut_ptr(), &mut length, input.as_ptr(), input.len()))?;
            output.truncate(length);
            Some(output)
        }
    }
}
