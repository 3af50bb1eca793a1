//! The block `rest_cherrypy` of the master's config.

use std::path::{Path, PathBuf};

use rocksalt_core::{Args, Config, Error, IoContext, Map, Result, Span, Value};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

const BLOCK: &str = "rest_cherrypy";

#[derive(Args)]
pub struct Settings {
    #[arg(default = "0.0.0.0")]
    pub host: String,
    #[arg(default = 8000)]
    pub port: u32,
    #[arg(default)]
    pub disable_ssl: bool,
    ssl_crt: Option<PathBuf>,
    ssl_key: Option<PathBuf>,
    ssl_chain: Option<PathBuf>,
    /// Requests that are worked on at once.
    #[arg(default = 100)]
    pub thread_pool: usize,
    #[arg(default = 1048576)]
    pub max_request_body_size: usize,
    #[arg(default = "/")]
    pub root_prefix: String,
    #[arg(default = "/hook")]
    pub webhook_url: String,
    #[arg(default)]
    pub webhook_disable_auth: bool,
    #[arg(default = true)]
    pub enable_sessions: bool,
    /// The only addresses that are served.
    #[arg(default)]
    pub authorized_ips: Vec<String>,
    /// Under `users`, the addresses from which each may log in.
    #[arg(default)]
    pub api_acl: Map,
}

fn place_of(config: &Config, key: &str) -> Option<Span> {
    let own = config.get(BLOCK).and_then(Value::as_map).and_then(|block| block.origin(key));
    own.map(|origin| origin.key.clone()).or(config.span(BLOCK))
}

impl Settings {
    pub fn read(config: &Config) -> Result<Self> {
        let warn = |what: String, span: Option<Span>| Error::unsupported(what).at(span).log_as_ignored();
        for other in ["rest_tornado", "rest_wsgi"].into_iter().filter(|name| config.flag(name)) {
            config.unsupported(other).log_as_ignored();
        }
        let block = config.get(BLOCK).and_then(Value::as_map).ok_or_else(|| {
            Error::invocation(format!("The master's config has no block {BLOCK}"))
                .at(config.span(BLOCK))
                .hint("it takes `port`, `ssl_crt` and `ssl_key`")
        })?;
        let known = Self::SIGNATURE.all();
        for (key, _) in
            block.iter().filter(|(key, value)| value.is_truthy() && !known.iter().any(|known| *key == known.name))
        {
            warn(format!("the setting '{key}' of {BLOCK}"), place_of(config, &key.to_string()));
        }
        if !config.flag("netapi_enable_clients") {
            log::warn!("netapi_enable_clients is empty, so no job can be run");
        }
        Self::from_map(block).map_err(|error| error.at(config.span(BLOCK)))
    }

    pub fn listen(&self, config: &Config) -> Result<std::net::TcpListener> {
        let address = format!("{}:{}", self.host, self.port);
        let port = u16::try_from(self.port).map_err(std::io::Error::other);
        let listener = port.and_then(|port| std::net::TcpListener::bind((self.host.trim_matches(['[', ']']), port)));
        let listener = listener.and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
        listener.on(address).map_err(|error| error.at(place_of(config, "port")))
    }

    /// `None` with `disable_ssl`.
    pub fn tls(&self, config: &Config) -> Result<Option<ServerConfig>> {
        if self.disable_ssl {
            return Ok(None);
        }
        let fault = |key, message: String| Error::invocation(message).at(place_of(config, key));
        let (Some(certificate), Some(key)) = (&self.ssl_crt, &self.ssl_key) else {
            return Err(fault("", "Options 'ssl_crt' and 'ssl_key' are required if SSL is not disabled.".into()));
        };
        let read = |key, file: &Path| std::fs::read(file).on(file).map_err(|error| error.at(place_of(config, key)));
        let certificates = |key, file: &Path| {
            let all: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read(key, file)?).map(|one| one.ok()).collect();
            all.filter(|all| !all.is_empty())
                .ok_or_else(|| fault(key, format!("{} has no certificate in PEM", file.display())))
        };
        let mut chain = certificates("ssl_crt", certificate)?;
        chain.extend(
            self.ssl_chain.as_deref().map(|file| certificates("ssl_chain", file)).transpose()?.unwrap_or_default(),
        );
        let key = PrivateKeyDer::from_pem_slice(&read("ssl_key", key)?)
            .map_err(|_| fault("ssl_key", format!("{} has no unencrypted private key in PEM", key.display())))?;
        ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map(Some)
            .map_err(|error| fault("ssl_key", format!("ssl_crt and ssl_key can't be used together: {error}")))
    }
}
