//! Keys and signed documents as bytes. AWS-LC does the arithmetic, but for Ed448, and `der` the encoding.

mod encryption;
pub mod key;
mod lc;
pub mod pem;
pub mod pkcs12;
pub mod pkcs7;
pub mod signed;

use std::path::Path;

use der::asn1::{ObjectIdentifier, OctetString};
use rocksalt_core::{Error, IoContext, Result, Value};
use rocksalt_pycompat::base64::{b64decode, b64encode};

pub const fn oid(dotted: &str) -> ObjectIdentifier {
    ObjectIdentifier::new_unwrap(dotted)
}

pub trait Asn1<T> {
    fn asn1(self) -> Result<T>;
}

impl<T> Asn1<T> for der::Result<T> {
    fn asn1(self) -> Result<T> {
        self.map_err(|error| Error::command(format!("Invalid ASN.1 data: {error}")))
    }
}

pub fn octets(bytes: &[u8]) -> Result<OctetString> {
    OctetString::new(bytes).asn1()
}

pub fn random<const LENGTH: usize>() -> Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Error::command("The system gave no random numbers"))?;
    Ok(bytes)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Der,
    Pem,
    Pkcs7Der,
    Pkcs7Pem,
    Pkcs12,
}

impl Encoding {
    pub const PLAIN: &[Self] = &[Self::Der, Self::Pem];
    pub const OF_KEYS: &[Self] = &[Self::Der, Self::Pem, Self::Pkcs12];
    pub const ALL: &[Self] = &[Self::Der, Self::Pem, Self::Pkcs7Der, Self::Pkcs7Pem, Self::Pkcs12];

    pub fn name(self) -> &'static str {
        ["der", "pem", "pkcs7_der", "pkcs7_pem", "pkcs12"][self as usize]
    }

    pub fn among(valid: &[Self], name: &str) -> Result<Self> {
        valid.iter().copied().find(|encoding| encoding.name() == name).ok_or_else(|| {
            let valid: Vec<_> = valid.iter().map(|encoding| encoding.name()).collect();
            Error::command(format!("Invalid value '{name}' for encoding. Valid: {}", valid.join(", ")))
        })
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Pem | Self::Pkcs7Pem)
    }

    /// What a function returns: the bytes, or else text, which for a binary encoding is Base64.
    pub fn returned(self, bytes: Vec<u8>, raw: bool) -> Value {
        match self.is_text() {
            _ if raw => Value::bytes(bytes),
            true => String::from_utf8_lossy(&bytes).into(),
            false => b64encode(bytes).into(),
        }
    }
}

/// Why bytes did not open. The states act on the difference.
#[derive(Clone, Copy, PartialEq)]
pub enum Unopened {
    WrongPassphrase,
    MissingPassphrase,
    NeedlessPassphrase,
    Malformed(&'static str),
}

impl From<Unopened> for Error {
    fn from(why: Unopened) -> Self {
        Self::invocation(match why {
            Unopened::WrongPassphrase => "Bad decrypt - is the password correct?",
            Unopened::MissingPassphrase => "Private key is encrypted. Please provide a password.",
            Unopened::NeedlessPassphrase => "Private key is unencrypted. Please remove the password.",
            Unopened::Malformed(message) => message,
        })
    }
}

pub fn is_file(source: &Value) -> bool {
    source.as_str().is_some_and(|path| Path::new(path).is_file())
}

/// The bytes that an argument stands for: a file's, or its own as PEM, hexadecimal or Base64.
pub fn bytes_of(source: &Value) -> Result<Vec<u8>> {
    let bytes = match source {
        Value::Str(path) if is_file(source) => return rocksalt_host::guarded::read(&**path).on(&**path),
        Value::Str(text) => match text.strip_prefix("b64:") {
            Some(encoded) => b64decode(encoded).ok(),
            None if pem::is_in(text.as_bytes()) => Some(text.as_bytes().to_vec()),
            None => hex::decode(text.split_whitespace().collect::<String>()).ok().or_else(|| b64decode(&**text).ok()),
        },
        Value::Bytes(bytes) => Some(bytes.to_vec()),
        _ => None,
    };
    bytes.ok_or_else(|| {
        let advice = "You need to pass an existing file, (PEM|hex|base64)-encoded string or raw bytes.";
        with_origin(Error::invocation(format!("Could not load provided source. {advice}")), source)
    })
}

pub fn load<T>(source: &Value, open: impl FnOnce(&[u8]) -> Result<T, Unopened>) -> Result<T> {
    open(&bytes_of(source)?).map_err(|why| with_origin(why.into(), source))
}

/// Names the source only if it is a path, since anything else may be a key.
fn with_origin(error: Error, source: &Value) -> Error {
    match source.as_str() {
        Some(path) if is_file(source) => error.cause(format!("in {path}")),
        Some(path) if path.starts_with('/') && !path.contains('\n') => error.cause(format!("there is no file {path}")),
        _ => error,
    }
}
