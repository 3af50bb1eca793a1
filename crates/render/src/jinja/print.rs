//! How `{{ value }}` prints a collection: as Python does, but so that YAML reads a dict's line breaks back.

use rocksalt_core::Value;
use rocksalt_jinja::{Error, Object, Result, limits};
use rocksalt_yaml::{DumpOptions, ScalarStyle};

/// Which of Python's two conversions a dict's values get.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Str,
    Repr,
}

pub fn text_of(value: &Object) -> Result<String> {
    let mut out = String::new();
    write(value, Form::Str, &mut out)?;
    Ok(out)
}

fn write(value: &Object, form: Form, out: &mut String) -> Result<()> {
    let (open, close) = match value {
        Object::Dict(_) => ("{", "}"),
        Object::List(_) => ("[", "]"),
        Object::Tuple(items) => ("(", if items.len() == 1 { ",)" } else { ")" }),
        _ if form == Form::Str && value.as_str().is_none() => return value.write_text(out),
        _ => {
            out.push_str(&value.repr()?);
            return limits::check_text(out.len());
        }
    };
    out.push_str(open);
    limits::nested(|| write_contents(value, form, out))?;
    out.push_str(close);
    Ok(())
}

fn write_contents(collection: &Object, form: Form, out: &mut String) -> Result<()> {
    for (index, item) in collection.iterate()?.enumerate() {
        out.push_str(if index == 0 { "" } else { ", " });
        write(&item?, Form::Repr, out)?;
        let Some((_, value)) = collection.as_dict().and_then(|dict| dict.entry_at(index)) else { continue };
        out.push_str(": ");
        match value.as_str().filter(|text| text.contains(['\n', '\r', '\t'])) {
            Some(text) => out.push_str(double_quoted(text)?.trim_end_matches(['\n', '.'])),
            None => write(&value, form, out)?,
        }
    }
    limits::check_text(out.len())
}

fn double_quoted(text: &str) -> Result<String> {
    let options = DumpOptions { default_style: ScalarStyle::DoubleQuoted, width: i32::MAX, ..DumpOptions::default() };
    rocksalt_yaml::dump(&Value::from(text), &options).map_err(|error| Error::wrong_value(error.problem()))
}
