//! Filters on strings.

use rocksalt_core::{Map, Value};
use rocksalt_jinja::{Args, Error, Object, Result, limits};
use rocksalt_pycompat::re::{self, Flags, Match, Regex};
use rocksalt_pycompat::{codecs, float_to_int, fnmatch, parse_float, parse_int, path, shlex, text};

use super::{Call, Filter, flag, given, of_string, string, string_or};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "regex_replace" => regex_replace,
        "regex_search" => |_, value, args| groups(pattern("regex_search", args)?.search(string(&value)?)?),
        "regex_match" => |_, value, args| groups(pattern("regex_match", args)?.match_at_start(string(&value)?)?),
        "regex_escape" => |_, value, args| grown(of_string("regex_escape", &value, args, re::escape)?),
        "quote" => quote,
        "skip" => |_, _, args| args.none("skip").map(|()| "".into()),
        "to_bool" => to_bool,
        "to_num" | "str_to_num" => to_num,
        "to_bytes" => to_bytes,
        "is_hex" => |_, value, args| args.none("is_hex").map(|()| is_hex(&value).into()),
        "contains_whitespace" => |_, value, args| of_string("contains_whitespace", &value, args, has_space),
        "to_snake_case" => |_, value, args| of_string("to_snake_case", &value, args, snake_case),
        "to_camelcase" => camel_case,
        "human_to_bytes" => human_to_bytes,
        "check_whitelist_blacklist" => is_admitted,
        "path_join" => path_join,
        "mysql_to_dict" => mysql_to_dict,
        "method_call" => method_call,
        _ => return None,
    })
}

/// Accounts for a string that may be longer than what it was made from.
fn grown(text: Object) -> Result<Object> {
    limits::reserve_text(text.as_str().map_or(0, str::len)).map(|()| text)
}

fn compile(pattern: &Object, ignorecase: Option<Object>, multiline: Option<Object>) -> Result<Regex> {
    let flags = Flags::IGNORECASE.when(flag(ignorecase, false)?) | Flags::MULTILINE.when(flag(multiline, false)?);
    Ok(Regex::with_flags(string(pattern)?, flags)?)
}

fn pattern(name: &str, args: Args) -> Result<Regex> {
    let ([pattern], [ignorecase, multiline]) = args.bind(name, ["rgx"], ["ignorecase", "multiline"])?;
    compile(&pattern, ignorecase, multiline)
}

fn groups(found: Option<Match<'_>>) -> Result<Object> {
    let Some(found) = found else { return Ok(Object::None) };
    let groups = Some(found.groups()).filter(|groups| !groups.is_empty()).unwrap_or(vec![Some(found.as_str())]);
    Ok(Object::tuple(groups.into_iter().map(Value::from)))
}

pub fn is_match(_: &Call, value: Object, args: Args) -> Result<Object> {
    Ok(pattern("match", args)?.is_match_at_start(string(&value)?)?.into())
}

fn regex_replace(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([pattern, replacement], [ignorecase, multiline]) =
        args.bind("regex_replace", ["rgx", "val"], ["ignorecase", "multiline"])?;
    let (regex, text, replacement) =
        (compile(&pattern, ignorecase, multiline)?, string(&value)?, string(&replacement)?);
    // Matches are counted only where there could be enough of them to pass the limit.
    if limits::check_text(text.len().saturating_mul(replacement.len())).is_err() {
        limits::check_text(regex.finditer(text).count().saturating_mul(replacement.len()))?;
    }
    grown(regex.sub(replacement, text, 0)?.into())
}

fn quote(_: &Call, value: Object, args: Args) -> Result<Object> {
    let word = if value.is_truthy()? { value } else { "".into() };
    grown(of_string("quote", &word, args, shlex::quote)?)
}

fn to_bool(_: &Call, value: Object, args: Args) -> Result<Object> {
    args.none("to_bool")?;
    Ok(Object::Bool(match (&value, value.as_str()) {
        (_, Some(word)) => ["yes", "1", "true"].iter().any(|yes| word.eq_ignore_ascii_case(yes)),
        (Object::Bool(_) | Object::Int(_) | Object::BigInt(_), _) => value.to_int()? > 0,
        (Object::List(_) | Object::Dict(_) | Object::Set(_), _) => value.is_truthy()?,
        _ => false,
    }))
}

fn number_or_text(text: &str) -> Value {
    parse_int(text, 10).or_else(|_| parse_float(text).map(Value::from)).unwrap_or_else(|_| text.into())
}

fn to_num(_: &Call, value: Object, args: Args) -> Result<Object> {
    match value {
        Object::Bool(flag) => args.none("to_num").map(|()| i64::from(flag).into()),
        Object::Int(_) | Object::BigInt(_) => args.none("to_num").map(|()| value),
        Object::Float(number) => args.none("to_num").and(Ok(float_to_int(number)?.into())),
        _ => of_string("to_num", &value, args, number_or_text),
    }
}

