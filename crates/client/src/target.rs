//! Targets in the form that is published. Minions don't know the master's nodegroups, so none is left in it.

use rocksalt_core::target::{Kind, without_nodegroups};
use rocksalt_core::{Config, Error, ErrorKind, Result, Value};

#[derive(Clone, Debug)]
pub struct Target {
    pub tgt: Value,
    pub tgt_type: String,
    pub delimiter: String,
}

impl Target {
    pub fn new(config: &Config, tgt: Value, tgt_type: &str) -> Result<Self> {
        let (tgt, tgt_type) = match Kind::named(tgt_type)? {
            Kind::Nodegroup => (expanded(config, &format!("N@{tgt}"))?, "compound"),
            Kind::Compound => (expanded(config, &Kind::Compound.expression(&tgt))?, tgt_type),
            _ => (tgt, tgt_type),
        };
        Ok(Self { tgt, tgt_type: tgt_type.to_owned(), delimiter: ":".to_owned() })
    }

    pub fn list<'a>(minions: impl IntoIterator<Item = &'a String>) -> Self {
        Self { tgt: minions.into_iter().collect(), tgt_type: "list".to_owned(), delimiter: ":".to_owned() }
    }
}

fn expanded(config: &Config, expression: &str) -> Result<Value> {
    let groups = config.get("nodegroups").and_then(Value::as_map).cloned().unwrap_or_default();
    let file = config.str("conf_file").unwrap_or("the master config file");
    let in_file = |error: Error| error.reword(ErrorKind::Invocation, |message| format!("{message} in {file}"));
    Ok(without_nodegroups(expression, &groups).map_err(in_file)?.join(" ").into())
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
