//! The outputters that have no colours.

use rocksalt_pycompat::{Result, json};
use rocksalt_value::{Map, Value};

use crate::columns;

pub fn json(data: &Value, opts: &Map) -> Result<Option<String>> {
    let sort_keys = opts.str("output_indent") == Some("pretty");
    let indent =
        if sort_keys || !opts.contains_key("output_indent") { Some(4) } else { columns(opts, "output_indent")? };
    let options = json::Options { indent, sort_keys, ensure_ascii: false, default_repr: true, ..Default::default() };
    json::dumps(data, &options).map(Some)
}
