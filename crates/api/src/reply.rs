//! Writing a reply: its status, the format that the client accepts, and what browsers need.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use hyper::body::{Body, Bytes, Frame, SizeHint};
use hyper::header::HeaderValue;
use hyper::{Response, StatusCode};
use rocksalt_auth::Throttle;
use rocksalt_client::external::{DENIALS, THROTTLED};
use rocksalt_core::{Error, ErrorKind, Value, map};
use rocksalt_pycompat::json;
use rocksalt_yaml::DumpOptions;
use tokio::sync::mpsc;

use crate::incoming::Incoming;

const JSON: &str = "application/json";
const YAML: &str = "application/x-yaml";

pub enum Content {
    Whole(Bytes),
    /// Ends when its sender is dropped.
    Stream(mpsc::Receiver<Bytes>),
}

impl Default for Content {
    fn default() -> Self {
        Self::Whole(Bytes::new())
    }
}

impl Body for Content {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match self.get_mut() {
            Self::Whole(bytes) => Poll::Ready(Some(std::mem::take(bytes)).filter(|bytes| !bytes.is_empty())),
            Self::Stream(pieces) => pieces.poll_recv(cx),
        };
        next.map(|bytes| bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn size_hint(&self) -> SizeHint {
        if let Self::Whole(bytes) = self { SizeHint::with_exact(bytes.len() as u64) } else { SizeHint::new() }
    }
}

pub struct Reply(Response<Content>);

impl Reply {
    pub fn new(kind: &str, content: Content) -> Self {
        Self(Response::new(content)).with("content-type", kind)
    }

    pub fn status(mut self, status: StatusCode) -> Self {
        *self.0.status_mut() = status;
        self
    }

    /// A value that no header can have is left out.
    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        if let Ok(value) = HeaderValue::from_str(value) {
            self.0.headers_mut().insert(name, value);
        }
        self
    }
}

#[derive(Clone)]
pub struct Refusal {
    status: StatusCode,
    message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn bad(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn unauthorized(message: &str) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, message)
    }

    pub fn too_large(limit: usize) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, format!("The request is over max_request_body_size, {limit} bytes"))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Exception(name) if DENIALS.contains(&name) => StatusCode::UNAUTHORIZED,
            ErrorKind::Exception(THROTTLED) => StatusCode::TOO_MANY_REQUESTS,
            ErrorKind::Exception("SaltClientError") => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Exception("SaltClientTimeout") => StatusCode::GATEWAY_TIMEOUT,
            ErrorKind::Invocation | ErrorKind::Arguments | ErrorKind::Exception("SaltInvocationError") => {
                StatusCode::BAD_REQUEST
            }
            _ if error.diagnostic().code == "unsupported" => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        if status.is_server_error() {
            log::error!("{}", error.diagnostic().report(false));
        }
        Self::new(status, error.message())
    }
}

/// What JSON has no form for, such as bytes, is written as Python would show it, so that no return is lost.
pub fn as_json(data: &Value) -> Result<String, Error> {
    Ok(json::dumps(data, &json::Options { default_repr: true, ..Default::default() })?)
}

/// The better of our two formats by an `Accept` header. JSON wins a tie.
fn preferred(accept: &str) -> Option<&'static str> {
    let quality = |kind: &str| {
        let ranges = accept.split(',').filter_map(|range| {
            let mut parts = range.split(';').map(str::trim);
            let name = parts.next()?;
            let closeness = ["*/*", "application/*", kind].iter().position(|form| form.eq_ignore_ascii_case(name))?;
            let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse::<f32>().ok()).unwrap_or(1.0);
            Some((closeness, (weight * 1000.0) as u32))
        });
        ranges.max().map(|(closeness, weight)| (weight, closeness)).filter(|(weight, _)| *weight > 0)
    };
    [YAML, JSON].into_iter().filter(|kind| quality(kind).is_some()).max_by_key(|kind| quality(kind))
}

impl Incoming {
    /// To be asked before any work, so that none is done whose outcome the client can't be told.
    pub fn format(&self) -> Result<&'static str, Refusal> {
        let refusal = || Refusal::new(StatusCode::NOT_ACCEPTABLE, format!("The API replies in {JSON} or {YAML}"));
        preferred(self.header("accept").unwrap_or(JSON)).ok_or_else(refusal)
    }

    pub fn reply(&self, data: impl Into<Value>) -> Result<Reply, Refusal> {
        let (kind, data) = (self.format().unwrap_or(JSON), data.into());
        let text = if kind == YAML {
            rocksalt_yaml::dump(&data, &DumpOptions::block()).map_err(Error::from)
        } else {
            as_json(&data)
        };
        Ok(Reply::new(kind, Content::Whole(text?.into())))
    }

    /// A browser asks this before a script's request to another site.
    pub fn preflight(&self) -> Reply {
        let reply = Reply(Response::default());
        if !matches!(self.header("access-control-request-method"), Some("GET" | "POST")) {
            return reply;
        }
        reply
            .with("access-control-allow-methods", "GET, POST")
            .with("access-control-allow-headers", "Content-Type, X-Auth-Token, X-Requested-With")
            .with("access-control-max-age", "1400")
    }

    pub fn finish(&self, outcome: Result<Reply, Refusal>) -> Response<Content> {
        let reply = outcome.unwrap_or_else(|Refusal { status, message }| {
            let said = self.reply(map! { "status" => i64::from(status.as_u16()), "return" => message });
            let reply = said.unwrap_or(Reply(Response::default())).status(status);
            match status {
                StatusCode::TOO_MANY_REQUESTS => reply.with("retry-after", &Throttle::WINDOW.as_secs().to_string()),
                _ => reply,
            }
        });
        let reply = reply
            .with("access-control-allow-origin", self.header("origin").unwrap_or("*"))
            .with("access-control-expose-headers", "GET, POST")
            .with("access-control-allow-credentials", "true")
            .with("cache-control", "no-store");
        reply.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_range_gives_a_format_its_weight() {
        let chosen = ["*/*", "application/x-yaml, */*", "application/json;q=0, */*", "text/html", "*/*;q=nan", ";,"];
        assert_eq!(chosen.map(preferred), [Some(JSON), Some(YAML), Some(YAML), None, None, None]);
    }
}
