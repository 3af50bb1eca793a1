//! MarkupSafe's `Markup`: text that is safe in HTML, and that escapes what is put into it.

use rocksalt_pycompat::text;

use super::{format, strings};
use crate::eval::Module;
use crate::{Args, Captured, Object, Result, limits};

/// Those that strings lack.
pub const METHODS: [&str; 3] = ["unescape", "striptags", "escape"];

const ENTITIES: [(&str, char); 24] = [
    ("amp", '&'),
    ("lt", '<'),
    ("gt", '>'),
    ("quot", '"'),
    ("apos", '\''),
    ("nbsp", '\u{a0}'),
    ("copy", '©'),
    ("reg", '®'),
    ("trade", '™'),
    ("laquo", '«'),
    ("raquo", '»'),
    ("ndash", '–'),
    ("mdash", '—'),
    ("hellip", '…'),
    ("lsquo", '‘'),
    ("rsquo", '’'),
    ("ldquo", '“'),
    ("rdquo", '”'),
    ("euro", '€'),
    ("pound", '£'),
    ("deg", '°'),
    ("middot", '·'),
    ("times", '×'),
    ("bull", '•'),
];

/// New text, which is markup if `model` is.
pub(crate) fn like(model: &Object, text: String) -> Result<Object> {
    let text = Object::text(text)?;
    if model.is_markup() { mark_safe(&text) } else { Ok(text) }
}

pub(crate) fn mark_safe(value: &Object) -> Result<Object> {
    match value {
        Object::Captured(captured) => {
            limits::spend(captured.map.pieces().len() / 8)?;
            Ok(Object::Captured(Captured::new(captured.text.clone(), captured.map.clone(), true)))
        }
        _ => value.to_text().map(Object::Markup),
    }
}

pub(crate) fn escape_text(text: &str) -> Result<String> {
    limits::spend(text.len() / 64)?;
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&#34;"),
            '\'' => escaped.push_str("&#39;"),
            _ => escaped.push(character),
        }
    }
    limits::check_text(escaped.len()).map(|()| escaped)
}

pub(crate) fn escape(value: &Object) -> Result<Object> {
    match value.downcast::<Module>() {
        Some(module) => mark_safe(&module.body),
        None if value.is_markup() => Ok(value.clone()),
        None => mark_safe(&Object::text(escape_text(&value.to_text()?)?)?),
    }
}

/// Escapes the items, and joins them with a separator that is safe already.
pub(crate) fn join(separator: &str, items: &[Object]) -> Result<Object> {
    let items = Object::List(items.iter().map(escape).collect::<Result<_>>()?);
    mark_safe(&strings::call(separator, "join", Args::of([items]))?)
}

pub(super) fn call(text: &str, name: &str, mut args: Args) -> Result<Object> {
    match (name, args.positional.as_mut_slice()) {
        ("unescape", _) => return args.none(name).and_then(|()| Object::text(unescape(text))),
        ("striptags", _) => return args.none(name).and_then(|()| strip_tags(text)),
        ("escape", _) => return args.by_position(name).and_then(|([value], [])| escape(&value)),
        ("format" | "format_map", _) => return mark_safe(&format::braces(text, name, args, true)?),
        ("join", [items]) => return join(text, &items.to_vec()?),
        ("replace" | "center" | "ljust" | "rjust", [_, inserted, ..]) => *inserted = escape(inserted)?,
        _ => {}
    }
    let result = strings::call(text, name, args)?;
    let each = || result.to_vec()?.iter().map(mark_safe).collect::<Result<_>>();
    match &result {
        Object::Str(_) => mark_safe(&result),
        Object::List(_) => each().map(Object::List),
        Object::Tuple(_) => each().map(Object::Tuple),
        _ => Ok(result),
    }
}

/// Drops tags and comments, joins the words with single spaces, and reads character references.
pub(crate) fn strip_tags(mut rest: &str) -> Result<Object> {
    limits::spend(rest.len() / 32)?;
    let mut kept = String::new();
    while let Some((before, tag)) = rest.split_once('<') {
        let after = tag.strip_prefix("!--").map_or_else(|| tag.split_once('>'), |comment| comment.split_once("-->"));
        let Some((_, after)) = after else { break };
        kept.push_str(before);
        rest = after;
    }
    let mut spaced = String::new();
    text::words(&(kept + rest)).for_each(|word| spaced.extend([word, " "]));
    spaced.pop();
    Object::text(unescape(&spaced))
}

fn unescape(text: &str) -> String {
    let mut parts = text.split('&');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once(';').and_then(|(name, rest)| Some((reference(name)?, rest))) {
            Some((character, rest)) => plain.extend(std::iter::once(character).chain(rest.chars())),
            None => plain.extend(["&", part]),
        }
    }
    plain
}

fn reference(name: &str) -> Option<char> {
    let Some(number) = name.strip_prefix('#') else {
        return ENTITIES.iter().find(|(known, _)| *known == name).map(|(_, character)| *character);
    };
    let code =
        number.strip_prefix(['x', 'X']).map_or_else(|| number.parse(), |hex| u32::from_str_radix(hex, 16)).ok()?;
    Some(char::from_u32(code).filter(|_| code != 0).unwrap_or(char::REPLACEMENT_CHARACTER))
}