fn to_bytes(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([], [encoding, errors]) = args.bind("to_bytes", [], ["encoding", "errors"])?;
    if matches!(value, Object::Bytes(_)) {
        return Ok(value);
    }
    let (encoding, errors) = (string_or(&encoding, "utf-8")?, string_or(&errors, "strict")?);
    Ok(Value::bytes(codecs::encode(string(&value)?, encoding, errors)?).into())
}

fn is_hex(value: &Object) -> bool {
    value.as_str().is_some_and(|text| parse_int(text, 16).is_ok())
}

fn has_space(text: &str) -> bool {
    text.contains(text::is_space)
}

fn snake_case(camel: &str) -> String {
    let mut snake = String::new();
    for (at, letter) in camel.char_indices() {
        let beside_lower = camel[..at].ends_with(char::is_lowercase)
            || camel[at + letter.len_utf8()..].starts_with(char::is_lowercase);
        snake.extend((at > 0 && letter.is_uppercase() && beside_lower).then_some('_'));
        snake.extend(letter.to_lowercase());
    }
    snake
}

fn camel_case(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([], [upper]) = args.bind("to_camelcase", [], ["uppercamel"])?;
    let upper = flag(upper, false)?;
    let words = string(&value)?.split('_').enumerate();
    let words = words.map(|(index, word)| if index > 0 || upper { text::capitalize(word) } else { word.to_owned() });
    Ok(words.collect::<String>().into())
}

fn human_to_bytes(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([], [default_unit, metric]) = args.bind("human_to_bytes", [], ["default_unit", "handle_metric"])?;
    let size = value.to_text()?.trim().to_lowercase();
    let unit = size.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let amount = &size[..size.len() - unit.len()];
    let unit = if unit.is_empty() { string_or(&default_unit, "B")?.to_lowercase() } else { unit.trim().to_owned() };
    let power = unit.chars().next().and_then(|letter| "bkmgtpezy".find(letter));
    let scale = match power.map(|power| (power as u32, &unit[1..])) {
        Some((power @ 1.., "b")) if flag(metric, false)? => 1000_i128.pow(power),
        Some((power @ 1.., "b" | "ib") | (power, "")) => 1024_i128.pow(power),
        _ => 0,
    };
    Ok(match amount.parse::<i128>().ok().and_then(|whole| whole.checked_mul(scale)) {
        Some(bytes) => bytes.into(),
        None => float_to_int(amount.parse().unwrap_or(0.0) * scale as f64)?.into(),
    })
}

fn is_admitted(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([], [whitelist, blacklist]) = args.bind("check_whitelist_blacklist", [], ["whitelist", "blacklist"])?;
    let fits = |pattern: &Value| {
        let (Some(text), Some(pattern)) = (value.as_str(), pattern.as_str()) else { return false };
        let as_regex = || Regex::new(&format!(r"\A{pattern}\Z"))?.is_match_at_start(text);
        fnmatch::matches(text, pattern) || as_regex().unwrap_or(false)
    };
    let listed = |list: Option<Object>| -> Result<Option<bool>> {
        let list = list.unwrap_or_default().freeze()?;
        Ok(list.is_truthy().then(|| list.one_or_many().iter().any(fits)))
    };
    Ok((listed(whitelist)? != Some(false) && listed(blacklist)? != Some(true)).into())
}

fn path_join(_: &Call, value: Object, mut args: Args) -> Result<Object> {
    args.take("use_posixpath");
    let mut joined = path::normpath(string(&value)?);
    for part in std::mem::take(&mut args.positional) {
        joined = path::join(&joined, path::normpath(string(&part)?).trim_start_matches('/'));
    }
    args.none("path_join")?;
    grown(path::normpath(&joined).into())
}

/// Reads the table that the `mysql` client draws, into rows by their cell in the column `key`.
fn mysql_to_dict(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([key], []) = args.bind("mysql_to_dict", ["key"], [])?;
    let (lines, key) = (value.to_vec()?, key.to_key()?);
    let lines = lines.iter().map(string).collect::<Result<Vec<_>>>()?;
    let mut rows = lines.iter().filter(|line| line.contains('|') && !line.starts_with('+')).map(|line| {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        cells[1..cells.len() - 1].to_vec()
    });
    let headers = rows.next().unwrap_or_default();
    let keyed = rows.map(|cells| {
        let row: Map = headers.iter().copied().zip(cells.into_iter().map(number_or_text)).collect();
        Ok((row.get(&key).ok_or_else(|| Error::wrong_value("the table has no such column"))?.clone(), row))
    });
    Ok(Value::Map(keyed.collect::<Result<_>>()?).into())
}

fn method_call(call: &Call, value: Object, mut args: Args) -> Result<Object> {
    let name = if args.positional.is_empty() { args.take("f_name") } else { Some(args.positional.remove(0)) };
    let name = given(name).ok_or_else(|| Error::wrong_type("method_call() needs the name of a method"))?;
    let method = call.state.attribute(&value, string(&name)?)?;
    if method.is_undefined() { Ok(Object::None) } else { call.state.call(&method, args) }
}
