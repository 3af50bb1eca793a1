use rocksalt_value::{Map, Value};

use crate::Error;

/// A wish: libyaml picks another style for text that this one cannot hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarStyle {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineBreak {
    Lf,
    Cr,
    CrLf,
}

/// PyYAML's options, and a few of our own. The default is Salt's `safe_dump`.
#[derive(Clone, Debug)]
pub struct DumpOptions {
    /// With `None`, brackets are for the collections that hold only plain scalars.
    pub default_flow_style: Option<bool>,
    pub default_style: ScalarStyle,
    /// From 2 to 9; anything else means 2.
    pub indent: i32,
    /// Negative for lines of any length.
    pub width: i32,
    pub allow_unicode: bool,
    /// Keys that Python cannot compare with each other stay as they are.
    pub sort_keys: bool,
    /// Whether `sort_keys` also applies to maps that are marked as ordered.
    pub sort_ordered_maps: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    pub canonical: bool,
    pub line_break: LineBreak,
    /// For a `%YAML` directive.
    pub version: Option<(i32, i32)>,
    /// Writes a list or map that occurs again as an alias. Turn it off for data that Salt would have copied.
    pub aliases: bool,
    pub max_depth: usize,
}

impl Default for DumpOptions {
    fn default() -> Self {
        Self {
            default_flow_style: None,
            default_style: ScalarStyle::Plain,
            indent: 2,
            width: 80,
            allow_unicode: true,
            sort_keys: true,
            sort_ordered_maps: false,
            explicit_start: false,
            explicit_end: false,
            canonical: false,
            line_break: LineBreak::Lf,
            version: None,
            aliases: true,
            max_depth: 250,
        }
    }
}

impl DumpOptions {
    /// Salt's `safe_dump` with `default_flow_style=False`.
    pub fn block() -> Self {
        Self { default_flow_style: Some(false), ..Self::default() }
    }

    /// As the `yaml` serializer dumps.
    pub fn serializer() -> Self {
        Self { allow_unicode: false, sort_ordered_maps: true, ..Self::default() }
    }

    /// Salt's `safe_dump` with these keyword arguments.
    pub fn from_kwargs(kwargs: &Map) -> Result<Self, Error> {
        Self::default().with_kwargs(kwargs)
    }

    /// Applies the keyword arguments of `yaml.dump`.
    pub fn with_kwargs(mut self, kwargs: &Map) -> Result<Self, Error> {
        for (name, value) in kwargs.iter() {
            let bad = |wanted: &str| Error::dump(format!("the YAML option '{name}' must be {wanted}"));
            let number =
                |default| if value.is_none() { Ok(default) } else { small(value).ok_or_else(|| bad("an integer")) };
            match name.as_str().unwrap_or_default() {
                "default_flow_style" => self.default_flow_style = (!value.is_none()).then(|| value.is_truthy()),
                "default_style" => self.default_style = style(value).ok_or_else(|| bad("one of ' \" | >"))?,
                "indent" => self.indent = number(2)?,
                "width" => self.width = number(80)?,
                "allow_unicode" => self.allow_unicode = value.is_truthy(),
                "sort_keys" => self.sort_keys = value.is_truthy(),
                "explicit_start" => self.explicit_start = value.is_truthy(),
                "explicit_end" => self.explicit_end = value.is_truthy(),
                "canonical" => self.canonical = value.is_truthy(),
                "line_break" => self.line_break = line_break(value),
                "version" | "encoding" | "tags" | "stream" if !value.is_truthy() => {}
                "version" => self.version = Some(version(value).ok_or_else(|| bad("a pair of integers"))?),
                "encoding" | "tags" | "stream" | "Dumper" => {
                    return Err(Error::dump(format!("the YAML option '{name}' is not supported")));
                }
                _ => return Err(Error::dump(format!("dump_all() got an unexpected keyword argument '{name}'"))),
            }
        }
        Ok(self)
    }
}

fn small(value: &Value) -> Option<i32> {
    value.as_int().or(value.as_bool().map(i64::from))?.try_into().ok()
}

fn style(value: &Value) -> Option<ScalarStyle> {
    match value.as_str() {
        Some("'") => Some(ScalarStyle::SingleQuoted),
        Some("\"") => Some(ScalarStyle::DoubleQuoted),
        Some("|") => Some(ScalarStyle::Literal),
        Some(">") => Some(ScalarStyle::Folded),
        _ => (!value.is_truthy()).then_some(ScalarStyle::Plain),
    }
}

fn line_break(value: &Value) -> LineBreak {
    match value.as_str() {
        Some("\r") => LineBreak::Cr,
        Some("\r\n") => LineBreak::CrLf,
        _ => LineBreak::Lf,
    }
}

fn version(value: &Value) -> Option<(i32, i32)> {
    let [major, minor] = value.one_or_many() else { return None };
    small(major).zip(small(minor))
}
