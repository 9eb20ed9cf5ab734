//! The part of DNS (RFC 1035) that a stub resolver needs. Pure.

use std::net::Ipv4Addr;

const HEADER: usize = 12;
const TYPE_A: [u8; 4] = [0, 1, 0, 1];
const NO_SUCH_NAME: u8 = 3;
/// So that a program asks again, and gets the ports of a rule that was added meanwhile.
const SECONDS_TO_KEEP: u32 = 1;

pub struct Query {
    /// In lower case, with no final dot.
    pub name: String,
    pub wants_address: bool,
    /// The header and the question, which a reply repeats.
    start: Vec<u8>,
}

pub enum Found {
    Address(Ipv4Addr),
    NoRecord,
    NoName,
}

impl Query {
    pub fn parse(packet: &[u8]) -> Option<Self> {
        let (header, mut rest) = packet.split_at_checked(HEADER)?;
        if header[2] & 0xf8 != 0 || header[4..6] != [0, 1] {
            return None;
        }
        let mut labels = Vec::new();
        while let (length @ 1.., after) =
            rest.split_first().map(|(first, after)| (*first, after))?
        {
            // Greater values are pointers or reserved, and no question needs them.
            if length >= 64 {
                return None;
            }
            let (label, after) = after.split_at_checked(length.into())?;
            labels.push(label.to_ascii_lowercase().escape_ascii().to_string());
            rest = after;
        }
        let (kind, end) = (rest.get(1..5)?, packet.len() - rest.len() + 5);
        let name = labels.join(".");
        Some(Self { name, wants_address: kind == TYPE_A, start: packet[..end].into() })
    }

    pub fn reply(self, found: Found) -> Vec<u8> {
        let mut reply = self.start;
        // A reply, from a server that recurses, with no record yet.
        (reply[2], reply[3]) = (reply[2] | 0x80, 0x80);
        reply[6..HEADER].fill(0);
        match found {
            Found::Address(address) => {
                reply[7] = 1;
                // The name is a pointer to the question's.
                reply.extend([0xc0, HEADER as u8].iter().chain(&TYPE_A));
                reply.extend(SECONDS_TO_KEEP.to_be_bytes().iter().chain(&[0, 4]));
                reply.extend(address.octets());
            }
            Found::NoRecord => {}
            Found::NoName => reply[3] |= NO_SUCH_NAME,
        }
        reply
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// With the EDNS record that many resolvers add.
    const QUERY: &[u8] = b"\x12\x34\x01\x20\0\x01\0\0\0\0\0\x01\x02Db\x04test\0\0\x01\0\x01\0\0\x29\x04\xd0\0\0\0\0\0\0";

    #[test]
    fn a_reply_repeats_the_question_and_adds_the_address() {
        let query = Query::parse(QUERY).unwrap();
        assert!(query.name == "db.test" && query.wants_address);
        assert_eq!(
            query.reply(Found::Address([127, 64, 0, 1].into())),
            b"\x12\x34\x81\x80\0\x01\0\x01\0\0\0\0\x02Db\x04test\0\0\x01\0\x01\xc0\x0c\0\x01\0\x01\0\0\0\x01\0\x04\x7f\x40\0\x01"
        );
        assert_eq!(Query::parse(QUERY).unwrap().reply(Found::NoName)[3], 0x83);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_query_is_dropped_or_gives_a_name_on_one_line(
            at in 0..QUERY.len(), byte: u8, length in 0..=QUERY.len(),
        ) {
            let mut packet = QUERY.to_vec();
            packet[at] = byte;
            if let Some(query) = Query::parse(&packet[..length]) {
                prop_assert!(!query.name.contains(char::is_control));
                prop_assert!(query.reply(Found::NoRecord).len() <= length);
            }
        }
    }
}
