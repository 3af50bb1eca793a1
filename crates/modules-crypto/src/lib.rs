//! Functions and states for keys and certificates: x509 and gpg.

mod gpg;
mod x509;

use std::path::Path;

use rocksalt_core::{Module, Result};
use rocksalt_host::files::{self, Access};

pub static MODULES: &[&Module] = &[&gpg::GPG, &x509::X509];

/// A new file is its owner's alone from the start. One that exists keeps its mode.
fn write_privately(path: &Path, content: &[u8]) -> Result<()> {
    files::write(path, content, Access { mode: (!path.exists()).then_some(0o600), ..Access::default() })
}
