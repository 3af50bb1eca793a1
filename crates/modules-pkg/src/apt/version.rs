//! The order of Debian's versions, as deb-version(7) lays it down.

use std::cmp::Ordering;

/// `None` where dpkg refuses one of them.
pub fn compare(left: &str, right: &str) -> Option<Ordering> {
    Some(match (parse(left)?, parse(right)?) {
        (Some(left), Some(right)) => (left.epoch.cmp(&right.epoch))
            .then_with(|| compare_part(left.upstream, right.upstream))
            .then_with(|| compare_part(left.revision, right.revision)),
        (left, right) => left.is_some().cmp(&right.is_some()),
    })
}

struct Version<'a> {
    epoch: i32,
    upstream: &'a str,
    revision: &'a str,
}

/// The inner `None` is "no version", which is older than any.
fn parse(text: &str) -> Option<Option<Version<'_>>> {
    if matches!(text, "" | "<unknown>") {
        return Some(None);
    }
    let text = text.trim_matches([' ', '\t']);
    let (epoch, rest) = text.split_once(':').unwrap_or(("0", text));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, "0"));
    let epoch = epoch.parse().ok().filter(|epoch| *epoch >= 0)?;
    let is_valid = !upstream.is_empty() && !revision.is_empty() && !rest.contains([' ', '\t']);
    is_valid.then_some(Some(Version { epoch, upstream, revision }))
}

/// Compares text and numbers in turn.
fn compare_part<'a>(mut left: &'a str, mut right: &'a str) -> Ordering {
    let mut order = Ordering::Equal;
    while order.is_eq() && !(left.is_empty() && right.is_empty()) {
        order = weights(take(&mut left, false)).cmp(weights(take(&mut right, false)));
        let [left, right] = [&mut left, &mut right].map(|rest| take(rest, true).trim_start_matches('0'));
        order = order.then((left.len(), left).cmp(&(right.len(), right)));
    }
    order
}

/// Takes the digits, or all but digits, off the front.
fn take<'a>(text: &mut &'a str, digits: bool) -> &'a str {
    let end = text.find(|character: char| character.is_ascii_digit() != digits).unwrap_or(text.len());
    let (taken, rest) = text.split_at(end);
    *text = rest;
    taken
}

/// A tilde comes before even the end, and letters before other signs.
fn weights(text: &str) -> impl Iterator<Item = i32> {
    let weight = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i32::from(byte),
        _ => i32::from(byte) + 256,
    };
    text.bytes().map(weight).chain([0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_in_dpkgs_order() {
        let ascending =
            ["", "1~~", "1~rc1", "1", "1-1", "1-1+b1", "1a", "1+", "1.2", "1.10", "99999999999999999999", "1:0"];
        for (i, left) in ascending.iter().enumerate() {
            for (j, right) in ascending.iter().enumerate() {
                assert_eq!(compare(left, right), Some(i.cmp(&j)), "{left} and {right}");
            }
        }
        assert_eq!(compare("0:1.01-0", "1.1"), Some(Ordering::Equal));
    }

    #[test]
    fn what_dpkg_refuses_has_no_order() {
        for text in ["1 2", "a:1", ":1", "1:", "1-", "-1", " "] {
            assert_eq!(compare(text, "1"), None, "{text}");
        }
    }
}
