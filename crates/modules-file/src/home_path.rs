//! A path as users give it.

use std::fmt;
use std::ops::Deref;
use std::path::Path;

use rocksalt_core::{Error, FromValue, Result, Value};
use rocksalt_host::paths::expand_user;
use rocksalt_pycompat::path::dirname;

/// A path whose leading `~` has been expanded. It is otherwise kept as written, since returns quote it.
#[derive(Clone, Debug, Default)]
pub struct HomePath(String);

impl HomePath {
    pub fn new(path: &str) -> Self {
        Self(expand_user(path).into_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folder that holds it.
    pub fn folder(&self) -> &Path {
        Path::new(dirname(&self.0))
    }

    /// Fails the state `file.{state}` if the path is empty.
    pub fn require_given(&self, state: &str) -> Result<()> {
        if self.0.is_empty() { Err(Error::failed(format!("Must provide name to file.{state}"))) } else { Ok(()) }
    }

    /// Fails a state unless the path is absolute.
    pub fn require_absolute(&self) -> Result<()> {
        if self.is_absolute() {
            return Ok(());
        }
        Err(Error::failed(format!("Specified file {self} is not an absolute path")))
    }

    /// Refuses a function's call with `message` unless the path is absolute.
    pub fn absolute_or(&self, message: impl Into<String>) -> Result<&Self> {
        if self.is_absolute() { Ok(self) } else { Err(Error::invocation(message)) }
    }

    /// Whether anything is there, be it a dangling link.
    pub fn is_taken(&self) -> bool {
        self.symlink_metadata().is_ok()
    }
}

impl FromValue for HomePath {
    const EXPECTED: &'static str = "a path";

    fn from_value(value: &Value) -> Option<Self> {
        String::from_value(value).map(|path| Self::new(&path))
    }
}

impl Deref for HomePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl AsRef<Path> for HomePath {
    fn as_ref(&self) -> &Path {
        self
    }
}

impl fmt::Display for HomePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<&HomePath> for Value {
    fn from(path: &HomePath) -> Self {
        path.as_str().into()
    }
}
