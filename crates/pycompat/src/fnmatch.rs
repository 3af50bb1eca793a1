//! Shell-style wildcards. As in Python, `*` also matches `/`, and a backslash is an ordinary character.

/// Whether `pattern` has any wildcard character.
pub fn has_magic(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// Whether the whole of `name` matches `pattern`. Case matters.
pub fn matches(mut name: &str, mut pattern: &str) -> bool {
    // Only the latest `*` ever needs to take more, which keeps the work quadratic at worst.
    let mut latest_star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            if rest.is_empty() {
                return true;
            }
            pattern = rest;
            latest_star = Some((name, pattern));
            continue;
        }
        let Some((character, rest_of_name)) = split_first(name) else {
            return pattern.is_empty();
        };
        if let Some(rest) = match_one(character, pattern) {
            (name, pattern) = (rest_of_name, rest);
            continue;
        }
        let Some((after_star, rest)) = latest_star else { return false };
        let Some((_, shorter)) = split_first(after_star) else { return false };
        (name, pattern) = (shorter, rest);
        latest_star = Some((name, pattern));
    }
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let mut characters = text.chars();
    Some((characters.next()?, characters.as_str()))
}

/// What follows the first element of `pattern`, if that element matches `character`.
fn match_one(character: char, pattern: &str) -> Option<&str> {
    let (first, rest) = split_first(pattern)?;
    if first == '['
        && let Some((negated, members, rest)) = split_class(rest)
    {
        return (class_has(members, character) != negated).then_some(rest);
    }
    (first == '?' || first == character).then_some(rest)
}

/// Splits what follows a `[` into negation, members and the rest. A `]` that comes first is a member.
fn split_class(text: &str) -> Option<(bool, &str, &str)> {
    let (negated, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest));
    let (close, _) = text.match_indices(']').find(|(at, _)| *at > 0)?;
    Some((negated, &text[..close], &text[close + 1..]))
}

fn class_has(mut members: &str, character: char) -> bool {
    while let Some((low, rest)) = split_first(members) {
        let (high, rest) = rest.strip_prefix('-').and_then(split_first).unwrap_or((low, rest));
        if (low..=high).contains(&character) {
            return true;
        }
        members = rest;
    }
    false
}
