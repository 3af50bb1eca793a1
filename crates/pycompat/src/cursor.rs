//! A place in a text that a small parser is reading.

pub(crate) struct Cursor<'t> {
    pub text: &'t str,
    pub at: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, at: 0 }
    }

    pub fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    pub fn since(&self, start: usize) -> &'t str {
        &self.text[start..self.at]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn advance(&mut self) -> Option<char> {
        self.peek().inspect(|character| self.at += character.len_utf8())
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    /// Reads up to `most` digits.
    pub fn digits(&mut self, radix: u32, most: usize) -> &'t str {
        let start = self.at;
        self.at += self.rest().chars().take(most).take_while(|c| c.is_digit(radix)).count();
        self.since(start)
    }
}

/// The control character that a backslash and `letter` stand for.
pub(crate) fn control_character(letter: char) -> Option<char> {
    "abtnvfr".find(letter).map(|index| char::from(7 + index as u8))
}
