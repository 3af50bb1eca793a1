//! Bounds on the time, memory and stack that a render may take.
//!
//! The account belongs to the thread, so a render that is started from inside another draws on the outer one's.

mod memory;

use std::cell::Cell;

pub(crate) use memory::{Held, counted};
use rocksalt_value::Value;

use crate::{Error, Result, code};

/// What a render may use. The defaults are far above what real templates need.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Steps of work: a loop turn, call or filter is one, and so is copying 256 bytes or 8 items.
    pub work: u64,
    /// Macro calls, includes, imports and blocks within each other.
    pub recursion: u32,
    /// Lists and dicts within each other.
    pub value_depth: u32,
    /// Bytes in one string, and in the output.
    pub text_size: usize,
    /// Items in one list, dict or set.
    pub items: usize,
    /// Bytes in all of a render's values together, as estimated.
    pub memory: usize,
    /// Bytes of the thread's stack.
    pub stack: usize,
}

impl Limits {
    const DEFAULT: Self = Self {
        work: 20_000_000,
        recursion: 500,
        value_depth: 1000,
        text_size: 128 << 20,
        items: 4_000_000,
        memory: 768 << 20,
        stack: 128 << 20,
    };
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

thread_local! {
    static LIMITS: Cell<Limits> = const { Cell::new(Limits::DEFAULT) };
    static WORK_LEFT: Cell<u64> = const { Cell::new(u64::MAX) };
    static MOST_HELD: Cell<usize> = const { Cell::new(usize::MAX) };
static STACK_START: Cell<usize> = const { Cell::new(0) };
static RECURSION: Cell<u32> = const { Cell::new(0) };
    static VALUE_DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Runs a render under `limits`, or under those of the render that it is part of.
pub(crate) fn enforce<T>(limits: Limits, render: impl FnOnce() -> Result<T>) -> Result<T> {
    if RECURSION.get() > 0 {
        return recurse(render);
    }
    LIMITS.set(limits);
    WORK_LEFT.set(limits.work);
    MOST_HELD.set(memory::held().saturating_add(limits.memory));
    STACK_START.set(stack_position());
    let _reset = Reset;
    memory::start_counting_strings();
    recurse(render)
}

/// Ends a render's account. A daemon's thread outlives a panic, and its later renders must not count as part of that one.
struct Reset;

impl Drop for Reset {
    fn drop(&mut self) {
        memory::stop_counting_strings();
        MOST_HELD.set(usize::MAX);
        LIMITS.set(Limits::DEFAULT);
        WORK_LEFT.set(u64::MAX);
        RECURSION.set(0);
        VALUE_DEPTH.set(0);
    }
}

fn stack_position() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

/// Accounts for steps of work.
#[inline]
pub fn spend(steps: usize) -> Result<()> {
    let left = WORK_LEFT.get().checked_sub(steps as u64);
    WORK_LEFT.set(left.unwrap_or(0));
    if left.is_some() { Ok(()) } else { Err(too_much_work()) }
}

#[cold]
fn too_much_work() -> Error {
    Error::new(code::LIMIT, format!("the template takes more than {} steps", LIMITS.get().work))
        .hint("look for a loop that runs far more often than was meant")
}

/// Checks that a string may have this size.
#[inline]
pub fn check_text(bytes: usize) -> Result<()> {
    let most = LIMITS.with(|limits| limits.get().text_size);
    if bytes <= most { check_memory() } else { Err(too_large("text", most, "bytes")) }
}

/// Checks that a collection may have this size.
#[inline]
pub fn check_items(items: usize) -> Result<()> {
    let most = LIMITS.with(|limits| limits.get().items);
    if items <= most { check_memory() } else { Err(too_large("collection", most, "items")) }
}

#[inline]
fn check_memory() -> Result<()> {
    if memory::held() <= MOST_HELD.get() {
        Ok(())
    } else {
        Err(too_large("heap of values", LIMITS.get().memory, "bytes"))
    }
}

/// Checks that a value may be written out as text. It may hold one large part many times over.
pub fn check_written_size(value: &Value) -> Result<()> {
    fn add(value: &Value, depth: usize, size: &mut usize) -> Result<()> {
        *size += 4 + depth;
        match value {
            Value::Str(text) => *size += text.len(),
            Value::Bytes(bytes) => *size += bytes.len(),
            Value::BigInt(number) => *size += number.bits() as usize / 3,
            Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
                nested(|| items.iter().try_for_each(|item| add(item, depth + 1, size)))?;
            }
            Value::Map(map) => {
                nested(|| map.keys().chain(map.values()).try_for_each(|part| add(part, depth + 1, size)))?
            }
            _ => {}
        }
        check_text(*size)
    }
    let mut size = 0;
    add(value, 0, &mut size).and_then(|()| spend(size / 32))
}

/// Checks and accounts for a string that is about to be made.
pub fn reserve_text(bytes: usize) -> Result<()> {
    check_text(bytes)?;
    spend(bytes / 256)
}

/// Checks and accounts for a collection that is about to be made.
pub fn reserve_items(items: usize) -> Result<()> {
    check_items(items)?;
    spend(items / 8)
}

#[cold]
fn too_large(what: &str, most: usize, unit: &str) -> Error {
    Error::new(code::LIMIT, format!("the template makes a {what} of more than {most} {unit}"))
}

/// Runs one level of a walk through a value, which may contain itself or share parts many times over.
pub fn nested<T>(walk: impl FnOnce() -> Result<T>) -> Result<T> {
    let (depth, most) = (VALUE_DEPTH.get(), LIMITS.get().value_depth);
    if depth >= most {
        let message =
            format!("maximum recursion depth exceeded: a value contains itself or is over {most} levels deep");
        return Err(Error::new(code::LIMIT, message));
    }
    spend(1)?;
    VALUE_DEPTH.set(depth + 1);
    let result = walk();
    VALUE_DEPTH.set(depth);
    result
}

/// Runs a macro, a block or another template.
pub(crate) fn recurse<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    let (depth, most) = (RECURSION.get(), LIMITS.get().recursion);
    if depth >= most || stack_position().abs_diff(STACK_START.get()) > LIMITS.get().stack {
        let hint = format!("macros, includes and imports nest {most} deep at most: look for one that uses itself");
        return Err(Error::new(code::LIMIT, "maximum recursion depth exceeded").hint(hint));
    }
    spend(4)?;
    RECURSION.set(depth + 1);
    let result = run();
    RECURSION.set(depth);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_render_after_a_panic_has_an_account_of_its_own() {
        let limits = Limits { work: 100, ..Limits::DEFAULT };
        let broken = || enforce::<()>(limits, || spend(90).map(|()| std::panic::resume_unwind(Box::new(()))));
        assert!(std::panic::catch_unwind(broken).is_err());
        assert!(enforce(limits, || spend(90)).is_ok());
    }
}
