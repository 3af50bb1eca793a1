//! The config's proxy. TLS goes through a tunnel, and a plain request is handed to the proxy itself.

use rocksalt_core::{Config, Value};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport};
use ureq::{Agent, Error, Proxy, ProxyProtocol};

use super::client::{Failure, basic_authorization};

/// As in Salt, the environment's proxy is not used.
pub fn configured(config: &Config, host: &str) -> Result<Option<Proxy>, Failure> {
    let setting = |key| config.get(key).filter(|value| value.is_truthy()).map(Value::to_string);
    let exempt = config.get("no_proxy").is_some_and(|hosts| hosts.one_or_many().iter().any(|name| *name == host));
    let (Some(server), Some(port), false) = (setting("proxy_host"), setting("proxy_port"), exempt) else {
        return Ok(None);
    };
    let invalid = || Failure::from("Invalid proxy_host, proxy_port, proxy_username or proxy_password");
    let mut proxy = Proxy::builder(ProxyProtocol::Http).host(&server).port(port.parse().map_err(|_| invalid())?);
    if let (Some(user), Some(password)) = (setting("proxy_username"), setting("proxy_password")) {
        proxy = proxy.username(&user).password(&password);
    }
    proxy.build().map(Some).map_err(|_| invalid())
}

/// `settings` must keep no idle connections, since only the first request on one is forwarded.
pub fn agent(settings: ureq::config::Config) -> Agent {
    Agent::with_parts(settings, Forwarder::default(), DefaultResolver::default())
}

/// `ureq` alone would tunnel plain requests too, and most proxies allow tunnels only to port 443.
#[derive(Debug, Default)]
struct Forwarder(DefaultConnector);

impl Connector for Forwarder {
    type Out = Box<dyn Transport>;

    fn connect(&self, details: &ConnectionDetails, chained: Option<()>) -> Result<Option<Self::Out>, Error> {
        let (Some(proxy), Some(authority), false) =
            (details.config.proxy(), details.uri.authority(), details.needs_tls())
        else {
            return self.0.connect(details, chained);
        };
        let direct = Agent::config_builder().proxy(None).build();
        let to_proxy = ConnectionDetails {
            uri: proxy.uri(),
            addrs: details.resolver.resolve(proxy.uri(), &direct, details.timeout)?,
            config: &direct,
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        let authorization =
            proxy.username().zip(proxy.password()).map(|(user, password)| basic_authorization(user, password));
        let origin = Some(format!("http://{authority}"));
        Ok(self.0.connect(&to_proxy, None)?.map(|inner| Box::new(Forwarded { inner, origin, authorization }) as _))
    }
}

/// A connection to the proxy, on which the request names its whole address.
struct Forwarded {
    inner: Box<dyn Transport>,
    /// `None` once the request's first line has gone.
    origin: Option<String>,
    authorization: Option<String>,
}

impl std::fmt::Debug for Forwarded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.fmt(f)
    }
}

impl Transport for Forwarded {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let Some(origin) = self.origin.take() else { return self.inner.transmit_output(amount, timeout) };
        let output = self.inner.buffers().output();
        let mut head = output[..amount].to_vec();
        if let (Some(token), Some(end)) = (&self.authorization, head.iter().position(|byte| *byte == b'\r')) {
            head.splice(end..end, format!("\r\nProxy-Authorization: {token}").into_bytes());
        }
        if let Some(start) = head.iter().position(|byte| *byte == b'/') {
            head.splice(start..start, origin.into_bytes());
        }
        for part in head.chunks(output.len()) {
            self.inner.buffers().output()[..part.len()].copy_from_slice(part);
            self.inner.transmit_output(part.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.inner.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }
}
