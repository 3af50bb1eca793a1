//! Reading and editing a hosts file.

use std::path::Path;

use rocksalt_core::{List, Map, Result, Value, function};
use rocksalt_host::files::{self, Access};

use crate::read_text;

fn entries_of(text: &str) -> Map {
    let mut entries = Map::new();
    for mut words in text.lines().filter(|line| !line.starts_with('#')).map(str::split_whitespace) {
        if let Some(address) = words.next()
            && let Value::List(names) = entries.get_or_insert(address, List::new())
        {
            names.extend(words);
        }
    }
    entries
}

/// The names of each address in a hosts file, or in the text `hosts`.
#[function]
pub fn parse_hosts(#[arg(default = "/etc/hosts")] hostsfile: &Path, hosts: Option<String>) -> Value {
    let text = hosts.filter(|text| !text.is_empty()).or_else(|| read_text(hostsfile).ok());
    text.map_or_else(|| "Error: hosts data was not found".into(), |text| entries_of(&text).into())
}

/// Adds a line with those of `entries`, names with commas between them, that the address lacks.
#[function]
pub fn hosts_append(#[arg(default = "/etc/hosts")] hostsfile: &Path, ip_addr: &str, entries: &str) -> Result<String> {
    let text = if hostsfile.exists() { read_text(hostsfile)? } else { String::new() };
    let known = entries_of(&text).remove(ip_addr).unwrap_or_default();
    let new: Vec<&str> = entries.split(',').filter(|name| !known.one_or_many().contains(&(*name).into())).collect();
    if new.is_empty() {
        return Ok(format!("No additional hosts were added to {}", hostsfile.display()));
    }
    let line = format!("\n{ip_addr} {}", new.join(" "));
    files::write(hostsfile, (text + &line).as_bytes(), Access::default())?;
    Ok(format!("The following line was added to {}:{line}", hostsfile.display()))
}

/// Removes `entries`, names with commas between them, and the lines that are left without a name.
#[function]
pub fn hosts_remove(#[arg(default = "/etc/hosts")] hostsfile: &Path, entries: &str) -> Result<()> {
    let edit = |line: &str| {
        if line.is_empty() || line.trim_start().starts_with('#') {
            return Some(format!("{line}\n"));
        }
        let mut words = line.split_whitespace();
        let address = words.next()?;
        let names: Vec<&str> = words.filter(|name| !entries.split(',').any(|entry| entry == *name)).collect();
        (!names.is_empty()).then(|| format!("{address} {}\n", names.join(" ")))
    };
    let kept: String = read_text(hostsfile)?.lines().filter_map(edit).collect();
    files::write(hostsfile, kept.as_bytes(), Access::default())
}
