//! The text of a hosts file.

use std::fmt;

use rocksalt_core::{Map, list, map};
use rocksalt_pycompat::text;

/// All the lines for one address.
pub struct Address {
    pub ip: String,
    pub aliases: Vec<String>,
    pub comment: Option<String>,
}

impl Address {
    pub fn has(&self, alias: &str) -> bool {
        self.aliases.iter().any(|known| known == alias)
    }
}

enum Row {
    Comment(String),
    Address(Address),
}

/// A hosts file without its blank lines, and with each address once.
pub struct Table(Vec<Row>);

/// A line's address, aliases and comment, unless it is blank or only a comment.
fn fields(line: &str) -> Option<(&str, impl Iterator<Item = &str>, Option<&str>)> {
    let (names, comment) = line.split_once('#').unwrap_or((line, ""));
    let mut names = text::words(names);
    Some((names.next()?, names, Some(text::strip(comment)).filter(|comment| !comment.is_empty())))
}

impl Table {
    pub fn parse(content: &str) -> Self {
        let (mut rows, mut positions) = (Vec::new(), std::collections::HashMap::new());
        for line in content.lines().map(text::strip).filter(|line| !line.is_empty()) {
            let Some((ip, aliases, comment)) = fields(line) else {
                rows.push(Row::Comment(line.to_owned()));
                continue;
            };
            let at = *positions.entry(ip).or_insert_with(|| {
                rows.push(Row::Address(Address { ip: ip.to_owned(), aliases: Vec::new(), comment: None }));
                rows.len() - 1
            });
            if let Row::Address(address) = &mut rows[at] {
                address.aliases.extend(aliases.map(String::from));
                address.comment = comment.map(String::from).or(address.comment.take());
            }
        }
        Self(rows)
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.0.iter().filter_map(|row| if let Row::Address(address) = row { Some(address) } else { None })
    }

    pub fn get(&self, ip: &str) -> Option<&Address> {
        self.addresses().find(|address| address.ip == ip)
    }

    pub fn get_mut(&mut self, ip: &str) -> Option<&mut Address> {
        self.0.iter_mut().find_map(|row| match row {
            Row::Address(address) if address.ip == ip => Some(address),
            _ => None,
        })
    }

    pub fn aliases(&self, ip: &str) -> &[String] {
        self.get(ip).map_or(&[], |address| &address.aliases)
    }

    pub fn has(&self, ip: &str, alias: &str) -> bool {
        self.get(ip).is_some_and(|address| address.has(alias))
    }

    pub fn add(&mut self, ip: &str, alias: &str) {
        match self.get_mut(ip) {
            Some(address) => address.aliases.push(alias.to_owned()),
            None => self.0.push(Row::Address(Address { ip: ip.into(), aliases: vec![alias.into()], comment: None })),
        }
    }

    pub fn to_map(&self) -> Map {
        let (mut all, mut comments) = (Map::new(), 0..);
        for row in &self.0 {
            match row {
                Row::Comment(line) => {
                    all.extend(comments.next().map(|number| (format!("comment-{number}"), list![line])))
                }
                Row::Address(Address { ip, aliases, comment }) => {
                    let mut details = map! { "aliases" => aliases.clone() };
                    details.extend(comment.as_ref().map(|comment| ("comment", comment)));
                    all.insert(ip, details);
                }
            }
        }
        all
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|row| match row {
            Row::Comment(line) => writeln!(f, "{line}"),
            Row::Address(Address { ip, aliases, comment }) => {
                writeln!(f, "{}", text::strip(&line(ip, &aliases.join(" "), comment.as_deref())))
            }
        })
    }
}

fn line(ip: &str, aliases: &str, comment: Option<&str>) -> String {
    format!("{ip}\t\t{aliases}{}\n", comment.map(|comment| format!("\t\t# {comment}")).unwrap_or_default())
}

/// Puts one line in place of those for `ip`, or none if there are no aliases. Other lines stay as they are.
pub fn with_only(content: &str, ip: &str, aliases: &str, comment: Option<&str>) -> String {
    let mut new_line = Some(if aliases.trim().is_empty() { String::new() } else { line(ip, aliases, comment) });
    let mut out = String::new();
    for old in content.split_inclusive('\n') {
        match fields(old) {
            Some((address, ..)) if address == ip => out.extend(new_line.take()),
            _ => out += old,
        }
    }
    if new_line.is_some() && !out.is_empty() && !out.ends_with('\n') {
        out.push('\n');
    }
    out + &new_line.unwrap_or_default()
}

/// Takes `alias` from the lines for `ip`, and drops those that are left with none.
pub fn without(content: &str, ip: &str, alias: &str) -> String {
    let rewrite = |old: &str| match fields(old) {
        Some((address, aliases, comment)) if address == ip => {
            let kept: String = aliases.filter(|known| *known != alias).flat_map(|known| [known, " "]).collect();
            let comment = comment.map(|comment| format!("# {comment}")).unwrap_or_default();
            if kept.is_empty() { kept } else { format!("{ip}\t\t{kept}{comment}\n") }
        }
        _ => old.to_owned(),
    };
    content.split_inclusive('\n').map(rewrite).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTS: &str = "# top\r\n\n10.0.0.1 a b # one # two\n10.0.0.2 c\n10.0.0.1 d";

    #[test]
    fn lines_for_one_address_are_joined() {
        assert_eq!(Table::parse(HOSTS).to_string(), "# top\n10.0.0.1\t\ta b d\t\t# one # two\n10.0.0.2\t\tc\n");
    }

    #[test]
    fn other_lines_stay_as_they_are() {
        assert_eq!(without(HOSTS, "10.0.0.1", "d"), "# top\r\n\n10.0.0.1\t\ta b # one # two\n10.0.0.2 c\n");
        assert_eq!(with_only(HOSTS, "10.0.0.1", "x", None), "# top\r\n\n10.0.0.1\t\tx\n10.0.0.2 c\n");
        assert_eq!(with_only("::1 a", "::2", "x", None), "::1 a\n::2\t\tx\n");
    }
}
