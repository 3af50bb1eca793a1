//! The methods of strings.

use rocksalt_pycompat::{codecs, text};
use rocksalt_value::Value;

use super::{format, given, int_or, size, slice};
use crate::{Args, Dict, Error, Object, Result, limits};

/// Those that bytes have too, the most used first.
pub const METHODS: [&str; 37] = [
    "split",
    "strip",
    "lstrip",
    "rstrip",
    "startswith",
    "endswith",
    "join",
    "replace",
    "lower",
    "upper",
    "splitlines",
    "rsplit",
    "partition",
    "rpartition",
    "removeprefix",
    "removesuffix",
    "find",
    "rfind",
    "index",
    "rindex",
    "count",
    "capitalize",
    "title",
    "swapcase",
    "center",
    "ljust",
    "rjust",
    "zfill",
    "expandtabs",
    "isalnum",
    "isalpha",
    "isascii",
    "isdigit",
    "islower",
    "isspace",
    "istitle",
    "isupper",
];
pub const TEXT_METHODS: [&str; 10] = [
    "format",
    "encode",
    "format_map",
    "casefold",
    "isdecimal",
    "isidentifier",
    "isnumeric",
    "isprintable",
    "maketrans",
    "translate",
];

/// A string argument.
pub(crate) fn string(argument: &Object) -> Result<&str> {
    argument.as_str().ok_or_else(|| argument.refused(format!("must be str, not {}", argument.type_name())))
}

fn predicate(name: &str) -> Option<fn(&str) -> bool> {
    Some(match name {
        "isalnum" => text::isalnum,
        "isalpha" => text::isalpha,
        "isascii" => str::is_ascii,
        "isdecimal" => text::isdecimal,
        "isdigit" => text::isdigit,
        "isidentifier" => text::isidentifier,
        "islower" => text::islower,
        "isnumeric" => text::isnumeric,
        "isprintable" => text::isprintable,
        "isspace" => text::isspace,
        "istitle" => text::istitle,
        "isupper" => text::isupper,
        _ => return None,
    })
}

fn change_of_case(name: &str) -> Option<fn(&str) -> String> {
    Some(match name {
        "lower" => str::to_lowercase,
        "upper" => str::to_uppercase,
        "capitalize" => text::capitalize,
        "casefold" => text::casefold,
        "swapcase" => text::swapcase,
        "title" => text::title,
        _ => return None,
    })
}

pub(crate) fn call(text: &str, name: &str, args: Args) -> Result<Object> {
    if !matches!(name, "startswith" | "endswith") {
        limits::spend(text.len() / 128)?;
    }
    if let Some(holds) = predicate(name) {
        return args.none(name).map(|()| holds(text).into());
    }
    if let Some(change) = change_of_case(name) {
        return args.none(name).and_then(|()| Object::text(change(text)));
    }
    match name {
        "split" | "rsplit" => split(text, name, args),
        "splitlines" => {
            let ([], [keep_ends]) = args.bind(name, [], ["keepends"])?;
            limits::reserve_items(text.matches(text::is_line_break).count())?;
            Ok(Object::list(text::lines(text, int_or(keep_ends, 0)? != 0)))
        }
        "strip" | "lstrip" | "rstrip" => strip(text, name, args),
        "partition" | "rpartition" => {
            let ([separator], []) = args.by_position(name)?;
            let divide = if name == "partition" { text::partition } else { text::rpartition };
            Ok(Object::tuple(<[&str; 3]>::from(divide(text, string(&separator)?)?)))
        }
        "removeprefix" | "removesuffix" => {
            let ([part], []) = args.by_position(name)?;
            let part = string(&part)?;
            Ok(if name == "removeprefix" { text.strip_prefix(part) } else { text.strip_suffix(part) }
                .unwrap_or(text)
                .into())
        }
        "join" => {
            let ([items], []) = args.by_position(name)?;
            join(text, &items)
        }
        "replace" => {
            let ([old, new], [count]) = args.by_position(name)?;
            replace(text, string(&old)?, string(&new)?, int_or(count, -1)?)
        }
        "center" | "ljust" | "rjust" | "zfill" | "expandtabs" => pad(text, name, args),
        "encode" => {
            let (encoding, errors) = codec(name, args)?;
            Ok(Object::Bytes(codecs::encode(text, string(&encoding)?, string(&errors)?)?.into()))
        }
        "format" | "format_map" => format::braces(text, name, args, false),
        "maketrans" => translation_table(args),
        "translate" => translate(text, args),
        _ => search(text, name, args),
    }
}

