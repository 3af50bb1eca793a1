//! The methods of Python's `str`, where they differ from Rust's. Widths count characters.

use unicode_general_category::{GeneralCategory as Category, get_general_category as category};

use crate::error::bounded;
use crate::{Error, Result};

/// Python's whitespace, which also has the four ASCII separators.
pub fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\x1c'..='\x1f')
}

/// Whether `splitlines` ends a line here.
pub fn is_line_break(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// `text.split()`, without a list.
pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(is_space).filter(|word| !word.is_empty())
}

/// Splits at `separator`, or at runs of whitespace, at most `limit` times.
pub fn split<'t>(text: &'t str, separator: Option<&str>, limit: Option<usize>) -> Result<Vec<&'t str>> {
    if let Some(separator) = separator {
        return Ok(text.splitn(most_pieces(limit), non_empty(separator)?).collect());
    }
    Ok(split_words(lstrip(text), limit, |rest| rest.split_once(is_space).map(|(word, rest)| (word, lstrip(rest)))))
}

/// Like [`split`], with `limit` counted from the right.
pub fn rsplit<'t>(text: &'t str, separator: Option<&str>, limit: Option<usize>) -> Result<Vec<&'t str>> {
    let last_word = |rest: &'t str| rest.rsplit_once(is_space).map(|(rest, word)| (word, rstrip(rest)));
    let mut pieces = match separator {
        Some(separator) => text.rsplitn(most_pieces(limit), non_empty(separator)?).collect(),
        None => split_words(rstrip(text), limit, last_word),
    };
    pieces.reverse();
    Ok(pieces)
}

fn split_words<'t>(
    mut rest: &'t str,
    limit: Option<usize>,
    take_word: impl Fn(&'t str) -> Option<(&'t str, &'t str)>,
) -> Vec<&'t str> {
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let (word, after) = take_word(rest).filter(|_| limit != Some(pieces.len())).unwrap_or((rest, ""));
        pieces.push(word);
        rest = after;
    }
    pieces
}

fn most_pieces(limit: Option<usize>) -> usize {
    limit.map_or(usize::MAX, |limit| limit.saturating_add(1))
}

fn non_empty(separator: &str) -> Result<&str> {
    if separator.is_empty() { Err(Error::value_error("empty separator")) } else { Ok(separator) }
}

pub fn strip(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub fn lstrip(text: &str) -> &str {
    text.trim_start_matches(is_space)
}

pub fn rstrip(text: &str) -> &str {
    text.trim_end_matches(is_space)
}

/// `text.lstrip(characters)`.
pub fn lstrip_chars<'t>(text: &'t str, characters: &str) -> &'t str {
    text.trim_start_matches(|c| characters.contains(c))
}

/// `text.splitlines(keep_ends)`, without a list.
pub fn lines(mut text: &str, keep_ends: bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (end, next) = match text.match_indices(is_line_break).next() {
            Some((at, _)) if text[at..].starts_with("\r\n") => (at, at + 2),
            Some((at, line_break)) => (at, at + line_break.len()),
            None => (text.len(), text.len()),
        };
        let line = &text[..if keep_ends { next } else { end }];
        text = &text[next..];
        Some(line)
    })
}

pub fn splitlines(text: &str, keep_ends: bool) -> Vec<&str> {
    lines(text, keep_ends).collect()
}

pub fn partition<'t>(text: &'t str, separator: &'t str) -> Result<(&'t str, &'t str, &'t str)> {
    Ok(text.split_once(non_empty(separator)?).map_or((text, "", ""), |(head, tail)| (head, separator, tail)))
}

pub fn rpartition<'t>(text: &'t str, separator: &'t str) -> Result<(&'t str, &'t str, &'t str)> {
    Ok(text.rsplit_once(non_empty(separator)?).map_or(("", "", text), |(head, tail)| (head, separator, tail)))
}

fn is_titlecase(character: char) -> bool {
    category(character) == Category::TitlecaseLetter
}

fn is_cased(character: char) -> bool {
    character.is_lowercase() || character.is_uppercase() || is_titlecase(character)
}

fn push_titlecase(out: &mut String, character: char) {
    match character {
        'Ǆ'..='ǆ' => out.push('ǅ'),
        'Ǉ'..='ǉ' => out.push('ǈ'),
        'Ǌ'..='ǌ' => out.push('ǋ'),
        'Ǳ'..='ǳ' => out.push('ǲ'),
        // Georgian has capitals, but starts no word with one.
        '\u{10d0}'..='\u{10ff}' => out.push(character),
        _ => {
            let mut capitals = character.to_uppercase();
            out.extend(capitals.next());
            out.extend(capitals.flat_map(char::to_lowercase));
        }
    }
}

pub fn title(text: &str) -> String {
    text.split_inclusive(|c| !is_cased(c)).map(capitalize).collect()
}

pub fn capitalize(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    if let Some(first) = text.chars().next() {
        push_titlecase(&mut out, first);
        // Lowered as a whole, since a sigma's form depends on what precedes it.
        out.extend(text.to_lowercase().chars().skip(first.to_lowercase().len()));
    }
    out
}

