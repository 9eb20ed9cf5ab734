//! Asks Linux for one socket, as `ss` does (`man 7 sock_diag`). Reading `/proc/net/tcp` instead
//! would take milliseconds for each connection.

use std::io;
use std::net::{IpAddr, SocketAddr};

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use super::Ends;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const HEADER_BYTES: usize = 16;
const LISTENING: u8 = 10;
/// Places in the answer, which is a header and then an `inet_diag_msg` or an error's number.
const STATE: usize = HEADER_BYTES + 1;
const UID: usize = HEADER_BYTES + 64;
const INODE: usize = HEADER_BYTES + 68;

/// The kernel answers while it takes the question, so nothing here waits.
pub(super) async fn is_owned_by(ends: Ends, uid: u32) -> io::Result<bool> {
    let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
    let kernel = rustix::net::socket_with(family, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?;
    rustix::net::send(&kernel, &question(ends), SendFlags::empty())?;
    let mut answer = [0; 512];
    rustix::net::recv(&kernel, &mut answer, RecvFlags::DONTWAIT)?;
    let number = |at: usize| u32::from_ne_bytes([0, 1, 2, 3].map(|byte| answer[at + byte]));
    if answer[4..6] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() {
        return match (number(HEADER_BYTES) as i32).wrapping_neg() {
            libc::ENOENT => Ok(false),
            code => Err(io::Error::from_raw_os_error(code)),
        };
    }
    // With no such connection, the kernel falls back to a listener at that address. A socket that
    // its program has closed has no inode, and passes for root's.
    Ok(answer[STATE] != LISTENING && number(INODE) != 0 && number(UID) == uid)
}

/// A header, and then an `inet_diag_req_v2`.
fn question(Ends { client, server }: Ends) -> Vec<u8> {
    let family = if client.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
    let (any_state, any_interface, no_cookie) = ([0xff; 4], [0; 4], [0xff; 8]);
    let body = [
        &[family as u8, libc::IPPROTO_TCP as u8, 0, 0][..],
        &any_state,
        &client.port().to_be_bytes(),
        &server.port().to_be_bytes(),
        &padded(client),
        &padded(server),
        &any_interface,
        &no_cookie,
    ]
    .concat();
    let (length, sequence_and_sender) = ((HEADER_BYTES + body.len()) as u32, [0; 8]);
    [
        &length.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &(libc::NLM_F_REQUEST as u16).to_ne_bytes(),
        &sequence_and_sender,
        &body,
    ]
    .concat()
}

fn padded(end: SocketAddr) -> Vec<u8> {
    match end.ip() {
        IpAddr::V4(address) => [&address.octets()[..], &[0; 12]].concat(),
        IpAddr::V6(address) => address.octets().into(),
    }
}
