//! The `master` and `master_type` settings.

use rocksalt_core::{Config, Error, FromValue, Result};

/// The masters, in groups: the minion keeps a connection to one master of each group.
pub fn groups(config: &Config) -> Result<Vec<Vec<String>>> {
    let port = config.get("master_port").and_then(String::from_value).unwrap_or_default();
    let names = config.get("master").and_then(Vec::<String>::from_value).unwrap_or_default();
    let mut masters: Vec<String> = names.iter().map(|name| with_port(name.trim(), &port)).collect();
    if masters.is_empty() {
        return Err(Error::invocation("The setting 'master' names no master").at(config.span("master")));
    }
    if config.flag("random_master") || config.flag("master_shuffle") {
        fastrand::shuffle(&mut masters);
    }
    if let Some(transport) = config.str("transport").filter(|transport| *transport != "zeromq") {
        return Err(Error::unsupported(format!("the transport '{transport}'")).at(config.span("transport")));
    }
    match config.str("master_type").unwrap_or("str") {
        "str" => Ok(masters.into_iter().map(|master| vec![master]).collect()),
        "failover" => Ok(vec![masters]),
        "disable" => Ok(Vec::new()),
        other => Err(Error::unsupported(format!("the master_type '{other}'")).at(config.span("master_type"))),
    }
}

fn with_port(name: &str, port: &str) -> String {
    match (name.starts_with('['), name.matches(':').count()) {
        (true, _) if name.contains("]:") => name.to_owned(),
        (false, 1) => name.to_owned(),
        (false, 2..) => format!("[{name}]:{port}"),
        _ => format!("{name}:{port}"),
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::{list, map};

    use super::*;

    #[test]
    fn a_list_is_served_all_at_once_unless_it_fails_over() {
        let mut config: Config = map! { "master" => list!["a", "b:1", "::1", "[::1]:2"], "master_port" => 4506 }.into();
        assert_eq!(groups(&config).unwrap(), [["a:4506"], ["b:1"], ["[::1]:4506"], ["[::1]:2"]]);
        config.insert("master_type", "failover");
        assert_eq!(groups(&config).unwrap().len(), 1);
    }
}
