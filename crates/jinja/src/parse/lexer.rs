//! Splits a template into tokens, and applies whitespace control.

use std::ops::Range;

use rocksalt_pycompat::text::is_space;
use rocksalt_value::{Value, str_repr};

use super::{Syntax, literal};

#[derive(Clone, PartialEq)]
pub enum Token<'s> {
    Text,
    PrintStart,
    PrintEnd,
    TagStart,
    TagEnd,
    Name(&'s str),
    Literal(Value),
    Symbol(&'static str),
    End,
}

impl Token<'_> {
    /// What Jinja2's messages call this.
    pub fn describe(&self) -> &str {
        match self {
            Self::Text => "template data / text",
            Self::PrintStart => "begin of print statement",
            Self::PrintEnd => "end of print statement",
            Self::TagStart => "begin of statement block",
            Self::TagEnd => "end of statement block",
            Self::Name(text) | Self::Symbol(text) => text,
            Self::Literal(Value::Str(_)) => "string",
            Self::Literal(Value::Float(_)) => "float",
            Self::Literal(_) => "integer",
            Self::End => "end of template",
        }
    }
}

/// Longest first.
const SYMBOLS: [&str; 26] = [
    "//", "**", "==", "!=", ">=", "<=", "(", ")", ".", ",", "|", "=", "[", "]", "{", "}", ":", "~", "+", "-", "/", "*",
    "%", ">", "<", ";",
];

/// With its part of the tree, a token takes over a hundred bytes.
const MOST_TOKENS: usize = 4_000_000;

pub type Fault = (String, Range<usize>);

#[derive(Clone, Copy, PartialEq)]
enum Opener {
    Print,
    Tag,
    Comment,
    LineTag,
    LineComment,
}

/// The tokens, the last of which is `End`, and the fault that ended them early.
pub fn tokenize<'s>(text: &'s str, syntax: &'s Syntax) -> (Vec<(Token<'s>, Range<usize>)>, Option<Fault>) {
    let mut openers = vec![
        (Opener::Print, &*syntax.variable_start_string),
        (Opener::Comment, &*syntax.comment_start_string),
        (Opener::Tag, &*syntax.block_start_string),
    ];
    openers.extend(syntax.line_statement_prefix.as_deref().map(|prefix| (Opener::LineTag, prefix)));
    openers.extend(syntax.line_comment_prefix.as_deref().map(|prefix| (Opener::LineComment, prefix)));
    openers.retain(|(_, mark)| !mark.is_empty());
    openers.sort_by_key(|(_, mark)| std::cmp::Reverse(mark.len()));
    let mut lexer = Lexer { text, syntax, at: 0, tokens: Vec::with_capacity(text.len().min(2048) / 3) };
    let fault = lexer.run(&openers).err();
    lexer.tokens.push((Token::End, text.len()..text.len()));
    (lexer.tokens, fault)
}

struct Lexer<'s> {
    text: &'s str,
    syntax: &'s Syntax,
    at: usize,
    tokens: Vec<(Token<'s>, Range<usize>)>,
}

