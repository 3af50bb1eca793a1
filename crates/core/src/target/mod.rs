//! Targets: whether an expression such as `G@os:Debian and not db*` means a given minion.

use std::net::IpAddr;

use ipnet::IpNet;
use rocksalt_pycompat::{fnmatch, re};
use rocksalt_value::{Map, Value};

use crate::{Dispatch, Error, Result, data};

mod compound;
pub mod review;
mod subdict;

pub use compound::{OPERATORS, term, without_nodegroups};

/// What a target can ask about a minion.
pub trait Minion {
    fn id(&self) -> &str;

    /// At least the grains that `expression`, such as `os:Debian`, could look at.
    fn grains_for(&self, expression: &str, delimiter: &str) -> Map;

    fn pillar(&self) -> Result<Map>;

    /// Whether whoever asks may not learn the pillar, so that only exact values match it.
    fn guards_pillar(&self) -> bool {
        false
    }

    fn nodegroups(&self) -> Map;
}

/// This machine, perhaps under another id.
pub struct ThisMinion<'a> {
    pub cx: &'a dyn Dispatch,
    pub id: &'a str,
}

impl Minion for ThisMinion<'_> {
    fn id(&self) -> &str {
        self.id
    }

    fn grains_for(&self, expression: &str, delimiter: &str) -> Map {
        if expression.starts_with('*') { self.cx.grains() } else { data::grains_at(self.cx, expression, delimiter) }
    }

    fn pillar(&self) -> Result<Map> {
        self.cx.pillar()
    }

    fn nodegroups(&self) -> Map {
        self.cx.opts().nodegroups()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Glob,
    List,
    Pcre,
    Grain,
    GrainPcre,
    Pillar,
    PillarPcre,
    PillarExact,
    Ipcidr,
    Nodegroup,
    Compound,
}

const KINDS: [(&str, Kind); 11] = [
    ("glob", Kind::Glob),
    ("list", Kind::List),
    ("pcre", Kind::Pcre),
    ("grain", Kind::Grain),
    ("grain_pcre", Kind::GrainPcre),
    ("pillar", Kind::Pillar),
    ("pillar_pcre", Kind::PillarPcre),
    ("pillar_exact", Kind::PillarExact),
    ("ipcidr", Kind::Ipcidr),
    ("nodegroup", Kind::Nodegroup),
    ("compound", Kind::Compound),
];

impl Kind {
    /// A target as text, where it may have come as a list of ids or of words.
    pub fn expression(self, target: &Value) -> String {
        let words: Vec<String> = target.one_or_many().iter().map(Value::to_string).collect();
        words.join(if self == Self::List { "," } else { " " })
    }

    /// What the list below a top file's target says that it is.
    pub fn of_entries(entries: &[Value]) -> Result<Self> {
        let name = entries.iter().rev().find_map(|entry| entry.get("match"));
        name.map_or(Ok(Self::Compound), |name| Self::named(&name.to_string()))
    }

    pub fn named(name: &str) -> Result<Self> {
        KINDS.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind).ok_or_else(|| {
            let known = KINDS.map(|(known, _)| known).join(", ");
            Error::invocation(format!("'{name}' is not a kind of target")).hint(format!("the kinds are {known}"))
        })
    }
}

/// As in Salt, a malformed expression is logged and matches nothing.
pub fn matches(kind: Kind, expression: &str, delimiter: &str, minion: &dyn Minion) -> Result<bool> {
    use subdict::Compare;
    let within = |data: Map, compare| {
        if !expression.contains(delimiter) {
            log::error!("The target '{expression}' matches nothing: it needs the form key{delimiter}value");
        }
        subdict::matches(&data, expression, delimiter, compare)
    };
    Ok(match kind {
        Kind::Glob => fnmatch::matches(minion.id(), expression),
        Kind::List => expression.split(',').any(|id| id == minion.id()),
        Kind::Pcre => re::Regex::new(expression)?.is_match_at_start(minion.id())?,
        Kind::Grain => within(minion.grains_for(expression, delimiter), Compare::Glob)?,
        Kind::GrainPcre => within(minion.grains_for(expression, delimiter), Compare::Regex)?,
        Kind::Pillar | Kind::PillarPcre if minion.guards_pillar() => within(minion.pillar()?, Compare::Exact)?,
        Kind::Pillar => within(minion.pillar()?, Compare::Glob)?,
        Kind::PillarPcre => within(minion.pillar()?, Compare::Regex)?,
        Kind::PillarExact => within(minion.pillar()?, Compare::Exact)?,
        Kind::Ipcidr => has_address_in(expression, minion),
        Kind::Nodegroup if minion.nodegroups().contains_key(expression) => {
            compound::matches(&format!("N@{expression}"), minion)?
        }
        Kind::Nodegroup => false,
        Kind::Compound => compound::matches(expression, minion)?,
    })
}

