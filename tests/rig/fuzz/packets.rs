//! What must hold for any bytes that reach the guest's device. The fuzzer and a unit test call it.

use super::{Contents, IpPacket, Unreachable, datagram, reset, unreachable};

pub fn check(bytes: &[u8]) {
    let mut bytes = bytes.to_vec();
    let Some(mut packet) = IpPacket::parse(&mut bytes) else { return };
    let (flow, contents, back) = (packet.flow, packet.contents, packet.flow.reversed());
    assert_sums_hold(&unreachable(flow, packet.quote(), Unreachable::Port));
    // The packets that go back are read again, and one to such an address would not be.
    let is_readable =
        !flow.from.ip().is_multicast() && flow.from.ip().to_string() != "255.255.255.255";
    let reread = |mut made: Vec<u8>| {
        assert_sums_hold(&made);
        let read = IpPacket::parse(&mut made);
        assert_eq!(read.as_ref().map(|read| read.flow), is_readable.then_some(back));
        read.map(|read| (read.contents, read.udp_payload().to_vec()))
    };
    match contents {
        Contents::Tcp(segment) => {
            let answer = reread(reset(flow, segment));
            assert!(answer.is_none_or(|(it, _)| matches!(it, Contents::Tcp(it) if it.resets())));
            packet.redirect(back);
            packet.sum_addresses();
            packet.sum_whole();
            assert!(reread(packet.bytes.to_vec()).is_none_or(|(it, _)| it == contents));
        }
        Contents::Udp => {
            let echo = datagram(back, packet.udp_payload()).and_then(reread);
            assert!(echo.is_none_or(|(_, payload)| payload == packet.udp_payload()));
        }
        Contents::Ping => {}
    }
}

/// Checks as a receiver does, and shares no code with what it checks.
fn assert_sums_hold(packet: &[u8]) {
    let holds = |bytes: &[u8]| {
        let word = |pair: &[u8]| u64::from(pair[0]) << 8 | u64::from(*pair.get(1).unwrap_or(&0));
        bytes.chunks(2).map(word).sum::<u64>() % 0xffff == 0
    };
    let (addresses, protocol, body) = if packet[0] >> 4 == 4 {
        let (header, body) = packet.split_at(usize::from(packet[0] & 0xf) * 4);
        assert!(holds(header));
        (&header[12..20], header[9], body)
    } else {
        (&packet[8..40], packet[6], &packet[40..])
    };
    let length = (body.len() as u32).to_be_bytes();
    let whole = [addresses, &[0, protocol], &length, body].concat();
    assert!(holds(if protocol == 1 { body } else { &whole }));
}
