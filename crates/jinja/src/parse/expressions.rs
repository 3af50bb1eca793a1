//! The grammar of expressions, from the loosest binding to the tightest.

use rocksalt_value::Value;

use super::{Parser, Token};
use crate::Result;
use crate::ast::{Applied, Arguments, Comparison, Expr, ExprKind, Operator};

const SUMS: &[(&str, Operator)] = &[("+", Operator::Add), ("-", Operator::Subtract)];
const PRODUCTS: &[(&str, Operator)] =
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("//", Operator::FloorDivide), ("%", Operator::Remainder)];
const POWERS: &[(&str, Operator)] = &[("**", Operator::Power)];
const COMPARISONS: &[(&str, Comparison)] = &[
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
];

type Rule<P> = fn(&mut P) -> Result<Expr>;

pub(super) fn named_constant(name: &str) -> Option<Value> {
    match name {
        "true" | "True" => Some(true.into()),
        "false" | "False" => Some(false.into()),
        "none" | "None" => Some(Value::None),
        _ => None,
    }
}

impl Parser<'_> {
    fn node(&self, first: usize, kind: ExprKind) -> Expr {
        Expr { kind, at: self.since(first) }
    }

    fn take_from<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let Token::Symbol(symbol) = self.peek() else { return None };
        let (_, found) = table.iter().find(|(spelling, _)| spelling == symbol)?;
        self.advance();
        Some(*found)
    }

    pub(super) fn at_tuple_end(&self) -> bool {
        matches!(self.peek(), Token::PrintEnd | Token::TagEnd | Token::Symbol(")"))
    }

    /// One `item`, or a tuple of them without brackets.
    pub(super) fn tuple(&mut self, item: Rule<Self>) -> Result<Expr> {
        if self.at_tuple_end() {
            return Err(self.error(format!("Expected an expression, got '{}'", self.peek().describe())));
        }
        let (first, head) = (self.next, item(self)?);
        if !self.sees(&Token::Symbol(",")) {
            return Ok(head);
        }
        let mut items = vec![head];
        while self.take_symbol(",") && !self.at_tuple_end() {
            items.push(item(self)?);
        }
        Ok(self.node(first, ExprKind::Tuple(items)))
    }

    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let (first, mut then) = (parser.next, parser.or()?);
            while parser.take_word("if") {
                parser.deepen()?;
                let test = parser.or()?.into();
                let otherwise = parser.take_word("else").then(|| parser.expression()).transpose()?.map(Box::new);
                then = parser.node(first, ExprKind::Conditional { test, then: then.into(), otherwise });
            }
            Ok(then)
        })
    }

    /// Operands that group from the left. `link` takes the operator, if one is next.
    fn chain<T>(
        &mut self,
        operand: Rule<Self>,
        link: impl Fn(&mut Self) -> Option<T>,
        join: fn(T, Box<Expr>, Box<Expr>) -> ExprKind,
    ) -> Result<Expr> {
        let (first, depth, mut left) = (self.next, self.depth, operand(self)?);
        while let Some(operator) = link(self) {
            self.deepen()?;
            let right = operand(self)?;
            left = self.node(first, join(operator, left.into(), right.into()));
        }
        self.depth = depth;
        Ok(left)
    }

    /// An expression without an inline `if`.
    pub(super) fn or(&mut self) -> Result<Expr> {
        self.chain(Self::and, |parser| parser.take_word("or").then_some(()), |(), l, r| ExprKind::Or(l, r))
    }

    fn and(&mut self) -> Result<Expr> {
        self.chain(Self::not, |parser| parser.take_word("and").then_some(()), |(), l, r| ExprKind::And(l, r))
    }

    fn not(&mut self) -> Result<Expr> {
        let first = self.next;
        if !self.take_word("not") {
            return self.comparison();
        }
        let operand = self.nested(Self::not)?;
        Ok(self.node(first, ExprKind::Not(operand.into())))
    }

    fn comparison(&mut self) -> Result<Expr> {
        let (first, left, mut links) = (self.next, self.sum()?, Vec::new());
        loop {
            let comparison = match self.take_from(COMPARISONS) {
                Some(comparison) => comparison,
                None if self.take_word("in") => Comparison::In,
                None if self.take_words("not", "in") => Comparison::NotIn,
                None if links.is_empty() => return Ok(left),
                None => return Ok(self.node(first, ExprKind::Compare(left.into(), links))),
            };
            links.push((comparison, self.sum()?));
        }
    }

    fn sum(&mut self) -> Result<Expr> {
        self.chain(Self::concatenation, |parser| parser.take_from(SUMS), ExprKind::Arithmetic)
    }

    fn concatenation(&mut self) -> Result<Expr> {
        let (first, head) = (self.next, self.product()?);
        if !self.sees(&Token::Symbol("~")) {
            return Ok(head);
        }
        let mut parts = vec![head];
        while self.take_symbol("~") {
            parts.push(self.product()?);
        }
        Ok(self.node(first, ExprKind::Concat(parts)))
    }

    fn product(&mut self) -> Result<Expr> {
        self.chain(Self::power, |parser| parser.take_from(PRODUCTS), ExprKind::Arithmetic)
    }

    fn power(&mut self) -> Result<Expr> {
        self.chain(Self::filtered, |parser| parser.take_from(POWERS), ExprKind::Arithmetic)
    }

    fn filtered(&mut self) -> Result<Expr> {
        let (first, depth, mut value) = (self.next, self.depth, self.signed()?);
        loop {
            let kind = if self.take_symbol("|") {
                ExprKind::Filter(value.into(), self.filter()?.into())
            } else if self.take_word("is") {
                self.test(first, value)?
            } else if self.sees(&Token::Symbol("(")) {
                ExprKind::Call(value.into(), self.arguments()?.into())
            } else {
                self.depth = depth;
                return Ok(value);
            };
            self.deepen()?;
            value = self.node(first, kind);
        }
    }

    fn signed(&mut self) -> Result<Expr> {
        let first = self.next;
        let Some(sign) = self.take_from(SUMS) else { return self.postfixed() };
        let operand = self.nested(Self::signed)?.into();
        Ok(self
            .node(first, if sign == Operator::Add { ExprKind::Positive(operand) } else { ExprKind::Negative(operand) }))
    }

    fn postfixed(&mut self) -> Result<Expr> {
        let (first, depth, mut value) = (self.next, self.depth, self.primary()?);
        loop {
            let kind = match self.peek() {
                Token::Symbol(".") => self.member(value)?,
                Token::Symbol("[") => self.subscript(value)?,
                Token::Symbol("(") => ExprKind::Call(value.into(), self.arguments()?.into()),
                _ => break,
            };
            self.deepen()?;
            value = self.node(first, kind);
        }
        self.depth = depth;
        Ok(value)
    }

    fn member(&mut self, owner: Expr) -> Result<ExprKind> {
        self.advance();
        match self.peek() {
            Token::Name(_) => Ok(ExprKind::Attribute(owner.into(), self.name()?.into())),
            Token::Literal(Value::Int(_) | Value::BigInt(_)) => {
                Ok(ExprKind::Item(owner.into(), self.primary()?.into()))
            }
            _ => Err(self.error("expected name or number")),
        }
    }

    fn subscript(&mut self, owner: Expr) -> Result<ExprKind> {
        let first = self.next;
        self.advance();
        let mut keys = Vec::new();
        while !self.take_symbol("]") {
            if !keys.is_empty() {
                self.expect_symbol(",")?;
            }
            let key = (!self.sees(&Token::Symbol(":"))).then(|| self.expression()).transpose()?;
            if keys.is_empty() && self.take_symbol(":") {
                let stop = self.slice_bound()?;
                let step = if self.take_symbol(":") { self.slice_bound()? } else { None };
                self.expect_symbol("]")?;
                return Ok(ExprKind::Slice(owner.into(), [key, stop, step].into()));
            }
            keys.push(key.ok_or_else(|| self.error("unexpected ':'"))?);
        }
        let key = <[Expr; 1]>::try_from(keys).map_or_else(|keys| self.node(first, ExprKind::Tuple(keys)), |[key]| key);
        Ok(ExprKind::Item(owner.into(), key.into()))
    }

    fn slice_bound(&mut self) -> Result<Option<Expr>> {
        (!matches!(self.peek(), Token::Symbol(":" | "]" | ","))).then(|| self.expression()).transpose()
    }

    pub(super) fn primary(&mut self) -> Result<Expr> {
        let (first, token) = (self.next, self.peek().clone());
        if !matches!(token, Token::Name(_) | Token::Literal(_) | Token::Symbol("(" | "[" | "{")) {
            return Err(self.error(format!("unexpected '{}'", token.describe())));
        }
        self.advance();
        let kind = match token {
            Token::Name(name) => {
                named_constant(name).map_or_else(|| ExprKind::Variable(self.variable(name, true)), ExprKind::Constant)
            }
            Token::Literal(Value::Str(head)) if matches!(self.peek(), Token::Literal(Value::Str(_))) => {
                let mut text = head.to_string();
                while let Token::Literal(Value::Str(more)) = self.peek() {
                    text.push_str(more);
                    self.advance();
                }
                ExprKind::Constant(text.into())
            }
            Token::Literal(value) => ExprKind::Constant(value),
            Token::Symbol("[") => ExprKind::List(self.separated("]", Self::expression)?),
            Token::Symbol("{") => ExprKind::Dict(self.separated("}", |parser| {
                let key = parser.expression()?;
                parser.expect_symbol(":")?;
                Ok((key, parser.expression()?))
            })?),
            _ if self.take_symbol(")") => ExprKind::Tuple(Vec::new()),
            _ => {
                let inner = self.tuple(Self::expression)?;
                self.expect_symbol(")")?;
                inner.kind
            }
        };
        Ok(self.node(first, kind))
    }

    /// Items with commas between them, and perhaps after them, up to and with `close`.
    fn separated<T>(&mut self, close: &'static str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take_symbol(close) {
            items.push(item(self)?);
            if !self.sees(&Token::Symbol(close)) {
                self.expect_symbol(",")?;
            }
        }
        Ok(items)
    }

    fn arguments(&mut self) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        if self.take_symbol("(") {
            self.separated(")", |parser| parser.argument(&mut arguments))?;
        }
        Ok(arguments)
    }

    fn argument(&mut self, to: &mut Arguments) -> Result<()> {
        let is_keyword = matches!((self.peek(), self.second()), (Token::Name(_), Token::Symbol("=")));
        let in_order = match self.peek() {
            Token::Symbol("**") => true,
            Token::Symbol("*") => to.spread.is_none(),
            _ => is_keyword || to.spread.is_none() && to.keywords.is_empty(),
        };
        if !in_order || to.spread_keywords.is_some() {
            return Err(self.error("invalid syntax for function call expression"));
        }
        if is_keyword {
            let (at, name) = (self.here(), self.name()?);
            if to.keywords.iter().any(|(earlier, _)| &**earlier == name) {
                return Err(self.error_at(format!("keyword argument repeated: {name}"), at));
            }
            self.advance();
            to.keywords.push((name.into(), self.expression()?));
        } else if self.take_symbol("*") {
            to.spread = Some(self.expression()?);
        } else if self.take_symbol("**") {
            to.spread_keywords = Some(self.expression()?);
        } else {
            to.positional.push(self.expression()?);
        }
        Ok(())
    }

    /// A filter's or test's name, and its arguments if they are in brackets.
    pub(super) fn filter(&mut self) -> Result<Applied> {
        let (first, mut name) = (self.next, self.name()?.to_owned());
        while self.take_symbol(".") {
            name.push('.');
            name.push_str(self.name()?);
        }
        Ok(Applied { name: name.into(), arguments: self.arguments()?, at: self.since(first) })
    }

    fn test(&mut self, first: usize, value: Expr) -> Result<ExprKind> {
        let negated = self.take_word("not");
        let mut test = self.filter()?;
        if self.tokens[self.next - 1].0 != Token::Symbol(")") {
            match self.peek() {
                Token::Name("else" | "or" | "and") => {}
                Token::Name("is") => return Err(self.error("You cannot chain multiple tests with is")),
                Token::Name(_) | Token::Literal(_) | Token::Symbol("[" | "{") => {
                    test.arguments.positional.push(self.postfixed()?);
                }
                _ => {}
            }
        }
        let kind = ExprKind::Test(value.into(), test.into());
        Ok(if negated { ExprKind::Not(self.node(first, kind).into()) } else { kind })
    }
}
