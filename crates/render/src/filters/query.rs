//! The `json_query` filter: JMESPath.
//!
//! The library parses the expression. Its own evaluator sorts the keys of every dictionary and turns whole
//! numbers into floats, which would change what a template writes, so this one works on values as they are.

use std::cmp::Ordering;

use jmespath::ast::{Ast, Comparator};
use rocksalt_core::{List, Map, Value};
use rocksalt_jinja::{Args, Error, Object, Result, limits};
use rocksalt_pycompat::{float_to_int, json, parse_float, parse_int};

use super::{Call, Filter, string};

/// The parser recurses, so the length of an expression bounds its depth.
const MAX_EXPRESSION_BYTES: usize = 4096;

pub fn named(name: &str) -> Option<Filter> {
    (name == "json_query").then_some(json_query)
}

fn json_query(_: &Call, data: Object, args: Args) -> Result<Object> {
    let ([expression], []) = args.bind("json_query", ["expr"], [])?;
    let expression = string(&expression)?;
    if expression.len() > MAX_EXPRESSION_BYTES {
        return Err(Error::wrong_value(format!("a JMESPath expression has {MAX_EXPRESSION_BYTES} bytes at most")));
    }
    let malformed = |error: jmespath::JmespathError| {
        Error::wrong_value(format!("Invalid jmespath expression: Parse error at column {}", error.offset))
    };
    evaluate(&jmespath::parse(expression).map_err(malformed)?, &data.freeze()?).map(Object::from)
}

fn is_true(value: &Value) -> bool {
    value.is_truthy() || is_number(value)
}

fn is_number(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::BigInt(_) | Value::Float(_))
}

fn evaluate(node: &Ast, data: &Value) -> Result<Value> {
    limits::spend(1)?;
    let of = |node| evaluate(node, data);
    Ok(match node {
        Ast::Identity { .. } => data.clone(),
        Ast::Field { name, .. } => data.get(name).cloned().into(),
        Ast::Literal { value, .. } => json::loads(&value.to_string()).unwrap_or_default(),
        Ast::Subexpr { lhs, rhs, .. } => evaluate(rhs, &of(lhs)?)?,
        Ast::Index { idx, .. } => data.as_list().and_then(|items| item_at(items, *idx)).into(),
        Ast::Slice { step: 0, .. } => return Err(Error::wrong_value("slice step cannot be zero")),
        Ast::Slice { start, stop, step, .. } => data.as_list().map(|items| slice(items, *start, *stop, *step)).into(),
        Ast::ObjectValues { node, .. } => of(node)?.as_map().map(|map| List::from_iter(map.values())).into(),
        Ast::Flatten { node, .. } => of(node)?.as_list().map(flattened).transpose()?.into(),
        Ast::Projection { lhs, rhs, .. } => {
            let projected = of(lhs)?.as_list().map(|items| each(rhs, items)).transpose()?;
            projected.map(|items| List::from_iter(items.into_iter().filter(|item| !item.is_none()))).into()
        }
        Ast::Condition { predicate, then, .. } => is_true(&of(predicate)?).then(|| of(then)).transpose()?.into(),
        Ast::Comparison { comparator, lhs, rhs, .. } => compare(comparator, &of(lhs)?, &of(rhs)?).into(),
        Ast::Not { node, .. } => (!is_true(&of(node)?)).into(),
        Ast::And { lhs, rhs, .. } => of(lhs).and_then(|left| if is_true(&left) { of(rhs) } else { Ok(left) })?,
        Ast::Or { lhs, rhs, .. } => of(lhs).and_then(|left| if is_true(&left) { Ok(left) } else { of(rhs) })?,
        Ast::MultiList { .. } | Ast::MultiHash { .. } if data.is_none() => Value::None,
        Ast::MultiList { elements, .. } => elements.iter().map(of).collect::<Result<_>>()?,
        Ast::MultiHash { elements, .. } => {
            Value::Map(elements.iter().map(|pair| Ok((&pair.key, of(&pair.value)?))).collect::<Result<_>>()?)
        }
        Ast::Function { name, args, .. } => function(name, args, data)?.ok_or_else(|| {
            Error::wrong_type(format!("JMESPath has no function {name}() that takes these arguments"))
        })?,
        Ast::Expref { .. } => {
            return Err(Error::wrong_type("`&` belongs in an argument of map() or a *_by() function"));
        }
    })
}

fn each(node: &Ast, items: &[Value]) -> Result<Vec<Value>> {
    items.iter().map(|item| evaluate(node, item)).collect()
}

fn item_at(items: &[Value], index: i32) -> Option<Value> {
    let index = i64::from(index) + if index < 0 { items.len() as i64 } else { 0 };
    items.get(usize::try_from(index).ok()?).cloned()
}

fn slice(items: &[Value], start: Option<i32>, stop: Option<i32>, step: i32) -> List {
    let (length, backwards) = (items.len() as i64, i64::from(step < 0));
    // Going backwards, a bound names the item before the gap that it stands for.
    let gap =
        |bound: i32| (i64::from(bound) + if bound < 0 { length } else { 0 } + backwards).clamp(0, length) as usize;
    let (low, high) = if step < 0 { (stop, start) } else { (start, stop) };
    let within = items.get(low.map_or(0, gap)..high.map_or(items.len(), gap)).unwrap_or_default().iter();
    let stride = step.unsigned_abs() as usize;
    if step < 0 { within.rev().step_by(stride).collect() } else { within.step_by(stride).collect() }
}

