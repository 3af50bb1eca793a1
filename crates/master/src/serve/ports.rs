//! The two TCP ports: requests, and jobs.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use rocksalt_core::{Config, FromValue, IoContext, Result};
use rocksalt_wire::zmtp::{self, Event, Role};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::link::Link;
use crate::Master;
use crate::requests::Requests;

/// Unless `rocksalt_max_message_bytes` says otherwise.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
/// A subscriber sends nothing but its subscriptions.
const MAX_SUBSCRIPTION_BYTES: usize = 1024;
/// ZeroMQ's limit. The frames before a request's body go back with its reply, which the peer may never read.
const MAX_ROUTE_BYTES: usize = 255;
const BACKLOG: u32 = 16_384;

/// Bound, and not yet listening.
pub struct Ports {
    requests: TcpSocket,
    jobs: TcpSocket,
}

impl Ports {
    pub fn bind(config: &Config) -> Result<Self> {
        let bind = |setting: &str| {
            let interface = config.str("interface").unwrap_or_default().trim_matches(['[', ']']);
            let interface = if interface == "0.0.0.0" && config.flag("ipv6") { "::" } else { interface };
            let port = config.get(setting).and_then(String::from_value).unwrap_or_default();
            let address = || {
                (interface, port.parse().map_err(io::Error::other)?)
                    .to_socket_addrs()?
                    .next()
                    .ok_or(io::ErrorKind::NotFound.into())
            };
            address().and_then(bound).on(format!("{interface}:{port}")).map_err(|error| {
                error
                    .at(config.span("interface").or(config.span(setting)))
                    .hint("is another master running, or is `interface` not this machine's?")
            })
        };
        Ok(Self { requests: bind("ret_port")?, jobs: bind("publish_port")? })
    }

    pub fn serve(self, master: &Arc<Master>, requests: Arc<Requests>) -> Result<()> {
        let limit =
            master.config.get("rocksalt_max_message_bytes").and_then(usize::from_value).unwrap_or(MAX_MESSAGE_BYTES);
        let master = Arc::clone(master);
        tokio::spawn(accept(self.jobs.listen(BACKLOG).on("publish_port")?, move |stream| {
            send_jobs(stream, Arc::clone(&master))
        }));
        tokio::spawn(accept(self.requests.listen(BACKLOG).on("ret_port")?, move |stream| {
            answer(stream, limit, Arc::clone(&requests))
        }));
        Ok(())
    }
}

fn bound(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_keepalive(true)?;
    socket.bind(address).map(|()| socket)
}

async fn accept<F: Future<Output = io::Result<()>> + Send + 'static>(
    listener: TcpListener,
    talk: impl Fn(TcpStream) -> F,
) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let talking = talk(stream);
                tokio::spawn(async move {
                    if let Some(error) =
                        talking.await.err().filter(|error| error.kind() != io::ErrorKind::UnexpectedEof)
                    {
                        log::info!("The connection from {peer} is closed: {error}");
                    }
                });
            }
            Err(error) => {
                log::error!("Could not accept a connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn answer(stream: TcpStream, limit: usize, requests: Arc<Requests>) -> io::Result<()> {
    let peer = stream.peer_addr()?.ip();
    let mut link = Link::accept(stream, Role::Router, limit).await?;
    loop {
        let Event::Message(mut frames) = link.next_event().await? else { continue };
        let body = frames.pop().unwrap_or_default();
        if frames.iter().any(|route| route.len() > MAX_ROUTE_BYTES) {
            return Err(io::Error::other("a request has an oversized routing frame"));
        }
        let reply = tokio::select! {
            // Boxed, so that an idle connection does not carry room for a request.
            reply = Box::pin(requests.answer(body, peer)) => reply,
            // The peer may leave meanwhile, and its work is then dropped.
            event = link.next_event() => return event.and(Err(io::Error::other("the peer did not wait for its reply"))),
        };
        let reply =
            reply.inspect_err(|error| log::error!("A request has no reply: {error}")).map_err(io::Error::other)?;
        let parts: Vec<&[u8]> = frames.iter().chain([&reply]).map(Vec::as_slice).collect();
        link.send(&zmtp::message(&parts)).await?;
    }
}

async fn send_jobs(stream: TcpStream, master: Arc<Master>) -> io::Result<()> {
    // From the first moment, so that no job falls between a minion's connecting and its asking for offers.
    let mut jobs = master.jobs.subscribers.join(());
    let mut link = Link::accept(stream, Role::Pub, MAX_SUBSCRIPTION_BYTES).await?;
    loop {
        tokio::select! {
            event = link.next_event() => drop(event?),
            job = jobs.next() => link.send(&job.ok_or_else(|| io::Error::other("the peer is too far behind"))?).await?,
        }
    }
}
