//! Targets in the form that is published. Minions don't know the master's nodegroups, so none is left in it.

use rocksalt_core::target::Kind;
use rocksalt_core::{Config, Error, Result, Value};

/// Nodegroups that name each other twice over would otherwise double without end.
const MAX_WORDS: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Target {
    pub tgt: Value,
    pub tgt_type: String,
    pub delimiter: String,
}

impl Target {
    pub fn new(config: &Config, tgt: Value, tgt_type: &str) -> Result<Self> {
        let (tgt, tgt_type) = match Kind::named(tgt_type)? {
            Kind::Nodegroup => {
                (expand(config, vec![format!("N@{tgt}")], &mut Vec::new())?.join(" ").into(), "compound")
            }
            Kind::Compound => (expand(config, words(&tgt), &mut Vec::new())?.join(" ").into(), tgt_type),
            _ => (tgt, tgt_type),
        };
        Ok(Self { tgt, tgt_type: tgt_type.to_owned(), delimiter: ":".to_owned() })
    }

    pub fn list<'a>(minions: impl IntoIterator<Item = &'a String>) -> Self {
        Self { tgt: minions.into_iter().collect(), tgt_type: "list".to_owned(), delimiter: ":".to_owned() }
    }
}

fn words(expression: &Value) -> Vec<String> {
    Kind::Compound.expression(expression).split_whitespace().map(String::from).collect()
}

fn expand(config: &Config, given: Vec<String>, within: &mut Vec<String>) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for word in given {
        match word.strip_prefix("N@") {
            Some(name) => all.extend(nodegroup(config, name, within)?),
            None => all.push(word),
        }
        if all.len() > MAX_WORDS {
            return Err(Error::invocation(format!("The target has over {MAX_WORDS} words")));
        }
    }
    Ok(all)
}

fn nodegroup(config: &Config, name: &str, within: &mut Vec<String>) -> Result<Vec<String>> {
    let file = config.str("conf_file").unwrap_or("the master config file");
    let own = config.get("nodegroups").and_then(|groups| groups.get(name)).map(words).filter(|own| !own.is_empty());
    let own = own.ok_or_else(|| Error::invocation(format!("Node group {name} unavailable in {file}")))?;
    if within.iter().any(|outer| outer == name) {
        return Err(Error::invocation(format!("Node group {name} includes itself")).at(config.span("nodegroups")));
    }
    let is_syntax = |word: &str| matches!(word, "and" | "or" | "not" | "(" | ")") || word.get(1..2) == Some("@");
    if !own.iter().any(|word| is_syntax(word) || word.contains('*')) {
        let is_pattern = own.iter().any(|word| word.contains(['(', '[', '{', '\\', '?', '}', ']', ')']));
        return Ok(vec![format!("{}@{}", if is_pattern { 'E' } else { 'L' }, own.join(","))]);
    }
    // As in Salt, only groups that nest are bracketed.
    let nests = !within.is_empty() || own.iter().any(|word| word.starts_with("N@"));
    within.push(name.to_owned());
    let expanded = expand(config, own, within)?;
    within.pop();
    Ok(if nests { [vec!["(".into()], expanded, vec![")".into()]].concat() } else { expanded })
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    #[test]
    fn nodegroups_are_expanded_or_refused() {
        let groups =
            map! { "named" => vec!["a", "b"], "web" => "w* or x*", "both" => "N@web and N@named", "loop" => "N@loop" };
        let config = map! { "nodegroups" => groups }.into();
        let expanded = |tgt: &str, kind| Target::new(&config, tgt.into(), kind).map(|target| target.tgt.to_string());
        assert_eq!(expanded("both", "nodegroup").unwrap(), "( ( w* or x* ) and L@a,b )");
        assert_eq!(expanded("not N@named", "compound").unwrap(), "not L@a,b");
        assert!(expanded("loop", "nodegroup").is_err() && expanded("not N@typo", "compound").is_err());
    }
}
