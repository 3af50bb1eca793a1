//! Salt's outputters: data in, text out. No I/O happens here.

mod highstate;
mod key;
mod nested;
mod palette;
mod plain;
mod table;

use std::borrow::Cow;

pub use rocksalt_pycompat::Error;
use rocksalt_pycompat::Result;
use rocksalt_pycompat::text::rstrip;
use rocksalt_value::{Map, Value};

use crate::palette::Palette;

/// Gives `None` for data of a shape that it cannot show.
type Outputter = fn(&Value, &Map) -> Result<Option<String>>;

fn find(name: &str) -> Option<Outputter> {
    Some(match name {
        "highstate" => highstate::format,
        "json" => plain::json,
        "key" => |data, opts| Ok(key::format(data, opts)),
        "no_return" => |data, opts| Ok(Some(nested::no_return(data, opts))),
        "pprint" => plain::pprint,
        "table" => table::format,
        "txt" | "text" => |data, opts| Ok(Some(Palette::new(opts).disarm(&plain::txt(data)).into())),
        "yaml" => plain::yaml,
        "nested" => |data, opts| nested::format(data, opts).map(Some),
        "raw" => |data, opts| Ok(Some(Palette::new(opts).disarm(&data.to_string()).into())),
        _ => return None,
    })
}

pub fn exists(name: &str) -> bool {
    find(name).is_some()
}

/// What Salt prints for `data`, without the final newline.
///
/// `outputter` is the one that the function asks for. As in Salt, `output` in `opts` (`--out`) overrides it unless
/// that is `highstate`, and `nested` stands in for one that is unknown or cannot show the data.
///
/// Besides Salt's options, `opts` may hold `_retcode`, which turns `nested` red when it is not 0.
pub fn format(outputter: &str, data: &Value, opts: &Map) -> Result<String, Error> {
    let name = opts.str("output").filter(|name| *name != "highstate").unwrap_or(outputter);
    let shown = find(name).map_or(Ok(None), |outputter| outputter(data, opts))?;
    let mut text = shown.map_or_else(|| nested::format(data, opts), Ok)?;
    text.truncate(rstrip(&text).len());
    Ok(match Palette::new(opts).finish(&text) {
        Cow::Owned(disarmed) => disarmed,
        Cow::Borrowed(_) => text,
    })
}

/// An option that counts columns.
fn columns(opts: &Map, option: &str) -> Result<Option<usize>> {
    match opts.get(option).and_then(Value::as_int) {
        Some(count) if count > MAX_COLUMNS => Err(Error::value_error(format!("{option} is over {MAX_COLUMNS}"))),
        count => Ok(count.and_then(|count| count.try_into().ok())),
    }
}

const MAX_COLUMNS: i64 = 1000;
