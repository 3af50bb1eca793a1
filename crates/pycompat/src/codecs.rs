//! Text encodings, by Python's names for them. Python's default for `errors` is `strict`.

use std::ops::Range;

use encoding_rs::{DecoderResult, Encoding};

use crate::{Error, Result};

/// Python's `text.encode(encoding, errors)`.
pub fn encode(text: &str, encoding: &str, errors: &str) -> Result<Vec<u8>> {
    let (name, codec) = lookup(encoding)?;
    let mut out = Vec::with_capacity(text.len());
    if codec.has_mark() {
        codec.push(&mut out, '\u{feff}');
    }
    for (position, character) in text.chars().enumerate() {
        if codec.push(&mut out, character) {
            continue;
        }
        match errors {
            "ignore" => {}
            "replace" => out.push(b'?'),
            "backslashreplace" => out.extend(backslashed(character).bytes()),
            "xmlcharrefreplace" => out.extend(format!("&#{};", u32::from(character)).bytes()),
            _ => {
                let message = format!("'{name}' codec can't encode the character in position {position}");
                return Err(unhandled(errors, Error::new("UnicodeEncodeError", message)));
            }
        }
    }
    Ok(out)
}

/// Python's `bytes.decode(encoding, errors)`.
pub fn decode(bytes: &[u8], encoding: &str, errors: &str) -> Result<String> {
    let (name, codec) = lookup(encoding)?;
    let (codec, mut at) = codec.after_mark(bytes);
    let mut out = String::with_capacity(bytes.len());
    while let Some(bad) = codec.read(&bytes[at..], &mut out) {
        let bad = at + bad.start..bytes.len().min(at + bad.end);
        match errors {
            "ignore" => {}
            "replace" => out.push(char::REPLACEMENT_CHARACTER),
            "backslashreplace" => out.extend(bytes[bad.clone()].iter().map(|byte| backslashed(char::from(*byte)))),
            _ => {
                let message =
                    format!("'{name}' codec can't decode byte {:#04x} in position {}", bytes[bad.start], bad.start);
                return Err(unhandled(errors, Error::new("UnicodeDecodeError", message)));
            }
        }
        at = bad.end;
    }
    Ok(out)
}

fn unhandled(errors: &str, fault: Error) -> Error {
    match errors {
        // A Rust string cannot hold the surrogates that these two would make.
        "strict" | "surrogateescape" | "surrogatepass" => fault,
        _ => Error::new("LookupError", format!("unknown error handler name '{errors}'")),
    }
}

