//! Remembers which addresses a session got for which names, so that a connection has a name.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr};

use crate::home::settings::HostName;

/// Past this many pairs, the one that was looked up longest ago is forgotten.
const MAX_PAIRS: usize = 16_384;
/// Each is judged for each connection, so only the latest of an address count.
const MAX_NAMES_PER_ADDRESS: usize = 256;
/// A made-up address is in 240.0.0.0/8, which no network routes.
const MADE_UP_PREFIX: u8 = 240;

#[derive(Default)]
pub struct GivenAddresses {
    /// The latest is last.
    pairs: VecDeque<(IpAddr, HostName)>,
    made_up: u32,
}

/// Whether the address only stands for a name.
pub fn is_made_up(address: IpAddr) -> bool {
    matches!(address, IpAddr::V4(address) if address.octets()[0] == MADE_UP_PREFIX)
}

impl GivenAddresses {
    pub fn note(&mut self, name: &HostName, addresses: &[IpAddr]) {
        // A name server must not be able to take over a made-up address.
        for address in addresses.iter().filter(|address| !is_made_up(**address)) {
            self.push(address.to_canonical(), name);
        }
    }

    /// An address that stands for this name alone.
    pub fn make_up(&mut self, name: &HostName) -> IpAddr {
        let known =
            self.pairs.iter().find(|(address, known)| is_made_up(*address) && known == name);
        let address = known.map(|(address, _)| *address).unwrap_or_else(|| {
            self.made_up = self.made_up % 0xff_fffe + 1;
            Ipv4Addr::from_bits(u32::from(MADE_UP_PREFIX) << 24 | self.made_up).into()
        });
        self.push(address, name);
        address
    }

    /// The latest comes first.
    pub fn names_of(&self, address: IpAddr) -> Vec<HostName> {
        let pairs = self.pairs.iter().rev().filter(|(known, _)| *known == address);
        pairs.take(MAX_NAMES_PER_ADDRESS).map(|(_, name)| name.clone()).collect()
    }

    fn push(&mut self, address: IpAddr, name: &HostName) {
        let pair = (address, name.clone());
        match self.pairs.iter().rposition(|known| *known == pair) {
            Some(index) => drop(self.pairs.remove(index)),
            None if self.pairs.len() == MAX_PAIRS => drop(self.pairs.pop_front()),
            None => {}
        }
        self.pairs.push_back(pair);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pair_that_was_looked_up_longest_ago_is_forgotten() {
        let [a, b] = ["a.test", "b.test"].map(|name| HostName::parse(name).unwrap());
        let (mut given, shared) = (GivenAddresses::default(), IpAddr::from([11, 0, 0, 1]));
        let made_up = given.make_up(&a);
        for name in [&a, &b, &a] {
            given.note(name, &[shared, made_up]);
        }
        assert_eq!(given.names_of(shared), [a.clone(), b.clone()]);
        assert_eq!(given.names_of(made_up), std::slice::from_ref(&a));
        given.pairs.resize(MAX_PAIRS, ([11, 0, 0, 2].into(), b.clone()));
        given.note(&b, &[[11, 0, 0, 3].into(), [11, 0, 0, 4].into()]);
        assert_eq!((given.names_of(made_up), given.names_of(shared)), (vec![], vec![a]));
    }
}
