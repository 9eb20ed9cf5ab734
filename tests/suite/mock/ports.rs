//! Ports for the servers that a test has clause or another program start.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU16, Ordering};

/// Below the range that port 0 draws from, so that no other test takes it meanwhile. The next three are
/// given to no test, since a busy port moves there.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let first = 20_000 + (std::process::id() % 12) as u16 * 1000;
    std::iter::repeat_with(|| first + TAKEN.fetch_add(4, Ordering::SeqCst))
        .find(|port| is_free(*port))
        .unwrap()
}

/// Does not listen: a child that another test is starting would hold the port for a moment.
pub fn is_free(port: u16) -> bool {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, port).into()).is_ok()
}
