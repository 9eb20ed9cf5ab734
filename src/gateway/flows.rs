//! Serves what the guest has caught on the container's network: TCP and UDP, each with an address.

use std::net::{IpAddr, SocketAddr};

use super::http::{Style, UriTarget};
use super::names::given::is_made_up;
use super::names::read_query;
use super::proxy::gatekeeper::{Admission, Attempt, OpenConnection, until};
use super::{GatewayState, HttpService};
use crate::home::settings::{HostName, NetworkMode};
use crate::protocol::guest::{Channel, RESOLVER};
use crate::protocol::{Stream, datagrams, join, packet};

impl GatewayState {
    pub(super) async fn carry_tcp(&self, to: SocketAddr, mut stream: Stream) -> Option<()> {
        if to == RESOLVER {
            packet::send(&mut stream, &true).await.ok()?;
            loop {
                let query = read_query(&mut stream).await?;
                let _place = self.budget.place_for(&Channel::Lookup).await;
                self.answer_lookup(query, &mut stream, u16::MAX.into()).await?;
            }
        }
        let (target, address) = self.target_of(to).await?;
        if let Some(secrets) = &self.secrets
            && address.is_none_or(|address| target.host == HostName::Address(address))
            && secrets.has_origin(&target)
        {
            packet::send(&mut stream, &true).await.ok()?;
            return Box::pin(secrets.clone().serve(stream, target.port, Some(target.host))).await;
        }
        // A tool may have the company's proxy in its own settings. Dialling that would open all that
        // it reaches, so the session's proxy answers in its place, and then uses it.
        let gatekeeper = self.gatekeeper()?;
        if gatekeeper.upstream.is_proxy(&target)
            && gatekeeper.rules.current().await.mode == NetworkMode::Audit
        {
            packet::send(&mut stream, &true).await.ok()?;
            Box::pin(self.serve_http(HttpService::Proxy, stream, None)).await;
            return Some(());
        }
        let attempt = Attempt { target: &target, address, guest: None };
        let connected = unless_closed(&stream, gatekeeper.connect(attempt)).await?;
        packet::send(&mut stream, &connected.is_ok()).await.ok()?;
        let OpenConnection { io, allowed, .. } = connected.ok()?;
        until(allowed, join(stream, io)).await;
        Some(())
    }

    pub(super) async fn carry_udp(&self, to: SocketAddr, stream: Stream) -> Option<()> {
        let (gatekeeper, (target, address)) = (self.gatekeeper()?, self.target_of(to).await?);
        let admitting = gatekeeper.admit(Attempt { target: &target, address, guest: None });
        let Ok(Admission::Outside(pass)) = unless_closed(&stream, admitting).await? else {
            return None;
        };
        // Nothing tells whether an address works, and IPv4 is the more likely to.
        let address = *pass.addresses.iter().min_by_key(|address| address.is_ipv6())?;
        let socket = datagrams::socket_to((address, target.port).into()).await.ok()?;
        let copying = datagrams::join(stream, socket);
        until(gatekeeper.while_allowed(&target, Some(address), &pass), copying).await;
        Some(())
    }

    /// The host that the program meant, and its address unless that was made up.
    async fn target_of(&self, to: SocketAddr) -> Option<(UriTarget, Option<IpAddr>)> {
        let (address, port) = (to.ip().to_canonical(), to.port());
        let names = || self.given.lock().unwrap().names_of(address);
        let (host, address) = if is_made_up(address)
            && let Some(name) = names().pop()
        {
            (name, None)
        } else {
            (self.gatekeeper()?.choose_host(names, address, port).await.ok()?, Some(address))
        };
        Some((UriTarget { host, port, style: Style::Tunnel }, address))
    }
}

async fn unless_closed<T>(stream: &Stream, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! { biased; done = work => Some(done), () = stream.closed() => None }
}
