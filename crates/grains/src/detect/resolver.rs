//! The `dns` grain: what `resolv.conf` says.

use std::net::IpAddr;

use rocksalt_core::{Map, Value, map};
use rocksalt_pycompat::ipaddress::{self, Address};

use super::read;

/// Behind systemd's stub, the real servers are in its own file.
pub fn settings() -> Map {
    let text = read("/run/systemd/resolve/resolv.conf").or_else(|| read("/etc/resolv.conf"));
    text.iter().map(|text| ("dns", parse(text))).collect()
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: Option<T>) {
    list.extend(item.filter(|item| !list.contains(item)));
}

fn parse(text: &str) -> Map {
    let (mut servers, mut sort_list, mut options) = (Vec::<Address>::new(), Vec::new(), Vec::new());
    let (mut domain, mut search) = ("", Vec::new());
    for line in text.lines() {
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with(['#', ';']));
        match words.next().unwrap_or_default().to_lowercase().as_str() {
            "nameserver" => add(&mut servers, words.next().and_then(|word| ipaddress::ip_address(word).ok())),
            "domain" => domain = words.next().unwrap_or(domain),
            "search" => search = words.collect(),
            "sortlist" => words.for_each(|word| add(&mut sort_list, with_netmask(word))),
            // Salt keeps only the first of a line.
            "options" => add(&mut options, words.next()),
            _ => {}
        }
    }
    let servers = |is_wanted: fn(&IpAddr) -> bool| -> Value {
        servers.iter().filter(|server| is_wanted(&server.ip)).map(Address::to_string).collect()
    };
    map! {
        "nameservers" => servers(|_| true),
        "ip4_nameservers" => servers(IpAddr::is_ipv4),
        "ip6_nameservers" => servers(IpAddr::is_ipv6),
        "sortlist" => sort_list,
        "domain" => domain,
        "search" => search,
        "options" => options,
    }
}

/// A bare IPv4 address has the mask of its class.
fn with_netmask(word: &str) -> Option<String> {
    let network = match word.parse::<std::net::Ipv4Addr>() {
        Ok(bare) => {
            ipaddress::ip_network(&format!("{bare}/{}", 8 * (1 + bare.octets()[0].leading_ones().min(2))), false)
        }
        Err(_) => ipaddress::ip_network(word, true),
    };
    network.ok().map(|network| format!("{}/{}", network.network(), network.netmask()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_are_split_by_family_and_comments_are_dropped() {
        let text = "nameserver 192.0.2.1 # a\r\nnameserver ::1\nnameserver 192.0.2.1\n;search x\nsearch a.test b.test\n\
                    sortlist 130.155.0.1 10.1.0.0/16\noptions ndots:2 rotate\ndomain";
        let expected = "{nameservers: [192.0.2.1, '::1'], ip4_nameservers: [192.0.2.1], ip6_nameservers: ['::1'], \
                        sortlist: [130.155.0.0/255.255.0.0, 10.1.0.0/255.255.0.0], domain: '', \
                        search: [a.test, b.test], options: ['ndots:2']}";
        assert_eq!(Value::from(parse(text)), rocksalt_yaml::load_str(expected).unwrap());
    }
}
