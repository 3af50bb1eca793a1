//! `http.query`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::{Args, Config, Dispatch, Error, ErrorKind, Map, Result, Source, Value, function, map};
use rocksalt_host::files;
use rocksalt_pycompat::{codecs, json, text, url};

use super::client::{Failure, Request, Response};

/// What to send.
#[derive(Args, Clone)]
struct Question {
    #[arg(keyword, default = "GET")]
    method: String,
    /// Added to the address's query.
    #[arg(keyword, default)]
    params: Value,
    /// The body: text, or the fields of a form.
    #[arg(keyword, default)]
    data: Value,
    #[arg(keyword)]
    data_file: Option<PathBuf>,
    #[arg(keyword, default)]
    data_render: bool,
    #[arg(keyword)]
    data_renderer: Option<String>,
    #[arg(keyword, default)]
    header_dict: Map,
    /// Lines of `Name: value`.
    #[arg(keyword, default)]
    header_list: Vec<String>,
    #[arg(keyword)]
    header_file: Option<PathBuf>,
    #[arg(keyword, default)]
    header_render: bool,
    #[arg(keyword)]
    header_renderer: Option<String>,
    /// Variables for a rendered `data_file` or `header_file`.
    #[arg(keyword, default)]
    template_dict: Map,
    #[arg(keyword)]
    username: Option<String>,
    #[arg(keyword)]
    password: Option<String>,
    /// A user and a password.
    #[arg(keyword, default)]
    auth: Vec<String>,
    #[arg(keyword)]
    agent: Option<String>,
    #[arg(keyword)]
    verify_ssl: Option<bool>,
    #[arg(keyword)]
    ca_bundle: Option<PathBuf>,
    /// The client's certificate, or a list of it and its key.
    #[arg(keyword, default)]
    cert: Vec<PathBuf>,
}

/// A request, and what to return of its answer.
#[derive(Args, Clone)]
pub struct Options {
    #[arg(flatten)]
    question: Question,
    /// Return the parsed body as `dict`.
    #[arg(keyword, default)]
    decode: bool,
    /// `auto`, `json`, `yaml` or `plain`.
    #[arg(keyword, default = "auto")]
    decode_type: String,
    /// Return the body as text, not as bytes.
    #[arg(keyword, default = true)]
    decode_body: bool,
    #[arg(keyword, default)]
    pub status: bool,
    #[arg(keyword, default)]
    headers: bool,
    #[arg(keyword, default)]
    pub text: bool,
    /// A file for the body.
    #[arg(keyword)]
    text_out: Option<PathBuf>,
    /// A file for the body, if it is decoded.
    #[arg(keyword)]
    decode_out: Option<PathBuf>,
    /// Report any status but a success as `error`.
    #[arg(keyword, default = true)]
    raise_error: bool,
    /// Ask `test_url` instead, or nobody.
    #[arg(keyword, default)]
    pub test: bool,
    #[arg(keyword)]
    pub test_url: Option<String>,
    /// Settings that replace the config's.
    #[arg(keyword, default)]
    opts: Map,
    #[arg(flatten)]
    others: Others,
}

/// Salt's arguments that have no effect here, and those that are refused.
#[derive(Args, Clone)]
struct Others {
    #[arg(keyword)]
    _backend: Option<String>,
    #[arg(keyword)]
    _hide_fields: Option<Value>,
    #[arg(keyword)]
    _node: Option<String>,
    #[arg(keyword)]
    _port: Option<Value>,
    #[arg(keyword, default)]
    cookies: bool,
    #[arg(keyword, default)]
    persist_session: bool,
    #[arg(keyword, default)]
    formdata: bool,
    #[arg(keyword, default)]
    stream: bool,
    #[arg(keyword, default)]
    handle: bool,
    #[arg(keyword, default)]
    headers_out: bool,
}

impl Others {
    fn refuse(&self) -> Result<()> {
        let given = [
            ("cookies", self.cookies),
            ("persist_session", self.persist_session),
            ("formdata", self.formdata),
            ("stream", self.stream),
            ("handle", self.handle),
            ("headers_out", self.headers_out),
        ];
        let refused = given.into_iter().find(|(_, given)| *given);
        refused.map_or(Ok(()), |(name, _)| Err(Error::unsupported(format!("the argument '{name}' of http.query"))))
    }
}

