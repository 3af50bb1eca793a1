//! Salt's wire protocol: encoding, cryptography, ZMTP and the event bus's framing.

pub mod events;
pub mod owned;
pub mod payload;
pub mod rsa;
pub mod seal;
pub mod zmtp;

use rocksalt_core::{Diagnostic, Error, ErrorKind};

/// A peer's message that breaks the protocol. The text never quotes the message.
fn violation(what: impl Into<String>) -> Error {
    Error::new(ErrorKind::Exception("SaltDeserializationError"), Diagnostic::error("protocol", what))
}