/// The encoding and the error handler that `encode` and `decode` take.
pub(super) fn codec(name: &str, args: Args) -> Result<(Object, Object)> {
    let ([], [encoding, errors]) = args.bind(name, [], ["encoding", "errors"])?;
    Ok((encoding.unwrap_or_else(|| "utf-8".into()), errors.unwrap_or_else(|| "strict".into())))
}

fn split(text: &str, name: &str, args: Args) -> Result<Object> {
    let ([], [separator, limit]) = args.bind(name, [], ["sep", "maxsplit"])?;
    let (separator, limit) = (given(separator), usize::try_from(int_or(limit, -1)?).ok());
    let separator = separator.as_ref().map(string).transpose()?;
    if limits::check_items(text.len()).is_err() {
        let parts = separator.map_or_else(|| text::words(text).count(), |separator| text.matches(separator).count());
        limits::check_items(parts.min(limit.unwrap_or(usize::MAX)))?;
    }
    let parts =
        if name == "split" { text::split(text, separator, limit) } else { text::rsplit(text, separator, limit) }?;
    limits::spend(parts.len() / 4)?;
    Ok(Object::list(parts))
}

fn strip(text: &str, name: &str, args: Args) -> Result<Object> {
    let ([], [characters]) = args.by_position(name)?;
    let characters = given(characters);
    let complaint = || Error::wrong_type(format!("{name} arg must be None or str"));
    let characters = characters.as_ref().map(|characters| characters.as_str().ok_or_else(complaint)).transpose()?;
    limits::spend(characters.map_or(0, |characters| characters.len() / 256 * text.len()))?;
    let is_stripped = |c: char| characters.map_or_else(|| text::is_space(c), |characters| characters.contains(c));
    let text = if name == "rstrip" { text } else { text.trim_start_matches(is_stripped) };
    Ok(if name == "lstrip" { text } else { text.trim_end_matches(is_stripped) }.into())
}

fn join(separator: &str, items: &Object) -> Result<Object> {
    items.check_defined()?;
    let mut joined = String::new();
    for (index, item) in items.iterate().map_err(|_| Error::wrong_type("can only join an iterable"))?.enumerate() {
        let item = item?;
        if item.as_str().is_none() {
            item.check_defined()?;
            let found = item.type_name();
            return Err(Error::wrong_type(format!("sequence item {index}: expected str instance, {found} found")));
        }
        limits::spend(usize::from(index % 8 == 7))?;
        joined.push_str(if index == 0 { "" } else { separator });
        item.write_text(&mut joined)?;
    }
    Object::text(joined)
}

/// A negative `count` replaces all.
pub(crate) fn replace(text: &str, old: &str, new: &str, count: i64) -> Result<Object> {
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    if new.len() > old.len() {
        limits::check_text(text.len() + text.matches(old).take(count).count() * (new.len() - old.len()))?;
    }
    Object::text(text.replacen(old, new, count))
}

fn pad(text: &str, name: &str, args: Args) -> Result<Object> {
    if name == "expandtabs" {
        let ([], [width]) = args.bind(name, [], ["tabsize"])?;
        let width = width.as_ref().map_or(Ok(8), size)?;
        limits::check_text(text.matches('\t').count().saturating_mul(width))?;
        return Object::text(text::expandtabs(text, width)?);
    }
    if name == "zfill" {
        let ([width], []) = args.by_position(name)?;
        return Object::text(text::zfill(text, size(&width)?)?);
    }
    let ([width], [fill]) = args.by_position(name)?;
    let fill = fill.as_ref().map_or(Ok(" "), string)?.parse();
    let fill = fill.map_err(|_| Error::wrong_type("The fill character must be exactly one character long"))?;
    let pad = match name {
        "center" => text::center,
        "ljust" => text::ljust,
        _ => text::rjust,
    };
    Object::text(pad(text, size(&width)?, fill)?)
}

