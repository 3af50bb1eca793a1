//! Making certificates and signing requests from Salt's arguments.

use std::path::PathBuf;

use der::asn1::Int;
use der::oid::AssociatedOid;
use num_bigint::{BigInt, Sign};
use rocksalt_core::{Args, Error, Map, Result, Value};
use x509_cert::attr::Attribute;
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::request::ExtensionReq;
use x509_cert::time::Validity;

use super::chain::load_certificate;
use super::extensions::{self, KINDS, NETSCAPE, Parties};
use super::format::key::{PrivateKey, PublicKey};
use super::format::signed::{Certificate, CertificateBody, Request, RequestBody};
use super::format::{Asn1, random};
use super::names::{self, ATTRIBUTES};
use super::scalars::{parse_serial, parse_time, time_in};

/// Replaces the names that Salt's first `x509` module used.
pub fn modernized(mut arguments: Map) -> Map {
    let attributes = ATTRIBUTES.iter().flat_map(|it| it.3.iter().map(|old| (it.0, *old)));
    let extensions = KINDS.iter().flat_map(|kind| kind.old_names.iter().map(|old| (kind.name, *old)));
    for (name, old) in attributes.chain(extensions).chain(NETSCAPE).chain([("digest", "algorithm")]) {
        if let Some(value) = arguments.remove(old) {
            arguments.insert(name, value);
        }
    }
    arguments
}

/// Whether a keyword gives a part of the subject or an extension.
pub fn is_content(key: &str) -> bool {
    ATTRIBUTES.iter().any(|attribute| attribute.0 == key)
        || extensions::Kind::named(key, extensions::CERTIFICATE).is_some()
        || NETSCAPE.iter().any(|(name, _)| *name == key)
}

fn subject_in(arguments: &Map) -> Result<Name> {
    names::parse(&arguments.get("subject").filter(|it| it.is_truthy()).cloned().unwrap_or(arguments.clone().into()))
}

/// What a certificate is made from, besides its extensions and the parts of its subject.
#[derive(Args)]
pub struct Order {
    #[arg(default = "sha256")]
    pub digest: String,
    #[arg(default)]
    signing_private_key: Value,
    signing_private_key_passphrase: Option<String>,
    #[arg(default)]
    signing_cert: Value,
    #[arg(default)]
    pub public_key: Value,
    #[arg(default)]
    private_key: Value,
    private_key_passphrase: Option<String>,
    #[arg(default)]
    pub csr: Value,
    _subject: Option<Value>,
    #[arg(default)]
    pub serial_number: Value,
    not_before: Option<String>,
    not_after: Option<String>,
    #[arg(default = 365.0)]
    days_valid: f64,
    copypath: Option<PathBuf>,
    #[arg(default)]
    prepend_cn: bool,
}

/// A certificate before it is signed.
pub struct Draft {
    pub order: Order,
    pub serial_number: Int,
    pub subject: Name,
    pub public_key: PublicKey,
    pub private_key: Option<PrivateKey>,
    /// `None` if it signs itself.
    pub issuer: Option<Certificate>,
    pub extensions: Vec<Extension>,
    /// `None` if another minion holds it.
    signer: Option<PrivateKey>,
}

impl Order {
    pub fn own_key(&self) -> Result<Option<PrivateKey>> {
        let load = || PrivateKey::load(&self.private_key, self.private_key_passphrase.as_deref());
        self.private_key.is_truthy().then(load).transpose()
    }

    fn signer(&self) -> Result<PrivateKey> {
        if self.signing_private_key.is_none() {
            return Err(Error::invocation("Creating a certificate locally at least requires a signing private key."));
        }
        PrivateKey::load(&self.signing_private_key, self.signing_private_key_passphrase.as_deref())
    }

    fn validity(&self) -> Result<Validity> {
        let time = |given: &Option<String>, days| {
            given.as_deref().filter(|it| !it.is_empty()).map_or(time_in(days), parse_time)
        };
        let (from, until) = (time(&self.not_before, 0.0)?, time(&self.not_after, self.days_valid)?);
        if until.to_unix_duration() < from.to_unix_duration() {
            return Err(Error::invocation("The not valid after date must be after the not valid before date."));
        }
        Ok(Validity::new(from, until))
    }
}