pub fn swapcase(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let lowered = text.to_lowercase();
    let mut lowered = lowered.as_str();
    for character in text.chars() {
        let lower;
        (lower, lowered) = lowered.split_at(character.to_lowercase().map(char::len_utf8).sum());
        match character {
            _ if character.is_uppercase() => out.push_str(lower),
            _ if character.is_lowercase() => out.extend(character.to_uppercase()),
            _ => out.push(character),
        }
    }
    out
}

pub fn casefold(text: &str) -> String {
    let fold = |c: char| c.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    text.chars().flat_map(fold).collect()
}

/// Pads `text` to `width`. `left_share` says how much of the padding goes in front.
pub(crate) fn pad(text: &str, width: usize, fill: char, left_share: impl Fn(usize) -> usize) -> Result<String> {
    let missing = bounded(width)?.saturating_sub(text.chars().count());
    let left = left_share(missing);
    let mut out = String::with_capacity(text.len() + missing);
    out.extend(std::iter::repeat_n(fill, left));
    out.push_str(text);
    out.extend(std::iter::repeat_n(fill, missing - left));
    Ok(out)
}

pub fn center(text: &str, width: usize, fill: char) -> Result<String> {
    pad(text, width, fill, |missing| missing / 2 + (missing & width & 1))
}

pub fn ljust(text: &str, width: usize, fill: char) -> Result<String> {
    pad(text, width, fill, |_| 0)
}

pub fn rjust(text: &str, width: usize, fill: char) -> Result<String> {
    pad(text, width, fill, |missing| missing)
}

pub fn zfill(text: &str, width: usize) -> Result<String> {
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    Ok(sign.to_owned() + &rjust(digits, width.saturating_sub(sign.len()), '0')?)
}

pub fn expandtabs(text: &str, tab_size: usize) -> Result<String> {
    let mut out = String::with_capacity(text.len());
    let (mut column, mut added) = (0_usize, 0_usize);
    for character in text.chars() {
        if character == '\t' {
            let spaces = column.checked_rem(tab_size).map_or(0, |past| tab_size - past);
            added = bounded(added.saturating_add(spaces))?;
            out.extend(std::iter::repeat_n(' ', spaces));
            column += spaces;
        } else {
            out.push(character);
            column = if matches!(character, '\n' | '\r') { 0 } else { column + 1 };
        }
    }
    Ok(out)
}

fn is_letter(character: char) -> bool {
    use Category::{LowercaseLetter, ModifierLetter, OtherLetter, TitlecaseLetter, UppercaseLetter};
    matches!(category(character), UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter)
}

/// What `\w` matches.
pub fn is_word(character: char) -> bool {
    character == '_' || is_letter(character) || character.is_numeric()
}

pub(crate) fn is_decimal(character: char) -> bool {
    category(character) == Category::DecimalNumber
}

fn all_and_any(text: &str, test: impl Fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(test)
}

pub fn isspace(text: &str) -> bool {
    all_and_any(text, is_space)
}

pub fn isalpha(text: &str) -> bool {
    all_and_any(text, is_letter)
}

pub fn isalnum(text: &str) -> bool {
    all_and_any(text, |c| is_letter(c) || c.is_numeric())
}

pub fn isdecimal(text: &str) -> bool {
    all_and_any(text, is_decimal)
}

/// Decimal digits of any script, and raised, lowered and circled ones.
pub fn isdigit(text: &str) -> bool {
    all_and_any(text, |c| is_decimal(c) || matches!(c, '²' | '³' | '¹' | '⁰' | '⁴'..='⁹' | '₀'..='₉' | '①'..='⑨'))
}

pub fn isnumeric(text: &str) -> bool {
    all_and_any(text, |c| c.is_numeric() || "零一二三四五六七八九十百千万億".contains(c))
}

pub fn isprintable(text: &str) -> bool {
    text.chars().all(rocksalt_value::is_printable)
}

pub fn isidentifier(text: &str) -> bool {
    let starts = |c| c == '_' || is_letter(c) || category(c) == Category::LetterNumber;
    let continues = |c| {
        use Category::{ConnectorPunctuation, DecimalNumber, NonspacingMark, SpacingMark};
        starts(c) || matches!(category(c), DecimalNumber | NonspacingMark | SpacingMark | ConnectorPunctuation)
    };
    text.starts_with(starts) && text.chars().all(continues)
}

pub fn islower(text: &str) -> bool {
    text.contains(is_cased) && text.chars().filter(|c| is_cased(*c)).all(char::is_lowercase)
}

pub fn isupper(text: &str) -> bool {
    text.contains(is_cased) && text.chars().filter(|c| is_cased(*c)).all(char::is_uppercase)
}

pub fn istitle(text: &str) -> bool {
    let is_titled = |word: &str| word.chars().enumerate().all(|(index, c)| c.is_lowercase() == (index > 0));
    text.contains(is_cased) && text.split(|c| !is_cased(c)).all(is_titled)
}
