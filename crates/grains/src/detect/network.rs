//! Grains about names and addresses.

use std::net::IpAddr;

use rocksalt_core::{Map, Result, Value, map};
use rocksalt_host::network::names::{self, Family};
use rocksalt_host::network::{self, Interface};

use super::read;
use crate::Grains;

pub const ADDRESSES: &[&str] =
    &["ipv4", "ipv6", "ip_interfaces", "ip4_interfaces", "ip6_interfaces", "hwaddr_interfaces"];

/// A machine that hides its network from us still has its other grains.
fn or_none<T>(listing: Result<Vec<T>>) -> Vec<T> {
    listing.inspect_err(|error| log::error!("The network grains are incomplete: {error}")).unwrap_or_default()
}

fn texts(addresses: impl IntoIterator<Item = IpAddr>, is_wanted: fn(&IpAddr) -> bool) -> Value {
    addresses.into_iter().filter(is_wanted).map(|address| address.to_string()).collect()
}

pub fn hostname() -> Map {
    map! { "localhost" => names::hostname() }
}

pub fn qualified_name() -> Map {
    let short = names::hostname();
    let fqdn = names::resolve(&short, Family::Any).canonical_name.unwrap_or(short);
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    map! { "fqdn" => &fqdn, "host" => host, "domain" => domain }
}

pub fn addresses_of_name(grains: &Grains, family: Family) -> Map {
    let (grain, own) = if family == Family::V4 { ("fqdn_ip4", "ipv4") } else { ("fqdn_ip6", "ipv6") };
    let is_in_use = grains.detect(own).is_some_and(|addresses| addresses.is_truthy());
    let mut found = if is_in_use { names::resolve(&grains.detect_text("fqdn"), family).addresses } else { Vec::new() };
    found.sort();
    found.dedup();
    map! { grain => texts(found, |_| true) }
}

pub fn names_of_addresses(grains: &Grains) -> Map {
    let is_enabled = grains.config.flag("enable_fqdns_grains");
    map! { "fqdns" => if is_enabled { or_none(names::of_this_machine()) } else { Vec::new() } }
}

pub fn addresses() -> Map {
    let interfaces = or_none(network::interfaces());
    let by_interface = |is_wanted: fn(&IpAddr) -> bool| -> Map {
        let own =
            |interface: &Interface| texts(interface.addresses.iter().map(|address| address.net.addr()), is_wanted);
        interfaces.iter().map(|interface| (&interface.name, own(interface))).collect()
    };
    let hardware =
        interfaces.iter().filter_map(|interface| Some((&interface.name, interface.hardware_address.as_ref()?)));
    map! {
        "ipv4" => texts(network::addresses(&interfaces), IpAddr::is_ipv4),
        "ipv6" => texts(network::addresses(&interfaces), IpAddr::is_ipv6),
        "ip_interfaces" => by_interface(|_| true),
        "ip4_interfaces" => by_interface(IpAddr::is_ipv4),
        "ip6_interfaces" => by_interface(IpAddr::is_ipv6),
        "hwaddr_interfaces" => hardware.collect::<Map>(),
    }
}

/// Each is the gateway's address, or else whether there is a default route.
pub fn gateways() -> Map {
    let mut routes = or_none(network::routes());
    routes.retain(|route| route.main && route.destination.prefix_len() == 0);
    let gateway =
        |is_wanted: fn(&IpAddr) -> bool| match routes.iter().find(|route| is_wanted(&route.destination.addr())) {
            Some(route) => route.gateway.map_or(Value::from(true), |address| address.to_string().into()),
            None => false.into(),
        };
    map! { "ip_gw" => !routes.is_empty(), "ip4_gw" => gateway(IpAddr::is_ipv4), "ip6_gw" => gateway(IpAddr::is_ipv6) }
}

/// The name that Salt would choose for a minion that has no id yet.
pub fn guess_minion_id() -> String {
    let hostname = names::hostname();
    let sources: [&dyn Fn() -> Vec<String>; 4] = [
        &|| vec![names::qualified(&hostname), hostname.clone()],
        &|| names::resolve("localhost", Family::V4).canonical_name.into_iter().collect(),
        &|| {
            ["/etc/hostname", "/etc/nodename", "/etc/hosts"]
                .iter()
                .filter_map(read)
                .flat_map(|text| own_names(&text))
                .collect()
        },
        &|| {
            let addresses = network::addresses(&or_none(network::interfaces()));
            addresses.iter().filter(|address| address.is_ipv4()).map(IpAddr::to_string).collect()
        },
    ];
    sources.iter().flat_map(|source| source()).find(|name| is_distinctive(name)).unwrap_or_else(|| "localhost".into())
}

/// The names that stand alone on a line, or belong to a loopback address.
fn own_names(text: &str) -> Vec<String> {
    let lines =
        text.lines().map(|line| line.split('#').next().unwrap_or_default().split_whitespace().collect::<Vec<_>>());
    let is_own = |words: &Vec<&str>| {
        words.len() == 1 || words.first().is_some_and(|first| first.starts_with("127.") || *first == "::1")
    };
    lines.filter(is_own).flatten().map(String::from).collect()
}

fn is_distinctive(name: &str) -> bool {
    const COMMON: [&str; 8] = ["localhost", "ip6-", "ipv6-", "127.", "0.0.0.0", "::1", "fe00::", "fe02::"];
    !name.is_empty() && !name.ends_with(".ip6.arpa") && !COMMON.iter().any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_file_names_this_machine_on_its_loopback_lines() {
        let text = "10.0.0.9 other\n127.0.0.1 localhost.localdomain # box\n::1 ip6-loopback\n127.0.1.1 web1\r\n";
        assert_eq!(own_names(text).into_iter().find(|name| is_distinctive(name)).as_deref(), Some("web1"));
    }
}
