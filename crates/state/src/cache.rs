//! The files that state runs keep in `cachedir`. They are MessagePack, in Salt's own layout.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use rmp::encode::{self, ByteBuf};
use rocksalt_core::{Error, IoContext, Result, Value};

pub fn encode(value: &Value) -> Vec<u8> {
    let mut buffer = ByteBuf::new();
    append(value, &mut buffer);
    buffer.into_vec()
}

/// Writing to memory can't fail.
fn append(value: &Value, buffer: &mut ByteBuf) {
    match value {
        Value::None => _ = encode::write_nil(buffer),
        Value::Bool(flag) => _ = encode::write_bool(buffer, *flag),
        Value::Int(number) => _ = encode::write_sint(buffer, *number),
        Value::Float(number) => _ = encode::write_f64(buffer, *number),
        Value::Str(text) => _ = encode::write_str(buffer, text),
        Value::Bytes(bytes) => _ = encode::write_bin(buffer, bytes),
        Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
            _ = encode::write_array_len(buffer, items.len() as u32);
            items.iter().for_each(|item| append(item, buffer));
        }
        Value::Map(map) => {
            _ = encode::write_map_len(buffer, map.len() as u32);
            map.iter().flat_map(<[_; 2]>::from).for_each(|item| append(item, buffer));
        }
        Value::BigInt(_) | Value::Date(_) | Value::DateTime(_) => _ = encode::write_str(buffer, &value.to_string()),
    }
}

pub fn decode(mut bytes: &[u8]) -> Option<Value> {
    convert(rmpv::decode::read_value(&mut bytes).ok()?).filter(|_| bytes.is_empty())
}

fn convert(packed: rmpv::Value) -> Option<Value> {
    use rmpv::Value as Packed;
    Some(match packed {
        Packed::Nil => Value::None,
        Packed::Boolean(flag) => flag.into(),
        Packed::Integer(number) => number.as_i64().map(Value::from).or(number.as_u64().map(Value::from))?,
        Packed::F32(number) => f64::from(number).into(),
        Packed::F64(number) => number.into(),
        Packed::String(text) => text.into_str()?.into(),
        Packed::Binary(bytes) | Packed::Ext(_, bytes) => Value::bytes(bytes),
        Packed::Array(items) => items.into_iter().map(convert).collect::<Option<_>>()?,
        Packed::Map(entries) => {
            Value::Map(entries.into_iter().map(|(key, value)| convert(key).zip(convert(value))).collect::<Option<_>>()?)
        }
    })
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Value>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.on(path)?,
    };
    decode(&bytes).map(Some).ok_or_else(|| Error::command(format!("{} is damaged", path.display())).hint("remove it"))
}

/// Replaces a file whole, for its owner's eyes only. It is not synced: a reader must expect damage.
pub fn write(path: &Path, value: &Value) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).on(folder)?;
    let mut staged = tempfile::Builder::new().prefix(".rocksalt-").tempfile_in(folder).on(path)?;
    staged.write_all(&encode(value)).on(path)?;
    staged.persist(path).map(drop).on(path)
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.on(path),
    }
}

/// The names in a folder, in order. A folder that can't be read has none.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

#[cfg(test)]
mod tests {
    use rocksalt_core::{list, map};

    use super::*;

    #[test]
    fn data_survives_and_damage_is_noticed() {
        let value = Value::from(map! { "a" => list![1, -2.5, true, (), Value::bytes(*b"\xff")], 7 => "é" });
        let bytes = encode(&value);
        assert_eq!(decode(&bytes), Some(value));
        assert_eq!(decode(&bytes[..bytes.len() - 1]), None);
        assert_eq!(decode(b"not a cache"), None);
    }
}
