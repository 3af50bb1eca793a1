//! Python's operators.

use std::cmp::Ordering;

use num_traits::{Signed, ToPrimitive, Zero};
use rocksalt_value::BigInt;

use super::{dates, format, markup, sets};
use crate::ast::{Comparison, Operator};
use crate::{Error, Item, List, Object, Result, code, limits};

/// Larger integers would make single operations slow.
const MOST_BITS: u64 = 1 << 17;

impl Comparison {
    pub(crate) fn holds(self, left: &Object, right: &Object) -> Result<bool> {
        let order = |symbol, wanted: fn(Ordering) -> bool| Ok(left.compare(right, symbol)?.is_some_and(wanted));
        match self {
            Self::Equal => left.equals(right),
            Self::NotEqual => Ok(!left.equals(right)?),
            Self::Less => order("<", Ordering::is_lt),
            Self::LessOrEqual => order("<=", Ordering::is_le),
            Self::Greater => order(">", Ordering::is_gt),
            Self::GreaterOrEqual => order(">=", Ordering::is_ge),
            Self::In => right.contains(left),
            Self::NotIn => Ok(!right.contains(left)?),
        }
    }
}

impl Object {
    pub(crate) fn to_big(&self) -> Option<BigInt> {
        if let Self::BigInt(number) = self { Some((**number).clone()) } else { self.as_int().map(BigInt::from) }
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Bool(_) | Self::Int(_) | Self::BigInt(_) | Self::Float(_))
    }

    /// A number as a float.
    pub(crate) fn to_float(&self) -> Result<f64> {
        match self {
            Self::Float(number) => Ok(*number),
            Self::BigInt(number) => number
                .to_f64()
                .filter(|number| number.is_finite())
                .ok_or_else(|| Error::wrong_value("int too large to convert to float")),
            _ => Ok(self.to_int()? as f64),
        }
    }
}

impl Operator {
    #[inline]
    pub(crate) fn apply(self, left: &Object, right: &Object) -> Result<Object> {
        if let (Object::Int(left), Object::Int(right)) = (left, right)
            && let Some(result) = self.on_small(*left, *right)
        {
            return Ok(Object::Int(result));
        }
        self.on_any(left, right)
    }