/// A character as a Python escape.
pub(crate) fn backslashed(character: char) -> String {
    match u32::from(character) {
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x10000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

enum Codec {
    Utf8 {
        mark: bool,
    },
    /// UTF-16 or UTF-32, by the bytes in a unit.
    Wide {
        unit: usize,
        big_endian: bool,
        mark: bool,
    },
    /// ASCII, and these characters for the bytes from 128.
    SingleByte(Vec<Option<char>>),
    MultiByte(&'static Encoding),
}

/// The codec, and its name in lower case.
fn lookup(encoding: &str) -> Result<(String, Codec)> {
    let name = encoding.to_lowercase();
    let bare = name.replace(['-', '_', ' '], "");
    let wide = |unit| Codec::Wide { unit, big_endian: bare.ends_with("be"), mark: !bare.ends_with('e') };
    let codec = match bare.as_str() {
        "utf8" | "u8" | "utf" | "cp65001" => Codec::Utf8 { mark: false },
        "utf8sig" => Codec::Utf8 { mark: true },
        "utf16" | "u16" | "utf16le" | "utf16be" => wide(2),
        "utf32" | "u32" | "utf32le" | "utf32be" => wide(4),
        "ascii" | "usascii" | "us" | "646" | "ansix3.41968" => Codec::SingleByte(vec![None; 128]),
        "latin1" | "latin" | "l1" | "iso88591" | "iso8859" | "8859" | "cp819" => {
            Codec::SingleByte(('\u{80}'..='\u{ff}').map(Some).collect())
        }
        _ => legacy(&bare).ok_or_else(|| Error::new("LookupError", format!("unknown encoding: {encoding}")))?,
    };
    Ok((name, codec))
}

fn legacy(bare: &str) -> Option<Codec> {
    let label = match bare {
        "latin2" | "l2" => "iso88592",
        "latin3" | "l3" => "iso88593",
        "latin4" | "l4" => "iso88594",
        "latin5" | "l5" => "iso88599",
        "latin9" | "l9" => "iso885915",
        "koi8r" => "koi8-r",
        "macroman" => "macintosh",
        "shiftjis" | "sjis" | "cp932" => "shift_jis",
        "eucjp" => "euc-jp",
        "euckr" | "cp949" => "euc-kr",
        "gb2312" | "cp936" => "gbk",
        "cp950" => "big5",
        "cp866" | "gbk" | "gb18030" | "big5" => bare,
        _ if ["cp125", "windows125", "iso8859"].iter().any(|family| bare.starts_with(family)) => bare,
        _ => return None,
    };
    let encoding = Encoding::for_label(label.replace("windows", "cp").replace("iso8859", "iso-8859-").as_bytes())?;
    if !encoding.is_single_byte() {
        return Some(Codec::MultiByte(encoding));
    }
    // The library follows browsers, which blur ISO's control characters with the gaps in Windows' code pages.
    let character = |byte: u8| match byte {
        ..0xa0 if label.starts_with("iso") => Some(char::from(byte)),
        _ => encoding.decode_without_bom_handling_and_without_replacement(&[byte])?.chars().find(|c| !c.is_control()),
    };
    Some(Codec::SingleByte((0x80..=0xff).map(character).collect()))
}

impl Codec {
    /// Whether it writes a byte order mark, and drops one that it reads.
    fn has_mark(&self) -> bool {
        matches!(self, Self::Utf8 { mark: true } | Self::Wide { mark: true, .. })
    }

    /// The codec that a byte order mark chooses, and the mark's length.
    fn after_mark(self, bytes: &[u8]) -> (Self, usize) {
        match (self, bytes) {
            (codec @ Self::Utf8 { mark: true }, [0xef, 0xbb, 0xbf, ..]) => (codec, 3),
            (Self::Wide { unit: unit @ 2, mark: true, .. }, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
            | (Self::Wide { unit: unit @ 4, mark: true, .. }, [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..]) => {
                (Self::Wide { unit, big_endian: bytes[0] != 0xff, mark: true }, unit)
            }
            (codec, _) => (codec, 0),
        }
    }

    /// False if the encoding lacks the character.
    fn push(&self, out: &mut Vec<u8>, character: char) -> bool {
        let mut utf8 = [0; 4];
        match *self {
            Self::Utf8 { .. } => out.extend(character.encode_utf8(&mut utf8).bytes()),
            Self::Wide { unit: 2, big_endian, .. } => {
                let to_bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                out.extend(character.encode_utf16(&mut [0; 2]).iter().copied().flat_map(to_bytes));
            }
            Self::Wide { big_endian: true, .. } => out.extend(u32::from(character).to_be_bytes()),
            Self::Wide { .. } => out.extend(u32::from(character).to_le_bytes()),
            _ if character.is_ascii() => out.push(character as u8),
            Self::SingleByte(ref upper) => match upper.iter().position(|known| *known == Some(character)) {
                Some(index) => out.push(0x80 + index as u8),
                None => return false,
            },
            Self::MultiByte(encoding) => match encoding.encode(character.encode_utf8(&mut utf8)) {
                (bytes, _, false) => out.extend(bytes.iter()),
                _ => return false,
            },
        }
        true
    }

    /// Decodes as far as the first bad bytes, and says where they are.
    fn read(&self, bytes: &[u8], out: &mut String) -> Option<Range<usize>> {
        match *self {
            Self::Utf8 { .. } => {
                let chunk = bytes.utf8_chunks().next()?;
                out.push_str(chunk.valid());
                let start = chunk.valid().len();
                Some(start..start + chunk.invalid().len()).filter(|bad| !bad.is_empty())
            }
            Self::Wide { unit, big_endian, .. } => read_wide(bytes, unit, big_endian, out),
            Self::SingleByte(ref upper) => {
                let character =
                    |byte: &u8| byte.checked_sub(0x80).map_or(Some(char::from(*byte)), |at| upper[usize::from(at)]);
                let good = bytes.iter().map_while(character).map(|c| out.push(c)).count();
                (good < bytes.len()).then_some(good..good + 1)
            }
            Self::MultiByte(encoding) => {
                let mut decoder = encoding.new_decoder_without_bom_handling();
                out.reserve(bytes.len() * 3 + 8);
                let (result, read) = decoder.decode_to_string_without_replacement(bytes, out, true);
                let DecoderResult::Malformed(length, overshoot) = result else { return None };
                let end = read - usize::from(overshoot);
                Some(end - usize::from(length)..end)
            }
        }
    }
}

fn read_wide(bytes: &[u8], unit: usize, big_endian: bool, out: &mut String) -> Option<Range<usize>> {
    let code_at = |at: usize| {
        let (unit, append) = (bytes.get(at..at + unit)?.iter(), |code, byte: &u8| code << 8 | u32::from(*byte));
        Some(if big_endian { unit.fold(0, append) } else { unit.rfold(0, append) })
    };
    let mut at = 0;
    while at < bytes.len() {
        let (code, length) = match (code_at(at), code_at(at + unit)) {
            (Some(high @ 0xd800..0xdc00), Some(low @ 0xdc00..0xe000)) if unit == 2 => {
                (Some(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00)), 4)
            }
            (Some(0xd800..0xdc00), None) if unit == 2 => (None, 4),
            (code, _) => (code, unit),
        };
        let Some(character) = code.and_then(char::from_u32) else { return Some(at..at + length) };
        out.push(character);
        at += length;
    }
    None
}
