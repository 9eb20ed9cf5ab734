//! Finds out whether a connection over loopback comes from the server's own user.
//!
//! TCP carries no such fact, but the other end is a socket on this machine, and that has an owner.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod lsof;

use std::io;
use std::net::{IpAddr, SocketAddr};

use tokio::net::{TcpListener, TcpStream};

#[cfg(target_os = "linux")]
use self::linux::is_owned_by;
#[cfg(not(target_os = "linux"))]
use self::lsof::is_owned_by;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    OwnUser,
    /// Another user, or one that is not known.
    Anyone,
}

/// A connection, as the client's socket has it.
#[derive(Clone, Copy, PartialEq)]
struct Ends {
    client: SocketAddr,
    server: SocketAddr,
}

impl Caller {
    pub async fn of(accepted: &TcpStream) -> Self {
        match is_own(accepted).await {
            Ok(true) => Self::OwnUser,
            Ok(false) => Self::Anyone,
            Err(cause) => {
                tracing::debug!("cannot find out which user is calling: {cause}");
                Self::Anyone
            }
        }
    }
}

/// Tries a connection of its own, so that a server which would refuse everyone does not start.
pub async fn check_callers_are_known(address: IpAddr, key_variable: &str) -> Result<()> {
    let trial = async {
        let listener = TcpListener::bind((address, 0)).await?;
        let _client = TcpStream::connect(listener.local_addr()?).await?;
        is_own(&listener.accept().await?.0).await
    };
    let cause = match trial.await {
        Ok(true) => return Ok(()),
        Ok(false) => "the system names no owner".into(),
        Err(cause) => cause.to_string(),
    };
    Err(Error::new(format!("cannot tell which user a connection comes from: {cause}"))
        .hint(format!("set {key_variable} to a secret that clients must send")))
}

async fn is_own(accepted: &TcpStream) -> io::Result<bool> {
    let ends = Ends::new(accepted.peer_addr()?, accepted.local_addr()?);
    is_owned_by(ends, rustix::process::geteuid().as_raw()).await
}

impl Ends {
    /// An IPv6 socket can have an IPv4 connection, and then spells its addresses in its own way.
    fn new(client: SocketAddr, server: SocketAddr) -> Self {
        let plain = |end: SocketAddr| SocketAddr::new(end.ip().to_canonical(), end.port());
        Self { client: plain(client), server: plain(server) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The answers of this system's own way, and of lsof.
    async fn answers(ends: Ends, uid: u32) -> [bool; 2] {
        [is_owned_by(ends, uid).await.unwrap(), lsof::is_owned_by(ends, uid).await.unwrap()]
    }

    #[tokio::test]
    #[ignore = "needs the tools of tests/run"]
    async fn only_the_clients_own_open_socket_names_the_owner() {
        let uid = rustix::process::geteuid().as_raw();
        for (bound, dialled) in
            [("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("127.0.0.1", "::ffff:127.0.0.1")]
        {
            let listener = TcpListener::bind((bound, 0)).await.unwrap();
            let server = listener.local_addr().unwrap();
            let client = TcpStream::connect((dialled, server.port())).await.unwrap();
            let (_accepted, peer) = listener.accept().await.unwrap();
            let ends = Ends::new(peer, server);
            assert_eq!(answers(ends, uid).await, [true; 2], "{dialled}");
            assert_eq!(answers(ends, uid + 1).await, [false; 2], "{dialled}");
            // A socket that only listens at the client's address is not the client's.
            assert_eq!(answers(Ends::new(server, server), uid).await, [false; 2], "{dialled}");
            drop(client);
            assert_eq!(answers(ends, uid).await, [false; 2], "{dialled}");
        }
    }
}
