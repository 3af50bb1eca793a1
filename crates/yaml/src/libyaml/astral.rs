//! Salt's libyaml always escapes characters beyond U+FFFF, such as emoji, and ours would print them.
//!
//! Each is swapped for two characters that take as many bytes, and as many columns once escaped, so that
//! styles and line breaks come out as in Salt. The true escape is put back into the finished output.

use std::borrow::Cow;

const STAND_IN: &str = "\u{fffe}\x01";
/// How the two characters of the stand-in are escaped.
const MARK: &str = r"\uFFFE";
const FILLER: &str = r"\x01";

/// For each `MARK` that the output will hold, the character that it stands for, or `None` if it is the user's own.
#[derive(Default)]
pub(super) struct AstralEscapes(Vec<Option<char>>);

impl AstralEscapes {
    pub fn hide<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        if text.is_ascii() && !text.contains('\\') {
            return text.into();
        }
        let mut hidden = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            if character > '\u{ffff}' {
                self.0.push(Some(character));
                hidden.push_str(STAND_IN);
                continue;
            }
            if character == '\u{fffe}' || text[at..].starts_with(MARK) {
                self.0.push(None);
            }
            hidden.push(character);
        }
        hidden.into()
    }

    pub fn restore(&self, output: String) -> String {
        if self.0.is_empty() {
            return output;
        }
        let mut pieces = output.split(MARK);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.zip(&self.0).fold(first, |restored, (piece, character)| match character {
            Some(character) => {
                restored + &format!("\\U{:08X}", u32::from(*character)) + piece.strip_prefix(FILLER).unwrap_or(piece)
            }
            None => restored + MARK + piece,
        })
    }
}
