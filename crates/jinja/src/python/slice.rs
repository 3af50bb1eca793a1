//! Indexes and slices of sequences.

use super::{arithmetic, markup};
use crate::builtins::Range;
use crate::{Error, Object, Result, limits};

/// The position that `index` stands for, where a negative one counts from the end.
pub(crate) fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok().filter(|index| *index < length)
}

/// Like [`position`], for a bound, which is moved to the nearer end if it lies outside.
pub(crate) fn bound(index: i64, length: usize) -> usize {
    position(index, length).unwrap_or(if index < 0 { 0 } else { length })
}

pub(crate) fn element(sequence: &Object, index: i64) -> Result<Option<Object>> {
    if let Some(text) = sequence.as_str() {
        let steps = usize::try_from(if index < 0 { !index } else { index }).unwrap_or(usize::MAX);
        limits::spend(steps.min(text.len()) / 256)?;
        let character = if index < 0 { text.chars().nth_back(steps) } else { text.chars().nth(steps) };
        return character.map(|character| markup::like(sequence, character.into())).transpose();
    }
    Ok(match sequence {
        Object::List(items) | Object::Tuple(items) => position(index, items.len()).and_then(|index| items.get(index)),
        Object::Bytes(bytes) => position(index, bytes.len()).map(|index| Object::Int(bytes[index].into())),
        _ => None,
    })
}

/// A slice's bounds, once they have been fitted to a length.
pub(crate) struct Steps {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
}

impl Steps {
    fn new(bounds: &[Object; 3], length: usize) -> Result<Self> {
        let complaint = |_| Error::wrong_type("slice indices must be integers or None or have an __index__ method");
        let number = |bound: &Object| (!bound.is_none()).then(|| bound.to_int().map_err(complaint)).transpose();
        let (step, length) = (number(&bounds[2])?.unwrap_or(1), length as i64);
        if step == 0 {
            return Err(Error::wrong_value("slice step cannot be zero"));
        }
        let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
        let fit = |index: i64| if index < 0 { index + length } else { index }.clamp(low, high);
        let (first, last) = if step > 0 { (low, high) } else { (high, low) };
        Ok(Self { start: number(&bounds[0])?.map_or(first, fit), stop: number(&bounds[1])?.map_or(last, fit), step })
    }

    pub(crate) fn count(&self) -> usize {
        let (distance, step) = (i128::from(self.stop) - i128::from(self.start), i128::from(self.step));
        ((distance + step - step.signum()) / step).max(0) as usize
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        (0..self.count() as i64).map(|turn| (self.start + turn * self.step) as usize)
    }
}

/// `sequence[start:stop:step]`.
pub(crate) fn slice(sequence: &Object, bounds: [Object; 3]) -> Result<Object> {
    if let Some(text) = sequence.as_str() {
        limits::spend(text.len() / 1024)?;
        return markup::like(sequence, slice_text(text, &bounds)?);
    }
    if let Some(range) = sequence.downcast::<Range>() {
        return Ok(Object::host(range.pick(&Steps::new(&bounds, range.0.count())?)));
    }
    match sequence {
        Object::List(items) | Object::Tuple(items) => {
            let steps = Steps::new(&bounds, items.len())?;
            limits::reserve_items(steps.count())?;
            Ok(arithmetic::like(sequence, steps.positions().filter_map(|index| items.item(index)).collect()))
        }
        Object::Bytes(bytes) => {
            limits::reserve_text(bytes.len())?;
            Ok(Object::Bytes(Steps::new(&bounds, bytes.len())?.positions().map(|index| bytes[index]).collect()))
        }
        Object::Dict(_) => Err(Error::wrong_type("unhashable type: 'slice'")),
        _ => Err(sequence.misused("object is not subscriptable")),
    }
}

fn slice_text(text: &str, bounds: &[Object; 3]) -> Result<String> {
    let steps = Steps::new(bounds, text.chars().count())?;
    let (start, stride, count) = (steps.start.max(0) as usize, steps.step.unsigned_abs() as usize, steps.count());
    if steps.step == 1 && text.is_ascii() {
        return Ok(text[start..start + count].to_owned());
    }
    limits::spend(text.len() / 64)?;
    Ok(if steps.step > 0 {
        text.chars().skip(start).step_by(stride).take(count).collect()
    } else {
        text.chars().rev().skip(text.chars().count().saturating_sub(start + 1)).step_by(stride).take(count).collect()
    })
}
