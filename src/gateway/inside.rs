//! Leads a program that asks the proxy for a server in its own container back to that server.

use std::net::{IpAddr, SocketAddr};

use serde::de::DeserializeOwned;

use super::address;
use crate::home::settings::HostName;
use crate::protocol::guest::{GuestRequest, is_own_address};
use crate::protocol::{Link, Stream, packet};

const MAX_ANSWER_BYTES: usize = 64;

/// The address of a host that can only mean the container. `localhost` and 127.0.0.1 are not among
/// them, since a rule can make those mean the host.
pub async fn own_address(guest: &Link, host: &HostName) -> Option<IpAddr> {
    match address::spelt_out(host) {
        [] => ask(guest, &GuestRequest::FindOwn(host.to_string())).await?.0,
        [address, ..] => (is_own_address(*address) && !address.is_loopback()).then_some(*address),
    }
}

/// `None` if nothing listens there.
pub async fn dial(guest: &Link, address: SocketAddr) -> Option<Stream> {
    let (is_connected, stream): (bool, _) = ask(guest, &GuestRequest::DialOwn(address)).await?;
    is_connected.then_some(stream)
}

async fn ask<T: DeserializeOwned>(guest: &Link, request: &GuestRequest) -> Option<(T, Stream)> {
    let mut stream = guest.open();
    packet::send(&mut stream, request).await.ok()?;
    Some((packet::receive(&mut stream, MAX_ANSWER_BYTES).await.ok()?, stream))
}
