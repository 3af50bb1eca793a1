//! This machine's interfaces and their addresses.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use rocksalt_core::{List, Map, Result, Value, function, map};
use rocksalt_host::network::{self, Address, Interface};
use rocksalt_pycompat::fnmatch;
use rocksalt_pycompat::ipaddress::{self, Class};

use super::addresses::any_within;

/// [`IpAddr::is_ipv4`] or [`IpAddr::is_ipv6`].
type Family = fn(&IpAddr) -> bool;

fn describe(interface: &Interface) -> Map {
    let mut found = map! { "up" => interface.up };
    found.extend(interface.parent.as_ref().map(|parent| ("parent", parent)));
    found.extend(interface.hardware_address.as_ref().map(|address| ("hwaddr", address)));
    for address in &interface.addresses {
        let (key, details) = describe_address(address);
        if let Value::List(listed) = found.get_or_insert(key, List::new()) {
            listed.push(details);
        }
    }
    found
}

/// With the key of the list that it belongs in.
fn describe_address(Address { net, broadcast, label, scope, secondary }: &Address) -> (&'static str, Map) {
    let address = net.addr().to_string();
    if net.addr().is_ipv6() {
        return (
            "inet6",
            map! { "address" => address, "prefixlen" => net.prefix_len().to_string(), "scope" => *scope },
        );
    }
    let (key, mut details) = if *secondary { ("secondary", map! { "type" => "inet" }) } else { ("inet", Map::new()) };
    details.update(&map! {
        "address" => address,
        "netmask" => net.netmask().to_string(),
        "broadcast" => broadcast.map(|address| address.to_string()),
        "label" => label.as_ref(),
    });
    (key, details)
}

/// Every interface with its addresses.
#[function]
pub fn interfaces() -> Result<Map> {
    Ok(network::interfaces()?.iter().map(|interface| (&interface.name, describe(interface))).collect())
}

/// One fact about one interface: empty if it lacks that, and a sentence if there is no such interface.
fn fact(name: &str, pick: impl Fn(&Map) -> Option<&Value>) -> Result<Value> {
    let all = network::interfaces()?;
    if let Some(interface) = all.iter().find(|interface| interface.name == name) {
        return Ok(pick(&describe(interface)).cloned().unwrap_or_else(|| "".into()));
    }
    let names: Vec<&str> = all.iter().map(|interface| interface.name.as_str()).collect();
    let problem = format!("Interface \"{name}\" not in available interfaces: \"{}\"", names.join("\", \""));
    log::error!("{problem}");
    Ok(problem.into())
}

/// An interface's hardware address.
#[function]
pub fn hw_addr(iface: &str) -> Result<Value> {
    fact(iface, |details| details.get("hwaddr"))
}

/// An interface's IPv4 addresses, with their details.
#[function]
pub fn interface(iface: &str) -> Result<Value> {
    fact(iface, |details| details.get("inet"))
}

/// An interface's first IPv4 address.
#[function]
pub fn interface_ip(iface: &str) -> Result<Value> {
    fact(iface, |details| details.get("inet")?.one_or_many().first()?.get("address"))
}

/// The labels of the IPv4 addresses that start with this text.
#[function]
pub fn ifacestartswith(cidr: &str) -> Result<Vec<String>> {
    let addresses = network::interfaces()?.into_iter().flat_map(|interface| interface.addresses);
    let found = addresses.filter(|address| !address.secondary && address.net.addr().to_string().starts_with(cidr));
    Ok(found.filter_map(|address| address.label).collect())
}

/// The addresses of the interfaces that `globs` match: a list, or text with commas. `None` is all.
fn chosen(globs: &Value, family: Family, include_loopback: bool) -> Result<Vec<IpNet>> {
    let texts: Vec<String> = globs.one_or_many().iter().map(Value::to_string).collect();
    let matches =
        |name: &str| texts.iter().flat_map(|text| text.split(',')).any(|glob| fnmatch::matches(name, glob.trim()));
    let interfaces = network::interfaces()?.into_iter().filter(|interface| globs.is_none() || matches(&interface.name));
    let addresses = interfaces.flat_map(|interface| interface.addresses).map(|address| address.net);
    Ok(addresses.filter(|net| family(&net.addr()) && (include_loopback || !net.addr().is_loopback())).collect())
}

