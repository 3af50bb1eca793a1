//! How places and values are shown: paths as the user gave them, and secrets masked unless they are asked for.

use rocksalt_core::text::unquoted;
use rocksalt_core::{DISTINCTIVE_BYTES, Diagnostic, MASK, Map, Source, Span, Value, map};

#[derive(Clone, Default)]
pub struct Viewer {
    pub unmask: bool,
    /// The starts of paths, each with what is shown in its place.
    pub labels: Vec<(String, String)>,
}

impl Viewer {
    pub fn path(&self, path: &str) -> String {
        let labelled = |(start, label): &(String, String)| Some(format!("{label}{}", path.strip_prefix(start)?));
        self.labels.iter().find_map(labelled).unwrap_or_else(|| path.to_owned())
    }

    /// Such as `salt/web.sls:4`.
    pub fn place(&self, span: &Span) -> String {
        let place = span.place();
        format!("{}:{}", self.path(&place.path), place.line)
    }

    pub fn place_data(&self, span: &Span) -> Map {
        let place = span.place();
        map! { "path" => self.path(&place.path), "line" => place.line, "column" => place.column }
    }

    pub fn excerpt(&self, span: &Span) -> String {
        if self.unmask { span.source().text()[span.range()].to_owned() } else { span.excerpt() }
    }

    /// The same place in a file as written, which goes by its label.
    fn relabelled(&self, span: &Span) -> Span {
        let span = span.written();
        let (source, path) = (span.source(), self.path(span.source().path()));
        let is_secret = !self.unmask && source.span(0..usize::MAX).holds_secret();
        if is_secret { Source::secret(path, source.text()) } else { Source::new(path, source.text()) }
            .span(span.range())
    }

    pub fn diagnostic(&self, diagnostic: &Diagnostic) -> Diagnostic {
        let mut shown = Diagnostic { chain: diagnostic.frames(), ..diagnostic.clone() };
        shown.span = shown.span.map(|span| self.relabelled(&span));
        shown.chain.iter_mut().for_each(|frame| frame.span = self.relabelled(&frame.span));
        shown
    }

    /// Keys are no secret.
    pub fn pillar_value(&self, value: &Value) -> Value {
        match value {
            _ if self.unmask => value.clone(),
            Value::Map(map) => Value::Map(map.iter().map(|(key, value)| (key, self.pillar_value(value))).collect()),
            Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
                items.iter().map(|item| self.pillar_value(item)).collect()
            }
            _ => MASK.into(),
        }
    }

    pub fn veil(&self, pillars: &[&Map]) -> Veil {
        let mut secrets = Vec::new();
        for pillar in pillars.iter().filter(|_| !self.unmask) {
            pillar.values().for_each(|value| collect_texts(value, &mut secrets));
        }
        secrets.sort_by(|left, right| right.len().cmp(&left.len()).then(left.cmp(right)));
        secrets.dedup();
        Veil { unmask: self.unmask, secrets }
    }
}

fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::Map(map) => map.values().for_each(|value| collect_texts(value, texts)),
        Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
            items.iter().for_each(|item| collect_texts(item, texts));
        }
        Value::None | Value::Bool(_) => {}
        scalar => texts.extend(scalar.to_string().lines().map(str::trim).filter(|it| !it.is_empty()).map(String::from)),
    }
}

/// Masks one minion's states. The source map decides, and for what has no place, the pillar's values do.
pub struct Veil {
    unmask: bool,
    /// The longest first.
    secrets: Vec<String>,
}

impl Veil {
    pub fn has_secrets(&self) -> bool {
        !self.secrets.is_empty()
    }

    pub fn conceal(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| match secret {
            _ if text == *secret => MASK.to_owned(),
            _ if secret.len() >= DISTINCTIVE_BYTES && text.contains(secret) => text.replace(secret, MASK),
            _ => text,
        })
    }

    pub fn value(&self, value: &Value, span: Option<&Span>) -> Value {
        let is_secret = span.is_some_and(Span::holds_secret);
        let part = |part: &Value, own: Option<&Span>| match own {
            None if is_secret => MASK.into(),
            _ => self.value(part, own),
        };
        match (value, span) {
            _ if self.unmask => value.clone(),
            (_, Some(span)) if is_secret && span.excerpt() == MASK => MASK.into(),
            (Value::Map(map), _) => {
                let entries = map.with_origins().map(|(key, value, origin)| {
                    (part(key, origin.map(|it| &it.key)), part(value, origin.map(|it| &it.value)))
                });
                Value::Map(entries.collect())
            }
            (Value::List(items) | Value::Tuple(items) | Value::Set(items), _) => {
                items.with_spans().map(|(item, span)| part(item, span)).collect()
            }
            (_, Some(span)) if is_secret => unquoted(&span.excerpt()).into(),
            (_, Some(span))
                if self.has_secrets() && is_from_python(span) && !span.source().text().contains(&value.to_string()) =>
            {
                MASK.into()
            }
            (_, Some(_)) => value.clone(),
            (_, None) => {
                Some(self.conceal(&value.to_string())).filter(|it| it.contains(MASK)).map_or(value.clone(), Value::from)
            }
        }
    }

    /// One entry of a low chunk.
    pub fn entry(&self, low: &Map, key: &str) -> Value {
        match low.get(key) {
            Some(_) if low.flag("no_log") && !self.unmask && !matches!(key, "__id__" | "fun") => MASK.into(),
            value => self.value(value.unwrap_or(&Value::None), low.origin(key).map(|origin| &origin.value)),
        }
    }

    /// Such as `file.managed motd (/etc/motd)`.
    pub fn title(&self, low: &Map) -> String {
        let name = (low.get("name") != low.get("__id__")).then(|| format!(" ({})", self.entry(low, "name")));
        let module = low.str("state").unwrap_or_default();
        format!("{module}.{} {}{}", self.entry(low, "fun"), self.entry(low, "__id__"), name.unwrap_or_default())
    }
}

/// What a renderer in Python makes has only its file's `#!` line for a place, which tells nothing of secrets.
pub fn is_from_python(span: &Span) -> bool {
    span.range().start == 0 && span.source().text().starts_with("#!")
}

/// A value on one line, as Python spells it, but for the mask.
pub fn spelt(value: &Value) -> String {
    value.repr().to_string().replace(&format!("'{MASK}'"), MASK)
}
