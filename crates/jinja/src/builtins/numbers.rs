//! The filters for numbers.

use rocksalt_pycompat::{float_to_int, parse_float, parse_int};

use super::Table;
use crate::ast::Operator;
use crate::python::{arithmetic, flag, given};
use crate::{Args, Error, Object, Result, State, limits};

pub const FILTERS: Table = &[
    ("int", int),
    ("float", float),
    ("round", round),
    ("abs", |_, value, args| args.none("abs").and_then(|()| arithmetic::absolute(&value))),
    ("filesizeformat", file_size),
];

/// The text that `int()` and `float()` read.
fn numeral(value: &Object) -> Option<&str> {
    if let Object::Bytes(bytes) = value { str::from_utf8(bytes).ok() } else { value.as_str() }
}

/// Python's `float()`, or `None` where that raises a `TypeError` or a `ValueError`.
fn to_float(value: &Object) -> Result<Option<f64>> {
    match (value, numeral(value)) {
        (_, Some(text)) => limits::spend(text.len() / 64).map(|()| parse_float(text).ok()),
        (Object::Undefined(undefined), _) => Err(undefined.error()),
        _ => value.is_number().then(|| value.to_float()).transpose(),
    }
}

fn int(_: &State, value: Object, args: Args) -> Result<Object> {
    let ([], [default, base]) = args.bind("int", [], ["default", "base"])?;
    let base = base.filter(|_| value.as_str().is_some()).map_or(Some(10), |base| u32::try_from(base.as_int()?).ok());
    let exact = match &value {
        Object::Int(_) | Object::BigInt(_) => return Ok(value),
        Object::Float(number) if number.is_infinite() => Some(float_to_int(*number)?),
        _ => numeral(&value).zip(base).and_then(|(text, base)| parse_int(text, base).ok()),
    };
    let number = if exact.is_some() { exact } else { to_float(&value)?.and_then(|number| float_to_int(number).ok()) };
    Ok(number.map(Object::from).or(default).unwrap_or(Object::Int(0)))
}

fn float(_: &State, value: Object, args: Args) -> Result<Object> {
    let ([], [default]) = args.bind("float", [], ["default"])?;
    Ok(to_float(&value)?.map(Object::Float).or(default).unwrap_or(Object::Float(0.0)))
}

fn round(_: &State, value: Object, args: Args) -> Result<Object> {
    let ([], [precision, method]) = args.bind("round", [], ["precision", "method"])?;
    let precision = precision.unwrap_or(Object::Int(0));
    let whole = match method.as_ref().map_or(Some("common"), Object::as_str) {
        Some("common") if value.is_number() => {
            let digits = given(Some(precision)).map(|digits| digits.to_int()).transpose()?;
            return Ok(rocksalt_pycompat::round(&value.freeze()?, digits)?.into());
        }
        Some("common") => {
            return Err(value.refused(format!("type {} doesn't define __round__ method", value.type_name())));
        }
        Some("ceil") => f64::ceil,
        Some("floor") => f64::floor,
        _ => return Err(Error::runtime("method must be common, ceil or floor")),
    };
    let scale = Operator::Power.apply(&Object::Int(10), &precision)?;
    let scaled = match Operator::Multiply.apply(&value, &scale)? {
        Object::Float(number) => float_to_int(whole(number))?.into(),
        integer if integer.is_number() => integer,
        other => return Err(Error::wrong_type(format!("must be real number, not {}", other.type_name()))),
    };
    Operator::Divide.apply(&scaled, &scale)
}

fn file_size(_: &State, value: Object, args: Args) -> Result<Object> {
    let ([], [binary]) = args.bind("filesizeformat", [], ["binary"])?;
    let binary = flag(binary, false)?;
    let size = to_float(&value)?.ok_or_else(|| Error::wrong_value("could not convert the value to float"))?;
    let base: f64 = if binary { 1024.0 } else { 1000.0 };
    if size < base {
        return Ok(if size == 1.0 { "1 Byte".into() } else { format!("{} Bytes", float_to_int(size)?).into() });
    }
    let power = (1..8).find(|power| size < base.powi(power + 1)).unwrap_or(8);
    let prefix = &(if binary { "KMGTPEZY" } else { "kMGTPEZY" })[power as usize - 1..power as usize];
    let scaled = format!("{:.1}", base * size / base.powi(power + 1)).to_lowercase();
    Ok(format!("{scaled} {prefix}{}B", if binary { "i" } else { "" }).into())
}
