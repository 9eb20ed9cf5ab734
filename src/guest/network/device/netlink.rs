//! The few requests of rtnetlink(7) that set a device up. An image need not have `ip`.

use std::io;
use std::net::IpAddr;
use std::os::fd::OwnedFd;

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netdevice};

use crate::guest::network::packets::MTU;

// These are the kernel's numbers for the attributes that the `libc` crate lacks on some targets.
const VETH_INFO_PEER: u16 = 1;
const IFLA_INET6_ADDR_GEN_MODE: u16 = 8;
const IN6_ADDR_GEN_MODE_NONE: u8 = 1;
const IFA_F_NODAD: u8 = 2;

const CREATE: i32 = libc::NLM_F_CREATE | libc::NLM_F_EXCL;

pub struct Netlink(OwnedFd);

impl Netlink {
    pub fn open() -> io::Result<Self> {
        let (family, flags) = (AddressFamily::NETLINK, SocketFlags::CLOEXEC);
        Ok(Self(rustix::net::socket_with(family, SocketType::RAW, flags, None)?))
    }

    pub fn add_veth(&self, name: &str, hardware_address: [u8; 6], peer: &str) -> io::Result<()> {
        let describe = |name: &str| {
            let name = attribute(libc::IFLA_IFNAME, format!("{name}\0").as_bytes());
            [link_header(0, libc::IFF_NOARP), name].concat()
        };
        let kind = [
            attribute(libc::IFLA_INFO_KIND, b"veth"),
            attribute(libc::IFLA_INFO_DATA, &attribute(VETH_INFO_PEER, &describe(peer))),
        ];
        let request = [
            describe(name),
            attribute(libc::IFLA_ADDRESS, &hardware_address),
            // Otherwise the kernel would hand over several packets as one, past the MTU.
            attribute(libc::IFLA_GSO_MAX_SEGS, &1u32.to_ne_bytes()),
            attribute(libc::IFLA_LINKINFO, &kind.concat()),
        ];
        self.ask(libc::RTM_NEWLINK, CREATE, &request.concat())
    }

    /// Gives the device's index.
    pub fn bring_up(&self, name: &str) -> io::Result<u32> {
        let any_socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
        let index = netdevice::name_to_index(any_socket, name)?;
        let change = |flags, attribute: Vec<u8>| {
            self.ask(libc::RTM_SETLINK, 0, &[link_header(index, flags), attribute].concat())
        };
        // A link-local address would only mislead programs. This fails where there is no IPv6.
        let no_address = attribute(IFLA_INET6_ADDR_GEN_MODE, &[IN6_ADDR_GEN_MODE_NONE]);
        change(0, attribute(libc::IFLA_AF_SPEC, &attribute(libc::AF_INET6 as u16, &no_address)))
            .ok();
        change(libc::IFF_UP, attribute(libc::IFLA_MTU, &(MTU as u32).to_ne_bytes()))?;
        Ok(index)
    }

    pub fn add_address(&self, index: u32, address: IpAddr) -> io::Result<()> {
        let (family, octets) = spell(address);
        let request = [
            vec![family, octets.len() as u8 * 8, IFA_F_NODAD, libc::RT_SCOPE_UNIVERSE],
            index.to_ne_bytes().into(),
            attribute(libc::IFA_LOCAL, &octets),
            attribute(libc::IFA_ADDRESS, &octets),
        ];
        self.ask(libc::RTM_NEWADDR, CREATE, &request.concat())
    }

    /// The route is of the same family as `like`, for the prefix with this first byte and length.
    pub fn add_route(&self, index: u32, like: IpAddr, (first, bits): (u8, u8)) -> io::Result<()> {
        let (family, mut prefix) = spell(like);
        prefix.fill(0);
        prefix[0] = first;
        let request = [
            vec![family, bits, 0, 0],
            vec![libc::RT_TABLE_MAIN, libc::RTPROT_BOOT, libc::RT_SCOPE_LINK, libc::RTN_UNICAST],
            vec![0; 4],
            attribute(libc::RTA_DST, &prefix),
            attribute(libc::RTA_OIF, &index.to_ne_bytes()),
        ];
        self.ask(libc::RTM_NEWROUTE, CREATE, &request.concat())
    }

    fn ask(&self, kind: u16, flags: i32, body: &[u8]) -> io::Result<()> {
        const HEADER_BYTES: usize = 16;
        let length = ((HEADER_BYTES + body.len()) as u32).to_ne_bytes();
        let flags = ((flags | libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16).to_ne_bytes();
        let message = [&length[..], &kind.to_ne_bytes(), &flags, &[0; 8], body].concat();
        rustix::net::send(&self.0, &message, SendFlags::empty())?;
        // The answer starts with a header, and then a negative error number or zero.
        let mut answer = [0; HEADER_BYTES + 4];
        rustix::net::recv(&self.0, &mut answer, RecvFlags::empty())?;
        let [.., a, b, c, d] = answer;
        match i32::from_ne_bytes([a, b, c, d]) {
            0 => Ok(()),
            code => Err(io::Error::from_raw_os_error(-code)),
        }
    }
}

/// An `ifinfomsg` that turns these flags on.
fn link_header(index: u32, flags: i32) -> Vec<u8> {
    [[0; 4], index.to_ne_bytes(), flags.to_ne_bytes(), flags.to_ne_bytes()].concat()
}

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let mut bytes =
        [&(4 + value.len() as u16).to_ne_bytes()[..], &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

fn spell(address: IpAddr) -> (u8, Vec<u8>) {
    match address {
        IpAddr::V4(address) => (libc::AF_INET as u8, address.octets().into()),
        IpAddr::V6(address) => (libc::AF_INET6 as u8, address.octets().into()),
    }
}
