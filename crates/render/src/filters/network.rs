//! Filters on addresses and networks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use rocksalt_core::Value;
use rocksalt_jinja::{Args, Dict, Error, Object, Result, limits};
use rocksalt_pycompat::ipaddress::{self, Address, Class, IpNet};
use rocksalt_value::BigInt;

use super::{Call, Filter, given, string, string_or};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "is_ip" => |_, value, args| Ok(Wanted::of("is_ip", args, None)?.pick(&value)?.is_some().into()),
        "is_ipv4" => |_, value, args| Ok(Wanted::of("is_ipv4", args, Some(4))?.pick(&value)?.is_some().into()),
        "is_ipv6" => |_, value, args| Ok(Wanted::of("is_ipv6", args, Some(6))?.pick(&value)?.is_some().into()),
        "ipaddr" => |_, value, args| Wanted::of("ipaddr", args, None)?.map(&value, spelling),
        "ipv4" => |_, value, args| Wanted::of("ipv4", args, Some(4))?.map(&value, spelling),
        "ipv6" => |_, value, args| Wanted::of("ipv6", args, Some(6))?.map(&value, spelling),
        "ip_host" => |_, value, args| derive("ip_host", &value, args, with_prefix),
        "network_hosts" => |_, value, args| derive("network_hosts", &value, args, hosts),
        "network_size" => |_, value, args| derive("network_size", &value, args, |address| Ok(size(address).into())),
        "ipwrap" => ipwrap,
        "filter_by_networks" => filter_by_networks,
        "gen_mac" => gen_mac,
        "mac_str_to_bytes" => mac_to_bytes,
        "dns_check" => dns_check,
        "http_query" => |call, value, args| call.function("http.query", value, args),
        _ => return None,
    })
}

/// Which addresses a filter takes.
struct Wanted {
    version: Option<i64>,
    /// Each class, with whether the address must be in it or outside it.
    classes: Vec<(Class, bool)>,
}

impl Wanted {
    fn of(name: &str, args: Args, version: Option<i64>) -> Result<Self> {
        let ([], [options]) = args.bind(name, [], ["options"])?;
        let classes = string_or(&options, "")?.split(',').filter_map(|option| {
            Some(match option.trim() {
                "global" | "public" => (Class::Private, false),
                "private" => (Class::Private, true),
                "link-local" | "linklocal" | "ll" | "link_local" => (Class::LinkLocal, true),
                "loopback" | "lo" => (Class::Loopback, true),
                "multicast" => (Class::Multicast, true),
                "reserved" => (Class::Reserved, true),
                "site-local" | "sl" | "site_local" => (Class::SiteLocal, true),
                "unspecified" => (Class::Unspecified, true),
                _ => return None,
            })
        });
        Ok(Self { version, classes: classes.collect() })
    }

    fn pick(&self, value: &Object) -> Result<Option<Address>> {
        Ok(address(value)?.filter(|address| {
            self.version.is_none_or(|version| version == i64::from(address.version()))
                && self.classes.iter().all(|(class, inside)| address.is(*class) == *inside)
        }))
    }

    /// What `make` makes of a string if it is wanted, or of each wanted item of a list, IPv4 first.
    fn map(&self, value: &Object, make: fn(&Address) -> Result<Object>) -> Result<Object> {
        if value.as_str().is_some() {
            return self.pick(value)?.as_ref().map_or(Ok(Object::None), make);
        }
        if !matches!(value.type_name(), "list" | "tuple" | "generator") {
            return Ok(Object::None);
        }
        let picked = value.to_vec()?.into_iter().filter_map(|item| self.pick(&item).transpose());
        let mut picked = picked.collect::<Result<Vec<_>>>()?;
        picked.sort_by_key(Address::version);
        picked.iter().map(make).collect::<Result<Vec<_>>>().map(Object::list)
    }
}

/// As in Python, a number is an address too.
fn address(value: &Object) -> Result<Option<Address>> {
    value.check_defined()?;
    let numbered = |number: u64| match u32::try_from(number) {
        Ok(number) => IpAddr::from(Ipv4Addr::from(number)),
        Err(_) => Ipv6Addr::from(u128::from(number)).into(),
    };
    let number = value.as_int().and_then(|number| u64::try_from(number).ok());
    Ok(number.map(|number| numbered(number).into()).or_else(|| Address::parse(value.as_str()?)))
}

fn derive(name: &str, value: &Object, args: Args, make: fn(&Address) -> Result<Object>) -> Result<Object> {
    let ([], [options, version]) = args.bind(name, [], ["options", "version"])?;
    let version = given(version).map(|version| version.to_int()).transpose()?.filter(|version| *version != 0);
    let made = Wanted::of(name, Args::of(options), version)?.map(value, make)?;
    Ok(if made.is_truthy()? { made } else { Object::None })
}

