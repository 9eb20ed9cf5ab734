//! The part of DNS (RFC 1035) that the gateway reads and writes, with no I/O. `tests/fuzz` builds
//! this file alone.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub const TYPE_A: u16 = 1;
pub const TYPE_AAAA: u16 = 28;
/// A longer reply tells a UDP client to ask again over TCP.
pub const MAX_UDP_BYTES: usize = 512;

const HEADER_BYTES: usize = 12;
const MAX_NAME_BYTES: usize = 255;
const CLASS_INTERNET: [u8; 2] = [0, 1];
const IS_REPLY: u8 = 0x80;
const IS_TRUNCATED: u8 = 0x02;
const SECONDS_TO_KEEP: u32 = 30;

pub struct DnsQuery {
    /// In lower case, with no final dot.
    pub name: String,
    pub kind: u16,
    /// The header and the question, which a reply repeats.
    start: Vec<u8>,
}

pub enum DnsAnswer {
    /// Those of the wrong family are left out. With none, the name exists but has no such record.
    Addresses(Vec<IpAddr>),
    NoSuchName,
    /// No name server answered.
    Failure,
    /// A name server's reply, which [`DnsQuery::is_answered_by`] has checked.
    Relayed(Vec<u8>),
}

impl DnsQuery {
    /// `None` unless it is one plain question about the internet.
    pub fn parse(packet: &[u8]) -> Option<Self> {
        let (header, mut rest) = packet.split_at_checked(HEADER_BYTES)?;
        if header[2] & 0xf8 != 0 || header[4..6] != [0, 1] {
            return None;
        }
        let mut labels = Vec::new();
        while let [length @ 1..64, after @ ..] = rest {
            let (label, after) = after.split_at_checked(usize::from(*length))?;
            // With a dot in a label, the name that is judged would not be the one that is asked for.
            if !label.iter().all(|byte| byte.is_ascii_graphic() && *byte != b'.') {
                return None;
            }
            labels.push(str::from_utf8(label).ok()?.to_ascii_lowercase());
            rest = after;
        }
        let name_bytes = packet.len() - rest.len() + 1 - HEADER_BYTES;
        let &[0, high, low, ref class @ ..] = rest.first_chunk::<5>()? else { return None };
        (name_bytes <= MAX_NAME_BYTES && *class == CLASS_INTERNET).then(|| Self {
            name: labels.join("."),
            kind: u16::from_be_bytes([high, low]),
            start: packet[..HEADER_BYTES + name_bytes + 4].into(),
        })
    }

    /// The same question for a name server, with nothing else that the asker chose.
    pub fn onward(&self, id: u16) -> Vec<u8> {
        let mut query = [&id.to_be_bytes()[..], &[1, 0, 0, 1, 0, 0, 0, 0, 0, 0]].concat();
        let (name, kind_and_class) = self.question();
        query.extend(name.to_ascii_lowercase());
        query.extend(kind_and_class);
        query
    }

    pub fn is_answered_by(&self, id: u16, reply: &[u8]) -> bool {
        let Some(start) = reply.get(..self.start.len()) else { return false };
        let (name, kind_and_class) = self.question();
        start[..2] == id.to_be_bytes()
            && start[2] & IS_REPLY != 0
            && start[4..6] == [0, 1]
            && start[HEADER_BYTES..][..name.len()].eq_ignore_ascii_case(name)
            && start.ends_with(kind_and_class)
    }

    fn question(&self) -> (&[u8], &[u8]) {
        self.start[HEADER_BYTES..].split_at(self.start.len() - HEADER_BYTES - 4)
    }

    /// The reply, in at most `limit` bytes.
    pub fn reply(&self, answer: DnsAnswer, limit: usize) -> Vec<u8> {
        let mut reply = self.start.clone();
        // It is from a server that recurses, and has no record yet.
        (reply[2], reply[3]) = (reply[2] & 1 | IS_REPLY, 0x80);
        reply[6..HEADER_BYTES].fill(0);
        match answer {
            DnsAnswer::Addresses(addresses) => {
                // What does not fit is left out, since not every client can ask over TCP.
                for record in addresses.iter().filter_map(|address| self.record(*address)) {
                    if reply.len() + record.len() <= limit.min(MAX_UDP_BYTES) {
                        reply[7] += 1;
                        reply.extend(record);
                    }
                }
            }
            DnsAnswer::Failure => reply[3] |= 2,
            DnsAnswer::NoSuchName => reply[3] |= 3,
            DnsAnswer::Relayed(whole) if whole.len() > limit => reply[2] |= IS_TRUNCATED,
            DnsAnswer::Relayed(whole) => {
                reply[2..HEADER_BYTES].copy_from_slice(&whole[2..HEADER_BYTES]);
                reply.extend(&whole[self.start.len()..]);
            }
        }
        reply
    }

