//! A pair of veth devices. The container has one, and the guest reads the other with a packet socket.

use std::io::{self, IoSlice};
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::mm::{MapFlags, ProtFlags};
use rustix::net::{AddressFamily, SocketFlags, SocketType};

use super::netlink::Netlink;
use crate::guest::network::packets::{MAX_PACKET_BYTES, TCP_CHECKSUM_AT};

const PEER_NAME: &str = "peer0";
/// The container's. Its own frames carry it as their destination too, so the peer ignores them.
const HARDWARE_ADDRESS: [u8; 6] = [2, 0, 0, 0, 0, 2];
const ETHERNET_BYTES: usize = 14;
/// The MTU leaves room in a frame for the headers that the kernel puts before a packet.
const FRAME_BYTES: usize = MAX_PACKET_BYTES;
const FRAMES: usize = 256;
const SMALLEST_MTU: usize = 1280;
/// With the longest headers, this much data still fits that.
const PIECE_BYTES: u16 = 1180;

/// Where the kernel puts the peer's packets. A socket's own queue is too short for a user without
/// privilege, and would lose many.
pub struct Ring {
    frames: NonNull<u8>,
    next: Mutex<usize>,
}

// SAFETY: the mapping is never removed, and `next` lets only one thread at a time use it.
#[allow(unsafe_code)]
unsafe impl Send for Ring {}
#[allow(unsafe_code)]
unsafe impl Sync for Ring {}

pub fn create(netlink: &Netlink, name: &str) -> io::Result<(OwnedFd, Ring)> {
    // The socket comes first, so that a runtime without one is left with no half-made device.
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = rustix::net::socket_with(AddressFamily::PACKET, SocketType::RAW, flags, None)?;
    set_option(&socket, libc::PACKET_VNET_HDR, &1)?;
    set_option(&socket, libc::PACKET_VERSION, &(libc::tpacket_versions::TPACKET_V2 as i32))?;
    let ring = Ring::map(&socket)?;
    netlink.add_veth(name, HARDWARE_ADDRESS, PEER_NAME)?;
    bind(&socket, netlink.bring_up(PEER_NAME)?)?;
    Ok((socket, ring))
}

/// What the kernel is to do for a TCP segment whose checksum covers only its addresses so far.
pub struct Offload {
    pub tcp_at: usize,
    /// The kernel may cut it into pieces that fit any link, where it would otherwise refuse to route it.
    pub may_split: bool,
}

pub fn send(socket: &OwnedFd, packet: &[u8], wanted: Option<Offload>) -> rustix::io::Result<usize> {
    let is_v4 = packet[0] >> 4 == 4;
    // This is a `virtio_net_hdr`: flags, three fields for segmenting, and where the checksum is.
    let mut offload = [0; 10];
    if let Some(Offload { tcp_at, may_split }) = wanted {
        const NEEDS_CHECKSUM: u8 = 1;
        const SPLIT_V4: u8 = 1;
        const SPLIT_V6: u8 = 4;
        offload[0] = NEEDS_CHECKSUM;
        offload[6..8].copy_from_slice(&((ETHERNET_BYTES + tcp_at) as u16).to_ne_bytes());
        offload[8..].copy_from_slice(&(TCP_CHECKSUM_AT as u16).to_ne_bytes());
        if may_split && packet.len() > SMALLEST_MTU {
            offload[1] = if is_v4 { SPLIT_V4 } else { SPLIT_V6 };
            offload[4..6].copy_from_slice(&PIECE_BYTES.to_ne_bytes());
        }
    }
    let kind = (if is_v4 { libc::ETH_P_IP } else { libc::ETH_P_IPV6 } as u16).to_be_bytes();
    let parts = [&offload[..], &HARDWARE_ADDRESS, &HARDWARE_ADDRESS, &kind, packet];
    rustix::io::writev(socket, &parts.map(IoSlice::new))
}

#[allow(unsafe_code)]
impl Ring {
    fn map(socket: &OwnedFd) -> io::Result<Self> {
        let (size, count) = (FRAME_BYTES as u32, FRAMES as u32);
        let request = libc::tpacket_req {
            tp_block_size: size,
            tp_block_nr: count,
            tp_frame_size: size,
            tp_frame_nr: count,
        };
        set_option(socket, libc::PACKET_RX_RING, &request)?;
        let (anywhere, access) = (std::ptr::null_mut(), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the kernel picks the address, so no other memory is replaced.
        let start = unsafe {
            rustix::mm::mmap(anywhere, FRAMES * FRAME_BYTES, access, MapFlags::SHARED, socket, 0)?
        };
        let frames = NonNull::new(start.cast()).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Self { frames, next: Mutex::default() })
    }

    /// Copies the next packet out, if there is one, and gives its length.
    pub fn take(&self, buffer: &mut [u8]) -> Option<usize> {
        let mut next = self.next.lock().unwrap();
        // SAFETY: the frame is in the mapping and aligned, and starts with its status.
        let frame = unsafe { self.frames.add(*next * FRAME_BYTES) };
        let status = unsafe { AtomicU32::from_ptr(frame.cast().as_ptr()) };
        if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
            return None;
        }
        // SAFETY: with that status, the kernel leaves the frame alone until it is given back.
        let header = unsafe { frame.cast::<libc::tpacket2_hdr>().read() };
        let bytes = unsafe { std::slice::from_raw_parts(frame.as_ptr(), FRAME_BYTES) };
        let start = usize::from(header.tp_mac);
        let packet = bytes.get(start + ETHERNET_BYTES..start + header.tp_snaplen as usize);
        let packet = packet.unwrap_or_default();
        buffer[..packet.len()].copy_from_slice(packet);
        let length = packet.len();
        status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
        *next = (*next + 1) % FRAMES;
        Some(length)
    }
}

#[allow(unsafe_code)]
fn set_option<T>(socket: &OwnedFd, option: i32, value: &T) -> io::Result<()> {
    let (value, size) = (std::ptr::from_ref(value).cast(), size_of::<T>() as u32);
    // SAFETY: the value has this size, and outlives the call.
    succeeded(unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_PACKET, option, value, size)
    })
}

#[allow(unsafe_code)]
fn bind(socket: &OwnedFd, index: u32) -> io::Result<()> {
    let address = libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
        sll_ifindex: index as i32,
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    };
    let size = size_of_val(&address) as u32;
    // SAFETY: the address has this size, and outlives the call.
    succeeded(unsafe { libc::bind(socket.as_raw_fd(), (&raw const address).cast(), size) })
}

fn succeeded(result: i32) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
