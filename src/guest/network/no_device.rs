//! Stands in for `device/` where clause is built for a system that cannot be a guest.

use std::io;

use super::packets::IpPacket;

pub struct Device;

impl Device {
    pub fn create() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub async fn receive(&self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn send(&self, _: &[u8]) {}

    pub fn send_segment(&self, _: IpPacket) {}
}

pub fn drop_capabilities() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
