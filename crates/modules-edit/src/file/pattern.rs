//! The regular expressions of `file.replace` and `file.search`.

use rocksalt_core::{Error, Result, Value};
use rocksalt_pycompat::re::{BytesRegex, Flags, Regex};

/// Reads a number, a name or a list of names.
pub fn flags(given: &Value) -> Result<Flags> {
    match given {
        Value::Int(bits) => Ok(Flags::from_bits(*bits)),
        Value::Str(_) | Value::List(_) | Value::Tuple(_) | Value::Set(_) => {
            given.one_or_many().iter().try_fold(Flags::NONE, |all, name| {
                let flag = Flags::from_name(&name.to_string()).filter(|flag| *flag != Flags::NONE);
                Ok(all | flag.ok_or_else(|| Error::command(format!("Invalid re flag given: {name}")))?)
            })
        }
        _ => Err(Error::command(format!(
            "Invalid re flags: \"{given}\", must be given either as a single flag string, a list of strings, \
             as an integer, or as an re flag"
        ))),
    }
}

/// What a pattern's `.` stands for.
#[derive(Clone, Copy)]
pub enum Unit {
    Byte,
    /// The content is UTF-8.
    Character,
}

pub enum Pattern {
    Bytes(BytesRegex),
    Text(Regex),
}

impl Pattern {
    pub fn new(source: &str, flags: Flags, unit: Unit) -> Result<Self> {
        Ok(match unit {
            Unit::Byte => Self::Bytes(BytesRegex::new(source.as_bytes(), flags)?),
            Unit::Character => Self::Text(Regex::with_flags(source, flags)?),
        })
    }

    pub fn is_match(&self, content: &[u8]) -> Result<bool> {
        Ok(match self {
            Self::Bytes(regex) => regex.is_match(content)?,
            Self::Text(regex) => regex.is_match(&String::from_utf8_lossy(content))?,
        })
    }

    pub fn subn(&self, template: &str, content: &[u8], count: usize) -> Result<(Vec<u8>, usize)> {
        match self {
            Self::Bytes(regex) => Ok(regex.subn(template.as_bytes(), content, count)?),
            Self::Text(regex) => {
                let (text, replaced) = regex.subn(template, &String::from_utf8_lossy(content), count)?;
                Ok((text.into_bytes(), replaced))
            }
        }
    }
}

/// Whether `file.search` with its default flags finds `pattern`.
pub fn occurs(pattern: &str, content: &[u8]) -> Result<bool> {
    Pattern::new(pattern, Flags::MULTILINE, Unit::Byte)?.is_match(content)
}
