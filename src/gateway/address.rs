//! Tells what an address leads to, with no I/O.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::home::settings::HostName;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Public,
    Private,
    /// A public address of this machine's. Only [`Surroundings`] can tell.
    Host,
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
            // These are the metadata services of AWS, Google, Scaleway, Linode and Oracle.
            [0xfd00, 0xec2, ..]
            | [0xfd20, 0xce, ..]
            | [0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42]
            | [0xfd00, 0xa9fe, 0xa9fe, ..]
            | [0xfd00, .., 0xa9fe, 0xa9fe] => Self::Reserved,
            // This is Teredo (RFC 4380).
            [0x2001, 0, ..] => Self::Reserved,
            [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Self::Private,
            [0x64, 0xff9b, 1, ..] | [0x2001, 0xdb8, ..] => Self::Private,
            [0x2000..=0x3fff, ..] => Self::Public,
            _ => Self::Reserved,
        }
    }
}

/// It completes "10.0.0.1 is".
impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Public => "a public address",
            Self::Private => "a private address",
            Self::Host => "this machine's own address",
            Self::Loopback => "a loopback address",
            Self::LinkLocal => "a link-local address",
            Self::Reserved => "a reserved address",
        })
    }
}

/// What is known of the network that the host is on.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The addresses of the host's interfaces.
    pub own: Vec<IpAddr>,
    /// What the package sources of the profile's image resolve to.
    pub fronts: Vec<IpAddr>,
    /// The host's own proxies that listen at the port in question. Even at a public address, one
    /// would open all that it reaches.
    pub proxies: Vec<IpAddr>,
}

/// Where a network can stand in for the internet.
pub const WEB_PORTS: [u16; 2] = [80, 443];

impl Surroundings {
    pub fn class_of(&self, address: IpAddr) -> Class {
        let address = address.to_canonical();
        match Class::of(address) {
            Class::Public if self.own.contains(&address) => Class::Host,
            Class::Public if self.own.iter().any(|own| shares_lan(*own, address)) => Class::Private,
            Class::Public if self.proxies.contains(&address) => Class::Private,
            class => class,
        }
    }

    /// Whether a name that resolves to this private address is a public one that the network serves
    /// itself. VPNs that route by name give out 198.18.0.0/15 for that.
    pub fn fronts_internet(&self, address: IpAddr, port: u16) -> bool {
        let is_vpns =
            matches!(address, IpAddr::V4(v4) if matches!(v4.octets(), [198, 18..=19, ..]));
        WEB_PORTS.contains(&port)
            && !self.own.contains(&address)
            && !self.proxies.contains(&address)
            && (is_vpns || self.fronts.contains(&address))
    }
}

/// With IPv6, the machines of a home or an office have public addresses with a common first half.
/// There each makes up its own second half (RFC 4862), while a server's is a small number.
fn shares_lan(own: IpAddr, other: IpAddr) -> bool {
    let (IpAddr::V6(own), IpAddr::V6(other)) = (own, other) else { return false };
    own.segments()[..4] == other.segments()[..4] && own.segments()[4..6] != [0, 0]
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
