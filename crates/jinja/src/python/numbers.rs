//! The attributes and methods of integers and floats.

use num_bigint::Sign;
use num_traits::{Float, Signed, Zero};
use rocksalt_value::BigInt;

use super::strings::string;
use super::{arithmetic, flag, int_or};
use crate::{Args, Error, Object, Result, limits};

pub const INT_METHODS: [&str; 6] =
    ["bit_length", "bit_count", "conjugate", "as_integer_ratio", "to_bytes", "from_bytes"];
pub const FLOAT_METHODS: [&str; 4] = ["is_integer", "conjugate", "as_integer_ratio", "hex"];

pub fn attribute(number: &Object, name: &str) -> Option<Object> {
    match (name, number) {
        ("real", Object::Float(_)) => Some(number.clone()),
        ("imag", Object::Float(_)) => Some(Object::Float(0.0)),
        (_, Object::Float(_)) => None,
        ("real" | "numerator", _) => arithmetic::positive(number).ok(),
        ("imag", _) => Some(Object::Int(0)),
        ("denominator", _) => Some(Object::Int(1)),
        _ => None,
    }
}

pub fn call(number: &Object, name: &str, args: Args) -> Result<Object> {
    let Some(integer) = number.to_big() else {
        return args.none(name).and_then(|()| call_float(number.to_float()?, name));
    };
    match name {
        "to_bytes" => return to_bytes(&integer, args),
        "from_bytes" => return from_bytes(args),
        _ => args.none(name)?,
    }
    Ok(match name {
        "bit_length" => Object::Int(integer.bits() as i64),
        "bit_count" => Object::Int(integer.magnitude().count_ones() as i64),
        "as_integer_ratio" => Object::tuple([integer.into(), Object::Int(1)]),
        _ => integer.into(),
    })
}

fn call_float(number: f64, name: &str) -> Result<Object> {
    let (mantissa, exponent, sign) = number.integer_decode();
    Ok(match name {
        "is_integer" => (number.fract() == 0.0).into(),
        "hex" if !number.is_finite() => Object::Float(number).to_text()?.into(),
        "hex" => {
            let (bits, sign) = (number.to_bits(), if sign < 0 { "-" } else { "" });
            let (power, fraction) = ((bits >> 52 & 0x7ff) as i64, bits & ((1 << 52) - 1));
            match number == 0.0 {
                true => format!("{sign}0x0.0p+0").into(),
                false => format!("{sign}0x{}.{fraction:013x}p{:+}", u8::from(power > 0), power.max(1) - 1023).into(),
            }
        }
        "as_integer_ratio" if !number.is_finite() => {
            return Err(Error::wrong_value("cannot convert Infinity or NaN to integer ratio"));
        }
        "as_integer_ratio" => {
            let zeros = mantissa.trailing_zeros().min(63);
            let power = if mantissa == 0 { 0 } else { i32::from(exponent) + zeros as i32 };
            let top = (BigInt::from(mantissa >> zeros) * sign) << power.max(0);
            Object::tuple([top, BigInt::from(1) << (-power).max(0)])
        }
        _ => Object::Float(number),
    })
}

fn is_big_endian(order: Option<Object>) -> Result<bool> {
    match order.as_ref().map_or(Ok("big"), string)? {
        order @ ("big" | "little") => Ok(order == "big"),
        _ => Err(Error::wrong_value("byteorder must be either 'little' or 'big'")),
    }
}

fn to_bytes(number: &BigInt, args: Args) -> Result<Object> {
    let ([], [length, order, signed]) = args.bind("to_bytes", [], ["length", "byteorder", "signed"])?;
    let (length, signed) = (int_or(length, 1)?, flag(signed, false)?);
    let length = usize::try_from(length).map_err(|_| Error::wrong_value("length argument must be non-negative"))?;
    if number.is_negative() && !signed {
        return Err(Error::wrong_value("can't convert negative int to unsigned"));
    }
    let mut bytes = if signed { number.to_signed_bytes_le() } else { number.to_bytes_le().1 };
    if bytes.len() > length && !number.is_zero() {
        return Err(Error::wrong_value("int too big to convert"));
    }
    limits::reserve_text(length)?;
    bytes.resize(length, if number.is_negative() { 0xff } else { 0 });
    if is_big_endian(order)? {
        bytes.reverse();
    }
    Ok(Object::Bytes(bytes.into()))
}

fn from_bytes(args: Args) -> Result<Object> {
    let ([bytes], [order, signed]) = args.bind("from_bytes", ["bytes"], ["byteorder", "signed"])?;
    let byte =
        |item: &Object| u8::try_from(item.to_int()?).map_err(|_| Error::wrong_value("bytes must be in range(0, 256)"));
    let mut bytes = bytes.to_vec()?.iter().map(byte).collect::<Result<Vec<_>>>()?;
    if is_big_endian(order)? {
        bytes.reverse();
    }
    let number = if flag(signed, false)? {
        BigInt::from_signed_bytes_le(&bytes)
    } else {
        BigInt::from_bytes_le(Sign::Plus, &bytes)
    };
    // The sum is subject to the limit on integers.
    crate::ast::Operator::Add.apply(&number.into(), &Object::Int(0))
}
