//! Python's `ipaddress`.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub use ipnet::IpNet;
use rocksalt_value::str_repr;

use crate::{Error, Result};

/// An address, with the length of its network's prefix if one was written. It displays as Python's objects do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub ip: IpAddr,
    /// The zone of an IPv6 address, which follows `%`.
    pub scope: Option<String>,
    pub prefix: Option<u8>,
}

/// A class of addresses, as in `is_private`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Private,
    Loopback,
    LinkLocal,
    SiteLocal,
    Multicast,
    Reserved,
    Unspecified,
}

impl Class {
    fn networks(self) -> &'static str {
        match self {
            Self::Private => {
                "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31 \
                 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
                 ::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10"
            }
            Self::Loopback => "127.0.0.0/8 ::1/128",
            Self::LinkLocal => "169.254.0.0/16 fe80::/10",
            Self::SiteLocal => "fec0::/10",
            Self::Multicast => "224.0.0.0/4 ff00::/8",
            Self::Reserved => "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9",
            Self::Unspecified => "0.0.0.0/32 ::/128",
        }
    }
}

impl Address {
    /// Reads what `ip_address` or `ip_interface` reads: the prefix may be a length, a netmask or a host mask.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, mask) = text.split_once('/').map_or((text, None), |(address, mask)| (address, Some(mask)));
        let (ip, scope) = match address.split_once('%') {
            Some((_, scope)) if scope.is_empty() || scope.contains('%') => return None,
            Some((ip, scope)) => (IpAddr::V6(ip.parse().ok()?), Some(scope.to_owned())),
            None => (address.parse().ok()?, None),
        };
        let prefix = match mask {
            Some(mask) => Some(IpNet::new(ip, prefix_length(ip, mask)?).ok()?.prefix_len()),
            None => None,
        };
        Some(Self { ip, scope, prefix })
    }

    pub fn version(&self) -> u8 {
        if self.ip.is_ipv4() { 4 } else { 6 }
    }

    /// The network that holds the address: the address alone, if it has no prefix.
    pub fn network(&self) -> IpNet {
        self.prefix.and_then(|prefix| IpNet::new(self.ip, prefix).ok()).unwrap_or(self.ip.into()).trunc()
    }

    pub fn is(&self, class: Class) -> bool {
        let subject = match class {
            Class::Private => self.ip.to_canonical().into(),
            Class::Loopback | Class::Unspecified if self.ip.is_ipv6() => self.network(),
            _ => self.ip.into(),
        };
        class.networks().split(' ').filter_map(|text| text.parse::<IpNet>().ok()).any(|net| net.contains(&subject))
    }
}

fn prefix_length(ip: IpAddr, mask: &str) -> Option<u8> {
    if mask.bytes().all(|byte| byte.is_ascii_digit()) {
        return mask.parse().ok();
    }
    let mask: Ipv4Addr = mask.parse().ok().filter(|_| ip.is_ipv4())?;
    ipnet::ipv4_mask_to_prefix(mask).or_else(|_| ipnet::ipv4_mask_to_prefix(!mask)).ok()
}

impl From<IpAddr> for Address {
    fn from(ip: IpAddr) -> Self {
        Self { ip, scope: None, prefix: None }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ip {
            // Rust would write the last two groups as an IPv4 address.
            IpAddr::V6(ip) if ip.to_ipv4_mapped().is_some() => {
                write!(f, "::ffff:{:x}:{:x}", ip.segments()[6], ip.segments()[7])?;
            }
            ip => write!(f, "{ip}")?,
        }
        self.scope.iter().try_for_each(|scope| write!(f, "%{scope}"))?;
        self.prefix.iter().try_for_each(|prefix| write!(f, "/{prefix}"))
    }
}

/// An address without a prefix.
pub fn ip_address(text: &str) -> Result<Address> {
    Address::parse(text).filter(|address| address.prefix.is_none()).ok_or_else(|| malformed(text, "address"))
}

/// A network. With `strict`, the address must be its first.
pub fn ip_network(text: &str, strict: bool) -> Result<IpNet> {
    let address = Address::parse(text).ok_or_else(|| malformed(text, "network"))?;
    let network = address.network();
    if strict && network.addr() != address.ip {
        return Err(Error::value_error(format!("{address} has host bits set")));
    }
    Ok(network)
}

fn malformed(text: &str, what: &str) -> Error {
    Error::value_error(format!("{} does not appear to be an IPv4 or IPv6 {what}", str_repr(text)))
}

/// The addresses that hosts can have in `network`.
pub fn hosts(network: IpNet) -> impl Iterator<Item = IpAddr> {
    // The first address of an IPv6 network belongs to its routers.
    let has_routers = network.addr().is_ipv6() && network.prefix_len() < Ipv6Addr::BITS as u8 - 1;
    network.hosts().skip(usize::from(has_routers))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_normalised_as_in_python() {
        let shown = |text| Address::parse(text).map(|address| address.to_string());
        assert_eq!(shown("10.1.2.3/255.255.0.0").as_deref(), Some("10.1.2.3/16"));
        assert_eq!(shown("10.1.2.3/0.0.0.255").as_deref(), Some("10.1.2.3/24"));
        assert_eq!(shown("FE80:0::1%eth0/64").as_deref(), Some("fe80::1%eth0/64"));
        assert_eq!(shown("::ffff:1.2.3.4").as_deref(), Some("::ffff:102:304"));
        assert_eq!(["10.1.2.3/33", "010.1.2.3", "10.1.2.3/", "10.1.2.3%lo"].map(shown), [None, None, None, None]);
    }

    #[test]
    fn classes_and_hosts_follow_python() {
        assert!(ip_address("::ffff:10.0.0.1").unwrap().is(Class::Private));
        assert!(!ip_address("100.64.0.1").unwrap().is(Class::Private));
        let count = |text| hosts(ip_network(text, false).unwrap()).count();
        assert_eq!(["10.0.0.1/30", "10.0.0.1/31", "10.0.0.1", "::/126", "::/127"].map(count), [2, 2, 1, 3, 2]);
        assert_eq!(ip_network("10.0.0.1/8", true).unwrap_err().message, "10.0.0.1/8 has host bits set");
    }
}
