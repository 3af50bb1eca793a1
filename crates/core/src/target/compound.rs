//! Compound targets, and the nodegroups that expand into them.

use std::iter::Peekable;

use rocksalt_value::Map;

use super::{Kind, Minion};
use crate::{Error, Result};

/// Brackets and `not` within each other.
const MAX_DEPTH: usize = 100;
/// Nodegroups that name each other twice over would otherwise double without end.
const MAX_WORDS: usize = 100_000;
pub const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];

fn words(expression: &str) -> Vec<String> {
    expression.split_whitespace().take(MAX_WORDS + 1).map(String::from).collect()
}

/// Puts in place of each `N@name` the words that the nodegroup stands for.
pub fn without_nodegroups(expression: &str, groups: &Map) -> Result<Vec<String>> {
    expand(words(expression), groups, &mut Vec::new())
}

fn expand(given: Vec<String>, groups: &Map, within: &mut Vec<String>) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for word in given {
        match word.strip_prefix("N@") {
            Some(name) => all.extend(nodegroup(name, groups, within)?),
            None => all.push(word),
        }
        if all.len() > MAX_WORDS {
            return Err(Error::invocation(format!("The target has over {MAX_WORDS} words")));
        }
    }
    Ok(all)
}

fn nodegroup(name: &str, groups: &Map, within: &mut Vec<String>) -> Result<Vec<String>> {
    let own = groups.get(name).map(|own| words(&Kind::Compound.expression(own))).filter(|own| !own.is_empty());
    let own = own.ok_or_else(|| Error::invocation(format!("Node group {name} unavailable")))?;
    if within.len() > MAX_DEPTH || within.iter().any(|outer| outer == name) {
        return Err(Error::invocation(format!("Node group {name} includes itself")));
    }
    let is_name = |word: &String| !OPERATORS.contains(&&**word) && !word.contains('*') && word.get(1..2) != Some("@");
    if own.iter().all(is_name) {
        let is_pattern = own.iter().any(|word| word.contains(['(', '[', '{', '\\', '?', '}', ']', ')']));
        return Ok(vec![format!("{}@{}", if is_pattern { 'E' } else { 'L' }, own.join(","))]);
    }
    // Salt brackets a group only when groups are nested, which changes how `and` binds around it.
    let nests = !within.is_empty() || own.iter().any(|word| word.starts_with("N@"));
    within.push(name.to_owned());
    let expanded = expand(own, groups, within)?;
    within.pop();
    Ok(if nests { [vec!["(".into()], expanded, vec![")".into()]].concat() } else { expanded })
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Answer(bool),
    And,
    Or,
    Not,
    Open,
    Close,
}

pub fn matches(expression: &str, minion: &dyn Minion) -> Result<bool> {
    let complain = |error| log::error!("Failed nodegroup expansion: {error}");
    let Ok(expanded) = without_nodegroups(expression, &minion.nodegroups()).map_err(complain) else { return Ok(false) };
    if let Some(word) = expanded.iter().find(|word| term(word).is_none()) {
        log::error!("Unrecognized target engine for target expression \"{word}\"");
        return Ok(false);
    }
    let answer = evaluate(&expanded, |kind, delimiter, pattern| super::matches(kind, pattern, delimiter, minion))?;
    Ok(answer.unwrap_or_else(|| {
        log::error!("Invalid compound target: {expression}");
        false
    }))
}

/// Puts together what `answer` says of each term's kind, delimiter and pattern. `None` if the words make no sense.
pub(super) fn evaluate(words: &[String], answer: impl Fn(Kind, &str, &str) -> Result<bool>) -> Result<Option<bool>> {
    let mut tokens = Vec::new();
    for word in words {
        let token = match word.as_str() {
            "and" => Token::And,
            "or" => Token::Or,
            "not" => Token::Not,
            "(" => Token::Open,
            ")" => Token::Close,
            word => match term(word) {
                Some((kind, delimiter, pattern)) => Token::Answer(answer(kind, delimiter, pattern)?),
                None => return Ok(None),
            },
        };
        // `a not b` is short for `a and not b`.
        if token == Token::Not && !matches!(tokens.last(), None | Some(Token::And | Token::Or | Token::Open)) {
            tokens.push(Token::And);
        }
        tokens.push(token);
    }
    let mut tokens = tokens.into_iter().peekable();
    Ok(any_of(&mut tokens, 0).filter(|_| tokens.peek().is_none()))
}

/// Takes `G@os:Debian` or `G|@url|a:b` apart. `None` for a kind that only Salt knows.
pub fn term(word: &str) -> Option<(Kind, &str, &str)> {
    let glob = Some((Kind::Glob, ":", word));
    let Some((head, pattern)) = word.split_once('@').filter(|(_, pattern)| !pattern.is_empty()) else { return glob };
    let Some((engine, delimiter)) = head.split_at_checked(1) else { return glob };
    let kind = match (engine, delimiter.chars().count()) {
        ("G", 0 | 1) => Kind::Grain,
        ("P", 0 | 1) => Kind::GrainPcre,
        ("I", 0 | 1) => Kind::Pillar,
        ("J", 0 | 1) => Kind::PillarPcre,
        ("L", 0) => Kind::List,
        ("E", 0) => Kind::Pcre,
        ("S", 0) => Kind::Ipcidr,
        ("R" | "T" | "M", 0) => return None,
        _ => return glob,
    };
    Some((kind, if delimiter.is_empty() { ":" } else { delimiter }, pattern))
}

type Tokens = Peekable<std::vec::IntoIter<Token>>;

fn any_of(tokens: &mut Tokens, depth: usize) -> Option<bool> {
    let mut answer = all_of(tokens, depth)?;
    while tokens.next_if_eq(&Token::Or).is_some() {
        answer |= all_of(tokens, depth)?;
    }
    Some(answer)
}

fn all_of(tokens: &mut Tokens, depth: usize) -> Option<bool> {
    let mut answer = operand(tokens, depth)?;
    while tokens.next_if_eq(&Token::And).is_some() {
        answer &= operand(tokens, depth)?;
    }
    Some(answer)
}

fn operand(tokens: &mut Tokens, depth: usize) -> Option<bool> {
    match tokens.next().filter(|_| depth < MAX_DEPTH)? {
        Token::Answer(answer) => Some(answer),
        Token::Not => operand(tokens, depth + 1).map(|answer| !answer),
        Token::Open => any_of(tokens, depth + 1).filter(|_| tokens.next() == Some(Token::Close)),
        Token::And | Token::Or | Token::Close => None,
    }
}
