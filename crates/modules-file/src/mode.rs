//! Permission bits, which users write in octal with or without quotes and a prefix.

use std::fmt;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use rocksalt_core::{FromValue, Value};

/// Displays as four octal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(u32);

impl Mode {
    /// Only the owner may read and write.
    pub const PRIVATE: Self = Self(0o600);

    /// Drops the file type's bits.
    pub const fn new(bits: u32) -> Self {
        Self(bits & 0o7777)
    }

    pub fn of(metadata: &Metadata) -> Self {
        Self::new(metadata.mode())
    }

    pub fn bits(self) -> u32 {
        self.0
    }

    /// The mode of the folders made for a file of this mode: whoever has any right may enter.
    pub fn for_folders(self) -> Self {
        let classes = [0o700, 0o070, 0o007].into_iter().filter(|class| self.0 & class != 0);
        Self(classes.map(|class| (self.0 | 0o111) & class).sum())
    }
}

impl FromValue for Mode {
    const EXPECTED: &'static str = "an octal mode such as 0644";

    fn from_value(value: &Value) -> Option<Self> {
        let text = String::from_value(value)?;
        let text = text.trim_matches(['"', '\'']);
        let bits = u32::from_str_radix(text.strip_prefix("0o").unwrap_or(text), 8).ok()?;
        (bits <= 0o7777).then_some(Self(bits))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

impl From<Mode> for Value {
    fn from(mode: Mode) -> Self {
        mode.to_string().into()
    }
}

/// The mode of a file that comes from a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    Exactly(Mode),
    /// Whatever the source has.
    Keep,
}

impl FileMode {
    pub fn exact(self) -> Option<Mode> {
        if let Self::Exactly(mode) = self { Some(mode) } else { None }
    }
}

impl FromValue for FileMode {
    const EXPECTED: &'static str = "an octal mode such as 0644, or keep";

    fn from_value(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some(text) if text.eq_ignore_ascii_case("keep") => Some(Self::Keep),
            _ => Mode::from_value(value).map(Self::Exactly),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_octal() {
        for spelling in [Value::from(640), "640".into(), "0640".into(), "0o640".into(), "'00640'".into()] {
            assert_eq!(Mode::from_value(&spelling), Some(Mode(0o640)));
        }
        for wrong in [Value::from(648), "u+x".into(), "17777".into(), "".into(), true.into()] {
            assert_eq!(Mode::from_value(&wrong), None);
        }
    }

    #[test]
    fn folders_open_to_those_who_may_use_the_file() {
        assert_eq!([0o640, 0o4600, 0o204].map(|bits| Mode(bits).for_folders().0), [0o750, 0o700, 0o305]);
    }
}
