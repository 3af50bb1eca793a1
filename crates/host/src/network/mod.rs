//! This machine's interfaces, addresses and routes, straight from the kernel, and its name lookups.

pub mod names;
mod netlink;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use netlink::Message;
use rocksalt_core::Result;

#[derive(Clone, Debug)]
pub struct Interface {
    index: u32,
    pub name: String,
    pub up: bool,
    /// What `ip link` shows after the `@`.
    pub parent: Option<String>,
    pub hardware_address: Option<String>,
    /// The primary IPv4 addresses, the IPv6 ones, then the secondary ones.
    pub addresses: Vec<Address>,
}

#[derive(Clone, Debug)]
pub struct Address {
    /// The address itself, with its network's prefix.
    pub net: IpNet,
    pub broadcast: Option<IpAddr>,
    pub label: Option<String>,
    pub scope: &'static str,
    pub secondary: bool,
}

#[derive(Clone, Debug)]
pub struct Route {
    pub destination: IpNet,
    pub gateway: Option<IpAddr>,
    /// Empty for a route with several next hops.
    pub interface: String,
    /// Whether it is in the main table, which `ip route` shows.
    pub main: bool,
}

pub fn interfaces() -> Result<Vec<Interface>> {
    const LINK_HEADER: usize = 16;
    const ADDRESS_HEADER: usize = 8;
    let links = netlink::dump(libc::RTM_GETLINK, LINK_HEADER)?;
    let addresses = netlink::dump(libc::RTM_GETADDR, ADDRESS_HEADER)?;
    let interface = |link: &Message| {
        let index = link.header_word(4)?;
        let own = addresses.iter().filter(|address| address.header_word(4) == Some(index));
        let mut addresses: Vec<Address> = own.filter_map(address).collect();
        addresses.sort_by_key(|address| (address.secondary, address.net.addr().is_ipv6()));
        Some(Interface {
            index,
            name: link.text(libc::IFLA_IFNAME)?,
            up: link.header_word(8)? & libc::IFF_UP as u32 != 0,
            parent: parent(link, &links),
            hardware_address: link.attribute(libc::IFLA_ADDRESS).map(hardware_address),
            addresses,
        })
    };
    Ok(links.iter().filter_map(interface).collect())
}

fn parent(link: &Message, links: &[Message]) -> Option<String> {
    let index = link.word(libc::IFLA_LINK)?;
    let is_here = link.attribute(libc::IFLA_LINK_NETNSID).is_none();
    let named = links.iter().find(|other| is_here && other.header_word(4) == Some(index));
    let unnamed = || if index == 0 { "NONE".into() } else { format!("if{index}") };
    Some(named.and_then(|other| other.text(libc::IFLA_IFNAME)).unwrap_or_else(unnamed))
}

/// A tunnel's is an IP address.
fn hardware_address(bytes: &[u8]) -> String {
    let in_hex = || bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":");
    ip(bytes).map_or_else(in_hex, |ip| ip.to_string())
}

fn ip(bytes: &[u8]) -> Option<IpAddr> {
    <[u8; 4]>::try_from(bytes).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

fn address(message: &Message) -> Option<Address> {
    let &[family, prefix, flags, scope, ..] = message.header() else { return None };
    if ![libc::AF_INET, libc::AF_INET6].contains(&family.into()) {
        return None;
    }
    let (local, remote) = (message.attribute(libc::IFA_LOCAL), message.attribute(libc::IFA_ADDRESS));
    let own = ip(local.or(remote)?)?;
    // On a point-to-point link the prefix is the peer's.
    let net = if local.is_some() && local != remote { own.into() } else { IpNet::new(own, prefix).ok()? };
    Some(Address {
        net,
        broadcast: message.attribute(libc::IFA_BROADCAST).and_then(ip),
        label: message.text(libc::IFA_LABEL),
        scope: match scope {
            libc::RT_SCOPE_SITE => "site",
            libc::RT_SCOPE_LINK => "link",
            libc::RT_SCOPE_HOST => "host",
            _ => "global",
        },
        // For IPv6 the same bit means "temporary".
        secondary: own.is_ipv4() && u32::from(flags) & libc::IFA_F_SECONDARY != 0,
    })
}

/// The distinct addresses of these interfaces, sorted.
pub fn addresses<'a>(interfaces: impl IntoIterator<Item = &'a Interface>) -> Vec<IpAddr> {
    let all = interfaces.into_iter().flat_map(|interface| &interface.addresses).map(|address| address.net.addr());
    all.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// The unicast and local routes of all tables.
pub fn routes() -> Result<Vec<Route>> {
    const ROUTE_HEADER: usize = 12;
    let interfaces = interfaces()?;
    let route = |message: &Message| {
        let &[family, prefix, _, _, table, _, _, libc::RTN_UNICAST | libc::RTN_LOCAL, ..] = message.header() else {
            return None;
        };
        let anywhere = match family.into() {
            libc::AF_INET => IpAddr::from(Ipv4Addr::UNSPECIFIED),
            libc::AF_INET6 => IpAddr::from(Ipv6Addr::UNSPECIFIED),
            _ => return None,
        };
        let interface = interfaces.iter().find(|interface| Some(interface.index) == message.word(libc::RTA_OIF));
        Some(Route {
            destination: IpNet::new(message.attribute(libc::RTA_DST).and_then(ip).unwrap_or(anywhere), prefix).ok()?,
            gateway: message.attribute(libc::RTA_GATEWAY).and_then(ip),
            interface: interface.map(|interface| interface.name.clone()).unwrap_or_default(),
            main: table == libc::RT_TABLE_MAIN,
        })
    };
    Ok(netlink::dump(libc::RTM_GETROUTE, ROUTE_HEADER)?.iter().filter_map(route).collect())
}
