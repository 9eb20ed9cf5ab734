//! Tells what an address leads to, with no I/O.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::home::settings::HostName;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Public,
    Private,
    Loopback,
    LinkLocal,
    /// Multicast, unassigned, or a cloud's metadata service outside the link-local range.
    Reserved,
}

impl Class {
    pub fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    /// The ranges of RFC 6890.
    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            // Dialling 0.0.0.0 reaches this machine.
            [0 | 127, ..] => Self::Loopback,
            [169, 254, ..] => Self::LinkLocal,
            [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, _] | [224..=255, ..] => {
                Self::Reserved
            }
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => Self::Private,
            [100, 64..=127, ..] | [198, 18..=19, ..] => Self::Private,
            _ if address.is_documentation() => Self::Private,
            _ => Self::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        let embedded = |high, low| Self::of_v4((u32::from(high) << 16 | u32::from(low)).into());
        match address.segments() {
            [0, 0, 0, 0, 0, 0, 0, 0 | 1] => Self::Loopback,
            // NAT64 (RFC 6052) and 6to4 (RFC 3056) lead to the IPv4 address inside them.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [0xfe80..=0xfebf, ..] => Self::LinkLocal,
            // These are two clouds' metadata services, and Teredo (RFC 4380).
            [0xfd00, 0xec2, ..] | [0xfd20, 0xce, ..] | [0x2001, 0, ..] => Self::Reserved,
            [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Self::Private,
            [0x64, 0xff9b, 1, ..] | [0x2001, 0xdb8, ..] => Self::Private,
            [0x2000..=0x3fff, ..] => Self::Public,
            _ => Self::Reserved,
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Public => "public",
            Self::Private => "private",
            Self::Loopback => "loopback",
            Self::LinkLocal => "link-local",
            Self::Reserved => "reserved",
        })
    }
}

pub const LOOPBACK: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// The addresses that a host spells out, so that no resolver is asked: an address itself, or
/// `localhost` and the names below it (RFC 6761). Any other name has none.
pub fn spelt_out(host: &HostName) -> &[IpAddr] {
    match host {
        HostName::Address(address) => std::slice::from_ref(address),
        HostName::Name(name) if name.rsplit('.').next() == Some("localhost") => &LOOPBACK,
        HostName::Name(_) => &[],
    }
}
