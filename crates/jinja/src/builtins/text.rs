//! The filters that make or change text.

use rocksalt_pycompat::{json, pprint, text, textwrap};
use rocksalt_value::Value;

use super::Table;
use crate::ast::Operator;
use crate::python::strings::{self, string};
use crate::python::{flag, format, given, int_or, markup, size};
use crate::{Args, Dict, Error, Object, Result, State, limits};

/// A filter that is the string method of the same name.
macro_rules! method {
    ($name:literal) => {
        ($name, |state, value, args| as_text(value)?.call_method(state, $name, args))
    };
}

pub const FILTERS: Table = &[
    ("default", default),
    ("d", default),
    ("string", |_, value, args| args.none("string").and_then(|()| as_text(value))),
    method!("lower"),
    method!("upper"),
    method!("capitalize"),
    ("title", title),
    ("trim", |state, value, args| {
        let ([], [characters]) = args.bind("trim", [], ["chars"])?;
        as_text(value)?.call_method(state, "strip", Args::of(characters))
    }),
    ("center", |state, value, args| {
        let ([], [width]) = args.bind("center", [], ["width"])?;
        as_text(value)?.call_method(state, "center", Args::of([width.unwrap_or(Object::Int(80))]))
    }),
    ("replace", replace),
    ("format", format),
    ("indent", indent),
    ("truncate", truncate),
    ("wordwrap", wordwrap),
    ("wordcount", |_, value, args| {
        args.none("wordcount")?;
        let text = value.to_text()?;
        limits::spend(text.len() / 64)?;
        Ok(text.split(|c| !text::is_word(c)).filter(|word| !word.is_empty()).count().into())
    }),
    ("pprint", |_, value, args| {
        args.none("pprint")?;
        let is_data = value.is_container() || value.to_scalar().is_some() && !value.is_markup();
        Object::text(if is_data { pprint::pformat(&writable(value.freeze()?)?) } else { value.repr()? })
    }),
    ("tojson", to_json),
];

/// Python's `str()`, which leaves markup as it is.
pub(super) fn as_text(value: Object) -> Result<Object> {
    if value.as_str().is_some() { Ok(value) } else { value.to_text().map(Object::Str) }
}

fn writable(value: Value) -> Result<Value> {
    limits::check_written_size(&value).map(|()| value)
}

fn default(_: &State, value: Object, args: Args) -> Result<Object> {
    let ([], [default, boolean]) = args.bind("default", [], ["default_value", "boolean"])?;
    let is_replaced = value.is_undefined() || flag(boolean, false)? && !value.is_truthy()?;
    Ok(if is_replaced { default.unwrap_or_else(|| "".into()) } else { value })
}

/// Unlike the method, this starts a word only after a space, a hyphen or an opening bracket.
fn title(_: &State, value: Object, args: Args) -> Result<Object> {
    args.none("title")?;
    let (text, mut titled) = (value.to_text()?, String::new());
    limits::spend(text.len() / 16)?;
    for word in text.split_inclusive(|c| text::is_space(c) || "-({[<".contains(c)) {
        let mut characters = word.chars();
        titled.extend(characters.next().into_iter().flat_map(char::to_uppercase));
        titled += &characters.as_str().to_lowercase();
    }
    Object::text(titled)
}

fn replace(state: &State, value: Object, args: Args) -> Result<Object> {
    let ([old, new], [count]) = args.bind("replace", ["old", "new"], ["count"])?;
    let count = int_or(given(count), -1)?;
    if state.autoescape() && [&value, &old, &new].into_iter().any(Object::is_markup) {
        return markup::escape(&value)?.call_method(state, "replace", Args::of([as_text(old)?, new, count.into()]));
    }
    strings::replace(&value.to_text()?, &old.to_text()?, &new.to_text()?, count)
}

fn format(_: &State, value: Object, args: Args) -> Result<Object> {
    let arguments = match (args.positional.is_empty(), args.keywords.is_empty()) {
        (false, false) => return Err(Error::runtime("can't handle positional and keyword arguments at the same time")),
        (true, false) => Dict::from_iter(args.keywords).into(),
        (_, true) => Object::tuple(args.positional),
    };
    format::percent(&as_text(value)?, &arguments)
}

