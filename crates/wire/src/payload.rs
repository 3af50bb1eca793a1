//! Values as msgpack, in Salt's dialect.

use rmp::Marker;
use rmp::encode::{self, ByteBuf};
use rocksalt_core::{Error, List, Map, Result, Value};

use crate::violation;

/// Msgpack's own C reader stops at 1,024, so nothing deeper would reach Salt.
const MAX_DEPTH: usize = 1000;
/// One byte of input can become a hundred in memory, so values are counted.
pub const MAX_VALUES: usize = 10_000_000;
const DATETIME: i8 = 78;
const CONSTANT: i8 = 79;
const DATETIME_FORMAT: &str = "%Y%m%dT%H:%M:%S%.6f";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Between machines and in Salt's caches: bytes travel as `str`, and what decodes is text.
    Wire,
    /// On the event bus: bytes are `bin`, and stay bytes.
    Typed,
}

/// The bytes of a field that is binary, but that may have happened to decode as text.
pub fn bytes_of(value: &Value) -> Option<&[u8]> {
    match value {
        Value::Bytes(bytes) => Some(bytes),
        other => other.as_str().map(str::as_bytes),
    }
}

pub fn pack(value: &Value) -> Vec<u8> {
    pack_onto(Vec::new(), value, Dialect::Wire)
}

pub fn pack_onto(prefix: Vec<u8>, value: &Value, dialect: Dialect) -> Vec<u8> {
    let mut out = ByteBuf::from_vec(prefix);
    write(&mut out, value, dialect);
    out.into_vec()
}

// Writing to memory can't fail, which is why the results are dropped.
fn write(out: &mut ByteBuf, value: &Value, dialect: Dialect) {
    match value {
        Value::None => drop(encode::write_nil(out)),
        Value::Bool(flag) => drop(encode::write_bool(out, *flag)),
        Value::Int(number) => drop(encode::write_sint(out, *number)),
        Value::BigInt(number) => match u64::try_from(&**number) {
            Ok(number) => drop(encode::write_uint(out, number)),
            Err(_) => write_text(out, number.to_string().as_bytes(), dialect),
        },
        Value::Float(number) => drop(encode::write_f64(out, *number)),
        Value::Str(text) => write_text(out, text.as_bytes(), dialect),
        Value::Bytes(bytes) if dialect == Dialect::Typed => drop(encode::write_bin(out, bytes)),
        Value::Bytes(bytes) => write_text(out, bytes, dialect),
        Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
            let _ = encode::write_array_len(out, items.len() as u32);
            items.iter().for_each(|item| write(out, item, dialect));
        }
        Value::Map(map) => {
            let _ = encode::write_map_len(out, map.len() as u32);
            map.iter().flat_map(|(key, value)| [key, value]).for_each(|part| write(out, part, dialect));
        }
        Value::Date(date) => write(out, &Value::DateTime((*date).into()), dialect),
        Value::DateTime(moment) => {
            let text = moment.strftime(DATETIME_FORMAT).to_string();
            let _ = encode::write_ext_meta(out, text.len() as u32, DATETIME);
            out.as_mut_vec().extend(text.bytes());
        }
    }
}

fn write_text(out: &mut ByteBuf, text: &[u8], dialect: Dialect) {
    match u8::try_from(text.len()) {
        // The old msgpack that the wire keeps to has no `str8`.
        Ok(length @ 32..) if dialect == Dialect::Wire => out.as_mut_vec().extend([Marker::Str16.to_u8(), 0, length]),
        _ => drop(encode::write_str_len(out, text.len() as u32)),
    }
    out.as_mut_vec().extend_from_slice(text);
}

pub fn unpack(bytes: &[u8]) -> Result<Value> {
    unpack_within(bytes, Dialect::Wire, MAX_VALUES)
}

