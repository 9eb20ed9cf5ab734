//! Reads, rewrites and makes IP packets, with no I/O. `tests/fuzz` builds this file alone.

use std::net::{IpAddr, SocketAddr};

/// No packet is larger, and so no fragment is ever made of one that fits.
pub const MTU: usize = 65_000;
pub const MAX_PACKET_BYTES: usize = 1 << 16;

const ICMP_V4: u8 = 1;
const TCP: u8 = 6;
const UDP: u8 = 17;
const ICMP_V6: u8 = 58;

const FIN: u8 = 0x01;
const SYN: u8 = 0x02;
const RST: u8 = 0x04;
const ACK: u8 = 0x10;

/// Where TCP's checksum is in its header.
pub const TCP_CHECKSUM_AT: usize = 16;
const UDP_HEADER_BYTES: usize = 8;

/// Both addresses are of one family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flow {
    pub from: SocketAddr,
    pub to: SocketAddr,
}

impl Flow {
    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Contents {
    Tcp(Segment),
    Udp,
    Ping,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    flags: u8,
    pub sequence: u32,
    acknowledged: u32,
    data_bytes: u32,
}

impl Segment {
    pub fn opens(self) -> bool {
        self.flags & (SYN | ACK | RST) == SYN
    }

    pub fn resets(self) -> bool {
        self.flags & RST != 0
    }
}

pub struct IpPacket<'a> {
    pub bytes: &'a mut [u8],
    /// Where the IP header ends.
    pub header_bytes: usize,
    pub flow: Flow,
    pub contents: Contents,
}

impl<'a> IpPacket<'a> {
    /// `None` for all that is not carried: a damaged packet, a fragment, multicast, or another protocol.
    pub fn parse(bytes: &'a mut [u8]) -> Option<Self> {
        let IpHeader { from, to, protocol, header_bytes, total_bytes } = IpHeader::parse(bytes)?;
        if to.is_multicast() || to == IpAddr::from([255; 4]) {
            return None;
        }
        let bytes = bytes.get_mut(..total_bytes)?;
        let body = bytes.get(header_bytes..)?;
        let ports = (u16::from_be_bytes(field(body, 0)?), u16::from_be_bytes(field(body, 2)?));
        let contents = match (protocol, from.is_ipv4(), body[0]) {
            (TCP, ..) => Contents::Tcp(parse_segment(body)?),
            (UDP, ..) if body.len() >= UDP_HEADER_BYTES => Contents::Udp,
            (ICMP_V4, true, 8) | (ICMP_V6, false, 128) => Contents::Ping,
            _ => return None,
        };
        let flow = Flow { from: (from, ports.0).into(), to: (to, ports.1).into() };
        Some(Self { bytes, header_bytes, flow, contents })
    }

    pub fn udp_payload(&self) -> &[u8] {
        self.bytes.get(self.header_bytes + UDP_HEADER_BYTES..).unwrap_or_default()
    }

    /// As much as an ICMP error needs to name this packet's socket.
    pub fn quote(&self) -> &[u8] {
        &self.bytes[..self.bytes.len().min(self.header_bytes + 8)]
    }

    /// Gives a TCP segment other addresses of the same family. Its checksum must then be renewed.
    pub fn redirect(&mut self, flow: Flow) {
        self.flow = flow;
        let (header, body) = self.bytes.split_at_mut(self.header_bytes);
        write_addresses(header, flow);
        body[..4].copy_from_slice(&ports(flow));
    }

    /// Renews a TCP segment's checksum.
    pub fn sum_whole(&mut self) {
        let body = &mut self.bytes[self.header_bytes..];
        let start = pseudo_header_sum(self.flow, TCP, body.len());
        write_checksum(body, TCP_CHECKSUM_AT, start);
    }

    /// Writes only the addresses' part of a TCP segment's checksum, as for a card that sums the rest.
    pub fn sum_addresses(&mut self) {
        let body = &mut self.bytes[self.header_bytes..];
        let sum = fold(pseudo_header_sum(self.flow, TCP, body.len()));
        body[TCP_CHECKSUM_AT..][..2].copy_from_slice(&sum.to_be_bytes());
    }
}

