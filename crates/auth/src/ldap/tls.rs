//! Which LDAP servers to trust.

use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

pub fn settings(verifies: bool) -> io::Result<ClientConfig> {
    let ciphers = Arc::new(crypto::aws_lc_rs::default_provider());
    let credulous = Arc::new(Credulous(ciphers.signature_verification_algorithms));
    let builder =
        ClientConfig::builder_with_provider(ciphers).with_safe_default_protocol_versions().map_err(io::Error::other)?;
    if !verifies {
        return Ok(builder.dangerous().with_custom_certificate_verifier(credulous).with_no_client_auth());
    }
    let certificates = match openldap_bundle() {
        Some(file) => CertificateDer::pem_file_iter(&file)
            .and_then(Iterator::collect)
            .map_err(|error| io::Error::other(format!("{file}: {error}")))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut authorities = RootCertStore::empty();
    authorities.add_parsable_certificates(certificates);
    Ok(builder.with_root_certificates(authorities).with_no_client_auth())
}

/// The authorities that OpenLDAP's library is told to trust, which is where Salt has them from.
fn openldap_bundle() -> Option<String> {
    let in_file = |file| {
        let text = std::fs::read_to_string(file).ok()?;
        let mut settings = text.lines().filter_map(|line| line.trim().split_once(char::is_whitespace));
        settings.rfind(|(name, _)| name.eq_ignore_ascii_case("TLS_CACERT")).map(|(_, path)| path.trim().to_owned())
    };
    let configured = || ["/etc/ldap/ldap.conf", "/etc/openldap/ldap.conf"].into_iter().find_map(in_file);
    std::env::var("LDAPTLS_CACERT").ok().or_else(configured)
}

/// For `auth.ldap.no_verify`: any certificate will do. So the handshake's signature goes unchecked too, since `rustls`
/// would refuse a certificate of X.509 version 1 over it.
#[derive(Debug)]
struct Credulous(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Credulous {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