impl Draft {
    pub fn new(arguments: &Map, signs_here: bool) -> Result<Self> {
        let order = Order::from_map(arguments)?;
        let signer = signs_here.then(|| order.signer()).transpose()?;
        let serial = match &order.serial_number {
            Value::None => BigInt::from_bytes_be(Sign::Plus, &random::<20>()?) >> 1,
            given => parse_serial(given)?,
        };
        let request = order.csr.is_truthy().then(|| Request::load_plain(&order.csr)).transpose()?;
        let issuer = order.signing_cert.is_truthy().then(|| load_certificate(&order.signing_cert)).transpose()?;
        let private_key = if issuer.is_none() { signer.clone() } else { order.own_key()? };
        let public_key = match (&private_key, &request) {
            (Some(key), _) => key.public.clone(),
            _ if order.public_key.is_truthy() => PublicKey::load(&order.public_key)?,
            (_, Some(request)) => request.public_key(),
            _ => {
                return Err(Error::invocation(
                    "This certificate is not self-signed (signing_cert is set) and thus needs public_key, private_key \
                     or csr to derive public key to sign",
                ));
            }
        };
        if let (Some(issuer), Some(signer)) = (&issuer, &signer) {
            require_pair(issuer, signer)?;
        }
        let (subject, parties) =
            (subject_in(arguments)?, Parties { subject: Some(&public_key), issuer: issuer.as_ref() });
        let mut extensions = extensions::among(arguments, extensions::CERTIFICATE, parties)?;
        extensions::adopt(&mut extensions, &request.map_or(Ok(Vec::new()), |request| request.extensions())?);
        let serial_number = Int::new(&serial.to_signed_bytes_be()).asn1()?;
        Ok(Self { order, serial_number, subject, public_key, private_key, issuer, extensions, signer })
    }

    pub fn issuer_name(&self) -> &Name {
        self.issuer.as_ref().map_or(&self.subject, |issuer| &issuer.body.subject)
    }

    pub fn sign(&self) -> Result<Certificate> {
        let (signer, validity) = (self.signer.clone().map_or_else(|| self.order.signer(), Ok)?, self.order.validity()?);
        let certificate = Certificate::sign(&signer, &self.order.digest, |signature| CertificateBody {
            version: 2,
            serial_number: self.serial_number.clone(),
            signature,
            issuer: self.issuer_name().clone(),
            validity,
            subject: self.subject.clone(),
            public_key: self.public_key.0.clone(),
            issuer_id: None,
            subject_id: None,
            extensions: Some(self.extensions.clone()).filter(|all| !all.is_empty()),
        })?;
        if let Some(folder) = self.order.copypath.as_ref().filter(|folder| !folder.as_os_str().is_empty()) {
            let name = names::to_map(&self.subject).str("CN").map(|name| format!("{}-", name.replace('/', "_")));
            let prefix = name.filter(|_| self.order.prepend_cn).unwrap_or_default();
            let serial = BigInt::from_signed_bytes_be(self.serial_number.as_bytes());
            crate::write_privately(&folder.join(format!("{prefix}{serial:x}.crt")), certificate.to_pem().as_bytes())?;
        }
        Ok(certificate)
    }
}

pub fn require_pair(certificate: &Certificate, key: &PrivateKey) -> Result<()> {
    if certificate.public_key() != key.public {
        return Err(Error::invocation("Signing private key does not match the certificate's public key"));
    }
    Ok(())
}

impl Request {
    pub fn draft(key: &PrivateKey, arguments: &Map) -> Result<RequestBody> {
        let (subject, parties) = (subject_in(arguments)?, Parties { subject: Some(&key.public), issuer: None });
        let wanted = Some(extensions::among(arguments, extensions::REQUEST, parties)?).filter(|all| !all.is_empty());
        let attribute = wanted.map(|all| Attribute::try_from(ExtensionReq(all))).transpose().asn1()?;
        let attributes = Some(Vec::from_iter(attribute).try_into().asn1()?);
        Ok(RequestBody { version: 0, subject, public_key: key.public.0.clone(), attributes })
    }

    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.body.public_key.clone())
    }

    pub fn extensions(&self) -> Result<Vec<Extension>> {
        self.body.extensions()
    }
}

impl RequestBody {
    pub fn extensions(&self) -> Result<Vec<Extension>> {
        let attribute = self.attributes.iter().flat_map(|all| all.iter()).find(|it| it.oid == ExtensionReq::OID);
        attribute.and_then(|it| it.values.iter().next()).map_or(Ok(Vec::new()), |value| value.decode_as().asn1())
    }
}