fn form(fields: &Value) -> String {
    let pair = |name: &Value, value: &Value| (name.to_string(), value.to_string());
    let listed =
        fields.one_or_many().iter().filter_map(|item| Some(pair(item.as_list()?.first()?, item.as_list()?.get(1)?)));
    url::urlencode(fields.as_map().into_iter().flat_map(Map::iter).map(|(name, value)| pair(name, value)).chain(listed))
}

impl Question {
    fn request(&self, cx: &dyn Dispatch, address: &str) -> Result<Request> {
        let mut url = address.split('#').next().unwrap_or_default().to_owned();
        if self.params.is_truthy() {
            let query = self.params.as_str().map_or_else(|| form(&self.params), String::from);
            url = format!("{url}{}{query}", if url.contains('?') { '&' } else { '?' });
        }
        let data = match &self.data_file {
            Some(file) => self.load(cx, file, self.data_render, &self.data_renderer)?,
            None => self.data.clone(),
        };
        let body = match &data {
            Value::None => None,
            Value::Bytes(bytes) => Some(bytes.to_vec()),
            Value::Map(_) => Some(form(&data).into_bytes()),
            other => Some(other.to_string().into_bytes()),
        };
        let credentials = match (&self.username, &self.auth[..]) {
            (Some(user), _) => Some((user.clone(), self.password.clone().unwrap_or_default())),
            (None, [user, password]) => Some((user.clone(), password.clone())),
            (None, _) => None,
        };
        let Self { method, verify_ssl, ca_bundle, cert, .. } = self.clone();
        Ok(Request { method, url, headers: self.headers(cx)?, body, credentials, verify_ssl, ca_bundle, cert })
    }

    fn headers(&self, cx: &dyn Dispatch) -> Result<Vec<(String, String)>> {
        let (mut named, mut lines) = (self.header_dict.clone(), self.header_list.clone());
        if let Some(file) = &self.header_file {
            match self.load(cx, file, self.header_render, &self.header_renderer)? {
                Value::Map(loaded) => named = loaded,
                other => lines = other.to_string().lines().map(String::from).collect(),
            }
        }
        named.extend(
            lines.iter().filter_map(|line| line.split_once(':')).map(|(name, value)| (name.trim(), value.trim())),
        );
        named.extend(self.agent.iter().map(|agent| ("User-Agent", agent)));
        let mut headers: Vec<_> = named.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        if self.method == "POST" && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
            headers.push(("Content-Type".into(), "application/x-www-form-urlencoded".into()));
        }
        Ok(headers)
    }

    fn load(&self, cx: &dyn Dispatch, file: &Path, render: bool, renderer: &Option<String>) -> Result<Value> {
        let text = crate::read_text(file)?;
        if !render {
            return Ok(text.into());
        }
        let request =
            Render::new(Source::new(file.to_string_lossy(), text), Pipeline::Shebang(renderer.as_deref()), "base");
        Ok(cx.render(Render { variables: self.template_dict.clone(), ..request })?.into_value())
    }
}

impl Options {
    pub fn query(&self, cx: &dyn Dispatch, address: &str) -> Result<Map> {
        self.others.refuse()?;
        let (address, mut found) = match (self.test, &self.test_url) {
            (false, _) => (address, Map::new()),
            (true, Some(other)) => (other.as_str(), map! { "test" => true }),
            (true, None) => return Ok(Map::new()),
        };
        let mut config = cx.opts().clone();
        config.update(&self.opts);
        let answer =
            self.question.request(cx, address)?.send(&config).and_then(|response| Answer::read(response, &config));
        match answer {
            Ok(answer) => {
                let shown = self.show(answer).map_err(|error| error.reword(ErrorKind::Command, str::to_owned))?;
                found.update(&shown);
            }
            Err(Failure { message, status }) => {
                found.extend(status.or(self.status.then_some(0)).map(|status| ("status", i64::from(status))));
                found.insert("error", message);
            }
        }
        Ok(found)
    }

