//! The format of `iptables-save`: reading it, and keeping it for the next boot.

use std::fs;
use std::path::{Path, PathBuf};

use rocksalt_core::{Dispatch, Error, IoContext, List, Map, Result, Value, args, function, map};
use rocksalt_host::files::{self, Access};
use rocksalt_host::{Finished, Tool};
use rocksalt_pycompat::re::Regex;
use rocksalt_pycompat::shlex;

use super::missing;
use crate::grain;

pub fn saver(family: &str) -> Result<Tool> {
    Tool::new(if family == "ipv6" { "ip6tables-save" } else { "iptables-save" })
}

pub fn unlisted(done: &Finished) -> Error {
    Error::command(format!("Cannot list the rules: {}", done.stderr))
}

fn running(family: &str) -> Result<String> {
    let done = saver(family)?.ask()?;
    if done.succeeded() { Ok(done.stdout) } else { Err(unlisted(&done)) }
}

/// The file that is given, or else the one that the distribution loads as it boots.
fn location(cx: &dyn Dispatch, given: &str, family: &str) -> Result<PathBuf> {
    if !given.is_empty() {
        return Ok(given.into());
    }
    let (ipv4, ipv6) = match (grain(cx, "os_family").as_str(), grain(cx, "os").as_str()) {
        ("RedHat", _) => ("/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"),
        ("Arch" | "Void", _) => ("/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules"),
        ("Debian", _) => ("/etc/iptables/rules.v4", "/etc/iptables/rules.v6"),
        (_, "Gentoo") => ("/var/lib/iptables/rules-save", "/var/lib/ip6tables/rules-save"),
        ("Suse", _) => ("/etc/sysconfig/scripts/SuSEfirewall2-custom", "/etc/sysconfig/scripts/SuSEfirewall2-custom"),
        (_, "Alpine") => ("/etc/iptables/rules-save", "/etc/iptables/rules6-save"),
        ("NILinuxRT", _) => ("/etc/natinst/share/iptables.conf", "/etc/natinst/share/ip6tables.conf"),
        (_, os) => {
            return Err(
                Error::command(format!("Saving iptables to file is not supported on {os}.")).hint("name a file")
            );
        }
    };
    Ok(if family == "ipv6" { ipv6 } else { ipv4 }.into())
}

/// Writes the running rules to a file, without the lines that match the setting `iptables.save_filters`.
#[function]
pub fn save(
    cx: &dyn Dispatch,
    #[arg(default)] filename: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<String> {
    let (path, mut text) = (location(cx, filename, family)?, running(family)? + "\n");
    let filters = cx.call("config.option", args!["iptables.save_filters"])?;
    for pattern in filters.one_or_many().iter().filter(|pattern| pattern.is_truthy()) {
        match Regex::new(&pattern.to_string()) {
            Ok(unwanted) => {
                text = text.split_inclusive('\n').filter(|line| !matches!(unwanted.is_match(line), Ok(true))).collect()
            }
            Err(error) => log::warn!("Skipping the filter '{pattern}' of iptables.save_filters: {}", error.message),
        }
    }
    path.parent().map_or(Ok(()), files::create_dirs)?;
    files::write(&path, text.as_bytes(), Access::default())?;
    Ok(format!("Wrote 1 lines to \"{}\"", path.display()))
}

/// Whether the file has the running rules. Counters and policies don't count.
pub fn is_current(cx: &dyn Dispatch, filename: &str, family: &str) -> Result<bool> {
    let rules_of = |tables: Map| -> Vec<Option<Value>> {
        tables
            .values()
            .filter_map(Value::as_map)
            .flat_map(Map::values)
            .map(|chain| chain.get("rules").cloned())
            .collect()
    };
    let path = location(cx, filename, family)?;
    Ok(path.exists() && rules_of(read(&path)?) == rules_of(get_rules(family)?))
}

fn read(path: &Path) -> Result<Map> {
    parse(&fs::read_to_string(path).on(path)?, &path.to_string_lossy())
}

