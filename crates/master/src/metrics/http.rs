//! The listener for `/metrics` and `/health`.

use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use rocksalt_core::{Config, Error, IoContext, Jid, Result, Value, map};
use rocksalt_pycompat::json;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::Master;
use crate::requests::Requests;

const SETTING: &str = "rocksalt_metrics";
/// Salt's defaults.
const HOST: &str = "127.0.0.1";
const PORT: u16 = 9464;
const MAX_CONNECTIONS: usize = 64;
const MAX_REQUEST_BYTES: usize = 16 << 10;
const CONNECTION_TIME: Duration = Duration::from_secs(10);
const STORE_TIME: Duration = Duration::from_secs(3);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The setting that asks for the listener, and its address.
fn address(config: &Config) -> Option<(&'static str, String)> {
    let address = match config.get(SETTING).filter(|given| given.is_truthy()).map(Value::to_string) {
        Some(given) if given == "True" => format!("{HOST}:{PORT}"),
        Some(given) if given.trim_start_matches(':').parse::<u32>().is_ok() => {
            format!("{HOST}:{}", given.trim_start_matches(':'))
        }
        Some(given) => given,
        None => return salts_address(config).map(|address| ("metrics", address)),
    };
    Some((SETTING, address))
}

fn salts_address(config: &Config) -> Option<String> {
    let metrics = config.get("metrics")?.as_map().filter(|metrics| metrics.flag("enabled"))?;
    let exporter = metrics.str("exporter").unwrap_or("otlp-http");
    if !exporter.eq_ignore_ascii_case("prometheus") {
        let error = Error::unsupported(format!("the metrics exporter '{exporter}'"));
        log::warn!("{error}, so it has no effect. The exporter 'prometheus' is supported");
        return None;
    }
    let part = |name: &str| metrics.get("prometheus")?.get(name).map(Value::to_string);
    let (host, port) = (part("host").unwrap_or(HOST.into()), part("port").unwrap_or(PORT.to_string()));
    Some(if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") })
}

pub fn serve(master: &Arc<Master>, requests: &Arc<Requests>) -> Result<()> {
    let Some((setting, address)) = address(&master.config) else { return Ok(()) };
    let listener = std::net::TcpListener::bind(&address)
        .and_then(|listener| listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener)));
    let listener = listener.on(&address).map_err(|error| {
        error.at(master.config.span(setting)).hint(format!("`{setting}` takes a free port of this machine"))
    })?;
    master.bus.metrics.switch_on();
    let site = Site { master: Arc::clone(master), requests: Arc::clone(requests), probe: Semaphore::new(1).into() };
    tokio::spawn(accept(listener, site.into()));
    log::info!("Metrics are served on {address}");
    Ok(())
}

async fn accept(listener: TcpListener, site: Arc<Site>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let Ok((stream, _)) =
            listener.accept().await.inspect_err(|error| log::error!("No metrics are served: {error}"))
        else {
            tokio::time::sleep(Duration::from_secs(1)).await;
            continue;
        };
        let site = Arc::clone(&site);
        let service = service_fn(move |request| {
            Arc::clone(&site).answer(request.method().clone(), request.uri().path().to_owned())
        });
        let mut http = http1::Builder::new();
        let talk =
            http.keep_alive(false).max_buf_size(MAX_REQUEST_BYTES).serve_connection(TokioIo::new(stream), service);
        tokio::spawn(async move {
            let _place = place;
            timeout(CONNECTION_TIME, talk).await
        });
    }
}

struct Site {
    master: Arc<Master>,
    requests: Arc<Requests>,
    /// A store that hangs is to hold up one thread, and not one for each request.
    probe: Arc<Semaphore>,
}

impl Site {
    async fn answer(self: Arc<Self>, method: Method, path: String) -> hyper::http::Result<Response<String>> {
        let reply =
            |status, kind, body| Response::builder().status(status).header(header::CONTENT_TYPE, kind).body(body);
        let note = |status, text: &str| reply(status, "text/plain; charset=utf-8", format!("{text}\n"));
        match path.trim_end_matches('/') {
            _ if !matches!(method, Method::GET | Method::HEAD) => note(StatusCode::METHOD_NOT_ALLOWED, "Use GET"),
            "/metrics" => match spawn_blocking(move || super::page(&self.master, &self.requests)).await {
                Ok(Ok(page)) => reply(StatusCode::OK, OPEN_METRICS, page),
                _ => note(StatusCode::INTERNAL_SERVER_ERROR, "The metrics could not be gathered"),
            },
            "/health" => {
                let (status, body) = match timeout(STORE_TIME, self.read_store()).await.ok().flatten() {
                    Some(Ok(())) => (StatusCode::OK, map! { "status" => "ok" }),
                    failure => {
                        let silence = || format!("the store gave no answer in {} seconds", STORE_TIME.as_secs());
                        let cause = failure.and_then(Result::err).map_or_else(silence, |error| error.to_string());
                        (StatusCode::SERVICE_UNAVAILABLE, map! { "status" => "unavailable", "cause" => cause })
                    }
                };
                let body = json::dumps(&body.into(), &json::Options::default()).unwrap_or_default();
                reply(status, "application/json", body + "\n")
            }
            _ => note(StatusCode::NOT_FOUND, "There are /metrics and /health"),
        }
    }

    async fn read_store(&self) -> Option<Result<()>> {
        let (turn, master) = (Arc::clone(&self.probe).acquire_owned().await.ok()?, Arc::clone(&self.master));
        spawn_blocking(move || (master.store.job(&Jid::generate()).map(drop), turn).0).await.ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_is_on_loopback_unless_it_says_otherwise() {
        let of = |settings: rocksalt_core::Map| {
            address(&Config::from(settings)).map(|(_, address)| address).unwrap_or_default()
        };
        for (given, meant) in
            [(Value::from(true), "127.0.0.1:9464"), (80.into(), "127.0.0.1:80"), (":80".into(), "127.0.0.1:80")]
        {
            assert_eq!(of(map! { SETTING => given }), meant);
        }
        assert_eq!([of(map! { SETTING => "[::]:80" }), of(map! { SETTING => false })], ["[::]:80", ""]);
        let salts = |enabled: bool| map! { "enabled" => enabled, "exporter" => "prometheus", "prometheus" => map! { "host" => "::1" } };
        assert_eq!([true, false].map(|enabled| of(map! { "metrics" => salts(enabled) })), ["[::1]:9464", ""]);
    }
}
