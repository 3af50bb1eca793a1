use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use num_traits::FromPrimitive;

use crate::{BigInt, Value};

impl Value {
    /// Python's ordering. `None` where Python raises a `TypeError`, and for NaN.
    pub fn compare(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => Some(left.cmp(right)),
            (Self::Float(left), Self::Float(right)) => left.partial_cmp(right),
            (Self::Str(left), Self::Str(right)) => Some(left.cmp(right)),
            (Self::Bytes(left), Self::Bytes(right)) => Some(left.cmp(right)),
            (Self::Date(left), Self::Date(right)) => Some(left.cmp(right)),
            (Self::DateTime(left), Self::DateTime(right)) => Some(left.cmp(right)),
            (Self::List(left), Self::List(right)) | (Self::Tuple(left), Self::Tuple(right)) => {
                match left.iter().zip(right).find(|(left, right)| left != right) {
                    Some((left, right)) => left.compare(right),
                    None => Some(left.len().cmp(&right.len())),
                }
            }
            // Large integers lose digits as floats, so a tie is settled exactly.
            _ => match self.as_float()?.partial_cmp(&other.as_float()?)? {
                Ordering::Equal => Some(self.whole_part()?.cmp(&other.whole_part()?)),
                unequal => Some(unequal),
            },
        }
    }

    /// Python's ordering where it has one, and some fixed order otherwise. Safe for sorting.
    pub fn total_cmp(&self, other: &Value) -> Ordering {
        let rank = |value: &Value| match value.as_float() {
            Some(number) if !number.is_nan() => "",
            _ => value.type_name(),
        };
        rank(self).cmp(rank(other)).then_with(|| match (self.as_list(), other.as_list()) {
            (Some(left), Some(right)) => {
                let first_difference = left.iter().zip(right).map(|(l, r)| l.total_cmp(r)).find(|order| order.is_ne());
                first_difference.unwrap_or(left.len().cmp(&right.len()))
            }
            _ => self.compare(other).unwrap_or(Ordering::Equal),
        })
    }

    fn whole_part(&self) -> Option<BigInt> {
        match self {
            Self::Int(number) => Some((*number).into()),
            Self::BigInt(number) => Some((**number).clone()),
            _ => BigInt::from_f64(self.as_float()?),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Str(left), Self::Str(right)) => left == right,
            (Self::List(left), Self::List(right)) | (Self::Tuple(left), Self::Tuple(right)) => left == right,
            (Self::Set(left), Self::Set(right)) => left.len() == right.len() && left.iter().all(|x| right.contains(x)),
            (Self::Map(left), Self::Map(right)) => left == right,
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }
}

impl Eq for Value {}

impl PartialEq<str> for Value {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Value {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            // Exactly as `str` hashes, so that maps can be searched with one.
            Self::Str(text) => text.hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::List(items) | Self::Tuple(items) => items.hash(state),
            Self::Date(date) => date.hash(state),
            Self::DateTime(moment) => moment.hash(state),
            // Keys that differ and hash alike would make filling a map quadratic. NaN differs even from itself.
            Self::Float(number) if number.is_nan() => {
                static SO_FAR: AtomicU64 = AtomicU64::new(0);
                SO_FAR.fetch_add(1, Relaxed).hash(state);
            }
            Self::Int(number) if i128::from(*number) != *number as f64 as i128 => number.hash(state),
            Self::BigInt(number) if self.as_float().and_then(BigInt::from_f64).as_ref() != Some(&**number) => {
                number.hash(state)
            }
            // Adding zero turns -0.0 into 0.0.
            other => other.as_float().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Value, list, map};

    #[test]
    fn equal_numbers_are_one_key() {
        let map = map! { 1 => "int", 1.0 => "float", true => "bool", "1" => "text" };
        assert_eq!(Value::from(map).to_string(), "{1: 'bool', '1': 'text'}");
    }

    #[test]
    fn large_integers_differ_from_the_nearest_float() {
        assert_ne!(Value::from((1_i64 << 53) + 1), Value::from((1_i64 << 53) as f64));
    }

    #[test]
    fn only_equal_numbers_hash_alike() {
        use std::hash::{BuildHasher, RandomState};
        let hasher = RandomState::new();
        for large in [1_i128 << 60, -(1 << 63), 1 << 100] {
            assert_eq!(hasher.hash_one(Value::from(large)), hasher.hash_one(Value::from(large as f64)));
            assert_ne!(hasher.hash_one(Value::from(large)), hasher.hash_one(Value::from(large + 1)));
        }
        assert_ne!(hasher.hash_one(Value::from(f64::NAN)), hasher.hash_one(Value::from(f64::NAN)));
    }

    #[test]
    fn unlike_types_have_no_python_order() {
        assert_eq!(Value::from(list![1, "a"]).compare(&list![1, 2].into()), None);
        assert!(Value::from(list![1, 2]).total_cmp(&list![1, "a"].into()).is_lt());
    }
}
