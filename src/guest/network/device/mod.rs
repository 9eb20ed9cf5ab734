//! The container's `eth0`, whose packets the guest reads and writes.

mod netlink;
mod tun;
mod veth;

use std::io;
use std::os::fd::OwnedFd;

use rustix::thread::{self, CapabilitySet};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::packets::IpPacket;
use crate::protocol::guest::{OWN_V4, OWN_V6};
use netlink::Netlink;
use veth::{Offload, Ring};

const NAME: &str = "eth0";

pub struct Device {
    file: AsyncFd<OwnedFd>,
    /// A veth's packets arrive here. A TUN has none.
    ring: Option<Ring>,
    /// Packets are routed on to other containers, whose links take only small ones.
    is_routed: bool,
}

impl Device {
    /// A veth comes first, since it needs no device file. gVisor has only a TUN.
    pub fn create() -> io::Result<Self> {
        Self::veth().or_else(|no_veth| {
            Self::tun()
                .map_err(|no_tun| io::Error::other(format!("veth: {no_veth}; TUN: {no_tun}")))
        })
    }

    /// For a container that holds other containers.
    pub fn for_router() -> io::Result<Self> {
        Netlink::open()?.bring_up("lo")?;
        Ok(Self { is_routed: true, ..Self::veth()? })
    }

    pub(super) fn veth() -> io::Result<Self> {
        let netlink = Netlink::open()?;
        let (socket, ring) = veth::create(&netlink, NAME)?;
        configure(&netlink, &[(0, 0)])?;
        Self::watch(socket, Some(ring))
    }

    pub(super) fn tun() -> io::Result<Self> {
        let file = tun::create(NAME)?;
        // gVisor takes no default route, so each half of all addresses gets one.
        configure(&Netlink::open()?, &[(0, 1), (0x80, 1)])?;
        Self::watch(file, None)
    }

    #[allow(unsafe_code)]
    fn watch(file: OwnedFd, ring: Option<Ring>) -> io::Result<Self> {
        // SAFETY: it owns the descriptor, which therefore stays open for as long as it is watched.
        Ok(Self {
            file: unsafe { AsyncFd::register_with_interest(file, Interest::READABLE) }?,
            ring,
            is_routed: false,
        })
    }

    /// Waits for the next packet, and gives its length.
    pub async fn receive(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = |file: &OwnedFd| match &self.ring {
            Some(ring) => ring.take(buffer).ok_or(io::ErrorKind::WouldBlock.into()),
            None => Ok(rustix::io::read(file, &mut *buffer)?),
        };
        self.file.async_io(Interest::READABLE, read).await
    }

    /// A packet that cannot be sent is lost, as on any network.
    pub fn send(&self, packet: &[u8]) {
        match self.ring {
            Some(_) => veth::send(self.file.get_ref(), packet, None).ok(),
            None => rustix::io::write(self.file.get_ref(), packet).ok(),
        };
    }

    /// Sends a TCP segment that was redirected. A veth spares the guest summing its data.
    pub fn send_segment(&self, mut packet: IpPacket) {
        if self.ring.is_some() {
            packet.sum_addresses();
            let offload = Offload { tcp_at: packet.header_bytes, may_split: self.is_routed };
            veth::send(self.file.get_ref(), packet.bytes, Some(offload)).ok();
        } else {
            packet.sum_whole();
            self.send(packet.bytes);
        }
    }
}

/// Each route is a prefix, as its first byte and its length in bits.
fn configure(netlink: &Netlink, routes: &[(u8, u8)]) -> io::Result<()> {
    let index = netlink.bring_up(NAME)?;
    let add = |address| {
        netlink.add_address(index, address)?;
        routes.iter().try_for_each(|prefix| netlink.add_route(index, address, *prefix))
    };
    add(OWN_V4.into())?;
    // The kernel may have no IPv6.
    add(OWN_V6.into()).ok();
    Ok(())
}

/// Takes the two capabilities from this process and from all that it will start, root included.
/// Capabilities belong to a thread, and the guest has only one.
pub fn drop_capabilities() -> io::Result<()> {
    let both = CapabilitySet::NET_ADMIN | CapabilitySet::NET_RAW;
    for capability in both.iter() {
        if thread::capability_is_in_bounding_set(capability)? {
            thread::remove_capability_from_bounding_set(capability)?;
        }
    }
    // The kernel takes them out of the ambient set along with these.
    let mut sets = thread::capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        set.remove(both);
    }
    Ok(thread::set_capabilities(None, sets)?)
}
