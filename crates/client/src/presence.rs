//! Which minions are connected, as Salt tells it: by the addresses at the publish port, and those in cached grains.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use rocksalt_core::store::Bank;
use rocksalt_core::{Config, FromValue, MinionId, Result, Store, Value};

const ESTABLISHED: &str = "01";

/// The addresses that are connected to the master on this machine.
pub fn peers(config: &Config) -> BTreeSet<IpAddr> {
    let port = config.get("publish_port").and_then(u32::from_value);
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| std::fs::read_to_string(table).unwrap_or_default());
    let mut peers: BTreeSet<_> =
        tables.iter().flat_map(|table| table.lines()).filter_map(|row| peer(row, port?)).collect();
    // Every minion has a loopback address, so it tells none from another.
    if peers.iter().any(IpAddr::is_loopback) {
        peers.extend(own_addresses());
        peers.retain(|address| !address.is_loopback());
    }
    peers
}

/// Each minion that is connected to any master of the store, with its address. One behind NAT is not recognised.
pub fn connected(config: &Config, store: &dyn Store) -> Result<BTreeMap<MinionId, IpAddr>> {
    let mut peers = peers(config);
    peers.extend(rocksalt_store::shared(config).map(|shared| shared.peers()).transpose()?.unwrap_or_default());
    let found = store.all_data(Bank::Grains, Some(&["ipv4", "ipv6"]))?.into_iter().filter_map(|(id, grains)| {
        let listed = grains.values().flat_map(Value::one_or_many);
        let address =
            listed.filter_map(|address| address.as_str()?.parse().ok()).find(|address| peers.contains(address));
        Some((id, address?))
    });
    Ok(found.collect())
}

/// The other end of a row of the kernel's table, if that is a connection to `port`.
fn peer(row: &str, port: u32) -> Option<IpAddr> {
    let [_, local, remote, ESTABLISHED, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    if u32::from_str_radix(local.split_once(':')?.1, 16) != Ok(port) {
        return None;
    }
    let words = remote.split_once(':')?.0.as_bytes().chunks(8);
    let words = words.filter_map(|word| u32::from_str_radix(str::from_utf8(word).ok()?, 16).ok());
    let bytes: Vec<u8> = words.flat_map(u32::to_ne_bytes).collect();
    let short = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    short.or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok().map(|address| address.to_canonical())
}

fn own_addresses() -> impl Iterator<Item = IpAddr> {
    nix::ifaddrs::getifaddrs().into_iter().flatten().filter_map(|interface| {
        let address = interface.address?;
        address.as_sockaddr_in().map(|v4| v4.ip().into()).or(address.as_sockaddr_in6().map(|v6| v6.ip().into()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_established_connections_to_the_port_count() {
        let row = |state| format!("0: 00000000:1199 {:08X}:D431 {state} 0", u32::from_ne_bytes([192, 0, 2, 7]));
        assert_eq!(peer(&row("01"), 4505), Some([192, 0, 2, 7].into()));
        assert_eq!((peer(&row("06"), 4505), peer(&row("01"), 4506)), (None, None));
    }
}
