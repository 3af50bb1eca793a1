//! As much of BER as LDAP uses (RFC 4511, section 5.1): tags of one byte, and definite lengths.

use std::io::{self, Read};

pub const BOOLEAN: u8 = 0x01;
pub const INTEGER: u8 = 0x02;
pub const TEXT: u8 = 0x04;
pub const ENUMERATED: u8 = 0x0a;
pub const SEQUENCE: u8 = 0x30;
const MAX_ELEMENT_BYTES: u64 = 16 << 20;

pub fn element(tag: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    let content = content.as_ref();
    match u8::try_from(content.len()) {
        Ok(length @ ..0x80) => [&[tag, length][..], content].concat(),
        _ => [&[tag, 0x84][..], &(content.len() as u32).to_be_bytes(), content].concat(),
    }
}

/// The next element's tag and content.
pub fn read(source: &mut impl Read) -> io::Result<(u8, Vec<u8>)> {
    let mut take = |count: u64| {
        let mut bytes = Vec::new();
        source.by_ref().take(count).read_to_end(&mut bytes)?;
        if bytes.len() as u64 == count { Ok(bytes) } else { Err(io::Error::other("the server's reply is cut short")) }
    };
    let head = take(2)?;
    let length = match head[1] {
        short @ 0..=0x7f => u64::from(short),
        long @ 0x81..=0x88 => take(u64::from(long - 0x80))?.into_iter().fold(0, |sum, byte| sum << 8 | u64::from(byte)),
        _ => u64::MAX,
    };
    if length > MAX_ELEMENT_BYTES {
        return Err(io::Error::other("the server's reply is too long, or is not LDAP"));
    }
    Ok((head[0], take(length)?))
}

/// The contents of the elements that a constructed one consists of.
pub fn parts(mut content: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    let mut parts = Vec::new();
    while !content.is_empty() {
        parts.push(read(&mut content)?.1);
    }
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_read_in_any_definite_form_and_never_trusted() {
        assert_eq!(parts(&[element(TEXT, [7; 300]), element(TEXT, "")].concat()).unwrap(), [vec![7; 300], vec![]]);
        assert_eq!(parts(&[TEXT, 0x84, 0, 0, 0, 1, 9]).unwrap(), [[9]]);
        for broken in [&[TEXT][..], &[TEXT, 2, 1], &[TEXT, 0x80], &[TEXT, 0x84, 0xff, 0, 0, 0], &[TEXT, 0x82, 1]] {
            assert!(parts(broken).is_err(), "{broken:?}");
        }
    }
}