fn indent(_: &State, value: Object, args: Args) -> Result<Object> {
    let ([], [width, first, blank]) = args.bind("indent", [], ["width", "first", "blank"])?;
    let margin = match width.unwrap_or(Object::Int(4)) {
        margin if margin.as_str().is_some() => margin,
        width => Operator::Multiply.apply(&" ".into(), &width)?,
    };
    let (margin, first, blank) = (string(&margin)?, flag(first, false)?, flag(blank, false)?);
    let Some(text) = value.as_str() else {
        return Err(value
            .refused(format!("unsupported operand type(s) for +=: '{}' and 'str'", value.type_name()))
            .hint("`indent` takes a string"));
    };
    limits::spend(text.len() / 64)?;
    let mut indented = String::with_capacity(text.len());
    for (index, line) in text::lines(&format!("{text}\n"), false).enumerate() {
        let has_margin = if index == 0 { first } else { blank || !line.is_empty() };
        indented.extend([if index == 0 { "" } else { "\n" }, if has_margin { margin } else { "" }, line]);
        limits::check_text(indented.len())?;
    }
    markup::like(&value, indented)
}

fn truncate(_: &State, value: Object, args: Args) -> Result<Object> {
    let ([], [length, kill_words, end, leeway]) =
        args.bind("truncate", [], ["length", "killwords", "end", "leeway"])?;
    let (length, end, leeway) = (int_or(length, 255)?, end.unwrap_or_else(|| "...".into()), int_or(given(leeway), 5)?);
    let end_length = end.length()? as i64;
    if length < end_length {
        return Err(Error::wrong_value(format!("expected length >= {end_length}, got {length}")));
    }
    if leeway < 0 {
        return Err(Error::wrong_value(format!("expected leeway >= 0, got {leeway}")));
    }
    if value.length()? as i64 <= length.saturating_add(leeway) {
        return Ok(value);
    }
    let mut kept: String = string(&value)?.chars().take((length - end_length) as usize).collect();
    if !flag(kill_words, false)? {
        kept.truncate(kept.rfind(' ').unwrap_or(kept.len()));
    }
    Operator::Add.apply(&markup::like(&value, kept)?, &end)
}

fn wordwrap(state: &State, value: Object, args: Args) -> Result<Object> {
    let ([], [width, long_words, separator, hyphens]) =
        args.bind("wordwrap", [], ["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let options = textwrap::Options {
        width: width.as_ref().map_or(Ok(79), size)?,
        expand_tabs: false,
        replace_whitespace: false,
        break_long_words: flag(long_words, true)?,
        break_on_hyphens: flag(hyphens, true)?,
        initial_indent: "",
        subsequent_indent: "",
    };
    let (text, mut lines) = (string(&value)?, Vec::new());
    limits::spend(text.len())?;
    for paragraph in text::lines(text, false) {
        let wrapped = textwrap::wrap(paragraph, &options)?;
        lines.extend(if wrapped.is_empty() { vec![String::new()] } else { wrapped });
    }
    state.call_method(&given(separator).unwrap_or_else(|| state.newline()), "join", Args::of([Object::list(lines)]))
}

fn to_json(_: &State, value: Object, args: Args) -> Result<Object> {
    let ([], [indent]) = args.bind("tojson", [], ["indent"])?;
    let mut options = json::Options { sort_keys: true, ..json::Options::default() };
    match given(indent) {
        Some(unit) if unit.as_str().is_some() => {
            (options.indent, options.indent_unit) = (Some(1), string(&unit)?.into())
        }
        width => options.indent = width.as_ref().map(size).transpose()?,
    }
    let refuse =
        |other: &Object| Error::wrong_type(format!("Object of type {} is not JSON serializable", other.type_name()));
    if matches!(value, Object::Host(_)) {
        return Err(refuse(&value));
    }
    let mut text = json::dumps(&writable(value.freeze_with(&|other| Err(refuse(other)))?)?, &options)?;
    for character in ['<', '>', '&', '\''] {
        text = text.replace(character, &format!("\\u{:04x}", u32::from(character)));
    }
    markup::mark_safe(&Object::text(text)?)
}
