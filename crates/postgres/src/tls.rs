//! What libpq's `sslmode`, `sslrootcert`, `sslcert` and `sslkey` mean, in `rustls`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rocksalt_core::{Error, IoContext, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;

use crate::Settings;

/// As `sslrootcert`, it stands for the system's authorities.
const SYSTEM: &str = "system";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

pub struct Wishes {
    mode: Mode,
    authorities: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::invocation(format!("TLS to PostgreSQL can't be set up: {why}"))
}

impl Wishes {
    pub fn none() -> Self {
        Self { mode: Mode::Disable, authorities: None, certificate: None, key: None }
    }

    pub fn take(settings: &mut Settings) -> Result<Self> {
        let authorities = settings.take_file("sslrootcert", "~/.postgresql/root.crt");
        let certificate = settings.take_file("sslcert", "~/.postgresql/postgresql.crt");
        let key = settings.take_file("sslkey", "~/.postgresql/postgresql.key");
        let is_system = authorities.as_deref() == Some(Path::new(SYSTEM));
        let mode = match settings.take("sslmode").as_deref() {
            Some("verify-full") => Mode::VerifyFull,
            None if is_system => Mode::VerifyFull,
            Some(_) if is_system => return Err(invalid("sslrootcert=system takes sslmode=verify-full")),
            Some("disable") => return Ok(Self::none()),
            Some("allow") => Mode::Allow,
            Some("prefer") | None => Mode::Prefer,
            Some("require") => Mode::Require,
            Some("verify-ca") => Mode::VerifyCa,
            Some(_) => {
                return Err(invalid("sslmode is none of disable, allow, prefer, require, verify-ca, verify-full"));
            }
        };
        Ok(Self { mode, authorities, certificate, key })
    }

    /// The first to try, and the second.
    pub fn modes(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
        }
    }

    pub fn into_config(self) -> Result<ClientConfig> {
        let trusted = match self.authorities {
            Some(name) if name == Path::new(SYSTEM) => Some(rustls_native_certs::load_native_certs().certs),
            Some(file) => Some(certificates(&file)?),
            None if self.mode < Mode::VerifyCa => None,
            None => return Err(invalid("this sslmode needs an sslrootcert, which is a file or `system`")),
        };
        let (provider, mut roots) = (rustls::crypto::aws_lc_rs::default_provider(), RootCertStore::empty());
        roots.add_parsable_certificates(trusted.iter().flatten().cloned());
        let (algorithms, checks_name) = (provider.signature_verification_algorithms, self.mode == Mode::VerifyFull);
        let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
        let verifier = Arc::new(Verifier { trusted, roots, checks_name, algorithms });
        let builder = builder.map_err(invalid)?.dangerous().with_custom_certificate_verifier(verifier);
        let mut config = match (self.certificate, self.key) {
            (Some(certificate), Some(file)) => {
                let key = PrivateKeyDer::from_pem_slice(&std::fs::read(&file).on(&file)?)
                    .map_err(|_| invalid(format!("{} has no private key without a passphrase", file.display())))?;
                builder.with_client_auth_cert(certificates(&certificate)?, key).map_err(invalid)?
            }
            (Some(_), None) => return Err(invalid("sslcert needs an sslkey")),
            (None, _) => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(config)
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(&std::fs::read(file).on(file)?).map_while(Result::ok).collect();
    if found.is_empty() { Err(invalid(format!("{} has no certificate", file.display()))) } else { Ok(found) }
}

/// The handshake's signature is checked even where the certificate is not, since SCRAM's channel binding rests on it.
#[derive(Debug)]
struct Verifier {
    /// `None` takes any server at its word. As in libpq, authorities that are given are checked in every mode.
    trusted: Option<Vec<CertificateDer<'static>>>,
    roots: RootCertStore,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(own)?;
        // A self-signed certificate is often its own authority, which `rustls` would not let serve.
        if !trusted.iter().any(|known| known == own) {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, chain, now, self.algorithms.all)?;
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
