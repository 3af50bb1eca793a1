//! From a template's text to its syntax tree.

mod blame;
mod expressions;
mod lexer;
mod literal;
mod scopes;
mod statements;
mod syntax;
mod text;

use std::ops::Range;
use std::sync::Arc;

use lexer::Token;
use rocksalt_diagnostic::Source;
pub use syntax::{Syntax, Tag};
use text::Text;

use crate::ast::{Extent, Name, Routine, Variable};
use crate::{Error, Result, Template, code};

/// Names that exist only in a body that reads them before it sets them.
const SPECIAL_NAMES: [&str; 6] = ["loop", "caller", "varargs", "kwargs", "self", "super"];

pub(crate) fn parse(source: &Arc<Source>, skipped: Range<usize>, syntax: &Syntax) -> Result<Template> {
    let text = Text::new(source.text(), skipped, syntax.keep_trailing_newline);
    let (tokens, fault) = lexer::tokenize(&text.plain, syntax);
    let mut parser = Parser {
        source,
        syntax,
        text: &text,
        tokens,
        next: 0,
        depth: 0,
        open: Vec::new(),
        mentions: Vec::new(),
        blocks: Vec::new(),
        scoped_blocks: 0,
    };
    let body = parser.statements();
    // A fault in the tokens counts once the parser gets there.
    if let Some((message, bytes)) = fault.filter(|_| parser.sees(&Token::End)) {
        return Err(parser.blame(parser.error_at(message, text.written(bytes))));
    }
    let body = body.map_err(|error| parser.blame(error))?;
    let mut root = Routine { scope: body.into(), own: parser.read_since(0, "self"), ..Routine::default() };
    let requirements = scopes::bind(source, &mut root, parser.blocks.iter_mut().map(|(_, block)| block))?;
    let newline = syntax.newline_sequence.clone();
    Ok(Template { source: Arc::clone(source), root, blocks: parser.blocks, requirements, newline })
}

/// A tag whose body is being read.
struct OpenTag<'s> {
    name: &'s str,
    at: Extent,
    ends: Vec<&'static str>,
}

struct Parser<'s> {
    source: &'s Arc<Source>,
    syntax: &'s Syntax,
    text: &'s Text<'s>,
    tokens: Vec<(Token<'s>, Range<usize>)>,
    next: usize,
    depth: u32,
    open: Vec<OpenTag<'s>>,
    /// The special names so far, outside finished blocks, and whether each was read.
    mentions: Vec<(&'s str, bool)>,
    blocks: Vec<(Name, Routine)>,
    scoped_blocks: usize,
}

impl<'s> Parser<'s> {
    fn peek(&self) -> &Token<'s> {
        &self.tokens[self.next].0
    }

    fn second(&self) -> &Token<'s> {
        self.tokens.get(self.next + 1).map_or(&Token::End, |(token, _)| token)
    }

    fn advance(&mut self) {
        self.next = (self.next + 1).min(self.tokens.len() - 1);
    }

    fn sees(&self, token: &Token) -> bool {
        self.peek() == token
    }

    fn take(&mut self, token: &Token) -> bool {
        let found = self.sees(token);
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    fn take_symbol(&mut self, symbol: &'static str) -> bool {
        matches!(self.peek(), Token::Symbol(next) if *next == symbol) && self.take(&Token::Symbol(symbol))
    }

    #[inline]
    fn take_word(&mut self, word: &str) -> bool {
        matches!(self.peek(), Token::Name(next) if *next == word) && self.take(&Token::Name(word))
    }

    fn take_words(&mut self, first: &str, second: &str) -> bool {
        *self.second() == Token::Name(second) && self.take_word(first) && self.take_word(second)
    }

    fn expect(&mut self, token: &Token) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.expected(token.describe())) }
    }

    fn expect_symbol(&mut self, symbol: &'static str) -> Result<()> {
        self.expect(&Token::Symbol(symbol))
    }

    fn name(&mut self) -> Result<&'s str> {
        let Token::Name(name) = *self.peek() else { return Err(self.expected("name")) };
        self.advance();
        Ok(name)
    }

    fn expected(&self, what: &str) -> Error {
        self.error(match self.peek() {
            Token::End => format!("unexpected end of template, expected '{what}'."),
            found => format!("expected token '{what}', got '{}'", found.describe()),
        })
    }

    fn here(&self) -> Extent {
        self.text.written(self.tokens[self.next].1.clone())
    }

    /// From the token with the index `first` to the last one that was taken.
    fn since(&self, first: usize) -> Extent {
        self.text.written(self.tokens[first].1.start..self.tokens[self.next.saturating_sub(1).max(first)].1.end)
    }

    /// An error at the next token or, if there is none, at the tag that was left open.
    fn error(&self, message: impl Into<String>) -> Error {
        let opening = |(token, _): &&(Token, _)| matches!(token, Token::PrintStart | Token::TagStart);
        let unclosed = self.sees(&Token::End).then(|| self.tokens.iter().rfind(opening)).flatten();
        self.error_at(message, unclosed.map_or_else(|| self.here(), |(_, bytes)| self.text.written(bytes.clone())))
    }

    fn error_at(&self, message: impl Into<String>, at: Extent) -> Error {
        Error::new(code::SYNTAX, message).at(self.source.span(at.range()))
    }

    /// Accounts for one more level of the tree, until the enclosing [`Parser::nested`] ends.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth <= self.syntax.max_nesting {
            return Ok(());
        }
        let message = format!("tags and expressions nest more than {} deep", self.syntax.max_nesting);
        Err(Error::new(code::LIMIT, message).at(self.source.span(self.here().range())))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let result = parse(self);
        self.depth = depth;
        result
    }

    fn variable(&mut self, name: &'s str, is_read: bool) -> Variable {
        if SPECIAL_NAMES.contains(&name) {
            self.mentions.push((name, is_read));
        }
        Variable::new(name)
    }

    /// The special variable, if its first mention from `start` on reads it.
    fn read_since(&self, start: usize, name: &str) -> Option<Variable> {
        let (_, is_read) = self.mentions[start..].iter().find(|(mentioned, _)| *mentioned == name)?;
        is_read.then(|| Variable::new(name))
    }
}