    #[inline]
    fn on_small(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::FloorDivide if right > 0 => Some(left.div_euclid(right)),
            Self::Remainder if right > 0 => Some(left.rem_euclid(right)),
            Self::Power => left.checked_pow(right.try_into().ok()?),
            _ => None,
        }
    }

    fn on_any(self, left: &Object, right: &Object) -> Result<Object> {
        if let (Some(left), Some(right)) = (left.to_big(), right.to_big()) {
            return self.on_integers(left, right);
        }
        if left.is_number() && right.is_number() {
            return self.on_floats(left.to_float()?, right.to_float()?).map(Object::Float);
        }
        if self == Self::Remainder && left.as_str().is_some() {
            return format::percent(left, right);
        }
        if let (Object::Undefined(undefined), _) | (_, Object::Undefined(undefined)) = (left, right) {
            return Err(undefined.error());
        }
        let result = match self {
            Self::Add => concatenate(left, right)?,
            Self::Subtract => sets::subtract(left, right)?,
            Self::Multiply if is_sequence(left) => Some(repeat(left, right)?),
            Self::Multiply if is_sequence(right) => Some(repeat(right, left)?),
            _ => None,
        };
        result.map_or_else(|| dates::operate(self, left, right)?.ok_or_else(|| self.unsupported(left, right)), Ok)
    }

    fn unsupported(self, left: &Object, right: &Object) -> Error {
        let (first, second) = (left.type_name(), right.type_name());
        let symbol = match self {
            Self::Add if first == "bytes" => return Error::wrong_type(format!("can't concat {second} to bytes")),
            Self::Add if is_sequence(left) && !left.is_markup() => {
                let error = Error::wrong_type(format!("can only concatenate {first} (not \"{second}\") to {first}"));
                return if first == "str" { error.hint("`~` joins any values as text") } else { error };
            }
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Remainder => "%",
            Self::Power => "** or pow()",
        };
        Error::wrong_type(format!("unsupported operand type(s) for {symbol}: '{first}' and '{second}'"))
    }

    fn on_integers(self, left: BigInt, right: BigInt) -> Result<Object> {
        let work = |bits: u64| limits::spend((bits / 512).pow(2) as usize / 8 + bits as usize / 512);
        work(left.bits().max(right.bits()))?;
        let result = match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide if right.is_zero() => return Err(Error::wrong_value("division by zero")),
            Self::Divide => return divide(&left, &right).map(Object::Float),
            Self::FloorDivide if right.is_zero() => {
                return Err(Error::wrong_value("integer division or modulo by zero"));
            }
            Self::Remainder if right.is_zero() => return Err(Error::wrong_value("integer modulo by zero")),
            Self::FloorDivide | Self::Remainder => {
                let remainder = (&left % &right + &right) % &right;
                if self == Self::Remainder { remainder } else { (left - remainder) / right }
            }
            Self::Power if right.is_negative() => {
                return self
                    .on_floats(Object::from(left).to_float()?, Object::from(right).to_float()?)
                    .map(Object::Float);
            }
            // The powers of -1, 0 and 1 repeat.
            Self::Power if left.bits() <= 1 && !right.is_zero() => left.pow(if right.bit(0) { 1 } else { 2 }),
            Self::Power => {
                let exponent =
                    right.to_u32().filter(|power| left.bits().saturating_sub(1) * u64::from(*power) <= MOST_BITS);
                let power = left.pow(exponent.ok_or_else(too_large)?);
                work(power.bits())?;
                power
            }
        };
        if result.bits() > MOST_BITS { Err(too_large()) } else { Ok(result.into()) }
    }

    fn on_floats(self, left: f64, right: f64) -> Result<f64> {
        let refuse = |message| Err(Error::wrong_value(message));
        match self {
            Self::Add => Ok(left + right),
            Self::Subtract => Ok(left - right),
            Self::Multiply => Ok(left * right),
            Self::Divide if right == 0.0 => refuse("float division by zero"),
            Self::FloorDivide if right == 0.0 => refuse("float floor division by zero"),
            Self::Remainder if right == 0.0 => refuse("float modulo"),
            Self::Divide => Ok(left / right),
            Self::FloorDivide | Self::Remainder => {
                let truncated = left % right;
                let is_short = truncated != 0.0 && (truncated < 0.0) != (right < 0.0);
                if self == Self::Remainder {
                    return Ok(if is_short { truncated + right } else { truncated }.copysign(right));
                }
                let quotient = ((left - truncated) / right - f64::from(is_short)).round();
                Ok(if quotient == 0.0 { quotient.copysign(left / right) } else { quotient })
            }
            Self::Power if !left.is_finite() || !right.is_finite() => Ok(left.powf(right)),
            Self::Power if left == 0.0 && right < 0.0 => refuse("0.0 cannot be raised to a negative power"),
            Self::Power => match left.powf(right) {
                power if power.is_nan() => refuse("the result is a complex number, and those are not supported"),
                power if power.is_infinite() => refuse("(34, 'Numerical result out of range')"),
                power => Ok(power),
            },
        }
    }
}

fn too_large() -> Error {
    Error::new(code::LIMIT, format!("the template makes an integer of more than {MOST_BITS} bits"))
}

