//! Search filters (RFC 4515), and making a user's text stay text in them and in names (RFC 4514).

use super::ber::{SEQUENCE, TEXT, element};

const MAX_DEPTH: usize = 50;

/// Writes all but the plainest characters as `\XX`, which both filters and distinguished names read.
pub fn escaped(text: &str) -> String {
    let is_plain = |index, c: char| match c {
        ' ' => index != 0 && index + 1 != text.len(),
        _ => !c.is_ascii() || c.is_ascii_alphanumeric() || "-_.@$'".contains(c),
    };
    let escape = |(index, c)| if is_plain(index, c) { c.to_string() } else { format!("\\{:02x}", c as u8) };
    text.char_indices().map(escape).collect()
}

/// `None` if it is malformed. The outer brackets may be left out.
pub fn encode(filter: &str) -> Option<Vec<u8>> {
    let filter = filter.trim();
    let bracketed = if filter.starts_with('(') { filter.to_owned() } else { format!("({filter})") };
    first(&bracketed, 0).filter(|(_, rest)| rest.is_empty()).map(|(encoded, _)| encoded)
}

/// The filter that `text` starts with, and what follows it.
fn first(text: &str, depth: usize) -> Option<(Vec<u8>, &str)> {
    let inner = text.strip_prefix('(').filter(|_| depth < MAX_DEPTH)?.trim_start();
    let Some(operator) = ['&', '|', '!'].into_iter().position(|sign| inner.starts_with(sign)) else {
        let (item, rest) = inner.split_once(')')?;
        return Some((comparison(item)?, rest));
    };
    let (mut operands, mut rest) = (Vec::new(), inner[1..].trim_start());
    while !rest.starts_with(')') {
        let (operand, after) = first(rest, depth + 1)?;
        operands.extend(operand);
        rest = after.trim_start();
    }
    Some((element(0xa0 + operator as u8, operands), &rest[1..]))
}

fn comparison(item: &str) -> Option<Vec<u8>> {
    let (left, value) = item.split_once('=')?;
    let assertion = |tag, attribute: &str| {
        Some(element(tag, [element(TEXT, attribute), element(TEXT, unescaped(value)?)].concat()))
    };
    let attribute = &left[..left.floor_char_boundary(left.len().checked_sub(1)?)];
    match left.chars().next_back()? {
        '>' => assertion(0xa5, attribute),
        '<' => assertion(0xa6, attribute),
        '~' => assertion(0xa8, attribute),
        ':' => extensible(attribute, value),
        _ if value == "*" => Some(element(0x87, left)),
        _ if value.contains('*') => substrings(left, value),
        _ => assertion(0xa3, left),
    }
}

fn substrings(attribute: &str, pattern: &str) -> Option<Vec<u8>> {
    let last = pattern.matches('*').count();
    let pieces = pattern.split('*').enumerate().filter(|(_, piece)| !piece.is_empty()).map(|(index, piece)| {
        let place = if index == last { 2 } else { u8::from(index > 0) };
        Some(element(0x80 + place, unescaped(piece)?))
    });
    let pieces = pieces.collect::<Option<Vec<_>>>()?.concat();
    Some(element(0xa4, [element(TEXT, attribute), element(SEQUENCE, pieces)].concat()))
}

/// `left` is `attribute:dn:rule`, of which each part is optional.
fn extensible(left: &str, value: &str) -> Option<Vec<u8>> {
    let mut words = left.split(':');
    let attribute = words.next().filter(|word| !word.is_empty()).map(|word| element(0x82, word));
    let (in_names, rules): (Vec<_>, Vec<_>) = words.partition(|word| word.eq_ignore_ascii_case("dn"));
    let rule = rules.first().map(|rule| element(0x81, rule));
    let fields =
        [rule, attribute, Some(element(0x83, unescaped(value)?)), in_names.first().map(|_| element(0x84, [0xff]))];
    Some(element(0xa9, fields.into_iter().flatten().flatten().collect::<Vec<_>>()))
}

pub fn unescaped(value: &str) -> Option<Vec<u8>> {
    let mut pieces = value.split('\\');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escaped_name_is_one_equality_whatever_it_holds() {
        for name in ["ann", "*", "a)(uid=*", "a\\2a", " Zoë, #1 ", "a=b+c"] {
            let wanted = element(0xa3, [element(TEXT, "uid"), element(TEXT, name)].concat());
            assert_eq!(encode(&format!("uid={}", escaped(name))), Some(wanted), "{name}");
        }
    }

    #[test]
    fn malformed_filters_are_refused() {
        for filter in ["", "(", "(&(a=b)", "(a=b))", "(=b)", "(a=\\z)", "(&a=b)", &"(!".repeat(1000)] {
            assert_eq!(encode(filter), None, "{filter}");
        }
    }

    #[test]
    fn filters_nest_only_up_to_the_limit() {
        let fits =
            |levels: usize| encode(&format!("{}(a=b){}", "(!".repeat(levels - 1), ")".repeat(levels - 1))).is_some();
        assert_eq!([50, 51].map(fits), [true, false]);
    }
}