fn parse(text: &str, source: &str) -> Result<Map> {
    let (mut tables, mut table) = (Map::new(), "");
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        if let Some(name) = line.strip_prefix('*') {
            table = name.trim();
            tables.insert(table, Map::new());
        } else if line.starts_with(':') || line.starts_with("-A") {
            let chains = tables.get_mut(table).and_then(Value::as_map_mut);
            let added =
                chains.and_then(
                    |chains| if line.starts_with(':') { add_chain(chains, line) } else { add_rule(chains, line) },
                );
            added.ok_or_else(|| Error::command(format!("Cannot read line {} of {source}: {line}", index + 1)))?;
        }
    }
    Ok(tables)
}

fn add_chain(chains: &mut Map, line: &str) -> Option<()> {
    let mut words = line[1..].split_whitespace();
    let (name, policy) = (words.next()?, words.next()?);
    let (packets, bytes) = words.next().unwrap_or("0:0").trim_matches(['[', ']']).split_once(':')?;
    let chain = map! {
        "policy" => policy,
        "packet count" => packets,
        "byte count" => bytes,
        "rules" => List::new(),
        "rules_comment" => Map::new(),
    };
    chains.insert(name, chain);
    Some(())
}

fn add_rule(chains: &mut Map, line: &str) -> Option<()> {
    let words = shlex::split(line).ok()?;
    let (chain, rule) = (chains.get_mut(words.get(1)?)?.as_map_mut()?, options(&words[2..]));
    if let Some(comment) = rule.get("comment").and_then(|comments| comments.one_or_many().first()) {
        chain.get_mut("rules_comment")?.as_map_mut()?.insert(comment, rule.clone());
    }
    chain.get_mut("rules")?.as_list_mut()?.push(rule);
    Some(())
}

/// Each option's values. The words of one value are joined, after a `!` if the option is negated.
fn options(words: &[String]) -> Map {
    let (mut words, mut options) = (words.iter().map(String::as_str).peekable(), Map::new());
    loop {
        let mut value = Vec::from_iter(words.next_if_eq(&"!"));
        let Some(flag) = words.next() else { return options };
        value.extend(words.next_if(|_| ["--comment", "--log-prefix"].contains(&flag)));
        value.extend(std::iter::from_fn(|| words.next_if(|word| *word != "!" && !word.starts_with('-'))));
        if let Value::List(values) = options.get_or_insert(key_of(flag), List::new()) {
            values.push(value.join(" "));
        }
    }
}

fn key_of(flag: &str) -> &str {
    match flag.trim_start_matches('-') {
        "c" => "set-counters",
        "d" => "destination",
        "f" => "fragment",
        "g" => "goto",
        "i" => "in-interface",
        "j" => "jump",
        "m" => "match",
        "o" => "out-interface",
        "p" => "protocol",
        "s" => "source",
        "dport" | "destination-port" => "destination_port",
        "sport" | "source-port" => "source_port",
        "dports" => "destination-ports",
        "sports" => "source-ports",
        "dst-cc" => "destination-country",
        "src-cc" => "source-country",
        name => name,
    }
}

/// The running rules, by table and chain.
#[function]
pub fn get_rules(#[arg(default = "ipv4")] family: &str) -> Result<Map> {
    parse(&running(family)?, "the running rules")
}

/// The rules of a saved file, by table and chain.
#[function]
pub fn get_saved_rules(
    cx: &dyn Dispatch,
    #[arg(default)] conf_file: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Map> {
    read(&location(cx, conf_file, family)?)
}

fn policy(table: &str, chain: &str, tables: impl FnOnce() -> Result<Map>) -> Result<Value> {
    if chain.is_empty() {
        return Ok(missing("Chain").into());
    }
    Ok(tables()?.get(table).and_then(|chains| chains.get(chain)?.get("policy")).into())
}

/// A chain's running policy.
#[function]
pub fn get_policy(
    #[arg(default = "filter")] table: &str,
    #[arg(default)] chain: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Value> {
    policy(table, chain, || get_rules(family))
}

/// A chain's policy in a saved file.
#[function]
pub fn get_saved_policy(
    cx: &dyn Dispatch,
    #[arg(default = "filter")] table: &str,
    #[arg(default)] chain: &str,
    #[arg(default)] conf_file: &str,
    #[arg(default = "ipv4")] family: &str,
) -> Result<Value> {
    policy(table, chain, || get_saved_rules(cx, conf_file, family))
}