/// The float nearest to the quotient, which dividing two rounded floats may miss.
fn divide(left: &BigInt, right: &BigInt) -> Result<f64> {
    let shift = 66 - (left.bits() as i64 - right.bits() as i64);
    let (top, bottom) = (left.magnitude() << shift.max(0) as usize, right.magnitude() << (-shift).max(0) as usize);
    let mut quotient = &top / &bottom;
    if !(top % bottom).is_zero() {
        quotient.set_bit(0, true);
    }
    let scale = |exponent: i64| 2_f64.powi(exponent.clamp(-2000, 2000) as i32);
    let size = quotient.to_f64().unwrap_or(f64::INFINITY) * scale(-shift / 2) * scale(-shift - -shift / 2);
    if size.is_infinite() {
        return Err(Error::wrong_value("integer division result too large for a float"));
    }
    Ok(if left.is_negative() == right.is_negative() { size } else { -size })
}

fn is_sequence(value: &Object) -> bool {
    value.as_str().is_some() || matches!(value, Object::List(_) | Object::Tuple(_) | Object::Bytes(_))
}

/// A list or a tuple, whichever `model` is.
pub(super) fn like(model: &Object, items: Vec<Item>) -> Object {
    if matches!(model, Object::Tuple(_)) { Object::Tuple(List::from(items)) } else { Object::List(List::from(items)) }
}

fn concatenate(left: &Object, right: &Object) -> Result<Option<Object>> {
    Ok(Some(match (left, right, left.as_str().zip(right.as_str())) {
        (_, _, Some(_)) if left.is_markup() || right.is_markup() => markup::join("", &[left.clone(), right.clone()])?,
        (_, _, Some((left, right))) => {
            limits::check_text(left.len() + right.len())?;
            Object::text([left, right].concat())?
        }
        (Object::List(first), Object::List(second), _) | (Object::Tuple(first), Object::Tuple(second), _) => {
            limits::reserve_items(first.len() + second.len())?;
            let mut items = first.to_items();
            items.append(&mut second.to_items());
            like(left, items)
        }
        (Object::Bytes(left), Object::Bytes(right), _) => {
            limits::reserve_text(left.len() + right.len())?;
            Object::Bytes([&**left, right].concat().into())
        }
        _ => return Ok(None),
    }))
}

fn repeat(sequence: &Object, count: &Object) -> Result<Object> {
    let complaint =
        |_| Error::wrong_type(format!("can't multiply sequence by non-int of type '{}'", count.type_name()));
    let count = super::size(count).map_err(complaint)?;
    if let Some(items) = sequence.as_list() {
        let length = items.len().saturating_mul(count);
        limits::reserve_items(length)?;
        return Ok(like(sequence, items.to_items().iter().cycle().take(length).cloned().collect()));
    }
    if let Object::Bytes(bytes) = sequence {
        limits::reserve_text(bytes.len().saturating_mul(count))?;
        return Ok(Object::Bytes(bytes.repeat(count).into()));
    }
    let text = sequence.as_str().unwrap_or_default();
    limits::check_text(text.len().saturating_mul(count))?;
    markup::like(sequence, text.repeat(count))
}

fn bad_operand(operation: &str, value: &Object) -> Error {
    Error::wrong_type(format!("bad operand type for {operation}: '{}'", value.type_name()))
}

fn signed(operation: &str, value: &Object, factor: i64) -> Result<Object> {
    match value {
        Object::Float(number) => Ok(Object::Float(if factor < 0 { -number } else { *number })),
        Object::Undefined(undefined) => Err(undefined.error()),
        _ if value.is_number() || dates::is_duration(value) => Operator::Multiply.apply(value, &Object::Int(factor)),
        _ => Err(bad_operand(operation, value)),
    }
}

pub(crate) fn negative(value: &Object) -> Result<Object> {
    signed("unary -", value, -1)
}

pub(crate) fn positive(value: &Object) -> Result<Object> {
    signed("unary +", value, 1)
}

pub(crate) fn absolute(value: &Object) -> Result<Object> {
    match value {
        Object::Float(number) => Ok(Object::Float(number.abs())),
        _ => value.to_big().map(|number| number.abs().into()).ok_or_else(|| bad_operand("abs()", value)),
    }
}