fn flattened(items: &List) -> Result<List> {
    let parts = items.iter().map(|item| item.as_list().map_or(std::slice::from_ref(item), |inner| inner));
    limits::reserve_items(parts.clone().map(<[Value]>::len).sum())?;
    Ok(parts.flatten().collect())
}

fn compare(comparator: &Comparator, left: &Value, right: &Value) -> Option<bool> {
    let equal = left == right && is_number(left) == is_number(right);
    let order = || left.compare(right).filter(|_| is_sortable(&[left.clone(), right.clone()]));
    match comparator {
        Comparator::Equal => Some(equal),
        Comparator::NotEqual => Some(!equal),
        Comparator::LessThan => order().map(Ordering::is_lt),
        Comparator::LessThanEqual => order().map(Ordering::is_le),
        Comparator::GreaterThan => order().map(Ordering::is_gt),
        Comparator::GreaterThanEqual => order().map(Ordering::is_ge),
    }
}

fn is_sortable(items: &[Value]) -> bool {
    items.iter().all(is_number) || items.iter().all(|item| item.as_str().is_some())
}

/// `None` if no function takes these arguments.
fn function(name: &str, arguments: &[Ast], data: &Value) -> Result<Option<Value>> {
    let (items, by) = match (name, arguments) {
        ("map", [Ast::Expref { ast, .. }, items])
        | ("sort_by" | "min_by" | "max_by", [items, Ast::Expref { ast, .. }]) => (items, Some(ast)),
        ("sort" | "min" | "max", [items]) => (items, None),
        _ => {
            return Ok(plain_function(
                name,
                &arguments.iter().map(|node| evaluate(node, data)).collect::<Result<Vec<_>>>()?,
            ));
        }
    };
    let Value::List(items) = evaluate(items, data)? else { return Ok(None) };
    let keys = by.map_or_else(|| Ok(items.to_vec()), |by| each(by, &items))?;
    if name == "map" || !is_sortable(&keys) {
        return Ok((name == "map").then(|| keys.into()));
    }
    let mut keyed: Vec<_> = keys.iter().zip(&items).collect();
    let descending = name.starts_with("max");
    keyed.sort_by(|(left, _), (right, _)| if descending { right.total_cmp(left) } else { left.total_cmp(right) });
    let mut sorted = keyed.into_iter().map(|(_, item)| item);
    Ok(Some(if name.starts_with("sort") { sorted.collect() } else { sorted.next().into() }))
}

fn plain_function(name: &str, arguments: &[Value]) -> Option<Value> {
    use Value::{Float, Int, List as Array, Map as Object, Str};
    Some(match (name, arguments) {
        ("abs", [Int(number)]) => i128::from(*number).abs().into(),
        ("abs", [Float(number)]) => number.abs().into(),
        ("ceil" | "floor" | "to_number", [whole @ Int(_)]) => whole.clone(),
        ("ceil", [Float(number)]) => float_to_int(number.ceil()).ok()?,
        ("floor", [Float(number)]) => float_to_int(number.floor()).ok()?,
        ("avg", [Array(items)]) if items.is_empty() => Value::None,
        ("avg", [Array(items)]) => (sum(items)?.as_float()? / items.len() as f64).into(),
        ("sum", [Array(items)]) => sum(items)?,
        ("contains", [Array(items), item]) => items.contains(item).into(),
        ("contains", [Str(text), Str(part)]) => text.contains(&**part).into(),
        ("starts_with", [Str(text), Str(part)]) => text.starts_with(&**part).into(),
        ("ends_with", [Str(text), Str(part)]) => text.ends_with(&**part).into(),
        ("join", [Str(glue), Array(items)]) => {
            items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(glue).into()
        }
        ("keys", [Object(map)]) => map.keys().collect(),
        ("values", [Object(map)]) => map.values().collect(),
        ("length", [Str(text)]) => text.chars().count().into(),
        ("length", [Array(items)]) => items.len().into(),
        ("length", [Object(map)]) => map.len().into(),
        ("merge", [_, ..]) => {
            let maps = arguments.iter().map(Value::as_map).collect::<Option<Vec<_>>>()?;
            Object(maps.into_iter().flat_map(Map::iter).collect())
        }
        ("not_null", [_, ..]) => arguments.iter().find(|value| !value.is_none()).into(),
        ("reverse", [Str(text)]) => text.chars().rev().collect::<String>().into(),
        ("reverse", [Array(items)]) => items.iter().rev().collect(),
        ("to_array", [same @ Array(_)]) | ("to_string", [same @ Str(_)]) | ("to_number", [same @ Float(_)]) => {
            same.clone()
        }
        ("to_array", [one]) => vec![one].into(),
        ("to_string", [value]) => {
            json::dumps(value, &json::Options { separators: Some((",".into(), ":".into())), ..Default::default() })
                .ok()?
                .into()
        }
        ("to_number", [Str(text)]) => parse_int(text, 10).ok().or_else(|| parse_float(text).ok().map(Float)).into(),
        ("to_number", [_]) => Value::None,
        ("type", [value]) => type_name(value).into(),
        _ => return None,
    })
}

fn sum(items: &[Value]) -> Option<Value> {
    let whole = items.iter().map(|item| item.as_int().map(i128::from)).sum::<Option<i128>>();
    let any = || items.iter().map(|item| item.as_float().filter(|_| is_number(item))).sum::<Option<f64>>();
    whole.map(Value::from).or_else(|| any().map(Value::from))
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::None => "null",
        Value::Bool(_) => "boolean",
        Value::Map(_) => "object",
        Value::List(_) | Value::Tuple(_) | Value::Set(_) => "array",
        _ if is_number(value) => "number",
        _ => "string",
    }
}
