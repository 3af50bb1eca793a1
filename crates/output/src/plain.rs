//! The outputters that have no colours.

use rocksalt_diagnostic::terminal::{any_steers, steers};
use rocksalt_pycompat::pprint::{pformat, pformat_indented};
use rocksalt_pycompat::{Error, Result, json, text};
use rocksalt_value::{Map, Value};
use rocksalt_yaml::DumpOptions;

use crate::columns;

pub fn json(data: &Value, opts: &Map) -> Result<Option<String>> {
    let sort_keys = opts.str("output_indent") == Some("pretty");
    let indent =
        if sort_keys || !opts.contains_key("output_indent") { Some(4) } else { columns(opts, "output_indent")? };
    let options = json::Options { indent, sort_keys, ensure_ascii: false, default_repr: true, ..Default::default() };
    json::dumps(data, &options).map(|text| Some(escape_steering(text)))
}

/// A negative `output_indent` asks for flow style.
pub fn yaml(data: &Value, opts: &Map) -> Result<Option<String>> {
    let indent = opts.get("output_indent").and_then(Value::as_int).unwrap_or(0);
    let options = DumpOptions {
        default_flow_style: Some(indent < 0),
        indent: indent.try_into().unwrap_or(0),
        // Salt copies the data before it prints it, which loses sharing and the order of ordered maps.
        aliases: false,
        sort_ordered_maps: true,
        ..DumpOptions::default()
    };
    let dump = |options| rocksalt_yaml::dump(data, options).map_err(|error| Error::value_error(error.to_string()));
    let text = dump(&options)?;
    // The marks of direction count as printable, and an escape needs double quotes around it.
    if any_steers(&text) {
        dump(&DumpOptions { allow_unicode: false, ..options.clone() }).map(Some)
    } else {
        Ok(Some(text))
    }
}

/// JSON's own escapes leave out DEL, the C1 controls and the marks of direction.
fn escape_steering(json: String) -> String {
    if !any_steers(&json) {
        return json;
    }
    json.chars().map(|one| if steers(one) { format!("\\u{:04x}", u32::from(one)) } else { one.into() }).collect()
}

pub fn pprint(data: &Value, opts: &Map) -> Result<Option<String>> {
    Ok(Some(pformat_indented(data, columns(opts, "output_indent")?.unwrap_or(1))))
}

/// Each line of each value, after its key.
pub fn txt(data: &Value) -> String {
    let lines_of = |(key, value): (&Value, &Value)| match value {
        Value::Str(text) => text::lines(text, false).map(|line| format!("{key}: {line}\n")).collect(),
        _ => format!("{key}: {value}\n"),
    };
    match data {
        Value::Map(map) => map.iter().map(lines_of).collect(),
        Value::Str(text) => text.to_string(),
        _ => pformat(data),
    }
}
