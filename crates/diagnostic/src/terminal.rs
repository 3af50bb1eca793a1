//! Text from users and minions must not steer a terminal: move its cursor, set its title, or turn a line around.

use std::borrow::Cow;

/// Controls other than the tab and the line feed, and the marks that override the direction of text.
pub fn steers(character: char) -> bool {
    (character.is_control() && !matches!(character, '\t' | '\n'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether any character [`steers`].
pub fn any_steers(text: &str) -> bool {
    // Without an early exit the compiler looks at many bytes at once. 0xc2 and 0xe2 start those beyond ASCII.
    let may_start =
        |byte: u8| ((byte < b' ') & (byte != b'\t') & (byte != b'\n')) | (byte == 0x7f) | ((byte & !0x20) == 0xc2);
    text.bytes().fold(false, |found, byte| found | may_start(byte)) && text.contains(steers)
}

/// Puts `mark` in place of each character that steers. A CRLF stays.
pub fn disarm(text: &str, mark: char) -> Cow<'_, str> {
    replace(text, mark, |_| false)
}

/// Like [`disarm`], and keeps the sequences that only choose a colour.
pub fn disarm_but_colors(text: &str, mark: char) -> Cow<'_, str> {
    replace(text, mark, |rest| {
        let parameters = rest.strip_prefix("\x1b[");
        parameters.is_some_and(|rest| rest.trim_start_matches(|c| matches!(c, '0'..='9' | ';')).starts_with('m'))
    })
}

fn replace(text: &str, mark: char, spares: fn(&str) -> bool) -> Cow<'_, str> {
    if !any_steers(text) {
        return text.into();
    }
    let (mut safe, mut copied) = (String::new(), 0);
    for (at, found) in text.match_indices(steers) {
        if !text[at..].starts_with("\r\n") && !spares(&text[at..]) {
            safe.push_str(&text[copied..at]);
            safe.push(mark);
            copied = at + found.len();
        }
    }
    if copied == 0 { text.into() } else { (safe + &text[copied..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_search_misses_no_character() {
        for character in char::MIN..=char::MAX {
            assert_eq!(any_steers(character.encode_utf8(&mut [0; 4])), steers(character), "{character:?}");
        }
    }

    #[test]
    fn only_text_and_perhaps_colours_are_left() {
        let text = "é\t\x1b[1;31ma\x1b[2J\u{9b}\u{202e}\rb\r\n\x1b[";
        assert_eq!(disarm(text, '?'), "é\t?[1;31ma?[2J???b\r\n?[");
        assert_eq!(disarm_but_colors(text, '?'), "é\t\x1b[1;31ma?[2J???b\r\n?[");
    }
}