impl<'s> Lexer<'s> {
    fn rest(&self) -> &'s str {
        &self.text[self.at..]
    }

    /// The offset of `rest`, which is a tail of the text.
    fn offset(&self, rest: &str) -> usize {
        self.text.len() - rest.len()
    }

    fn starts_line(&self, at: usize) -> bool {
        at == 0 || self.text.as_bytes()[at - 1] == b'\n'
    }

    fn emit(&mut self, token: Token<'s>, end: usize) {
        self.tokens.push((token, self.at..end));
        self.at = end;
    }

    fn check_size(&self) -> Result<(), Fault> {
        let fault = || (format!("the template has more than {MOST_TOKENS} tokens"), self.at..self.at);
        if self.tokens.len() > MOST_TOKENS { Err(fault()) } else { Ok(()) }
    }

    fn run(&mut self, openers: &[(Opener, &str)]) -> Result<(), Fault> {
        // Where each opener is next found. It is searched for again only once it has been passed.
        let mut found: Vec<_> = openers.iter().map(|(opener, mark)| self.find(*opener, mark)).collect();
        loop {
            for ((opener, mark), found) in openers.iter().zip(&mut found) {
                if found.as_ref().is_some_and(|found| found.start < self.at) {
                    *found = self.find(*opener, mark);
                }
            }
            let candidates = openers.iter().zip(&found).filter_map(|((opener, _), at)| Some((*opener, at.clone()?)));
            let Some((opener, mark)) = candidates.min_by_key(|(_, mark)| mark.start) else {
                self.text_until(self.text.len(), "+");
                return Ok(());
            };
            let sign = self.sign(mark.end);
            self.text_until(mark.start, if sign.is_empty() && opener == Opener::Print { "+" } else { sign });
            self.construct(opener, mark.end + sign.len())?;
            self.check_size()?;
        }
    }

    /// The next place of an opener, with the indentation that belongs to a line's prefix.
    fn find(&self, opener: Opener, mark: &str) -> Option<Range<usize>> {
        let mut from = self.at;
        loop {
            let start = from + memchr::memchr(*mark.as_bytes().first()?, &self.text.as_bytes()[from..])?;
            from = self.text.ceil_char_boundary(start + 1);
            if !self.text[start..].starts_with(mark) {
                continue;
            }
            let before = &self.text[self.at..start];
            let indent = match opener {
                Opener::LineTag => self.at + before.trim_end_matches([' ', '\t', '\x0b']).len(),
                Opener::LineComment => self.at + before.trim_end_matches(|c| c != '\n' && is_space(c)).len(),
                _ => start,
            };
            let fits = match opener {
                Opener::LineTag => self.starts_line(indent),
                Opener::LineComment => self.starts_line(indent) || !self.text[..indent].ends_with(is_space),
                _ => true,
            };
            if fits {
                return Some(indent..start + mark.len());
            }
        }
    }

    fn sign(&self, at: usize) -> &'static str {
        ["-", "+"].into_iter().find(|sign| self.text[at..].starts_with(sign)).unwrap_or("")
    }

    /// Emits the text before a tag that opens with `sign`.
    fn text_until(&mut self, end: usize, sign: &str) {
        let mut text = &self.text[self.at..end];
        if sign == "-" {
            text = text.trim_end_matches(is_space);
        } else if sign.is_empty() && self.syntax.lstrip_blocks {
            let kept = text.trim_end_matches(|c| c != '\n' && is_space(c));
            text = if self.starts_line(self.at + kept.len()) { kept } else { text };
        }
        if !text.is_empty() {
            self.emit(Token::Text, self.at + text.len());
        }
        self.at = end;
    }

    fn construct(&mut self, opener: Opener, inside: usize) -> Result<(), Fault> {
        match opener {
            Opener::Comment => return self.comment(inside),
            Opener::LineComment => {
                self.at = self.text[inside..].find('\n').map_or(self.text.len(), |length| inside + length);
                return Ok(());
            }
            Opener::Tag => {
                if let Some(start) = self.raw_start(inside) {
                    return self.raw(start);
                }
            }
            Opener::Print | Opener::LineTag => {}
        }
        self.emit(if opener == Opener::Print { Token::PrintStart } else { Token::TagStart }, inside);
        self.code(opener)
    }

    /// Where the text goes on, if `rest` starts with this closing mark.
    fn after_close(&self, rest: &str, mark: &str, is_block: bool) -> Option<usize> {
        let signed = |sign: char| rest.strip_prefix(sign)?.strip_prefix(mark);
        let plain = || {
            let after = rest.strip_prefix(mark)?;
            Some(after.strip_prefix('\n').filter(|_| is_block && self.syntax.trim_blocks).unwrap_or(after))
        };
        let after = signed('+').filter(|_| is_block).or_else(|| Some(signed('-')?.trim_start_matches(is_space)));
        after.or_else(plain).map(|after| self.offset(after))
    }

    fn comment(&mut self, inside: usize) -> Result<(), Fault> {
        let mark = &*self.syntax.comment_end_string;
        let end = self.text[inside..].find(mark).and_then(|length| {
            let signed = self.text[inside..inside + length].ends_with(['+', '-']);
            self.after_close(&self.text[inside + length - usize::from(signed)..], mark, true)
        });
        self.close(end, inside, "Missing end of comment tag")
    }

    /// Goes on at `end`. As in Jinja2, a comment or raw block may be left open if nothing at all follows.
    fn close(&mut self, end: Option<usize>, inside: usize, complaint: &str) -> Result<(), Fault> {
        let end = end.or((inside == self.text.len()).then_some(inside));
        self.at = end.ok_or_else(|| (complaint.to_owned(), self.at..inside))?;
        Ok(())
    }

    fn after_word(&self, at: usize, word: &str) -> Option<&'s str> {
        Some(self.text[at..].trim_start_matches(is_space).strip_prefix(word)?.trim_start_matches(is_space))
    }

    fn raw_start(&self, inside: usize) -> Option<usize> {
        self.after_close(self.after_word(inside, "raw")?, &self.syntax.block_end_string, false)
    }

    fn raw(&mut self, start: usize) -> Result<(), Fault> {
        let (open, close) = (&*self.syntax.block_start_string, &*self.syntax.block_end_string);
        let mut from = start;
        while let Some(tag) = self.text[from..].find(open).map(|length| from + length) {
            let sign = self.sign(tag + open.len());
            let rest = self.after_word(tag + open.len() + sign.len(), "endraw");
            if let Some(end) = rest.and_then(|rest| self.after_close(rest, close, true)) {
                self.at = start;
                self.text_until(tag, sign);
                self.at = end;
                return Ok(());
            }
            from = self.text.ceil_char_boundary(tag + 1);
        }
        self.close(None, start, "Missing end of raw directive")
    }

    /// Emits the closing token, if it is next.
    fn end_code(&mut self, opener: Opener) -> bool {
        let rest = self.rest();
        let (token, mark, after) = match opener {
            Opener::LineTag => {
                let blank = &rest[..rest.len() - rest.trim_start_matches(is_space).len()];
                let length = if blank == rest { Some(rest.len()) } else { blank.rfind('\n').map(|at| at + 1) };
                (Token::TagEnd, "", length.map(|length| self.at + length))
            }
            Opener::Print => {
                let mark = &*self.syntax.variable_end_string;
                (Token::PrintEnd, mark, self.after_close(rest, mark, false))
            }
            _ => {
                let mark = &*self.syntax.block_end_string;
                (Token::TagEnd, mark, self.after_close(rest, mark, true))
            }
        };
        let Some(after) = after else { return false };
        self.emit(token, self.at + mark.len() + usize::from(!rest.starts_with(mark)));
        self.at = after;
        true
    }

    fn code(&mut self, opener: Opener) -> Result<(), Fault> {
        let mut awaited = Vec::new();
        while !(awaited.is_empty() && self.end_code(opener)) {
            let rest = self.rest();
            let Some(first) = rest.chars().next() else { break };
            if is_space(first) {
                self.at = self.offset(rest.trim_start_matches(is_space));
                continue;
            }
            let here = self.at..self.at + first.len_utf8();
            let (token, length) = self.token(first).map_err(|message| (message, here.clone()))?;
            match token {
                Token::Symbol("(") => awaited.push(")"),
                Token::Symbol("[") => awaited.push("]"),
                Token::Symbol("{") => awaited.push("}"),
                Token::Symbol(closer @ (")" | "]" | "}")) => match awaited.pop() {
                    Some(wanted) if wanted == closer => {}
                    Some(wanted) => return Err((format!("unexpected '{closer}', expected '{wanted}'"), here)),
                    None => return Err((format!("unexpected '{closer}'"), here)),
                },
                _ => {}
            }
            self.emit(token, self.at + length);
            self.check_size()?;
        }
        Ok(())
    }

    fn token(&self, first: char) -> Result<(Token<'s>, usize), String> {
        let rest = self.rest();
        if first.is_ascii_digit() {
            // In `rows.0.1` the digits are two indexes.
            let float = literal::float(rest).filter(|_| !self.text[..self.at].ends_with('.'));
            let (number, length) = float.map_or_else(|| literal::integer(rest), Ok)?;
            return Ok((Token::Literal(number), length));
        }
        let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '℘' | '℮');
        if is_word(first) {
            let length = rest.find(|c| !is_word(c) && !matches!(c, '\u{300}'..='\u{36f}' | '·')).unwrap_or(rest.len());
            return Ok((Token::Name(&rest[..length]), length));
        }
        if let Some(length) = matches!(first, '\'' | '"').then(|| literal::string_length(rest)).flatten() {
            let text = &rest[1..length - 1];
            let text = match text.contains(['\\', '\n']) {
                true => literal::unescape(&text.replace('\n', &self.syntax.newline_sequence))?.into(),
                false => text.into(),
            };
            return Ok((Token::Literal(text), length));
        }
        match SYMBOLS.iter().find(|symbol| symbol.starts_with(first) && rest.starts_with(**symbol)) {
            Some(symbol) => Ok((Token::Symbol(symbol), symbol.len())),
            None => {
                let position = self.text[..self.at].chars().count();
                Err(format!("unexpected char {} at {position}", str_repr(&rest[..first.len_utf8()])))
            }
        }
    }
}
