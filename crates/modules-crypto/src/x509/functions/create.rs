//! The functions that make or convert something.

use std::path::{Path, PathBuf};

use rocksalt_core::{Dispatch, Error, IoContext, Map, Result, Value, function};

use crate::write_privately;
use crate::x509::authority::Authority;
use crate::x509::certificate::modernized;
use crate::x509::chain::{Packaging, load_certificate};
use crate::x509::format::key::PrivateKey;
use crate::x509::format::pkcs12::Protection;
use crate::x509::format::signed::{Request, RevocationList};
use crate::x509::format::{Encoding, bytes_of, pem};
use crate::x509::output::Destination;
use crate::x509::revocation::ListOrder;
use crate::x509::{Obsolete, refuse_unknown};

/// Issues a certificate. The keywords are those of the state `x509.certificate_managed`.
#[function]
pub fn create_certificate(
    cx: &dyn Dispatch,
    #[arg(flatten)] authority: Authority,
    #[arg(flatten)] packaging: Packaging,
    path: Option<PathBuf>,
    #[arg(default = true)] overwrite: bool,
    #[arg(default)] raw: bool,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    let encoding = packaging.checked()?;
    if let Some(path) = path.as_ref().filter(|path| !overwrite && path.is_file()) {
        return Ok(format!("The file at {} exists and overwrite was set to false", path.display()).into());
    }
    let (certificate, key) = authority.issue(cx, &modernized(kwargs))?;
    Destination { path, raw }.deliver(packaging.pack(certificate, key)?, encoding, Some("Certificate"))
}

/// A certificate in another encoding. PKCS#12 needs its private key.
#[function]
pub fn encode_certificate(
    certificate: Value,
    #[arg(flatten)] packaging: Packaging,
    #[arg(keyword)] private_key: Option<Value>,
    #[arg(keyword)] private_key_passphrase: Option<String>,
    #[arg(keyword, default)] raw: bool,
) -> Result<Value> {
    let encoding = packaging.checked()?;
    if encoding != Encoding::Pkcs12 && private_key.is_some() {
        return Err(Error::invocation("Embedding private keys is only supported for pkcs12 encoding"));
    }
    let key = private_key.map(|key| PrivateKey::load(&key, private_key_passphrase.as_deref())).transpose()?;
    Ok(encoding.returned(packaging.pack(load_certificate(&certificate)?, key)?, raw))
}

/// Issues a revocation list.
#[function]
pub fn create_crl(
    #[arg(flatten)] order: ListOrder,
    #[arg(flatten)] destination: Destination,
    #[arg(keyword)] _text: Option<Value>,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    refuse_unknown(&kwargs)?;
    let encoding = Encoding::among(Encoding::PLAIN, &order.encoding)?;
    destination.deliver(order.sign(order.draft(&order.extensions)?)?.encode(encoding), encoding, Some("CRL"))
}

/// A revocation list as `pem` or `der`.
#[function]
pub fn encode_crl(crl: Value, #[arg(default = "pem")] encoding: &str, #[arg(default)] raw: bool) -> Result<Value> {
    let encoding = Encoding::among(Encoding::PLAIN, encoding)?;
    Ok(encoding.returned(RevocationList::load_plain(&crl)?.encode(encoding), raw))
}

/// Makes a signing request. The keywords give its subject and extensions.
#[function]
pub fn create_csr(
    private_key: Value,
    private_key_passphrase: Option<String>,
    #[arg(default = "sha256")] digest: &str,
    #[arg(default = "pem")] encoding: &str,
    #[arg(flatten)] destination: Destination,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    let (encoding, arguments) = (Encoding::among(Encoding::PLAIN, encoding)?, modernized(kwargs));
    let key = PrivateKey::load(&private_key, private_key_passphrase.as_deref())?;
    let body = Request::draft(&key, &arguments)?;
    let request = Request::sign(&key, arguments.str("digest").unwrap_or(digest), |_| body)?;
    destination.deliver(request.encode(encoding), encoding, Some("CSR"))
}

/// A signing request as `pem` or `der`.
#[function]
pub fn encode_csr(csr: Value, #[arg(default = "pem")] encoding: &str, #[arg(default)] raw: bool) -> Result<Value> {
    let encoding = Encoding::among(Encoding::PLAIN, encoding)?;
    Ok(encoding.returned(Request::load_plain(&csr)?.encode(encoding), raw))
}

/// Makes a private key. Without `path`, it is the return.
#[function]
pub fn create_private_key(
    #[arg(flatten)] order: KeyOrder,
    #[arg(default)] pkcs12_encryption_compat: bool,
    #[arg(flatten)] destination: Destination,
    #[arg(flatten)] obsolete: Obsolete,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    refuse_unknown(&kwargs)?;
    let encoding = Encoding::among(Encoding::OF_KEYS, &order.encoding)?;
    let protection = Protection { passphrase: order.passphrase.as_deref(), compatible: pkcs12_encryption_compat };
    let key = PrivateKey::generate(&order.algo, obsolete.bits.or(order.keysize))?;
    destination.deliver(key.encode(encoding, protection)?, encoding, None)
}

#[derive(rocksalt_core::Args)]
pub struct KeyOrder {
    /// `rsa`, `ec`, `ed25519` or `ed448`.
    #[arg(default = "rsa")]
    pub algo: String,
    /// 2048, 3072 or 4096 for `rsa`, and 256, 384 or 521 for `ec`. By default the least.
    pub keysize: Option<i32>,
    pub passphrase: Option<String>,
    /// `pem`, `der` or `pkcs12`.
    #[arg(default = "pem")]
    pub encoding: String,
}

/// A private key in another encoding, or under another `passphrase`.
#[function]
pub fn encode_private_key(
    private_key: Value,
    #[arg(default = "pem")] encoding: &str,
    passphrase: Option<String>,
    private_key_passphrase: Option<String>,
    #[arg(default)] pkcs12_encryption_compat: bool,
    #[arg(default)] raw: bool,
) -> Result<Value> {
    let encoding = Encoding::among(Encoding::OF_KEYS, encoding)?;
    let protection = Protection { passphrase: passphrase.as_deref(), compatible: pkcs12_encryption_compat };
    let key = PrivateKey::load(&private_key, private_key_passphrase.as_deref())?;
    Ok(encoding.returned(key.encode(encoding, protection)?, raw))
}

/// Writes a PEM entry. Without `overwrite`, a certificate keeps the key and DH parameters that share its file.
#[function]
pub fn write_pem(
    text: Value,
    path: &Path,
    #[arg(default = true)] overwrite: bool,
    pem_type: Option<String>,
) -> Result<String> {
    let mut content = pem::entry(&String::from_utf8_lossy(&bytes_of(&text)?), pem_type.as_deref())?;
    if pem_type.as_deref() == Some("CERTIFICATE") && !overwrite && path.is_file() {
        let old = rocksalt_host::guarded::open(path).and_then(std::io::read_to_string).on(path)?;
        let kept = |kind| pem::entry(&old, Some(kind)).unwrap_or_default();
        content = [kept("(?:[A-Z]+ )?PRIVATE KEY"), content, kept("DH PARAMETERS")].concat();
    }
    write_privately(path, content.as_bytes())?;
    Ok(format!("PEM written to {}", path.display()))
}