/// Reads one value that fills `bytes`, and is made of at most `max_values`.
pub fn unpack_within(bytes: &[u8], dialect: Dialect, max_values: usize) -> Result<Value> {
    match unpack_first(bytes, dialect, max_values)? {
        Some((value, length)) if length == bytes.len() => Ok(value),
        Some(_) => Err(violation("the msgpack message has extra data at its end")),
        None => Err(violation("the msgpack message is cut short")),
    }
}

/// The first value of a stream, and its length. `None` if it is not all there yet.
pub fn unpack_first(bytes: &[u8], dialect: Dialect, max_values: usize) -> Result<Option<(Value, usize)>> {
    let mut reader = Reader { rest: bytes, dialect, values_left: max_values };
    match reader.value(0) {
        Ok(value) => Ok(Some((value, bytes.len() - reader.rest.len()))),
        Err(Stop::Incomplete) => Ok(None),
        Err(Stop::Invalid(error)) => Err(error),
    }
}

enum Stop {
    Incomplete,
    Invalid(Error),
}

fn invalid<T>(what: &str) -> Result<T, Stop> {
    Err(Stop::Invalid(violation(format!("the msgpack message {what}"))))
}

struct Reader<'a> {
    rest: &'a [u8],
    dialect: Dialect,
    values_left: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], Stop> {
        self.rest.split_off(..length).ok_or(Stop::Incomplete)
    }

    fn unsigned(&mut self, width: usize) -> Result<u64, Stop> {
        Ok(self.take(width)?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn signed(&mut self, width: usize) -> Result<Value, Stop> {
        let unused = 64 - 8 * width;
        Ok(Value::Int((self.unsigned(width)? << unused).cast_signed() >> unused))
    }

    fn value(&mut self, depth: usize) -> Result<Value, Stop> {
        if depth > MAX_DEPTH || self.values_left == 0 {
            return invalid("is nested too deeply, or has too many values");
        }
        self.values_left -= 1;
        let marker = Marker::from_u8(self.take(1)?[0]);
        let length = self.length(marker)?;
        Ok(match marker {
            Marker::Null => Value::None,
            Marker::True | Marker::False => (marker == Marker::True).into(),
            Marker::FixPos(number) => number.into(),
            Marker::FixNeg(number) => i64::from(number).into(),
            Marker::U8 | Marker::U16 | Marker::U32 | Marker::U64 => self.unsigned(length)?.into(),
            Marker::I8 | Marker::I16 | Marker::I32 | Marker::I64 => self.signed(length)?,
            Marker::F32 => f64::from(f32::from_bits(self.unsigned(4)? as u32)).into(),
            Marker::F64 => f64::from_bits(self.unsigned(8)?).into(),
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 if self.dialect == Dialect::Typed => {
                Value::bytes(self.take(length)?)
            }
            Marker::FixStr(_)
            | Marker::Str8
            | Marker::Str16
            | Marker::Str32
            | Marker::Bin8
            | Marker::Bin16
            | Marker::Bin32 => {
                let bytes = self.take(length)?;
                str::from_utf8(bytes).map_or_else(|_| Value::bytes(bytes), Value::from)
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                (0..length).map(|_| self.value(depth + 1)).collect::<Result<List, _>>()?.into()
            }
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => self.map(length, depth)?.into(),
            Marker::Reserved => return invalid("has a byte that starts no value"),
            _ => self.extension(length, depth)?,
        })
    }

    /// The bytes or items that follow a marker.
    fn length(&mut self, marker: Marker) -> Result<usize, Stop> {
        let length = match marker {
            Marker::FixStr(length) | Marker::FixArray(length) | Marker::FixMap(length) => length.into(),
            Marker::Str8 | Marker::Bin8 | Marker::Ext8 => self.unsigned(1)?,
            Marker::Str16 | Marker::Bin16 | Marker::Ext16 | Marker::Array16 | Marker::Map16 => self.unsigned(2)?,
            Marker::Str32 | Marker::Bin32 | Marker::Ext32 | Marker::Array32 | Marker::Map32 => self.unsigned(4)?,
            Marker::U8 | Marker::I8 | Marker::FixExt1 => 1,
            Marker::U16 | Marker::I16 | Marker::FixExt2 => 2,
            Marker::U32 | Marker::I32 | Marker::FixExt4 => 4,
            Marker::U64 | Marker::I64 | Marker::FixExt8 => 8,
            Marker::FixExt16 => 16,
            _ => 0,
        };
        usize::try_from(length).ok().filter(|length| *length <= self.rest.len()).ok_or(Stop::Incomplete)
    }

    fn map(&mut self, entries: usize, depth: usize) -> Result<Map, Stop> {
        let mut map = Map::with_capacity(entries.min(64));
        for _ in 0..entries {
            let key = self.value(depth + 1)?;
            // Such keys all hash alike, which would make reading them quadratic.
            if !key.is_hashable() {
                return invalid("has a list or a map as a key");
            }
            map.insert(key, self.value(depth + 1)?);
        }
        Ok(map)
    }

    fn extension(&mut self, length: usize, depth: usize) -> Result<Value, Stop> {
        let (kind, data) = (self.take(1)?[0].cast_signed(), self.take(length)?);
        match kind {
            DATETIME => match jiff::civil::DateTime::strptime("%Y%m%dT%H:%M:%S%.f", data) {
                // Python has no negative years, and one would be written in a form that can't be read again.
                Ok(moment) if moment.year() >= 0 => Ok(Value::DateTime(moment)),
                _ => invalid("has a date that is none"),
            },
            // A constant is a name and a value, of which only the value means anything here.
            CONSTANT => {
                let after = std::mem::replace(&mut self.rest, data);
                let pair = self.value(depth + 1).or_else(|_| invalid("has a broken constant"))?;
                self.rest = after;
                Ok(pair.one_or_many().get(1).cloned().unwrap_or_default())
            }
            _ => Ok(Value::bytes(data)),
        }
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::{list, map};

    use super::*;

    #[test]
    fn the_wire_has_neither_bin_nor_str8() {
        assert_eq!(pack(&Value::bytes([0xff])), [0xa1, 0xff]);
        assert_eq!(pack(&"x".repeat(32).into())[..3], [0xda, 0, 32]);
        assert_eq!(pack_onto(Vec::new(), &Value::bytes([1]), Dialect::Typed), [0xc4, 1, 1]);
    }

    #[test]
    fn values_come_back_equal() {
        let moment = Value::DateTime(jiff::civil::date(2026, 1, 2).at(3, 4, 5, 6000));
        let numbers = list![-1, -200, -70_000, i64::MIN, u64::MAX, 1.5];
        let value = Value::from(map! { "n" => numbers, 1 => moment, "b" => Value::bytes([0xff]), "e" => () });
        assert_eq!(unpack(&pack(&value)).unwrap(), value);
    }

    #[test]
    fn a_date_that_could_not_be_read_again_is_refused() {
        assert!(unpack(b"\xc7\x18\x4e-0260102T03:04:05.000006").is_err());
        assert!(unpack(b"\xc7\x18\x4e00260102T03:04:05.000006").is_ok());
    }

    #[test]
    fn every_prefix_is_incomplete() {
        let packed = pack(&map! { "key" => list!["x".repeat(300), 70_000] }.into());
        for end in 0..packed.len() {
            assert!(unpack_first(&packed[..end], Dialect::Wire, 99).unwrap().is_none());
        }
    }

    #[test]
    fn claims_of_size_and_depth_are_refused() {
        assert!(unpack(&[0xdd, 0xff, 0xff, 0xff, 0xff]).is_err());
        assert!(unpack_within(&[0x93, 1, 2, 3], Dialect::Wire, 3).is_err());
        let deep = std::thread::Builder::new().stack_size(16 << 20).spawn(|| unpack(&[0x91; 5000]).is_err());
        assert!(deep.unwrap().join().unwrap());
    }
}