fn sorted_addresses(nets: &[IpNet], cidr: Option<&str>, is_wanted: impl Fn(IpAddr) -> bool) -> Value {
    let addresses: BTreeSet<IpAddr> = nets.iter().map(IpNet::addr).collect();
    let passes = |address: &IpAddr| cidr.map_or_else(|| is_wanted(*address), |cidr| any_within(cidr, &[*address]));
    addresses.into_iter().filter(passes).map(|address| address.to_string()).collect()
}

/// This machine's IPv4 addresses, sorted: those within `cidr`, or else of the `type` `public` or `private`.
#[function]
pub fn ip_addrs(
    #[arg(default)] interface: Value,
    #[arg(default)] include_loopback: bool,
    cidr: Option<String>,
    r#type: Option<String>,
) -> Result<Value> {
    let is_private = |ip| ipaddress::Address { ip, scope: None, prefix: None }.is(Class::Private);
    let is_wanted = |ip| match r#type.as_deref() {
        Some("public") => !is_private(ip),
        Some("private") => is_private(ip),
        _ => true,
    };
    let cidr = cidr.as_deref().filter(|cidr| !cidr.is_empty());
    Ok(sorted_addresses(&chosen(&interface, IpAddr::is_ipv4, include_loopback)?, cidr, is_wanted))
}

/// This machine's IPv6 addresses, sorted.
#[function]
pub fn ip_addrs6(
    #[arg(default)] interface: Value,
    #[arg(default)] include_loopback: bool,
    cidr: Option<String>,
) -> Result<Value> {
    let cidr = cidr.as_deref().filter(|cidr| !cidr.is_empty());
    Ok(sorted_addresses(&chosen(&interface, IpAddr::is_ipv6, include_loopback)?, cidr, |_| true))
}

/// Whether this machine has an address in a network, loopback aside.
#[function]
pub fn in_subnet(cidr: &str) -> Result<bool> {
    Ok(any_within(cidr, &chosen(&Value::None, |_| true, false)?.iter().map(IpNet::addr).collect::<Vec<_>>()))
}

fn networks(addresses: &[IpNet], verbose: bool) -> Value {
    let networks: BTreeSet<IpNet> = addresses.iter().map(IpNet::trunc).collect();
    let details = |net: &IpNet| {
        map! {
            "address" => net.network().to_string(),
            "netmask" => net.netmask().to_string(),
            "num_addresses" => 2u128.saturating_pow((net.max_prefix_len() - net.prefix_len()).into()),
            "prefixlen" => net.prefix_len(),
        }
    };
    match verbose {
        true => Value::Map(networks.iter().map(|net| (net.to_string(), details(net))).collect()),
        false => networks.iter().map(IpNet::to_string).collect(),
    }
}

/// The IPv4 networks that this machine is in. `verbose` adds their sizes.
#[function]
pub fn ip_networks(
    #[arg(default)] interface: Value,
    #[arg(default)] include_loopback: bool,
    #[arg(default)] verbose: bool,
) -> Result<Value> {
    Ok(networks(&chosen(&interface, IpAddr::is_ipv4, include_loopback)?, verbose))
}

/// The IPv6 networks that this machine is in. `verbose` adds their sizes.
#[function]
pub fn ip_networks6(
    #[arg(default)] interface: Value,
    #[arg(default)] include_loopback: bool,
    #[arg(default)] verbose: bool,
) -> Result<Value> {
    Ok(networks(&chosen(&interface, IpAddr::is_ipv6, include_loopback)?, verbose))
}

/// The IPv4 networks of these interfaces, or of all, loopback aside.
#[function]
pub fn subnets(#[arg(default)] interfaces: Value) -> Result<Value> {
    ip_networks(interfaces, false, false)
}

/// The IPv6 networks of all interfaces, loopback aside.
#[function]
pub fn subnets6() -> Result<Value> {
    ip_networks6(Value::None, false, false)
}