fn has_address_in(expression: &str, minion: &dyn Minion) -> bool {
    let with_netmask = || {
        let (address, mask) = expression.split_once('/')?;
        IpNet::with_netmask(address.parse().ok()?, mask.parse().ok()?).ok()
    };
    let network = expression.parse::<IpAddr>().map(IpNet::from).or(expression.parse()).ok().or_else(with_netmask);
    let Some(network) = network.filter(|network| network.addr() == network.network()) else {
        log::error!("Invalid IP/CIDR target: {expression}");
        return false;
    };
    let grain = if network.addr().is_ipv4() { "ipv4" } else { "ipv6" };
    let addresses = minion.grains_for(grain, ":").get(grain).cloned().unwrap_or_default();
    let mut addresses = addresses.one_or_many().iter().filter_map(|address| address.as_str()?.parse::<IpAddr>().ok());
    addresses.any(|address| network.contains(&address))
}

/// Whether a top file's `target`, with the list below it, means this machine.
pub fn top_entry_matches(cx: &dyn Dispatch, target: &str, entries: &[Value]) -> Result<bool> {
    matches(Kind::of_entries(entries)?, target, ":", &ThisMinion { cx, id: cx.opts().id() })
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Web1;

    fn yaml(text: &str) -> Map {
        rocksalt_yaml::load_str(text).unwrap().as_map().unwrap().clone()
    }

    impl Minion for Web1 {
        fn id(&self) -> &str {
            "web1"
        }

        fn grains_for(&self, _: &str, _: &str) -> Map {
            yaml("{os: Debian, roles: [web, cache], ec2: {tags: {env: prod}}, ipv4: [192.0.2.10], url: 'a:b'}")
        }

        fn pillar(&self) -> Result<Map> {
            Ok(yaml("{tier: 2}"))
        }

        fn nodegroups(&self) -> Map {
            yaml("{named: [db1, web1], nested: 'N@named and G@os:Debian', circle: 'N@circle', pattern: 'web[0-9]'}")
        }
    }

    #[test]
    fn compound_targets_match_as_in_salt() {
        let matching = [
            "G@os:debian and not db*",
            "web* not G@roles:db",
            "db* and db* or L@a,web1",
            "not ( db* or E@^cache ) and P@os:Deb.*",
            "G@ec2:tags:env:prod and G@ec2:*:env:pr* and G@url:a:b and G|@url|a:b",
            "S@192.0.2.0/24 and S@192.0.2.10 and S@192.0.2.0/255.255.255.0",
            "I@tier:2 and N@nested and N@pattern",
        ];
        let others = ["G@os", "and web1", "web1 web1", "( web1", "(web1 or db1)", "S@192.0.2.1/24", "N@circle", ""];
        for (targets, wanted) in [(&matching[..], true), (&others[..], false)] {
            for target in targets {
                assert_eq!(matches(Kind::Compound, target, ":", &Web1).unwrap(), wanted, "{target}");
            }
        }
    }

    #[test]
    fn many_wildcards_in_deep_data_end_quickly() {
        let deep = (0..40).fold(Map::new(), |inner, _| crate::map! { "k" => inner });
        let search = |stars, end| subdict::matches(&deep, &("*:".repeat(stars) + end), ":", subdict::Compare::Exact);
        assert!(search(40, "k").unwrap() && !search(40, "x").unwrap());
        assert!(search(256, "x").is_err());
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert!(!matches(Kind::Compound, &"( ".repeat(100_000), ":", &Web1).unwrap());
    }
}
