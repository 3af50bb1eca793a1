//! The `hashutil` module: digests, signatures and Base64.

use std::fs::File;
use std::path::Path;

use hmac::digest::{Digest, core_api::BlockSizeUser};
use hmac::{Mac, SimpleHmac};
use rocksalt_core::{Error, IoContext, Module, Result, Value, function};
use rocksalt_host::files::{self, Access};
use rocksalt_pycompat::base64;
use rocksalt_pycompat::hashlib::Algorithm;

use crate::bytes_of;

pub static MODULE: Module = Module {
    functions: &[
        DIGEST,
        DIGEST_FILE,
        MD5_DIGEST,
        SHA256_DIGEST,
        SHA512_DIGEST,
        BASE64_B64ENCODE,
        BASE64_B64DECODE,
        BASE64_B64DECODE.alias("base64_decodestring"),
        BASE64_ENCODESTRING,
        BASE64_ENCODEFILE,
        BASE64_DECODEFILE,
        HMAC_SIGNATURE,
        HMAC_COMPUTE,
        GITHUB_SIGNATURE,
    ],
    ..Module::named("hashutil")
};

fn algorithm(checksum: &str) -> Result<Algorithm> {
    match checksum {
        "md5" | "sha256" | "sha512" => Ok(Algorithm::from_name(checksum)?),
        _ => Err(Error::command(format!("Hash func '{checksum}' is not supported."))),
    }
}

/// Returns the `md5`, `sha256` or `sha512` digest of a string.
#[function(pure)]
fn digest(instr: Value, #[arg(default = "md5")] checksum: &str) -> Result<String> {
    Ok(algorithm(checksum)?.hexdigest(bytes_of(&instr)?))
}

/// Returns the `md5`, `sha256` or `sha512` digest of a file.
#[function]
fn digest_file(infile: &Path, #[arg(default = "md5")] checksum: &str) -> Result<String> {
    if !infile.is_file() {
        return Err(Error::command(format!("File path '{}' not found.", infile.display())));
    }
    algorithm(checksum)?.hexdigest_reader(File::open(infile).on(infile)?).on(infile)
}

/// Returns the MD5 digest of a string.
#[function(pure)]
fn md5_digest(instr: Value) -> Result<String> {
    digest(instr, "md5")
}

/// Returns the SHA-256 digest of a string.
#[function(pure)]
fn sha256_digest(instr: Value) -> Result<String> {
    digest(instr, "sha256")
}

/// Returns the SHA-512 digest of a string.
#[function(pure)]
fn sha512_digest(instr: Value) -> Result<String> {
    digest(instr, "sha512")
}

/// Encodes a string as one line of Base64.
#[function(pure)]
fn base64_b64encode(instr: Value) -> Result<String> {
    bytes_of(&instr).map(base64::b64encode)
}

/// Decodes Base64: to text if the result is UTF-8, and else to bytes.
#[function(pure)]
fn base64_b64decode(instr: Value) -> Result<Value> {
    let decoded = base64::b64decode(bytes_of(&instr)?)?;
    Ok(String::from_utf8(decoded).map_or_else(|binary| Value::bytes(binary.into_bytes()), Value::from))
}

/// Encodes a string as Base64, in lines of 76 characters.
#[function(pure)]
fn base64_encodestring(instr: Value) -> Result<String> {
    bytes_of(&instr).map(base64::encodebytes)
}

/// Encodes a file as Base64, in lines of 76 characters.
#[function]
fn base64_encodefile(fname: &Path) -> Result<String> {
    rocksalt_core::whole_file::read_whole(fname).on(fname).map(base64::encodebytes)
}

/// Decodes lines of Base64 into a file.
#[function]
fn base64_decodefile(instr: &str, outfile: &Path) -> Result<bool> {
    let lines = instr.lines().map(base64::b64decode).collect::<Result<Vec<_>, _>>()?;
    files::write(outfile, &lines.concat(), Access::default())?;
    Ok(true)
}

fn sign<D: Digest + BlockSizeUser>(message: &Value, key: &Value) -> Result<Vec<u8>> {
    let mac = SimpleHmac::<D>::new_from_slice(bytes_of(key)?).map_err(|error| Error::invocation(error.to_string()))?;
    Ok(mac.chain_update(bytes_of(message)?).finalize().into_bytes().to_vec())
}

/// Compares digests, so that the time taken says nothing of how much of a signature is right.
fn is_same(valid: &str, challenge: &[u8]) -> bool {
    Algorithm::SHA256.digest(valid.as_bytes()) == Algorithm::SHA256.digest(challenge)
}

/// Whether `challenge_hmac` is the string's HMAC-SHA256, in Base64.
#[function(pure)]
fn hmac_signature(string: Value, shared_secret: Value, challenge_hmac: Value) -> Result<bool> {
    Ok(is_same(&base64::b64encode(sign::<sha2::Sha256>(&string, &shared_secret)?), bytes_of(&challenge_hmac)?))
}

/// Returns the string's HMAC-SHA256, in hexadecimal.
#[function(pure)]
fn hmac_compute(string: Value, shared_secret: Value) -> Result<String> {
    sign::<sha2::Sha256>(&string, &shared_secret).map(hex::encode)
}

/// Whether a webhook's signature, such as `sha256=0a1b...`, is right.
#[function(pure)]
fn github_signature(string: Value, shared_secret: Value, challenge_hmac: &str) -> Result<bool> {
    let (sign, challenge): (fn(&Value, &Value) -> _, _) = match challenge_hmac.split_once('=') {
        Some(("md5", challenge)) => (sign::<md5::Md5>, challenge),
        Some(("sha1", challenge)) => (sign::<sha1::Sha1>, challenge),
        Some(("sha224", challenge)) => (sign::<sha2::Sha224>, challenge),
        Some(("sha256", challenge)) => (sign::<sha2::Sha256>, challenge),
        Some(("sha384", challenge)) => (sign::<sha2::Sha384>, challenge),
        Some(("sha512", challenge)) => (sign::<sha2::Sha512>, challenge),
        _ => {
            return Err(Error::invocation(
                "challenge_hmac must start with md5=, sha1= or a SHA-2 name such as sha256=",
            ));
        }
    };
    Ok(is_same(&hex::encode(sign(&string, &shared_secret)?), challenge.as_bytes()))
}
