//! `%` and `str.format`, for objects.

use rocksalt_pycompat::{percent_format, str_format};
use rocksalt_value::{Map, Value};

use super::markup;
use crate::{Args, Object, Result, limits};

/// The values that a format string is given.
struct Operands {
    escapes: bool,
    /// The size of the longest text among them.
    longest: usize,
}

impl Operands {
    /// What is not data stands for its text.
    fn value(&mut self, object: &Object) -> Result<Value> {
        let value = match object {
            _ if self.escapes && !object.is_number() => markup::escape(object)?.freeze()?,
            Object::Host(_) | Object::Undefined(_) => object.to_text()?.into(),
            _ => object.freeze_with(&|other| other.to_text().map(Value::Str))?,
        };
        if object.is_container() {
            limits::check_written_size(&value)?;
        }
        self.longest = self.longest.max(value.as_str().map_or(0, str::len));
        Ok(value)
    }

    fn values(&mut self, objects: &[Object]) -> Result<Vec<Value>> {
        objects.iter().map(|object| self.value(object)).collect()
    }

    fn map(&mut self, entries: impl IntoIterator<Item = (impl Into<Value>, Object)>) -> Result<Map> {
        entries.into_iter().map(|(key, object)| Ok((key, self.value(&object)?))).collect()
    }

    /// Refuses, before it is built, a result that could be many times the limit.
    fn check(&self, template: &str, field_mark: char) -> Result<()> {
        limits::check_text(template.matches(field_mark).count().saturating_mul(self.longest) / 4)
    }
}

/// `template % arguments`, for a string.
pub(crate) fn percent(template: &Object, arguments: &Object) -> Result<Object> {
    let (text, mut operands) =
        (template.as_str().unwrap_or_default(), Operands { escapes: template.is_markup(), longest: 0 });
    let arguments = match arguments {
        Object::Tuple(items) => Value::Tuple(operands.values(&items.to_vec())?.into()),
        Object::Dict(dict) if text.contains("%(") || !text.contains('%') => operands.map(dict.entries())?.into(),
        single => operands.value(single)?,
    };
    operands.check(text, '%')?;
    markup::like(template, percent_format(text, &arguments)?)
}

/// The methods `format` and `format_map`.
pub(super) fn braces(template: &str, method: &str, args: Args, escapes: bool) -> Result<Object> {
    let mut operands = Operands { escapes, longest: 0 };
    let (positional, named) = if method == "format" {
        (operands.values(&args.positional)?, operands.map(args.keywords)?)
    } else {
        let ([entries], []) = args.by_position(method)?;
        (
            Vec::new(),
            operands.map(entries.as_dict().ok_or_else(|| entries.misused("object is not a mapping"))?.entries())?,
        )
    };
    operands.check(template, '{')?;
    Object::text(str_format(template, &positional, &named)?)
}
