//! Patterns of paths and policies, such as `secret/{minion}` and `role/{pillar[roles]}`.

use rocksalt_core::{Error, Map, Result, Value};

const MAX_EXPANSIONS: usize = 10_000;

/// One text for each item of a list that is named, and none if a key is missing.
/// What is put in is never read as a pattern itself.
pub fn expand(pattern: &str, variables: &Map) -> Result<Vec<String>> {
    let Some((before, rest)) = pattern.split_once('{') else { return Ok(vec![pattern.to_owned()]) };
    let malformed = || Error::invocation(format!("'{pattern}' is not a pattern like 'a/{{minion}}/{{pillar[key]}}'"));
    let (field, after) = rest.split_once('}').ok_or_else(malformed)?;
    let mut keys = field.split('[').map(|key| key.trim_end_matches(']'));
    let first = keys.next().and_then(|name| variables.get(name)).ok_or_else(malformed)?;
    let found = keys.try_fold(first, |value, key| match (value, key.parse::<usize>()) {
        (Value::List(items), Ok(index)) => items.get(index),
        _ => value.get(key),
    });
    let Some(found) = found else {
        log::warn!("Could not resolve the Vault pattern {pattern}");
        return Ok(Vec::new());
    };
    let (items, endings) = (found.one_or_many(), expand(after, variables)?);
    if items.len() * endings.len() > MAX_EXPANSIONS {
        return Err(Error::invocation(format!("'{pattern}' stands for more than {MAX_EXPANSIONS} names")));
    }
    Ok(items.iter().flat_map(|item| endings.iter().map(move |ending| format!("{before}{item}{ending}"))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_multiply_only_up_to_the_limit() {
        let variables = rocksalt_core::map! { "digit" => (0..10_i64).collect::<Value>() };
        assert_eq!(expand(&"{digit}".repeat(4), &variables).unwrap().len(), MAX_EXPANSIONS);
        assert!(expand(&"{digit}".repeat(40), &variables).is_err());
    }
}
