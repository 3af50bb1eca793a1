//! Content that is given in the state, or read from pillar or grains.

use rocksalt_core::data::{grains_at, traverse_value};
use rocksalt_core::{Args, Diagnostic, Dispatch, Error, Map, Result, Source, StateCall, Value};
use rocksalt_pycompat::{codecs, text};

use crate::content::Content;
use crate::encoding::Encoding;
use crate::template::Template;

#[derive(Args, Clone)]
pub struct Inline {
    /// The file's text, or a list of its lines.
    #[arg(default)]
    contents: Value,
    /// The pillar key that holds the text, or a list of keys.
    #[arg(default)]
    contents_pillar: Value,
    /// The grain that holds the text, or a list of grains.
    #[arg(default)]
    contents_grains: Value,
    /// End the text with a line break.
    #[arg(default = true)]
    contents_newline: bool,
    /// What separates the parts of those keys.
    #[arg(default = ":")]
    contents_delimiter: String,
    /// Accept text that is empty.
    #[arg(default = true)]
    allow_empty: bool,
    #[arg(flatten)]
    encoding: Encoding,
}

impl Inline {
    /// How many of the three ways to give content are used.
    pub fn count(&self) -> usize {
        [&self.contents, &self.contents_pillar, &self.contents_grains].iter().filter(|way| !way.is_none()).count()
    }

    /// The content, or `None` if none is given, or the key holds `None`.
    pub fn content(&self, call: &StateCall<'_>, template: &Template) -> Result<Option<Content>> {
        let (argument, value) = self.value(call.cx)?;
        if value.is_none() {
            return Ok(None);
        }
        if !self.allow_empty && !value.is_truthy() {
            let what = match (&self.contents_pillar, &self.contents_grains) {
                (Value::None, Value::None) => "'contents'".into(),
                (key, Value::None) | (_, key) => format!("{argument} {key}"),
            };
            return Err(Error::failed(format!(
                "{what} value would result in empty contents. Set allow_empty to True to allow the managed file to be empty."
            )));
        }
        if value.one_or_many().iter().any(|part| part.as_map().is_some()) {
            let warning = Diagnostic::warning(
                "contents-not-text",
                format!("`{argument}` holds a dictionary, which is written as Python prints it"),
            );
            call.cx.report(
                warning.at(call.span(argument)).hint("quote a line that has `: ` in it, or use `file.serialize`"),
            );
        }
        let text = match (self.text(&value)?, template.engine()) {
            (Some(text), None) => text,
            (Some(text), Some(_)) => render(call, template, argument, text)?,
            (None, None) => return self.encoding.content_of(&value).map(Some),
            (None, Some(_)) => {
                return Err(malformed(
                    "appears to be binary data, and as will not be able to be treated as a Jinja template.",
                ));
            }
        };
        self.encoding.encode(text).map(Some).map_err(super::unable_to_manage)
    }

    /// The argument that gives the content, and what it stands for.
    fn value(&self, cx: &dyn Dispatch) -> Result<(&'static str, Value)> {
        let delimiter = &self.contents_delimiter;
        Ok(match (&self.contents_pillar, &self.contents_grains) {
            (Value::None, Value::None) => ("contents", self.contents.clone()),
            (keys, Value::None) => ("contents_pillar", self.look_up("Pillar", keys, |_| cx.pillar())?),
            (_, keys) => ("contents_grains", self.look_up("Grain", keys, |key| Ok(grains_at(cx, key, delimiter)))?),
        })
    }

    fn look_up(&self, kind: &str, keys: &Value, data: impl Fn(&str) -> Result<Map>) -> Result<Value> {
        let one = |key: &Value| {
            let found = traverse_value(&data(&key.to_string())?.into(), key, &self.contents_delimiter).cloned();
            found.ok_or_else(|| Error::failed(format!("{kind} {key} does not exist")))
        };
        let Some(keys) = keys.as_list() else { return one(keys) };
        let part = |key| match one(key)? {
            Value::Str(text) => Ok(text),
            other => Err(Error::failed(format!("{kind} {key} must be a string, and is of type {}", other.type_name()))),
        };
        Ok(keys.iter().map(part).collect::<Result<Vec<_>>>()?.join("\n").into())
    }

    /// The value as lines that each end in `\n`, or `None` for binary data.
    fn text(&self, value: &Value) -> Result<Option<String>> {
        let parts = match value {
            Value::Bytes(bytes) => match codecs::decode(bytes, self.encoding.name().unwrap_or("utf-8"), "strict") {
                Ok(text) => vec![text],
                Err(_) => return Ok(None),
            },
            other => other.one_or_many().iter().map(Value::to_string).collect(),
        };
        if parts.is_empty() {
            return Err(malformed(
                "is not a string or list of strings, and is not binary data. SLS is likely malformed.",
            ));
        }
        let mut text: String =
            parts.iter().flat_map(|part| text::lines(part, false)).flat_map(|it| [it, "\n"]).collect();
        if !self.contents_newline {
            text.truncate(text.trim_end_matches('\n').len());
        }
        Ok(Some(text))
    }
}

fn malformed(complaint: &str) -> Error {
    Error::failed(format!("Contents specified by contents/contents_pillar/contents_grains {complaint}"))
}

fn render(call: &StateCall<'_>, template: &Template, argument: &str, text: String) -> Result<String> {
    let span = call.span(argument);
    let secret = argument == "contents_pillar" || span.as_ref().is_some_and(|span| span.holds_secret());
    let source =
        if secret { Source::secret(format!("<{argument}>"), text) } else { Source::new(format!("<{argument}>"), text) };
    let rendered = template.render(call.cx, source, call.saltenv(), None, Map::new());
    Ok(rendered.map_err(|error| error.via(format!("in `{argument}`"), span))?.text().into())
}
