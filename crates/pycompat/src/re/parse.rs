//! Python's pattern syntax, with its errors.

use rocksalt_value::str_repr;

use super::tree::{Assertion, Case, GroupKind, Member, Node, Width};
use super::{Flags, error};
use crate::cursor::{Cursor, control_character};
use crate::text::isidentifier;
use crate::{Error, Result};

const MAX_NESTING: usize = 50;

pub(super) struct Parsed {
    pub tree: Node,
    pub group_count: usize,
    pub names: Vec<(String, usize)>,
}

/// With `bytes`, each character of `pattern` stands for one byte.
pub(super) fn parse(pattern: &str, flags: Flags, bytes: bool) -> Result<Parsed> {
    let mut parser = Parser { cursor: Cursor::new(pattern), flags, bytes, groups: vec![None], names: vec![], depth: 0 };
    let tree = parser.choice()?;
    if parser.cursor.peek().is_some() {
        return Err(parser.cursor.error("unbalanced parenthesis", parser.cursor.at));
    }
    let group_count = parser.groups.len() - 1;
    if tree.any(&|node| matches!(node, Node::Conditional { group, .. } if *group > group_count)) {
        return Err(error("invalid group reference in a condition"));
    }
    match (bytes, parser.flags.contains(Flags::UNICODE)) {
        (true, true) => Err(Error::value_error("cannot use UNICODE flag with a bytes pattern")),
        (false, _) if parser.flags.contains(Flags::LOCALE) => {
            Err(Error::value_error("cannot use LOCALE flag with a str pattern"))
        }
        (false, true) if parser.flags.contains(Flags::ASCII) => {
            Err(Error::value_error("ASCII and UNICODE flags are incompatible"))
        }
        _ => Ok(Parsed { tree, group_count, names: parser.names }),
    }
}

struct Parser<'t> {
    cursor: Cursor<'t>,
    flags: Flags,
    bytes: bool,
    /// Each group's width, once it is closed.
    groups: Vec<Option<Width>>,
    names: Vec<(String, usize)>,
    depth: usize,
}

