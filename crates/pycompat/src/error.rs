use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An exception that Python would raise. It displays as its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The exception's class, such as `ValueError`.
    pub kind: &'static str,
    pub message: String,
}

impl Error {
    pub fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn value_error(message: impl Into<String>) -> Self {
        Self::new("ValueError", message)
    }

    pub fn type_error(message: impl Into<String>) -> Self {
        Self::new("TypeError", message)
    }

    pub fn missing_key(key: &rocksalt_value::Value) -> Self {
        Self::new("KeyError", key.repr().to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Refuses a width that is past [`crate::MAX_WIDTH`].
pub(crate) fn bounded(width: usize) -> Result<usize> {
    if width > crate::MAX_WIDTH {
        return Err(Error::value_error(format!("width or precision too big (the limit is {})", crate::MAX_WIDTH)));
    }
    Ok(width)
}

/// Refuses a text that grows from `from` bytes to `to`, if that is past [`crate::MAX_GROWTH`].
pub(crate) fn bounded_growth(from: usize, to: usize) -> Result<()> {
    if to.saturating_sub(from) > crate::MAX_GROWTH {
        return Err(Error::new("MemoryError", format!("the text would grow by more than {} bytes", crate::MAX_GROWTH)));
    }
    Ok(())
}
