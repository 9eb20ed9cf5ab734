//! What must hold for any query from a container, and any reply from a name server. The fuzzer and
//! a unit test call it.

use std::net::Ipv6Addr;

use super::{DnsAnswer, DnsQuery, MAX_UDP_BYTES, is_failure, is_truncated};

/// The first byte says where the query ends and the reply begins.
pub fn check(bytes: &[u8]) {
    let Some((&cut, rest)) = bytes.split_first() else { return };
    let (asked, reply) = rest.split_at(rest.len().min(usize::from(cut) * 2));
    let Some(query) = DnsQuery::parse(asked) else { return };
    assert!(query.name.len() <= 253 && query.name.bytes().all(|byte| byte.is_ascii_graphic()));
    assert!(query.reversed_address().is_none() || query.name.ends_with(".arpa"));

    // Nothing but the name that was judged and the type may leave the host.
    let mut expected = vec![0, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0];
    for label in query.name.split_terminator('.') {
        expected.push(label.len() as u8);
        expected.extend(label.bytes());
    }
    expected.extend([&[0][..], &query.kind.to_be_bytes(), &[0, 1]].concat());
    assert_eq!(query.onward(7), expected);

    let many = [[1, 2, 3, 4].into(), Ipv6Addr::LOCALHOST.into()].repeat(64);
    let mut answers = vec![DnsAnswer::Addresses(many), DnsAnswer::NoSuchName, DnsAnswer::Failure];
    let _ = (is_truncated(reply), is_failure(reply));
    if query.is_answered_by(7, reply) {
        answers.push(DnsAnswer::Relayed(reply.into()));
    }
    let id = u16::from_be_bytes([asked[0], asked[1]]);
    for answer in answers {
        let sent = query.reply(answer, MAX_UDP_BYTES);
        assert!(sent.len() <= MAX_UDP_BYTES && query.is_answered_by(id, &sent));
    }
}
