use std::ops::{BitOr, BitOrAssign};

/// Python's `re.RegexFlag`, with the same numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const IGNORECASE: Self = Self(2);
    pub const LOCALE: Self = Self(4);
    pub const MULTILINE: Self = Self(8);
    pub const DOTALL: Self = Self(16);
    pub const UNICODE: Self = Self(32);
    pub const VERBOSE: Self = Self(64);
    pub const ASCII: Self = Self(256);

    /// From Python's number. Bits that do not affect matching are dropped.
    pub fn from_bits(bits: i64) -> Self {
        Self((bits & 0b1_0111_1110) as u32)
    }

    /// From a long or short name in any case, such as `MULTILINE` or `m`.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name.to_ascii_uppercase().as_str() {
            "NOFLAG" => Self::NONE,
            "I" | "IGNORECASE" => Self::IGNORECASE,
            "L" | "LOCALE" => Self::LOCALE,
            "M" | "MULTILINE" => Self::MULTILINE,
            "S" | "DOTALL" => Self::DOTALL,
            "U" | "UNICODE" => Self::UNICODE,
            "X" | "VERBOSE" => Self::VERBOSE,
            "A" | "ASCII" => Self::ASCII,
            _ => return None,
        })
    }

    /// From a letter of `(?aiLmsux)`.
    pub(super) fn from_letter(letter: char) -> Option<Self> {
        Self::from_name(letter.encode_utf8(&mut [0; 4])).filter(|_| "aiLmsux".contains(letter))
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// These flags if `wanted`, and else none.
    pub fn when(self, wanted: bool) -> Self {
        if wanted { self } else { Self::NONE }
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