struct IpHeader {
    from: IpAddr,
    to: IpAddr,
    protocol: u8,
    header_bytes: usize,
    total_bytes: usize,
}

impl IpHeader {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let number = |at| field(bytes, at).map(|pair| usize::from(u16::from_be_bytes(pair)));
        match bytes.first()? {
            // The mask takes in "more fragments" and the fragment's offset.
            first @ 0x45..=0x4f if number(6)? & 0x3fff == 0 => Some(Self {
                from: field::<4>(bytes, 12)?.into(),
                to: field::<4>(bytes, 16)?.into(),
                protocol: bytes[9],
                header_bytes: usize::from(first & 0xf) * 4,
                total_bytes: number(2)?,
            }),
            0x60..=0x6f => Some(Self {
                from: field::<16>(bytes, 8)?.into(),
                to: field::<16>(bytes, 24)?.into(),
                protocol: bytes[6],
                header_bytes: 40,
                total_bytes: 40 + number(4)?,
            }),
            _ => None,
        }
    }
}

fn parse_segment(body: &[u8]) -> Option<Segment> {
    let header_bytes = usize::from(body.get(12)? >> 4) * 4;
    if header_bytes < 20 {
        return None;
    }
    Some(Segment {
        data_bytes: body.len().checked_sub(header_bytes)? as u32,
        flags: body[13],
        sequence: u32::from_be_bytes(field(body, 4)?),
        acknowledged: u32::from_be_bytes(field(body, 8)?),
    })
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

/// The reset that answers a segment of this flow (RFC 9293, section 3.10.7.1).
pub fn reset(flow: Flow, segment: Segment) -> Vec<u8> {
    let (sequence, acknowledged, flags) = if segment.flags & ACK != 0 {
        (segment.acknowledged, 0, RST)
    } else {
        let length = segment.data_bytes + (segment.flags & (SYN | FIN)).count_ones();
        (0, segment.sequence.wrapping_add(length), RST | ACK)
    };
    let back = flow.reversed();
    let mut body = [ports(back), sequence.to_be_bytes(), acknowledged.to_be_bytes()].concat();
    body.extend([5 << 4, flags, 0, 0, 0, 0, 0, 0]);
    build(back, TCP, body, TCP_CHECKSUM_AT)
}

/// `None` if it would be larger than the [`MTU`].
pub fn datagram(flow: Flow, payload: &[u8]) -> Option<Vec<u8>> {
    let length = UDP_HEADER_BYTES + payload.len();
    if 40 + length > MTU {
        return None;
    }
    let body = [&ports(flow)[..], &(length as u16).to_be_bytes(), &[0, 0], payload].concat();
    Some(build(flow, UDP, body, 6))
}

#[derive(Clone, Copy)]
pub enum Unreachable {
    Port,
    Prohibited,
}

/// The ICMP error that answers the quoted packet of this flow.
pub fn unreachable(flow: Flow, quote: &[u8], why: Unreachable) -> Vec<u8> {
    let (protocol, kind, code) = match (flow.to.is_ipv4(), why) {
        (true, Unreachable::Port) => (ICMP_V4, 3, 3),
        (true, Unreachable::Prohibited) => (ICMP_V4, 3, 13),
        (false, Unreachable::Port) => (ICMP_V6, 1, 4),
        (false, Unreachable::Prohibited) => (ICMP_V6, 1, 1),
    };
    build(flow.reversed(), protocol, [&[kind, code, 0, 0, 0, 0, 0, 0], quote].concat(), 2)
}

/// Fills in the body's checksum, and puts an IP header in front.
fn build(flow: Flow, protocol: u8, mut body: Vec<u8>, checksum_at: usize) -> Vec<u8> {
    const HOPS: u8 = 64;
    let start = if protocol == ICMP_V4 { 0 } else { pseudo_header_sum(flow, protocol, body.len()) };
    write_checksum(&mut body, checksum_at, start);
    if protocol == UDP && body[checksum_at..][..2] == [0, 0] {
        // In UDP a zero would mean that there is no checksum.
        body[checksum_at..][..2].fill(0xff);
    }
    let mut packet = if flow.to.is_ipv4() {
        let [high, low] = (20 + body.len() as u16).to_be_bytes();
        [&[0x45, 0, high, low, 0, 0, 0x40, 0, HOPS, protocol][..], &[0; 10]].concat()
    } else {
        let [high, low] = (body.len() as u16).to_be_bytes();
        [&[0x60, 0, 0, 0, high, low, protocol, HOPS][..], &[0; 32]].concat()
    };
    write_addresses(&mut packet, flow);
    packet.extend(body);
    packet
}

fn write_addresses(header: &mut [u8], flow: Flow) {
    match (flow.from.ip(), flow.to.ip()) {
        (IpAddr::V4(from), IpAddr::V4(to)) => {
            header[12..16].copy_from_slice(&from.octets());
            header[16..20].copy_from_slice(&to.octets());
            write_checksum(header, 10, 0);
        }
        (IpAddr::V6(from), IpAddr::V6(to)) => {
            header[8..24].copy_from_slice(&from.octets());
            header[24..40].copy_from_slice(&to.octets());
        }
        _ => unreachable!("a flow has one family"),
    }
}

fn ports(flow: Flow) -> [u8; 4] {
    (u32::from(flow.from.port()) << 16 | u32::from(flow.to.port())).to_be_bytes()
}

/// The checksum of RFC 1071.
fn write_checksum(bytes: &mut [u8], at: usize, start: u64) {
    bytes[at..][..2].fill(0);
    let checksum = !fold(start + sum(bytes));
    bytes[at..][..2].copy_from_slice(&checksum.to_be_bytes());
}

fn pseudo_header_sum(flow: Flow, protocol: u8, body_bytes: usize) -> u64 {
    let address_sum = |address: SocketAddr| match address.ip() {
        IpAddr::V4(address) => sum(&address.octets()),
        IpAddr::V6(address) => sum(&address.octets()),
    };
    address_sum(flow.from) + address_sum(flow.to) + u64::from(protocol) + body_bytes as u64
}

fn sum(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    words.iter().chain([&last]).map(|word| u64::from(u32::from_be_bytes(*word))).sum()
}

fn fold(mut sum: u64) -> u16 {
    while sum > 0xffff {
        sum = (sum >> 16) + (sum & 0xffff);
    }
    sum as u16
}

#[cfg(test)]
#[path = "../../../tests/rig/fuzz/packets.rs"]
mod checks;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn flow(is_v4: bool) -> Flow {
        let ends =
            if is_v4 { ["192.0.0.2:9", "11.0.0.1:80"] } else { ["[fd00::2]:9", "[2600::1]:80"] };
        Flow { from: ends[0].parse().unwrap(), to: ends[1].parse().unwrap() }
    }

    fn segment_of(mut bytes: Vec<u8>) -> Segment {
        match IpPacket::parse(&mut bytes).unwrap().contents {
            Contents::Tcp(segment) => segment,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_reset_is_one_that_the_sender_accepts() {
        let sent = |flags| Segment { flags, sequence: u32::MAX, acknowledged: 70, data_bytes: 3 };
        let refusal = segment_of(reset(flow(true), sent(SYN)));
        assert_eq!((refusal.flags, refusal.acknowledged), (RST | ACK, 3));
        let cut = segment_of(reset(flow(false), sent(ACK)));
        assert_eq!((cut.flags, cut.sequence), (RST, 70));
    }

    #[test]
    fn fragments_and_multicast_are_not_carried() {
        let changed = |at: usize, byte| {
            let mut bytes = datagram(flow(true), b"payload").unwrap();
            bytes[at] = byte;
            IpPacket::parse(&mut bytes).is_some()
        };
        assert_eq!(
            [changed(8, 1), changed(6, 0x20), changed(7, 1), changed(16, 224)],
            [true, false, false, false]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn a_damaged_packet_is_dropped_or_answered_soundly(
            is_v4: bool, is_tcp: bool, payload: Vec<u8>, at: usize, byte: u8,
        ) {
            let opening = Segment { flags: SYN, sequence: 1, acknowledged: 0, data_bytes: 0 };
            let mut bytes =
                if is_tcp { reset(flow(is_v4), opening) } else { datagram(flow(is_v4), &payload).unwrap() };
            checks::check(&bytes);
            let at = at % bytes.len();
            bytes[at] = byte;
            checks::check(&bytes);
            checks::check(&bytes[..at]);
        }
    }
}
