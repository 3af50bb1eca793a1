//! MessagePack, as Python's `msgpack` packs values.

use rmpv::Value as Packed;
use rocksalt_core::{Error, Result, Value};

use crate::type_error;

fn fault(problem: impl ToString) -> Error {
    Error::exception("ValueError", problem.to_string())
}

pub fn write(data: &Value) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &pack(data)?).map_err(fault)?;
    Ok(bytes)
}

fn pack(value: &Value) -> Result<Packed> {
    Ok(match value {
        Value::None => Packed::Nil,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::BigInt(number) => u64::try_from(&**number).map_err(|_| fault("Integer value out of range"))?.into(),
        Value::Float(number) => (*number).into(),
        Value::Str(text) => (**text).into(),
        Value::Bytes(bytes) => (**bytes).into(),
        Value::List(items) | Value::Tuple(items) => Packed::Array(items.iter().map(pack).collect::<Result<_>>()?),
        Value::Map(map) => {
            Packed::Map(map.iter().map(|(key, value)| Ok((pack(key)?, pack(value)?))).collect::<Result<_>>()?)
        }
        _ => return Err(type_error(format!("can not serialize '{}' object", value.type_name()))),
    })
}

pub fn read(mut input: &[u8]) -> Result<Value> {
    let packed = rmpv::decode::read_value(&mut input).map_err(fault)?;
    if input.is_empty() { unpack(&packed) } else { Err(fault("unpack(b) received extra data.")) }
}

fn unpack(packed: &Packed) -> Result<Value> {
    Ok(match packed {
        Packed::Nil => Value::None,
        Packed::Boolean(flag) => (*flag).into(),
        Packed::Integer(number) => number.as_i64().map_or_else(|| number.as_u64().into(), Value::Int),
        Packed::F32(_) | Packed::F64(_) => packed.as_f64().into(),
        Packed::String(text) => text.as_str().ok_or_else(|| fault("a string is not UTF-8"))?.into(),
        Packed::Binary(bytes) => Value::bytes(&bytes[..]),
        Packed::Array(items) => items.iter().map(unpack).collect::<Result<_>>()?,
        Packed::Map(entries) => {
            Value::Map(entries.iter().map(|(key, value)| Ok((unpack(key)?, unpack(value)?))).collect::<Result<_>>()?)
        }
        Packed::Ext(..) => return Err(Error::unsupported("MessagePack's extension types")),
    })
}
