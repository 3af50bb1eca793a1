//! Python's `random.Random`. Trees seed it to spread jobs over minions, so a seed must give Python's numbers.

use std::collections::HashSet;

use rand_mt::Mt;
use rocksalt_core::{Result, Value};
use rocksalt_pycompat::hashlib::Algorithm;
use rocksalt_value::BigInt;

use crate::{bytes_of, type_error};

pub struct Random(Mt);

impl Random {
    /// From a whole number, text or bytes.
    pub fn seeded(seed: &Value) -> Result<Self> {
        let number = match seed {
            Value::Bool(flag) => BigInt::from(u8::from(*flag)),
            Value::Int(number) => BigInt::from(*number),
            Value::BigInt(number) => BigInt::clone(number),
            Value::Str(_) | Value::Bytes(_) => {
                let bytes = bytes_of(seed)?;
                BigInt::from_signed_bytes_be(&[&[0], bytes, &Algorithm::SHA512.digest(bytes)].concat())
            }
            _ => return Err(type_error(format!("a seed must be an int, str or bytes, not {}", seed.type_name()))),
        };
        let mut key = number.to_u32_digits().1;
        key.resize(key.len().max(1), 0);
        Ok(Self(Mt::new_with_key(key)))
    }

    /// A number from 0 up to, and without, `bound`, which must not be 0.
    pub fn below(&mut self, bound: u64) -> u64 {
        let bits = u64::BITS - bound.leading_zeros();
        let mut take = |bits: u32| u64::from(self.0.next_u32() >> (32 - bits));
        loop {
            let drawn = if bits <= 32 { take(bits) } else { take(32) | take(bits - 32) << 32 };
            if drawn < bound {
                return drawn;
            }
        }
    }

    /// `count` different positions among `length`, which must be no fewer.
    pub fn sample(&mut self, length: usize, count: usize) -> Vec<usize> {
        // Which way Python draws depends on the memory that a set of `count` items would take.
        let set_size = 21 + if count > 5 { 4_usize.pow((count * 3 - 1).ilog(4) + 1) } else { 0 };
        let mut below = |bound: usize| self.below(bound as u64) as usize;
        if length <= set_size {
            let mut pool: Vec<_> = (0..length).collect();
            return (0..count).map(|_| pool.swap_remove(below(pool.len()))).collect();
        }
        let mut taken = HashSet::new();
        std::iter::repeat_with(|| below(length)).filter(|position| taken.insert(*position)).take(count).collect()
    }
}