    fn record(&self, address: IpAddr) -> Option<Vec<u8>> {
        let octets = match (address, self.kind) {
            (IpAddr::V4(address), TYPE_A) => address.octets().to_vec(),
            (IpAddr::V6(address), TYPE_AAAA) => address.octets().to_vec(),
            _ => return None,
        };
        // The name is a pointer to the question's.
        let (name, length) = ([0xc0, HEADER_BYTES as u8], [0, octets.len() as u8]);
        Some(
            [&name[..], self.question().1, &SECONDS_TO_KEEP.to_be_bytes(), &length, &octets]
                .concat(),
        )
    }

    /// The address whose name a reverse look-up asks for.
    pub fn reversed_address(&self) -> Option<IpAddr> {
        if let Some(numbers) = self.name.strip_suffix(".in-addr.arpa") {
            let backwards: Ipv4Addr = numbers.parse().ok()?;
            return Some(Ipv4Addr::from_bits(backwards.to_bits().swap_bytes()).into());
        }
        let digits: String = self.name.strip_suffix(".ip6.arpa")?.rsplit('.').collect();
        let bits = u128::from_str_radix(&digits, 16).ok()?;
        (digits.len() == 32).then(|| Ipv6Addr::from_bits(bits).into())
    }
}

pub fn is_truncated(reply: &[u8]) -> bool {
    reply.get(2).is_some_and(|flags| flags & IS_TRUNCATED != 0)
}

/// Whether the server has failed or refused, so that another may know better.
pub fn is_failure(reply: &[u8]) -> bool {
    !matches!(reply.get(3).map(|flags| flags & 0xf), Some(0 | 3))
}

#[cfg(test)]
#[path = "../../../tests/rig/fuzz/names.rs"]
mod checks;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// With the EDNS record that many resolvers add.
    const QUERY: &[u8] = b"\x12\x34\x01\x20\0\x01\0\0\0\0\0\x01\x02Db\x04test\0\0\x01\0\x01\0\0\x29\x04\xd0\0\0\0\0\0\0";

    #[test]
    fn a_reply_repeats_the_question_and_adds_the_addresses_of_its_family() {
        let query = DnsQuery::parse(QUERY).unwrap();
        assert_eq!((&*query.name, query.kind), ("db.test", TYPE_A));
        let addresses = vec![Ipv6Addr::LOCALHOST.into(), [11, 0, 0, 1].into()];
        assert_eq!(
            query.reply(DnsAnswer::Addresses(addresses), MAX_UDP_BYTES),
            b"\x12\x34\x81\x80\0\x01\0\x01\0\0\0\0\x02Db\x04test\0\0\x01\0\x01\xc0\x0c\0\x01\0\x01\0\0\0\x1e\0\x04\x0b\0\0\x01"
        );
        assert_eq!(query.reply(DnsAnswer::NoSuchName, MAX_UDP_BYTES)[3], 0x83);
    }

    #[test]
    fn a_dot_in_a_label_is_not_taken_for_two_labels() {
        assert!(DnsQuery::parse(&[&QUERY[..12], b"\x07db.test\0\0\x01\0\x01"].concat()).is_none());
    }

    #[test]
    fn a_reverse_name_gives_its_address() {
        let address = |name: &str| {
            let query = DnsQuery { name: name.into(), kind: 12, start: Vec::new() };
            query.reversed_address().map(|address| address.to_string())
        };
        assert_eq!(address("4.3.2.10.in-addr.arpa").unwrap(), "10.2.3.4");
        assert_eq!(address(&format!("1.{}d.f.ip6.arpa", "0.".repeat(29))).unwrap(), "fd00::1");
        assert_eq!([address("10.in-addr.arpa"), address("d.f.ip6.arpa")], [None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn a_damaged_query_or_reply_is_dropped_or_answered_soundly(at: usize, byte: u8) {
            let mut reply = DnsQuery::parse(QUERY).unwrap().onward(7);
            reply[2] |= IS_REPLY;
            let mut bytes = [&[QUERY.len() as u8 / 2], QUERY, &reply, b"records"].concat();
            let at = at % bytes.len();
            bytes[at] = byte;
            checks::check(&bytes);
        }
    }
}
