//! The port, and the bounds on its connections' number, time and memory.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{self, Body, Bytes};
use hyper::server::conn::http1;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use nix::sys::socket::{setsockopt, sockopt};
use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::{Config, IoContext, Result, Store};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::incoming::Incoming;
use crate::quota::Quota;
use crate::reply::{Content, Refusal};
use crate::settings::Settings;
use crate::{Api, events, routes};

const MAX_CONNECTIONS: usize = 500;
const CONNECTIONS_PER_ADDRESS: usize = 250;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// For a TLS handshake, and for each request's headers. An idle connection is closed after that long too.
const HEAD_TIME: Duration = Duration::from_secs(10);
const BODY_TIME: Duration = Duration::from_secs(30);
/// How long a client may take nothing of its reply.
const STALL_MILLISECONDS: u32 = 30_000;
/// How long a stop waits for the requests under way.
const GRACE: Duration = Duration::from_secs(2);

/// Runs the API. `ready` is called once it listens, and gets what stops it.
pub fn serve(config: Config, store: Arc<dyn Store>, ready: impl FnOnce(Box<dyn FnOnce() + Send>)) -> Result<()> {
    let settings = Settings::read(&config)?;
    let (tls, listener) = (settings.tls(&config)?.map(|tls| Arc::new(tls).into()), settings.listen(&config)?);
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().thread_stack_size(STACK_BYTES).max_blocking_threads(settings.thread_pool.max(1));
    let runtime = builder.build().on("the event loop")?;
    let api = Arc::new(Api { config, settings, store, streams: events::quota(), hooks: Default::default() });
    runtime.block_on(async {
        tokio::spawn(accept(TcpListener::from_std(listener).on("the API's port")?, tls, api));
        let (stop, stopped) = oneshot::channel::<()>();
        log::info!("The API is listening");
        ready(Box::new(|| drop(stop)));
        let _ = stopped.await;
        Result::<_>::Ok(())
    })?;
    runtime.shutdown_timeout(GRACE);
    Ok(())
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, api: Arc<Api>) {
    let connections = Quota::new(MAX_CONNECTIONS, CONNECTIONS_PER_ADDRESS);
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok((stream, peer)) => (stream, peer.ip().to_canonical()),
            Err(error) => {
                log::error!("Could not accept a connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let Some(share) = connections.take(peer) else {
            log::info!("The connection from {peer} is closed: there are too many");
            continue;
        };
        let talking = talk(stream, tls.clone(), peer, Arc::clone(&api));
        tokio::spawn(async move {
            let _share = share;
            if let Err(error) = talking.await {
                log::info!("The connection from {peer} is closed: {error}");
            }
        });
    }
}

async fn talk(stream: TcpStream, tls: Option<TlsAcceptor>, peer: IpAddr, api: Arc<Api>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    setsockopt(&stream, sockopt::KeepAlive, &true)?;
    setsockopt(&stream, sockopt::TcpUserTimeout, &STALL_MILLISECONDS)?;
    // Boxed, so that the protocol's code is compiled once.
    trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
    impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}
    let stream: Box<dyn Stream> = match tls {
        Some(tls) => Box::new(timeout(HEAD_TIME, tls.accept(stream)).await??),
        None => Box::new(stream),
    };
    let service = hyper::service::service_fn(move |request| answer(request, peer, Arc::clone(&api)));
    let mut protocol = http1::Builder::new();
    protocol
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIME)
        .max_buf_size(MAX_HEAD_BYTES)
        .title_case_headers(true);
    protocol.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}

async fn answer(
    request: Request<body::Incoming>,
    peer: IpAddr,
    api: Arc<Api>,
) -> Result<Response<Content>, Infallible> {
    let (head, body) = request.into_parts();
    let body = read(body, api.settings.max_request_body_size).await;
    // A request that still waits for the pool is dropped with its connection.
    let (reply, replied) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        if !reply.is_closed() {
            let (incoming, fault) = (Incoming { head, peer, body: body.clone().unwrap_or_default() }, body.err());
            let response = fault.map_or_else(|| routes::answer(&api, &incoming), Err);
            let response = incoming.finish(response);
            log::info!(
                "{peer} {} {:.200} {}",
                incoming.head.method,
                incoming.head.uri.path(),
                response.status().as_u16()
            );
            let _ = reply.send(response);
        }
    });
    Ok(replied.await.unwrap_or_else(|_| {
        let mut response = Response::default();
        *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
        response
    }))
}

async fn read(body: body::Incoming, limit: usize) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() > limit as u64 {
        return Err(Refusal::too_large(limit));
    }
    match timeout(BODY_TIME, Limited::new(body, limit).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Refusal::too_large(limit)),
        Ok(Err(error)) => Err(Refusal::bad(format!("The body can't be read: {error}"))),
        Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "The body took too long to arrive")),
    }
}
