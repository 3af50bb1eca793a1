//! One HTTP request, with the config's proxy, authorities, time limits and size limit.

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use rocksalt_core::{Config, Value, version};
use rocksalt_pycompat::{base64, url};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{HeaderMap, StatusCode};
use ureq::{Agent, BodyReader, Timeout};

use super::{proxy, tls};

const MAX_REDIRECTS: u32 = 5;
/// The status that Salt reports when the time ran out.
const TIMED_OUT: u16 = 599;
const UNKNOWN_HOST: &str = "Name or service not known";

#[derive(Default)]
pub struct Request {
    pub method: String,
    /// A user and password in it go into a header.
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    pub credentials: Option<(String, String)>,
    /// `None` leaves it to the config, as for `ca_bundle`.
    pub verify_ssl: Option<bool>,
    pub ca_bundle: Option<PathBuf>,
    /// The client's certificate, and its key if that is in another file.
    pub cert: Vec<PathBuf>,
}

/// Why there is no usable answer, in Python's words where it has some. It never holds a credential.
#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub status: Option<u16>,
}

pub struct Response {
    status: StatusCode,
    pub headers: HeaderMap,
    body: BodyReader<'static>,
    /// How many more bytes `http_max_body` allows.
    allowance: u64,
}

impl Request {
    pub fn get(url: &str) -> Self {
        Self { method: "GET".into(), url: url.into(), ..Self::default() }
    }

    pub fn send(&self, config: &Config) -> Result<Response, Failure> {
        let invalid = || Failure::from("Invalid URL");
        let parts = url::urlsplit(&self.url).map_err(|_| invalid())?;
        let host = parts.port().ok().and(parts.hostname()).ok_or_else(invalid)?;
        if !["http", "https"].contains(&parts.scheme.as_str()) {
            return Err(format!("Unsupported url scheme: {}", parts.scheme).into());
        }
        let authority = parts.netloc.rsplit('@').next().unwrap_or_default();
        let target =
            if parts.query.is_empty() { parts.path.clone() } else { format!("{}?{}", parts.path, parts.query) };
        let uri = format!("{}://{authority}{}", parts.scheme, url::quote(target, "%/:?@!$&'()*+,;=[]|"));
        let mut request = ureq::http::Request::builder().method(self.method.as_str()).uri(uri);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let in_url = parts.username().map(|user| (user.into(), parts.password().unwrap_or_default().into()));
        if let Some((user, password)) = in_url.or(self.credentials.clone()) {
            request = request.header("Authorization", basic_authorization(&user, &password));
        }
        let agent = self.agent(config, &host)?;
        let malformed = |error| Failure::from(format!("Invalid request: {error}"));
        let (head, body) = match &self.body {
            Some(body) => agent.run(request.body(body.as_slice()).map_err(malformed)?),
            None => agent.run(request.body(()).map_err(malformed)?),
        }?
        .into_parts();
        let allowance = config.get("http_max_body").and_then(Value::as_float).map_or(u64::MAX, |bytes| bytes as u64);
        if body.content_length().is_some_and(|length| length > allowance) && self.method != "HEAD" {
            return Err(too_large());
        }
        Ok(Response { status: head.status, headers: head.headers, body: body.into_reader(), allowance })
    }

    fn agent(&self, config: &Config, host: &str) -> Result<Agent, Failure> {
        let limit = |key| {
            let seconds = config.get(key).and_then(Value::as_float).filter(|seconds| *seconds > 0.0)?;
            Duration::try_from_secs_f64(seconds.min(1e9)).ok()
        };
        let settings = Agent::config_builder()
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .max_redirects(MAX_REDIRECTS)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .user_agent(format!("Salt/{} http.query()", version::SALT))
            .timeout_connect(limit("http_connect_timeout"))
            .timeout_global(limit("http_request_timeout").into_iter().chain(rocksalt_host::process::time_limit()).min())
            .max_idle_connections(0)
            .proxy(proxy::configured(config, host)?)
            .tls_config(tls::settings(self, config)?);
        Ok(proxy::agent(settings.build()))
    }
}

pub fn basic_authorization(user: &str, password: &str) -> String {
    format!("Basic {}", base64::b64encode(format!("{user}:{password}")))
}

fn too_large() -> Failure {
    "The response is larger than http_max_body".into()
}

impl Response {
    pub fn status(&self) -> u16 {
        self.status.as_u16()
    }

    pub fn header(&self, name: &str) -> Option<String> {
        self.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    }

    /// The failure that any status but a success stands for.
    pub fn refusal(&self) -> Option<Failure> {
        let message = format!("HTTP {}: {}", self.status(), self.status.canonical_reason().unwrap_or("Unknown"));
        (!self.status.is_success()).then(|| Failure { message, status: Some(self.status()) })
    }

    /// The next part of the body. A body that is cut short is a failure.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        let length = self.body.read(buffer).map_err(ureq::Error::from)?;
        self.allowance = self.allowance.checked_sub(length as u64).ok_or_else(too_large)?;
        Ok(length)
    }

    /// The whole body, within the limit on any text in memory.
    pub fn into_bytes(mut self, config: &Config) -> Result<Vec<u8>, Failure> {
        let (mut content, mut buffer, limit) = (Vec::new(), [0; 1 << 14], config.limits.text_bytes);
        while let length @ 1.. = self.read(&mut buffer)? {
            content.extend_from_slice(&buffer[..length]);
            if content.len() > limit {
                return Err(format!("The response is larger than `text_bytes` in `rocksalt_limits`: {limit}").into());
            }
        }
        Ok(content)
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, status: None }
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        let timed_out = |message: &str| Self { message: message.into(), status: Some(TIMED_OUT) };
        match error {
            ureq::Error::Timeout(Timeout::Connect | Timeout::Resolve) => timed_out("Timeout while connecting"),
            ureq::Error::Timeout(_) => timed_out("Timeout during request"),
            ureq::Error::HostNotFound => format!("[Errno -2] {UNKNOWN_HOST}").into(),
            // Its text may quote a redirect's address, with any credential in it.
            ureq::Error::BadUri(_) => "Invalid URL".into(),
            ureq::Error::Io(error) => describe(&error).into(),
            other => other.to_string().into(),
        }
    }
}

fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    match (error.raw_os_error(), text.split_once(" (os error")) {
        (Some(number), Some((reason, _))) => format!("[Errno {number}] {reason}"),
        _ if error.kind() == io::ErrorKind::ConnectionRefused => "[Errno 111] Connection refused".into(),
        _ if text.ends_with(UNKNOWN_HOST) => format!("[Errno -2] {UNKNOWN_HOST}"),
        _ if text.contains("invalid peer certificate") => format!("[SSL: CERTIFICATE_VERIFY_FAILED] {text}"),
        _ => text,
    }
}