    fn show(&self, answer: Answer) -> Result<Map> {
        let body = match answer.charset().or(self.decode_body.then_some("utf-8")) {
            Some(charset) => codecs::decode(&answer.content, charset, "strict")?.into(),
            None => Value::bytes(&*answer.content),
        };
        if let (Some(refusal), true) = (answer.refusal, self.raise_error) {
            return Ok(map! { "status" => answer.status, "error" => refusal.message, "body" => body });
        }
        for file in self.text_out.iter().chain(self.decode_out.iter().filter(|_| self.decode)) {
            files::write(file, &answer.content, files::Access::default())?;
        }
        let mut shown = map! { "body" => &body };
        shown.extend(self.status.then_some(("status", answer.status)));
        shown.extend(self.headers.then(|| ("headers", answer.headers.clone())));
        let text = || String::from_utf8_lossy(&answer.content);
        let format = self.decode.then(|| self.format(&answer.headers));
        let decoded = match format {
            None | Some("plain") => None,
            Some("json") => Some(("dict", json::loads(&text()).map_err(|error| Error::command(error.message))?)),
            Some("yaml") => Some(("dict", rocksalt_yaml::load_str(&text())?)),
            Some("xml") => return Err(Error::unsupported("decoding XML in http.query")),
            Some(_) => {
                let problem = "Invalid decode_type specified. Valid decode types are: ('json', 'xml', 'yaml', 'plain')";
                Some(("error", problem.into()))
            }
        };
        shown.extend(decoded);
        shown.extend((self.text || format == Some("plain")).then_some(("text", body)));
        Ok(shown)
    }

    fn format(&self, headers: &Map) -> &str {
        let content_type = headers.str("Content-Type").unwrap_or("json");
        match self.decode_type.as_str() {
            "auto" => ["xml", "json", "yaml"].into_iter().find(|name| content_type.contains(name)).unwrap_or("plain"),
            named => named,
        }
    }
}

/// A whole response.
struct Answer {
    status: i64,
    refusal: Option<Failure>,
    headers: Map,
    content: Vec<u8>,
}

impl Answer {
    /// The encoding that the server names for a text.
    fn charset(&self) -> Option<&str> {
        let (_, rest) = self.headers.str("Content-Type")?.strip_prefix("text/")?.split_once("charset=")?;
        rest.split(';').next().map(|name| name.trim().trim_matches('"'))
    }

    fn read(response: Response, config: &Config) -> Result<Self, Failure> {
        let (status, refusal, sent) = (response.status().into(), response.refusal(), &response.headers);
        let headers: Map = (sent.keys())
            .map(|name| {
                let values: Vec<_> =
                    sent.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
                (name.as_str().split('-').map(text::capitalize).collect::<Vec<_>>().join("-"), values.join(","))
            })
            .collect();
        let mut content = response.into_bytes(config)?;
        if headers.str("Content-Encoding") == Some("gzip") && !content.is_empty() {
            let (packed, limit) = (std::mem::take(&mut content), config.limits.text_bytes as u64);
            let length = flate2::read::GzDecoder::new(&*packed).take(limit + 1).read_to_end(&mut content);
            if length.map_err(|error| error.to_string())? as u64 > limit {
                return Err(format!("The response unpacks to more than {limit} bytes").into());
            }
        }
        Ok(Self { status, refusal, headers, content })
    }
}

/// How long to go on trying.
pub struct Patience {
    pub seconds: f64,
    /// Seconds between two tries.
    pub interval: Option<f64>,
}

impl Patience {
    /// The first good result, or the last one.
    pub fn until<T>(&self, attempt: impl Fn() -> Result<T>, is_good: impl Fn(&T) -> bool) -> Result<T> {
        const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
        let (start, pause) =
            (Instant::now(), self.interval.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()));
        loop {
            let result = attempt();
            let is_final = result.as_ref().map_or_else(|error| error.diagnostic().code == "unsupported", &is_good);
            if is_final || start.elapsed().as_secs_f64() > self.seconds {
                return result;
            }
            std::thread::sleep(pause.unwrap_or(SHORTEST_PAUSE));
        }
    }

    pub fn query(&self, cx: &dyn Dispatch, address: &str, options: &Options) -> Result<Map> {
        self.until(|| options.query(cx, address), |found| !found.flag("error"))
    }
}

/// Makes an HTTP request, and returns its `body`, or an `error`.
#[function(lenient)]
pub fn query(cx: &dyn Dispatch, url: &str, #[arg(flatten)] options: Options) -> Result<Map> {
    options.query(cx, url)
}

/// Repeats `http.query` until it has no error, or `wait_for` seconds have passed.
#[function(lenient)]
pub fn wait_for_successful_query(
    cx: &dyn Dispatch,
    url: &str,
    #[arg(default = 300.0)] wait_for: f64,
    #[arg(keyword)] request_interval: Option<f64>,
    #[arg(flatten)] options: Options,
) -> Result<Map> {
    Patience { seconds: wait_for, interval: request_interval }.query(cx, url, &options)
}
