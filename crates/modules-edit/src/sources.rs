//! Text that a state takes from other files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::url::{SaltUrl, redact};
use rocksalt_core::{Args, Diagnostic, Dispatch, Error, Map, Result, Source, StateCall, Value, args};

use crate::document::Document;

/// A local file with the content at `url`, if there is any.
pub fn fetch(cx: &dyn Dispatch, url: &str, saltenv: &str) -> Result<Option<PathBuf>> {
    match SaltUrl::parse(url) {
        Some(url) => cx.files().find(url.saltenv.unwrap_or(saltenv), url.path),
        None if url.starts_with('/') => Ok(Path::new(url).is_file().then(|| url.into())),
        None => {
            let cached = cx.call("cp.cache_file", args![url, saltenv])?;
            Ok(cached.as_str().filter(|path| !path.is_empty()).map(PathBuf::from))
        }
    }
}

#[derive(Args)]
pub struct Templates {
    /// A template that gives the text.
    source: Option<String>,
    /// Accepted, and as in Salt not checked.
    #[arg(default)]
    source_hash: Value,
    /// The engine that renders the sources.
    #[arg(default = Some("jinja".to_owned()))]
    template: Option<String>,
    /// Several templates, in place of `source`.
    #[arg(default)]
    sources: Vec<String>,
    /// Accepted, and as in Salt not checked.
    #[arg(default)]
    source_hashes: Value,
    /// Variables for the templates.
    #[arg(default)]
    defaults: Map,
    /// Variables that override `defaults`.
    #[arg(default)]
    context: Map,
}

impl Templates {
    /// The addresses of the templates, if the arguments agree.
    pub fn urls(&self, call: &StateCall<'_>) -> Result<Vec<&str>> {
        let source = self.source.as_deref().filter(|source| !source.is_empty());
        if source.is_some() && !self.sources.is_empty() {
            return Err(Error::failed("source and sources are mutually exclusive").at(call.span("sources")));
        }
        if self.source_hash.is_truthy() && self.source_hashes.is_truthy() {
            return Err(Error::failed("source_hash and source_hashes are mutually exclusive"));
        }
        if let Some(name) = ["source_hash", "source_hashes"].into_iter().find(|name| call.low.flag(name)) {
            let message = format!("{} does not check `{name}`", call.function());
            call.cx.report(Diagnostic::warning("unread-argument", message).at(call.span(name)));
        }
        Ok(source.into_iter().chain(self.sources.iter().map(String::as_str)).collect())
    }

    pub fn render(&self, call: &StateCall<'_>, urls: &[&str]) -> Result<Vec<String>> {
        urls.iter().map(|url| self.render_one(call, url)).collect()
    }

    fn render_one(&self, call: &StateCall<'_>, url: &str) -> Result<String> {
        let failed = format!("Failed to load template file {}", redact(url));
        let unloadable = |cause: &str| Error::failed(&failed).cause(cause).at(call.span("source"));
        let engine = self.template.as_deref().ok_or_else(|| unloadable("`template` names no engine"))?;
        let salt_url = SaltUrl::parse(url);
        let saltenv = salt_url.and_then(|url| url.saltenv).unwrap_or(call.saltenv());
        let source = load(call.cx, url, saltenv)?.ok_or_else(|| unloadable("there is no such file"))?;
        let mut request = Render::new(source, Pipeline::Template(engine), saltenv);
        request.path = salt_url.map(|url| url.path);
        request.variables = self.defaults.clone();
        request.variables.update(&self.context);
        let text = call.cx.render(request).map_err(|error| {
            let cause = error.message().to_owned();
            error.reword(rocksalt_core::ErrorKind::Failed, |_| failed.clone()).cause(cause)
        })?;
        let text = text.into_value().to_string();
        if text.is_empty() {
            let message = format!("Failed to read rendered template file ({})", redact(url));
            return Err(Error::failed(message).cause("the template's output is empty"));
        }
        Ok(text)
    }
}

fn load(cx: &dyn Dispatch, url: &str, saltenv: &str) -> Result<Option<Arc<Source>>> {
    if let Some(url) = SaltUrl::parse(url) {
        return cx.files().source(saltenv, url.path);
    }
    fetch(cx, url, saltenv)?.map(|path| Ok(Source::new(redact(url), Document::read(path)?.text()?))).transpose()
}