/// The part of `text` between two optional bounds, and where it starts. `None` if the start lies past the end.
fn window(text: &str, start: Option<Object>, end: Option<Object>) -> Result<Option<(&str, usize)>> {
    let (start, end) = (int_or(given(start), 0)?, int_or(given(end), i64::MAX)?);
    if (start, end) == (0, i64::MAX) {
        return Ok(Some((text, 0)));
    }
    limits::spend(text.len() / 128)?;
    let length = text.chars().count();
    let (first, last) = (slice::bound(start, length), slice::bound(end, length));
    let offset = |index: usize| text.char_indices().nth(index).map_or(text.len(), |(offset, _)| offset);
    Ok((start <= length as i64 && first <= last).then(|| (&text[offset(first)..offset(last)], first)))
}

fn search(text: &str, name: &str, args: Args) -> Result<Object> {
    let ([wanted], [start, end]) = args.by_position(name)?;
    let window = window(text, start, end)?;
    if matches!(name, "startswith" | "endswith") {
        let choices = if let Object::Tuple(choices) = &wanted { choices.to_vec() } else { vec![wanted] };
        for choice in &choices {
            choice.check_defined()?;
            let complaint = || format!("{name} first arg must be str or a tuple of str, not {}", choice.type_name());
            let part = choice.as_str().ok_or_else(|| Error::wrong_type(complaint()))?;
            if window
                .is_some_and(|(text, _)| if name == "endswith" { text.ends_with(part) } else { text.starts_with(part) })
            {
                return Ok(true.into());
            }
        }
        return Ok(false.into());
    }
    let part = string(&wanted)?;
    if name == "count" {
        return Ok(window.map_or(0, |(text, _)| text.matches(part).count()).into());
    }
    let found = window.and_then(|(text, first)| {
        let offset = if name.starts_with('r') { text.rfind(part) } else { text.find(part) }?;
        Some(first + text[..offset].chars().count())
    });
    match found {
        Some(index) => Ok(index.into()),
        None if name.ends_with("find") => Ok(Object::Int(-1)),
        None => Err(Error::wrong_value("substring not found")),
    }
}

fn code_point(character: char) -> Value {
    u32::from(character).into()
}

fn translation_table(args: Args) -> Result<Object> {
    let (([from], [to, dropped]), table) = (args.by_position("maketrans")?, Dict::new());
    let Some(to) = to else {
        let complaint = || Error::wrong_type("if you give only one argument to maketrans it must be a dict");
        for (key, value) in from.as_dict().ok_or_else(complaint)?.entries() {
            let complaint = |_| Error::wrong_value("string keys in translate table must be of length 1");
            let character = key.as_str().map(str::parse).transpose().map_err(complaint)?;
            table.insert(character.map_or(key, code_point), value);
        }
        return Ok(table.into());
    };
    let (from, to, dropped) = (string(&from)?, string(&to)?, dropped.as_ref().map_or(Ok(""), string)?);
    if from.chars().count() != to.chars().count() {
        return Err(Error::wrong_value("the first two maketrans arguments must have equal length"));
    }
    limits::spend(from.len() + dropped.len())?;
    from.chars().zip(to.chars()).for_each(|(from, to)| table.insert(code_point(from), code_point(to)));
    dropped.chars().for_each(|character| table.insert(code_point(character), Object::None));
    Ok(table.into())
}

fn translate(text: &str, args: Args) -> Result<Object> {
    let ([table], []) = args.by_position("translate")?;
    let table = table.as_dict().ok_or_else(|| table.misused("object is not a translation table"))?;
    limits::spend(text.len() / 4)?;
    let mut translated = String::with_capacity(text.len());
    for character in text.chars() {
        match table.get(&code_point(character)) {
            None => translated.push(character),
            Some(Object::None) => {}
            Some(Object::Int(code)) => {
                let complaint = || Error::wrong_value("character mapping must be in range(0x110000)");
                translated.push(u32::try_from(code).ok().and_then(char::from_u32).ok_or_else(complaint)?);
            }
            Some(text) if text.as_str().is_some() => text.write_text(&mut translated)?,
            Some(_) => return Err(Error::wrong_type("character mapping must return integer, None or str")),
        }
    }
    Object::text(translated)
}
