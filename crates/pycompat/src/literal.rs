//! `ast.literal_eval`.

use rocksalt_value::{List, Map, Value};

use crate::cursor::{Cursor, control_character};
use crate::number::as_big_int;
use crate::text::is_word;
use crate::{Error, MAX_DEPTH, Result, parse_float, parse_int};

/// Reads a Python literal: a string, bytes, a real number, a boolean, `None`, or a container of those.
pub fn literal_eval(source: &str) -> Result<Value> {
    let mut reader = Reader { cursor: Cursor::new(source), depth: 0 };
    reader.skip_blank(true);
    let first = reader.value()?;
    let value = if reader.eat(",") { Value::Tuple(reader.items(Some(first), "")?) } else { first };
    if reader.at_end() { Ok(value) } else { Err(syntax_error("invalid syntax")) }
}

fn syntax_error(message: &str) -> Error {
    Error::new("SyntaxError", message)
}

fn not_a_literal() -> Error {
    Error::value_error("malformed node or string")
}

fn hashable(key: Value) -> Result<Value> {
    if key.is_hashable() { Ok(key) } else { Err(Error::type_error(format!("unhashable type: '{}'", key.type_name()))) }
}

struct Reader<'t> {
    cursor: Cursor<'t>,
    /// The brackets that are open. Inside them a newline is only space.
    depth: usize,
}

