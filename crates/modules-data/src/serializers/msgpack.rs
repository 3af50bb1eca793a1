//! MessagePack, as Python's `msgpack` packs values.

use rocksalt_core::{Result, Value};
use rocksalt_wire::payload::{self, Dialect, MAX_VALUES};

pub fn write(data: &Value) -> Result<Vec<u8>> {
    Ok(payload::pack_onto(Vec::new(), data, Dialect::Typed))
}

pub fn read(input: &[u8]) -> Result<Value> {
    payload::unpack_within(input, Dialect::Typed, MAX_VALUES)
}
