//! Base64, with Python's tolerance for what is not in the alphabet.

use base64::Engine;
use base64::alphabet;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD};

use crate::{Error, Result};

pub fn b64encode(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

/// In lines of 76 characters, each with its newline.
pub fn encodebytes(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().chunks(57).map(|line| b64encode(line) + "\n").collect()
}

/// Skips what is not in the alphabet, and stops at the padding. This is `decodebytes` too.
pub fn b64decode(text: impl AsRef<[u8]>) -> Result<Vec<u8>> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let (mut symbols, mut padding) = (Vec::new(), 0);
    let is_padded = |symbols: &[u8], padding| symbols.len() % 4 >= 2 && symbols.len() % 4 + padding >= 4;
    for &byte in text.as_ref() {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/') {
            symbols.push(byte);
            padding = 0;
        } else if byte == b'=' {
            padding += 1;
            if is_padded(&symbols, padding) {
                break;
            }
        }
    }
    let fault = match (LENIENT.decode(&symbols), symbols.len()) {
        (Ok(bytes), count) if count % 4 == 0 || is_padded(&symbols, padding) => return Ok(bytes),
        (Ok(_), _) => "Incorrect padding".to_owned(),
        (Err(_), count) => format!(
            "Invalid base64-encoded string: number of data characters ({count}) cannot be 1 more than a multiple of 4"
        ),
    };
    Err(Error::new("binascii.Error", fault))
}
