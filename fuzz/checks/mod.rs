//! What must hold of each parser, whatever its input. Each `check` panics if it does not.

pub mod jinja;
pub mod message;
pub mod regex;
pub mod target;
pub mod yaml;
pub mod zmtp;

/// The input's first byte, which chooses options, and the rest as text.
fn options_and_text(input: &[u8]) -> Option<(u8, &str)> {
    let (options, rest) = input.split_first()?;
    Some((*options, str::from_utf8(rest).ok()?))
}