impl Reader<'_> {
    fn skip_blank(&mut self, newlines: bool) {
        loop {
            match self.cursor.peek() {
                Some(' ' | '\t' | '\x0c') => self.cursor.at += 1,
                Some('\n' | '\r') if newlines => self.cursor.at += 1,
                Some('#') => self.cursor.at += self.cursor.rest().find('\n').unwrap_or(self.cursor.rest().len()),
                _ if self.cursor.eat("\\\n") => {}
                _ => return,
            }
        }
    }

    fn eat(&mut self, word: &str) -> bool {
        self.skip_blank(self.depth > 0);
        self.cursor.eat(word)
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(syntax_error("invalid syntax")) }
    }

    fn at_end(&mut self) -> bool {
        self.skip_blank(true);
        self.cursor.peek().is_none()
    }

    fn value(&mut self) -> Result<Value> {
        if let Some(sign) = ["-", "+"].into_iter().find(|sign| self.eat(sign)) {
            return match self.unsigned()? {
                Value::Bool(_) => Err(not_a_literal()),
                Value::Float(number) => Ok(Value::Float(if sign == "-" { -number } else { number })),
                other => {
                    as_big_int(&other).map(|n| Value::from(if sign == "-" { -n } else { n })).ok_or_else(not_a_literal)
                }
            };
        }
        self.unsigned()
    }

    fn unsigned(&mut self) -> Result<Value> {
        if let Some(open) = ["(", "[", "{"].into_iter().find(|open| self.eat(open)) {
            if self.depth >= MAX_DEPTH / 2 {
                return Err(syntax_error("too many nested parentheses"));
            }
            self.depth += 1;
            let container = self.container(open);
            self.depth -= 1;
            return container;
        }
        if self.string_prefix().is_some() {
            return self.strings();
        }
        let rest = self.cursor.rest();
        let is_number = rest.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let is_hex = rest.starts_with("0x") || rest.starts_with("0X");
        let continues = |(at, c): &(usize, char)| {
            is_word(*c)
                || (is_number && (*c == '.' || ("+-".contains(*c) && !is_hex && rest[..*at].ends_with(['e', 'E']))))
        };
        let word = &rest[..rest.char_indices().find(|next| !continues(next)).map_or(rest.len(), |(at, _)| at)];
        self.cursor.at += word.len();
        match word {
            "None" => Ok(Value::None),
            "True" | "False" => Ok(Value::Bool(word == "True")),
            "set" if self.eat("(") && self.eat(")") => Ok(Value::Set(List::new())),
            "" => Err(syntax_error("invalid syntax")),
            _ if !is_number => Err(not_a_literal()),
            _ if !is_hex && word.contains(['.', 'e', 'E']) => {
                parse_float(word).map(Value::Float).map_err(|_| syntax_error("invalid decimal literal"))
            }
            _ => parse_int(word, 0).map_err(|_| syntax_error("invalid integer literal")),
        }
    }

    fn container(&mut self, open: &str) -> Result<Value> {
        match open {
            "[" => return self.items(None, "]").map(Value::List),
            "(" if self.eat(")") => return Ok(Value::Tuple(List::new())),
            "{" if self.eat("}") => return Ok(Map::new().into()),
            _ => {}
        }
        let first = self.value()?;
        match open {
            "(" if self.eat(",") => self.items(Some(first), ")").map(Value::Tuple),
            "(" => self.expect(")").map(|()| first),
            _ if self.eat(":") => self.entries(first),
            _ => {
                let items = if self.eat(",") {
                    self.items(Some(first), "}")?
                } else {
                    self.expect("}").map(|()| vec![first].into())?
                };
                let distinct: Map =
                    items.iter().map(|item| Ok((hashable(item.clone())?, ()))).collect::<Result<_>>()?;
                Ok(Value::Set(distinct.keys().collect()))
            }
        }
    }

    /// Reads items up to `close`, or to the end if that is empty. `first` has been read with its comma.
    fn items(&mut self, first: Option<Value>, close: &str) -> Result<List> {
        let mut items: List = first.into_iter().collect();
        while !(if close.is_empty() { self.at_end() } else { self.eat(close) }) {
            items.push(self.value()?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    /// Reads a dict whose first key and colon have been read.
    fn entries(&mut self, mut key: Value) -> Result<Value> {
        let mut map = Map::new();
        loop {
            map.insert(hashable(key)?, self.value()?);
            if !self.eat(",") {
                return self.expect("}").map(|()| map.into());
            }
            if self.eat("}") {
                return Ok(map.into());
            }
            key = self.value()?;
            self.expect(":")?;
        }
    }

    /// The prefix of the string that comes next, in lower case.
    fn string_prefix(&mut self) -> Option<String> {
        self.skip_blank(self.depth > 0);
        let quote = self.cursor.rest().bytes().take(3).position(|byte| matches!(byte, b'\'' | b'"'))?;
        Some(self.cursor.rest()[..quote].to_lowercase())
            .filter(|prefix| ["", "r", "u", "b", "br", "rb"].contains(&&**prefix))
    }

    /// Reads strings that stand side by side, as one.
    fn strings(&mut self) -> Result<Value> {
        let (mut text, mut all_bytes) = (String::new(), None);
        while let Some(prefix) = self.string_prefix() {
            let bytes = prefix.contains('b');
            if *all_bytes.get_or_insert(bytes) != bytes {
                return Err(syntax_error("cannot mix bytes and nonbytes literals"));
            }
            self.cursor.at += prefix.len();
            self.string(prefix.contains('r'), bytes, &mut text)?;
        }
        Ok(if all_bytes == Some(true) { Value::Bytes(text.chars().map(|c| c as u8).collect()) } else { text.into() })
    }

    fn string(&mut self, raw: bool, bytes: bool, out: &mut String) -> Result<()> {
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| self.cursor.eat(quote)).unwrap_or_default();
        let start = self.cursor.at;
        while !self.cursor.eat(quote) {
            let next = self.cursor.advance().filter(|c| *c != '\n' || quote.len() == 3);
            match next.ok_or_else(|| syntax_error("unterminated string literal"))? {
                '\\' if raw => out.extend(['\\'].into_iter().chain(self.cursor.advance())),
                '\\' => self.escape(bytes, out)?,
                character => out.push(character),
            }
        }
        if bytes && !self.cursor.since(start).is_ascii() {
            return Err(syntax_error("bytes can only contain ASCII literal characters"));
        }
        Ok(())
    }

    fn escape(&mut self, bytes: bool, out: &mut String) -> Result<()> {
        if let Ok(code) = u32::from_str_radix(self.cursor.digits(8, 3), 8) {
            out.extend(char::from_u32(code));
            return Ok(());
        }
        let length = match self.cursor.advance() {
            Some('x') => 2,
            Some('u') if !bytes => 4,
            Some('U') if !bytes => 8,
            Some('N') if !bytes => return Err(syntax_error("\\N{NAME} is not supported; use \\uXXXX")),
            Some('\n') | None => return Ok(()),
            Some(other) => {
                let known = control_character(other).or("\\'\"".contains(other).then_some(other));
                out.extend(known.is_none().then_some('\\'));
                out.push(known.unwrap_or(other));
                return Ok(());
            }
        };
        let digits = Some(self.cursor.digits(16, length)).filter(|digits| digits.len() == length);
        let character = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()).and_then(char::from_u32);
        out.push(character.ok_or_else(|| syntax_error("invalid escape sequence"))?);
        Ok(())
    }
}
