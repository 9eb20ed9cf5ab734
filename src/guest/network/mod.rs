//! Gives a container that has no way out what looks like an ordinary network.
//!
//! Every packet that is not for the container itself leaves through a device whose other end the
//! guest holds. TCP is turned back to a listener of the guest's, so the kernel does all its work,
//! and UDP is read packet by packet. Either goes to the host with its destination.

#[cfg_attr(not(target_os = "linux"), path = "no_device.rs")]
mod device;
mod packets;
mod tcp;
mod udp;

use std::io;
use std::path::Path;
use std::sync::Arc;

pub use device::{Device, drop_capabilities};

use super::uplink::Uplink;
use crate::protocol::guest::RESOLVER;
use packets::{Contents, IpPacket, MAX_PACKET_BYTES, Unreachable};
use tcp::TcpFlows;
use udp::UdpFlows;

/// Carries the device's packets until the guest ends.
pub fn start(device: Device, uplink: &Uplink) -> io::Result<()> {
    let device = Arc::new(device);
    let tcp = TcpFlows::start(device.clone(), uplink.clone())?;
    let udp = UdpFlows::new(device.clone(), uplink.clone());
    tokio::spawn(carry(device, tcp, udp));
    Ok(())
}

/// Sends the container's look-ups to the device.
pub fn name_resolver() -> io::Result<()> {
    // An image may have a link here, to a file of a service that does not run.
    let file = Path::new("/etc/resolv.conf");
    if file.is_symlink() {
        std::fs::remove_file(file)?;
    }
    std::fs::write(file, format!("nameserver {}\n", RESOLVER.ip()))
        .map_err(|cause| io::Error::other(format!("{}: {cause}", file.display())))
}

async fn carry(device: Arc<Device>, tcp: Arc<TcpFlows>, mut udp: UdpFlows) -> io::Result<()> {
    let mut buffer = vec![0; MAX_PACKET_BYTES];
    loop {
        tokio::task::coop::consume_budget().await;
        let length = device.receive(&mut buffer).await?;
        let Some(packet) = IpPacket::parse(&mut buffer[..length]) else { continue };
        match packet.contents {
            Contents::Tcp(segment) => tcp.handle(packet, segment),
            Contents::Udp => udp.handle(&packet),
            // The host carries no ping, and this way it fails at once.
            Contents::Ping => {
                device.send(&packets::unreachable(
                    packet.flow,
                    packet.quote(),
                    Unreachable::Prohibited,
                ));
            }
        }
    }
}
