//! The limit on failed logins.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

const FAILURES_PER_NAME: usize = 10;
const FAILURES_PER_ADDRESS: usize = 100;
const REMEMBERED: usize = 10_000;

/// The latest failures. Each counts against its own address only, so that a stranger locks nobody else out.
#[derive(Default)]
pub struct Throttle(VecDeque<(Instant, IpAddr, String)>);

/// Whoever has one IPv6 address has its whole network.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// A directory takes a name in any case, and with any spaces.
fn folded(name: &str) -> String {
    name.chars().filter(|c| !c.is_whitespace()).take(crate::MAX_NAME_BYTES).flat_map(char::to_lowercase).collect()
}

impl Throttle {
    /// How long a failure counts.
    pub const WINDOW: Duration = Duration::from_secs(60);

    pub fn admits(&mut self, now: Instant, address: IpAddr, name: &str) -> bool {
        self.0.retain(|(when, ..)| now.saturating_duration_since(*when) < Self::WINDOW);
        let (address, name) = (network(address), folded(name));
        let own = self.0.iter().filter(|(_, from, _)| *from == address);
        own.clone().count() < FAILURES_PER_ADDRESS
            && own.filter(|(.., tried)| *tried == name).count() < FAILURES_PER_NAME
    }

    pub fn note_failure(&mut self, now: Instant, address: IpAddr, name: &str) {
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front((now, network(address), folded(name)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_bar_their_own_network_for_a_while() {
        let [here, next_door, far] = ["2001:db8::1", "2001:db8::2", "192.0.2.1"].map(|text| text.parse().unwrap());
        let (mut throttle, now) = (Throttle::default(), Instant::now());
        (0..FAILURES_PER_NAME).for_each(|_| throttle.note_failure(now, here, "ann"));
        assert!(!throttle.admits(now, next_door, "Ann "));
        assert!(throttle.admits(now, here, "bob") && throttle.admits(now, far, "ann"));
        (0..FAILURES_PER_ADDRESS).for_each(|number| throttle.note_failure(now, here, &number.to_string()));
        assert!(!throttle.admits(now, here, "bob"));
        assert!(throttle.admits(now + Throttle::WINDOW, here, "ann"));
    }
}