impl Parser<'_> {
    fn ascii(&self) -> bool {
        self.bytes || self.flags.contains(Flags::ASCII)
    }

    fn case(&self) -> Case {
        match (self.flags.contains(Flags::IGNORECASE), self.ascii()) {
            (false, _) => Case::Exact,
            (true, true) => Case::FoldAscii,
            (true, false) => Case::Fold,
        }
    }

    fn choice(&mut self) -> Result<Node> {
        let first = self.sequence(self.depth == 0)?;
        if self.cursor.peek() != Some('|') {
            return Ok(first);
        }
        let mut branches = vec![first];
        while self.cursor.eat("|") {
            branches.push(self.sequence(false)?);
        }
        Ok(Node::Choice(branches))
    }

    fn sequence(&mut self, starts_pattern: bool) -> Result<Node> {
        let mut nodes = Vec::new();
        let mut after_repeat = false;
        while let Some(character) = self.cursor.peek().filter(|c| !matches!(c, '|' | ')')) {
            let start = self.cursor.at;
            self.cursor.advance();
            let (verbose, multiline) = (self.flags.contains(Flags::VERBOSE), self.flags.contains(Flags::MULTILINE));
            if let Some(bounds) = self.repeat_bounds(character)? {
                let node = match nodes.pop() {
                    None | Some(Node::Assertion(_)) => return Err(self.cursor.error("nothing to repeat", start)),
                    Some(_) if after_repeat => return Err(self.cursor.error("multiple repeat", start)),
                    Some(node) => node,
                };
                nodes.push(self.repeat(node, bounds));
                after_repeat = true;
                continue;
            }
            let node = match character {
                ' ' | '\t'..='\r' if verbose => continue,
                '#' if verbose => {
                    while self.cursor.advance().is_some_and(|c| c != '\n') {}
                    continue;
                }
                '(' => match self.group(start, starts_pattern && nodes.is_empty())? {
                    Some(group) => group,
                    None => continue,
                },
                '[' => self.class(start)?,
                '\\' => self.escape(start)?,
                '.' => Node::Dot { newline: self.flags.contains(Flags::DOTALL) },
                '^' => Node::Assertion(if multiline { Assertion::LineStart } else { Assertion::Start }),
                '$' => Node::Assertion(if multiline { Assertion::LineEnd } else { Assertion::Dollar }),
                _ => Node::Literal(character, self.case()),
            };
            nodes.push(node);
            after_repeat = false;
        }
        Ok(Node::Sequence(nodes))
    }

    /// The bounds of the repeat that `first` begins. A brace that begins none is a literal.
    fn repeat_bounds(&mut self, first: char) -> Result<Option<(u32, Option<u32>)>> {
        match first {
            '?' => return Ok(Some((0, Some(1)))),
            '*' => return Ok(Some((0, None))),
            '+' => return Ok(Some((1, None))),
            '{' if self.cursor.peek() != Some('}') => {}
            _ => return Ok(None),
        }
        let start = self.cursor.at;
        let low = self.cursor.digits(10, usize::MAX);
        let high = if self.cursor.eat(",") { self.cursor.digits(10, usize::MAX) } else { low };
        if !self.cursor.eat("}") {
            self.cursor.at = start;
            return Ok(None);
        }
        let too_large = |_| Error::new("OverflowError", "the repetition number is too large");
        let count = |digits: &str| (!digits.is_empty()).then(|| digits.parse::<u32>()).transpose().map_err(too_large);
        let (min, max) = (count(low)?.unwrap_or(0), count(high)?);
        if max.is_some_and(|max| max < min) {
            return Err(self.cursor.error("min repeat greater than max repeat", start));
        }
        Ok(Some((min, max)))
    }

    fn repeat(&mut self, node: Node, (min, max): (u32, Option<u32>)) -> Node {
        let lazy = self.cursor.eat("?");
        let repeat = Node::Repeat { node: Box::new(node), min, max, lazy };
        if !lazy && self.cursor.eat("+") { Node::Group(GroupKind::Atomic, Box::new(repeat)) } else { repeat }
    }

    fn escape(&mut self, start: usize) -> Result<Node> {
        if self.cursor.rest().starts_with(|c: char| c.is_ascii_digit()) && !self.cursor.at_octal() {
            let group = self.cursor.digits(10, 2).parse().unwrap_or_default();
            if group >= self.groups.len() {
                return Err(self.cursor.error(format!("invalid group reference {group}"), start + 1));
            }
            return self.back_reference(group, start);
        }
        let assertion = match self.cursor.peek() {
            Some('A') => Assertion::Start,
            Some('Z') => Assertion::End,
            Some(letter @ ('b' | 'B')) => Assertion::WordBoundary { negated: letter == 'B', ascii: self.ascii() },
            _ => {
                return Ok(match self.escaped_member(start)? {
                    Member::Range(character, _) => Node::Literal(character, self.case()),
                    category => Node::Class { negated: false, members: vec![category], case: Case::Exact },
                });
            }
        };
        self.cursor.advance();
        Ok(Node::Assertion(assertion))
    }

    fn back_reference(&self, group: usize, at: usize) -> Result<Node> {
        let width = self.groups[group].ok_or_else(|| self.cursor.error("cannot refer to an open group", at))?;
        Ok(Node::BackReference { group, case: self.case(), width })
    }

    /// An escape that stands for one character, or for a category of them.
    fn escaped_member(&mut self, start: usize) -> Result<Member> {
        if self.cursor.peek().is_some_and(|c| c.is_digit(8)) {
            return self.cursor.octal().map(|character| Member::Range(character, character));
        }
        let character = match self.cursor.escaped()? {
            letter @ ('d' | 'D' | 's' | 'S' | 'w' | 'W') => {
                return Ok(Member::Category { letter, ascii: self.ascii() });
            }
            'x' => self.hex(2, start)?,
            'u' if !self.bytes => self.hex(4, start)?,
            'U' if !self.bytes => self.hex(8, start)?,
            'N' if !self.bytes => return Err(self.cursor.error("\\N{NAME} is not supported; use \\uXXXX", start)),
            letter if letter.is_ascii_alphanumeric() => {
                control_character(letter).ok_or_else(|| self.cursor.error(format!("bad escape \\{letter}"), start))?
            }
            other => other,
        };
        Ok(Member::Range(character, character))
    }

    fn hex(&mut self, length: usize, start: usize) -> Result<char> {
        let digits = self.cursor.digits(16, length);
        let complain = |fault| self.cursor.error(format!("{fault} escape {}", self.cursor.since(start)), start);
        if digits.len() < length {
            return Err(complain("incomplete"));
        }
        u32::from_str_radix(digits, 16).ok().and_then(char::from_u32).ok_or_else(|| complain("bad"))
    }

    fn class(&mut self, open: usize) -> Result<Node> {
        let negated = self.cursor.eat("^");
        let mut members = Vec::new();
        while members.is_empty() || !self.cursor.eat("]") {
            let start = self.cursor.at;
            let first = self.class_member(open)?;
            if self.cursor.rest().starts_with("-]") || !self.cursor.eat("-") {
                members.push(first);
                continue;
            }
            match (first, self.class_member(open)?) {
                (Member::Range(low, _), Member::Range(high, _)) if low <= high => {
                    members.push(Member::Range(low, high))
                }
                _ => return Err(self.cursor.error(format!("bad character range {}", self.cursor.since(start)), start)),
            }
        }
        Ok(Node::Class { negated, members, case: self.case() })
    }

    fn class_member(&mut self, open: usize) -> Result<Member> {
        let start = self.cursor.at;
        match self.cursor.advance() {
            None => Err(self.cursor.error("unterminated character set", open)),
            Some('\\') => self.escaped_member(start),
            Some(character) => Ok(Member::Range(character, character)),
        }
    }

    /// Reads what follows a `(`. Comments and global flags give no node.
    fn group(&mut self, open: usize, starts_pattern: bool) -> Result<Option<Node>> {
        if !self.cursor.eat("?") {
            return self.capture(open).map(Some);
        }
        let letter = self.extension_letter()?;
        let kind = match letter {
            ':' => GroupKind::Plain,
            '>' => GroupKind::Atomic,
            '=' | '!' => GroupKind::Look { behind: false, negated: letter == '!' },
            '<' if self.cursor.eat("=") => GroupKind::Look { behind: true, negated: false },
            '<' if self.cursor.eat("!") => GroupKind::Look { behind: true, negated: true },
            'P' if self.cursor.eat("<") => return self.named_capture(open).map(Some),
            'P' if self.cursor.eat("=") => return self.named_reference().map(Some),
            '(' => return self.conditional(open).map(Some),
            '#' => {
                let length = self.cursor.rest().find(')');
                self.cursor.at += length.ok_or_else(|| self.cursor.error("missing ), unterminated comment", open))? + 1;
                return Ok(None);
            }
            _ if letter == '-' || Flags::from_letter(letter).is_some() => {
                self.cursor.at -= 1;
                return self.flag_group(open, starts_pattern);
            }
            _ => {
                if matches!(letter, '<' | 'P') {
                    self.extension_letter()?;
                }
                return Err(self.cursor.error(format!("unknown extension {}", self.cursor.since(open + 1)), open + 1));
            }
        };
        let body = self.enclosed(open, Self::choice)?;
        if matches!(kind, GroupKind::Look { behind: true, .. }) && body.width().min != body.width().max {
            return Err(error("look-behind requires fixed-width pattern"));
        }
        Ok(Some(Node::Group(kind, Box::new(body))))
    }

    fn extension_letter(&mut self) -> Result<char> {
        self.cursor.advance().ok_or_else(|| self.cursor.error("unexpected end of pattern", self.cursor.at))
    }

    /// Reads a group's body and its `)`.
    fn enclosed(&mut self, open: usize, body: impl FnOnce(&mut Self) -> Result<Node>) -> Result<Node> {
        if self.depth >= MAX_NESTING {
            return Err(self.cursor.error(format!("groups are nested more than {MAX_NESTING} deep"), open));
        }
        self.depth += 1;
        let node = body(self)?;
        self.depth -= 1;
        if self.cursor.eat(")") { Ok(node) } else { Err(self.cursor.error("missing ), unterminated subpattern", open)) }
    }

    fn capture(&mut self, open: usize) -> Result<Node> {
        let group = self.groups.len();
        self.groups.push(None);
        let body = self.enclosed(open, Self::choice)?;
        self.groups[group] = Some(body.width());
        Ok(Node::Group(GroupKind::Capture, Box::new(body)))
    }

    fn group_named(&self, name: &str, at: usize) -> Result<Option<usize>> {
        if !isidentifier(name) {
            return Err(self.cursor.bad_name(name, at));
        }
        Ok(self.names.iter().find(|(known, _)| known == name).map(|(_, group)| *group))
    }

    fn known_group(&self, name: &str, at: usize) -> Result<usize> {
        self.group_named(name, at)?
            .ok_or_else(|| self.cursor.error(format!("unknown group name {}", str_repr(name)), at))
    }

    fn named_capture(&mut self, open: usize) -> Result<Node> {
        let (at, group) = (self.cursor.at, self.groups.len());
        let name = self.cursor.name('>')?;
        if let Some(earlier) = self.group_named(name, at)? {
            let cause = format!("redefinition of group name {} as group {group}; was group {earlier}", str_repr(name));
            return Err(self.cursor.error(cause, at));
        }
        self.names.push((name.to_owned(), group));
        self.capture(open)
    }

    fn named_reference(&mut self) -> Result<Node> {
        let at = self.cursor.at;
        let name = self.cursor.name(')')?;
        self.back_reference(self.known_group(name, at)?, at)
    }

    fn conditional(&mut self, open: usize) -> Result<Node> {
        let at = self.cursor.at;
        let name = self.cursor.name(')')?;
        let group = name.parse().or_else(|_| self.known_group(name, at))?;
        if group == 0 {
            return Err(self.cursor.error("bad group number", at));
        }
        if matches!(self.groups.get(group), Some(None)) {
            return Err(self.cursor.error("a condition on the group that holds it is not supported", at));
        }
        self.enclosed(open, |parser| {
            let yes = Box::new(parser.sequence(false)?);
            parser.cursor.eat("|");
            let no = Box::new(parser.sequence(false)?);
            if parser.cursor.peek() == Some('|') {
                return Err(parser.cursor.error("conditional backref with more than two branches", parser.cursor.at));
            }
            Ok(Node::Conditional { group, yes, no })
        })
    }

    fn flag_letters(&mut self) -> Result<Flags> {
        let mut flags = Flags::NONE;
        while let Some(letter) = self.cursor.peek().filter(|c| c.is_alphabetic()) {
            flags |= Flags::from_letter(letter).ok_or_else(|| self.cursor.error("unknown flag", self.cursor.at))?;
            self.cursor.advance();
        }
        Ok(flags)
    }

    fn flag_group(&mut self, open: usize, starts_pattern: bool) -> Result<Option<Node>> {
        let added = self.flag_letters()?;
        if self.cursor.eat(")") {
            if !starts_pattern {
                return Err(self.cursor.error("global flags not at the start of the expression", open));
            }
            self.flags |= added;
            return Ok(None);
        }
        let removes = self.cursor.eat("-");
        let removed = self.flag_letters()?;
        if removes && removed == Flags::NONE {
            return Err(self.cursor.error("missing flag", self.cursor.at));
        }
        if !self.cursor.eat(":") {
            return Err(self.cursor.error(if removes { "missing :" } else { "missing -, : or )" }, self.cursor.at));
        }
        let outer = self.flags;
        self.flags = (outer | added).without(removed | Flags::ASCII.when(added.contains(Flags::UNICODE)));
        let body = self.enclosed(open, Self::choice)?;
        self.flags = outer;
        Ok(Some(Node::Group(GroupKind::Plain, Box::new(body))))
    }
}
