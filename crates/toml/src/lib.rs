//! TOML, to and from values with origins. No I/O happens here.

use std::sync::Arc;

use rocksalt_diagnostic::{Diagnostic, Source, Span};
use rocksalt_value::{List, Map, Origin, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub type Result<T> = std::result::Result<T, Box<Diagnostic>>;

pub fn load(source: &Arc<Source>) -> Result<Map> {
    let parsed = DeTable::parse(source.text());
    let table = parsed.map_err(|error| malformed(error.message(), source.span(error.span().unwrap_or_default())))?;
    load_table(table.get_ref(), source)
}

fn malformed(problem: &str, span: Span) -> Box<Diagnostic> {
    Diagnostic::error("toml-syntax", problem).at(span).into()
}

fn load_table(table: &DeTable<'_>, source: &Arc<Source>) -> Result<Map> {
    let mut map = Map::new();
    for (key, value) in table {
        let origin = Origin::new(source.span(key.span()), source.span(value.span()));
        map.insert_at(key.get_ref().clone().into(), load_value(value, source)?, Some(origin));
    }
    Ok(map)
}

fn load_value(value: &Spanned<DeValue<'_>>, source: &Arc<Source>) -> Result<Value> {
    let out_of_range = || malformed("the number is out of range", source.span(value.span()));
    Ok(match value.get_ref() {
        DeValue::String(text) => text.clone().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Integer(int) => i128::from_str_radix(int.as_str(), int.radix()).map_err(|_| out_of_range())?.into(),
        DeValue::Float(float) => float.as_str().parse::<f64>().map_err(|_| out_of_range())?.into(),
        DeValue::Datetime(moment) => {
            let text = moment.to_string();
            let typed = match (moment.time, moment.offset) {
                (None, _) => text.parse().ok().map(Value::Date),
                (Some(_), None) => text.parse().ok().map(Value::DateTime),
                (Some(_), Some(_)) => None,
            };
            typed.unwrap_or(text.into())
        }
        DeValue::Array(items) => {
            let items = items.iter().map(|item| Ok((load_value(item, source)?, Some(source.span(item.span())))));
            List::from_spans(items.collect::<Result<Vec<_>>>()?).into()
        }
        DeValue::Table(table) => load_table(table, source)?.into(),
    })
}

/// Entries that are `None` are left out, as TOML has no such value.
pub fn dump(map: &Map) -> Result<String> {
    toml::to_string(&dump_table(map)?).map_err(|error| unfit(error.to_string()))
}

fn unfit(problem: String) -> Box<Diagnostic> {
    Diagnostic::error("toml-dump", problem).into()
}

fn dump_table(map: &Map) -> Result<toml::Table> {
    let entries = map.iter().filter(|(_, value)| !value.is_none());
    entries.map(|(key, value)| Ok((key.to_string(), dump_value(value)?))).collect()
}

fn dump_value(value: &Value) -> Result<toml::Value> {
    let no_form = || unfit(format!("TOML has no form for this {}", value.type_name()));
    Ok(match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Str(text) => (**text).into(),
        Value::Date(_) | Value::DateTime(_) => toml::Value::Datetime(value.to_string().parse().map_err(|_| no_form())?),
        Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
            toml::Value::Array(items.iter().map(dump_value).collect::<Result<_>>()?)
        }
        Value::Map(map) => dump_table(map)?.into(),
        Value::None | Value::BigInt(_) | Value::Bytes(_) => return Err(no_form()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_keeps_its_order_types_and_places() {
        let text = "zone = \"eu\"\nborn = 2021-03-04\n\n[app]\nports = [80, 443]\nload = 0.5\n";
        let map = load(&Source::new("a.toml", text)).unwrap();
        assert_eq!(map.get("app").unwrap().to_string(), "{'ports': [80, 443], 'load': 0.5}");
        assert_eq!(map.origin("born").unwrap().value.to_string(), "a.toml:2:8");
        assert_eq!(dump(&map).unwrap(), text);
    }

    #[test]
    fn a_fault_has_its_place() {
        let fault = load(&Source::new("a.toml", "a = 1\na = 2\n")).unwrap_err();
        assert_eq!(fault.span.unwrap().to_string(), "a.toml:2:1");
    }
}
