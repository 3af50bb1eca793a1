//! Where a function's product goes: to a file, or back to the caller.

use std::path::PathBuf;

use rocksalt_core::{Args, Result, Value};
use rocksalt_host::files::{self, Access};

use super::format::Encoding;
use crate::write_privately;

#[derive(Args)]
pub struct Destination {
    /// A file to write, in place of returning the result.
    pub path: Option<PathBuf>,
    /// Return bytes, and not text.
    #[arg(default)]
    pub raw: bool,
}

impl Destination {
    /// `what` is such as `CSR`. Without it, the bytes hold a key, and nothing is said of a binary file.
    pub fn deliver(&self, bytes: Vec<u8>, encoding: Encoding, what: Option<&str>) -> Result<Value> {
        let Some(path) = &self.path else { return Ok(encoding.returned(bytes, self.raw)) };
        if what.is_none() || matches!(encoding, Encoding::Pem | Encoding::Pkcs12) {
            write_privately(path, &bytes)?;
        } else {
            files::write(path, &bytes, Access::default())?;
        }
        let what = if encoding == Encoding::Pem { Some("PEM") } else { what };
        Ok(what.map(|what| format!("{what} written to {}", path.display())).into())
    }
}
