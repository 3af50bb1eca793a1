//! Text from users and minions must not steer a terminal: move its cursor, set its title, or turn a line around.

use std::borrow::Cow;

/// Controls other than the tab and the line feed, and the marks that override the direction of text.
pub fn steers(character: char) -> bool {
    (character.is_control() && !matches!(character, '\t' | '\n'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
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
    fn only_text_and_perhaps_colours_are_left() {
        let text = "é\t\x1b[1;31ma\x1b[2J\u{9b}\u{202e}\rb\r\n\x1b[";
        assert_eq!(disarm(text, '?'), "é\t?[1;31ma?[2J???b\r\n?[");
        assert_eq!(disarm_but_colors(text, '?'), "é\t\x1b[1;31ma?[2J???b\r\n?[");
    }
}
