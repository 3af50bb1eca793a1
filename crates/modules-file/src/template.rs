//! Rendering a file's content.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use rocksalt_core::render::{Pipeline, Render, Rendered};
use rocksalt_core::{Args, Diagnostic, Dispatch, Error, IoContext, Map, Result, Source, Value, text};

use crate::content::Content;

/// The engines that Salt knows. Which of them work here is for the renderer to say.
const ENGINES: [&str; 6] = ["jinja", "py", "mako", "wempy", "genshi", "cheetah"];

#[derive(Args, Clone, Default)]
pub struct Template {
    /// The engine that renders the content, such as `jinja`.
    #[arg(default)]
    pub template: Value,
    /// Variables for the template.
    #[arg(default)]
    pub context: Value,
    /// Variables for the template, which `context` overrides.
    #[arg(default)]
    pub defaults: Value,
}

impl Template {
    pub fn engine(&self) -> Option<&Value> {
        Some(&self.template).filter(|engine| engine.is_truthy())
    }

    pub fn validate(&self) -> Result<()> {
        if !self.context.is_none() && self.context.as_map().is_none() {
            return Err(Error::failed("Context must be formed as a dict"));
        }
        if self.defaults.is_truthy() && self.defaults.as_map().is_none() {
            return Err(Error::failed("Defaults must be formed as a dict"));
        }
        Ok(())
    }

    /// The same with more variables, which yield to `defaults` and `context`.
    pub fn with_variables(&self, mut variables: Map) -> Self {
        if variables.is_empty() {
            return self.clone();
        }
        variables.update(&self.defaults.as_map().cloned().unwrap_or_default());
        Self { defaults: variables.into(), ..self.clone() }
    }

    /// `path` is where `text` is under `salt://`, if it is from there.
    pub fn render(
        &self,
        cx: &dyn Dispatch,
        text: Arc<Source>,
        saltenv: &str,
        path: Option<&str>,
        mut variables: Map,
    ) -> Result<Arc<Source>> {
        let engine = self.template.as_str().filter(|engine| ENGINES.contains(engine));
        let engine = engine
            .ok_or_else(|| Error::failed(format!("Specified template format {} is not supported", self.template)))?;
        [&self.defaults, &self.context].into_iter().filter_map(Value::as_map).for_each(|more| variables.update(more));
        Ok(match cx.render(Render { path, variables, ..Render::new(text, Pipeline::Template(engine), saltenv) })? {
            Rendered::Text(text) => text,
            Rendered::Data(data) => Source::new(engine, data.to_string()),
        })
    }

    /// Renders a file on this machine. A binary one, such as an image among templates, stays as it is.
    pub fn render_file(&self, cx: &dyn Dispatch, path: PathBuf, saltenv: &str, variables: Map) -> Result<Content> {
        let (file, limit) = (Content::File(path.clone()), cx.opts().limits.text_bytes);
        if fs::metadata(&path).on(&path)?.len() > limit as u64 {
            let too_large = Error::command(format!("The template {} is larger than {limit} bytes", path.display()));
            return if file.looks_binary(2048)? { Ok(file) } else { Err(too_large) };
        }
        let (bytes, name) = (file.head(limit)?, path.to_string_lossy());
        if str::from_utf8(&bytes).is_err() && file.looks_binary(2048)? {
            warn_if_meant_as_text(cx, &bytes, &name);
            return Ok(file.clone());
        }
        self.render(cx, text::source(&bytes, &name, false)?, saltenv, None, variables).map(Content::Rendered)
    }
}

/// Salt copies a template in UTF-16 as it does an image, with its tags unrendered.
fn warn_if_meant_as_text(cx: &dyn Dispatch, bytes: &[u8], name: &str) {
    if text::decode(bytes, name).is_ok_and(|text| text.contains("{{") || text.contains("{%")) {
        let warning =
            Diagnostic::warning("encoding", format!("{name} is not UTF-8 text, so it is copied and not rendered"));
        cx.report(warning.hint("save it as UTF-8"));
    }
}