fn spelling(address: &Address) -> Result<Object> {
    Ok(address.to_string().into())
}

fn with_prefix(address: &Address) -> Result<Object> {
    spelling(&Address { prefix: Some(address.network().prefix_len()), ..address.clone() })
}

fn size(address: &Address) -> BigInt {
    let network = address.network();
    BigInt::from(1) << (network.max_prefix_len() - network.prefix_len())
}

fn hosts(address: &Address) -> Result<Object> {
    limits::reserve_items(usize::try_from(size(address)).unwrap_or(usize::MAX))?;
    Ok(Object::list(ipaddress::hosts(address.network()).map(|host| Address::from(host).to_string())))
}

fn bracketed(address: &Address) -> String {
    if address.version() == 6 { format!("[{address}]") } else { address.to_string() }
}

fn ipwrap(_: &Call, value: Object, args: Args) -> Result<Object> {
    args.none("ipwrap")?;
    let wrap = |item: Object| match address(&item)?.filter(|address| address.version() == 6) {
        Some(Address { prefix: Some(_), .. }) => {
            Err(Error::wrong_value("ipwrap takes addresses, and was given a network"))
        }
        Some(address) => Ok(bracketed(&address).into()),
        None => Ok(item),
    };
    match value.as_list() {
        Some(items) => items.to_vec().into_iter().map(wrap).collect::<Result<Vec<_>>>().map(Object::list),
        None => wrap(value),
    }
}

fn filter_by_networks(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([networks], []) = args.bind("filter_by_networks", ["networks"], [])?;
    if networks.is_none() {
        return Ok(value);
    }
    let network = |item: &Object| {
        let unfit = |_| Error::wrong_value("one of the networks is not an IPv4 or IPv6 network, or has host bits set");
        ipaddress::ip_network(string(item)?, true).map_err(unfit)
    };
    let networks = networks.to_vec()?.iter().map(network).collect::<Result<Vec<_>>>()?;
    let Some(interfaces) = value.as_dict() else { return within(&value, &networks) };
    let filtered = Dict::new();
    for (name, addresses) in interfaces.entries() {
        filtered.insert(name, within(&addresses, &networks)?);
    }
    Ok(filtered.into())
}

/// Each of the addresses, once for every network that holds it.
fn within(addresses: &Object, networks: &[IpNet]) -> Result<Object> {
    let mut found = Vec::new();
    for item in addresses.to_vec()? {
        let address = address(&item)?.filter(|address| address.prefix.is_none());
        let ip = address.ok_or_else(|| Error::wrong_value("an item does not appear to be an IPv4 or IPv6 address"))?.ip;
        found.extend(networks.iter().filter(|network| network.contains(&ip)).map(|_| item.clone()));
    }
    Ok(Object::list(found))
}

fn gen_mac(_: &Call, prefix: Object, args: Args) -> Result<Object> {
    args.none("gen_mac")?;
    let [first, second, third, _] = fastrand::u32(..).to_be_bytes();
    Ok(format!("{}:{first:02X}:{second:02X}:{third:02X}", prefix.to_text()?).into())
}

fn mac_to_bytes(_: &Call, value: Object, args: Args) -> Result<Object> {
    args.none("mac_str_to_bytes")?;
    let text = string(&value)?;
    let separator = text.chars().nth(2).filter(|_| text.len() == 17);
    let decoded = hex::decode(text.replace(|c| Some(c) == separator, "")).ok().filter(|bytes| bytes.len() == 6);
    Ok(Value::bytes(decoded.ok_or_else(|| Error::wrong_value("Invalid MAC address"))?).into())
}

/// The host's first address that answers on the port, or else its first.
fn dns_check(_: &Call, host: Object, args: Args) -> Result<Object> {
    let ([port], [_, ipv6]) = args.bind("dns_check", ["port"], ["safe", "ipv6"])?;
    let port: u16 = port.to_text()?.parse().map_err(|_| Error::wrong_value("the port must be a number up to 65535"))?;
    let mut found: Vec<_> = (string(&host)?, port).to_socket_addrs().into_iter().flatten().collect();
    if let Some(ipv6) = given(ipv6) {
        let ipv6 = ipv6.is_truthy()? && found.iter().any(|socket| socket.is_ipv6());
        found.retain(|socket| socket.is_ipv6() == ipv6);
    }
    let chosen =
        found.iter().find(|socket| TcpStream::connect_timeout(socket, CONNECT_TIMEOUT).is_ok()).or(found.first());
    let chosen = chosen.ok_or_else(|| Error::wrong_value("DNS lookup or connection check failed."))?;
    Ok(bracketed(&chosen.ip().into()).into())
}
