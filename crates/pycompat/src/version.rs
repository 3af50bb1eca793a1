//! Ordering versions that follow no scheme.

use std::cmp::Ordering;

/// Compares runs of digits, runs of small letters and runs of anything else; dots only separate.
///
/// Where either version has more than numbers, all parts compare as text, with numbers padded to eight digits.
pub fn loose_cmp(left: &str, right: &str) -> Ordering {
    let (left, right) = (parts(left), parts(right));
    let is_number = |part: &&str| part.starts_with(|c: char| c.is_ascii_digit());
    let only_numbers = left.iter().chain(&right).all(is_number);
    let key = |part: &&str| {
        let text = if is_number(part) { format!("{:0>8}", part.trim_start_matches('0')) } else { (*part).to_owned() };
        (if only_numbers { text.len() } else { 0 }, text)
    };
    left.iter().map(key).cmp(right.iter().map(key))
}

fn parts(version: &str) -> Vec<&str> {
    let class = |c: char| (c.is_ascii_digit(), c.is_ascii_lowercase());
    let mut parts = Vec::new();
    for mut rest in version.split('.') {
        while let Some(first) = rest.chars().next() {
            let part;
            (part, rest) = rest.split_at(rest.find(|c| class(c) != class(first)).unwrap_or(rest.len()));
            parts.push(part);
        }
    }
    parts
}
