//! Sums on addresses, which need no network.

use std::net::IpAddr;

use rocksalt_core::{Map, Result, function, map};
use rocksalt_pycompat::ipaddress::{Class, ip_address, ip_network};

/// As in Salt, a malformed network contains nothing.
pub fn any_within(cidr: &str, addresses: &[IpAddr]) -> bool {
    let network = ip_network(cidr, true).inspect_err(|error| log::error!("Invalid CIDR '{cidr}': {}", error.message));
    network.is_ok_and(|network| addresses.iter().any(|address| network.contains(address)))
}

/// Whether an address, or any of several, is in a network.
#[function(pure)]
pub fn ip_in_subnet(ip_addr: Vec<String>, cidr: &str) -> Result<bool> {
    let addresses = ip_addr.iter().map(|text| Ok(ip_address(text)?.ip));
    Ok(any_within(cidr, &addresses.collect::<Result<Vec<_>>>()?))
}

/// The network that an address is in, such as `10.0.0.0/24`.
#[function(pure)]
pub fn calc_net(ip_addr: &str, netmask: Option<String>) -> Result<String> {
    let text = netmask.map_or_else(|| ip_addr.into(), |mask| format!("{ip_addr}/{mask}"));
    Ok(ip_network(&text, false)?.to_string())
}

/// A network's first address, its mask and its last address.
#[function(pure)]
pub fn convert_cidr(cidr: &str) -> Result<Map> {
    let network = ip_network(cidr, false)?;
    Ok(map! {
        "network" => network.network().to_string(),
        "netmask" => network.netmask().to_string(),
        "broadcast" => network.broadcast().to_string(),
    })
}

/// Whether an address is set aside for private networks.
#[function(pure)]
pub fn is_private(ip_addr: &str) -> Result<bool> {
    Ok(ip_address(ip_addr)?.is(Class::Private))
}

/// Whether an address is a loopback one.
#[function(pure)]
pub fn is_loopback(ip_addr: &str) -> Result<bool> {
    Ok(ip_address(ip_addr)?.is(Class::Loopback))
}

/// The name of an address's PTR record.
#[function(pure)]
pub fn reverse_ip(ip_addr: &str) -> Result<String> {
    let (labels, zone): (Vec<String>, _) = match ip_address(ip_addr)?.ip {
        IpAddr::V4(v4) => (v4.octets().iter().rev().map(u8::to_string).collect(), "in-addr"),
        IpAddr::V6(v6) => (format!("{:032x}", v6.to_bits()).chars().rev().map(String::from).collect(), "ip6"),
    };
    Ok(format!("{}.{zone}.arpa", labels.join(".")))
}

/// An address in hexadecimal capitals, as PXE names its files.
#[function(pure)]
pub fn iphexval(ip: &str) -> Result<String> {
    Ok(match ip_address(ip)?.ip {
        IpAddr::V4(v4) => format!("{:08X}", v4.to_bits()),
        IpAddr::V6(v6) => format!("{:032X}", v6.to_bits()),
    })
}
