//! Answers a container's look-ups. Only a query for an allowed name leaves the host.

pub mod given;
pub mod relay;
pub mod wire;

use std::io;

use tokio::time::timeout;

use super::address::{self, Class};
use super::http::{Style, UriTarget};
use super::proxy::gatekeeper::{Gatekeeper, OPTIONAL_LOOKUP_TIMEOUT};
use super::{GatewayState, inside};
use crate::home::settings::{HostName, NetworkMode};
use crate::protocol::packet::{receive_datagram, send_datagram};
use crate::protocol::{Link, Stream};
use wire::{DnsAnswer, DnsQuery, TYPE_A, TYPE_AAAA};

/// A name server chooses how many there are, and each is remembered.
const MAX_ADDRESSES: usize = 64;

pub(super) async fn read_query(stream: &mut Stream) -> Option<DnsQuery> {
    DnsQuery::parse(&receive_datagram(stream).await.ok()?)
}

impl GatewayState {
    /// The reply has at most `limit` bytes.
    pub(super) async fn answer_lookup(
        &self,
        query: DnsQuery,
        stream: &mut Stream,
        limit: usize,
    ) -> Option<()> {
        let answer = self.answer(self.gatekeeper()?, &query, stream.link()).await;
        send_datagram(stream, &query.reply(answer, limit)).await.ok()
    }

    async fn answer(&self, gatekeeper: &Gatekeeper, query: &DnsQuery, guest: &Link) -> DnsAnswer {
        let Some(host @ HostName::Name(_)) = HostName::parse(&query.name) else {
            return DnsAnswer::NoSuchName;
        };
        if let local @ [_, ..] = address::spelt_out(&host) {
            return DnsAnswer::Addresses(local.into());
        }
        // This is the container's host name, for a program that does not read /etc/hosts.
        if !query.name.contains('.')
            && let Some(own) = inside::own_address(guest, &host).await
        {
            return DnsAnswer::Addresses(vec![own]);
        }
        let policy = gatekeeper.rules.current().await;
        let is_allowed = policy.allows_name(&host)
            || (gatekeeper.questions.has_granted(&host) && !policy.denies_name(&host));
        if query.name.ends_with("in-addr.arpa") || query.name.ends_with("ip6.arpa") {
            // Many programs try these in passing, so a refusal is no news. And the names of the
            // user's own machines are not the session's to list.
            let surroundings = gatekeeper.surveyor.surroundings().await;
            let class = query.reversed_address().zip(surroundings.ok());
            if !is_allowed || class.is_none_or(|(to, around)| around.class_of(to) != Class::Public)
            {
                return DnsAnswer::NoSuchName;
            }
        }
        let wants_address = matches!(query.kind, TYPE_A | TYPE_AAAA);
        let has_secret = self.secrets.as_ref().is_some_and(|it| it.serves_name(&host, &policy));
        let can_be_asked = policy.mode == NetworkMode::Ask
            && gatekeeper.questions.is_asking()
            && !policy.denies_name(&host);
        // Many names can share an address, but a secret's host and a question need the exact one.
        if (has_secret && wants_address) || (!is_allowed && (has_secret || can_be_asked)) {
            return self.make_up_address(&host);
        }
        if !is_allowed {
            gatekeeper.refuse_name(&host).await;
            return DnsAnswer::NoSuchName;
        }
        gatekeeper.record(&host, None, true).await;
        match query.kind {
            _ if wants_address => self.find_addresses(gatekeeper, host).await,
            // These ask for a whole zone, or for all that a server has.
            128..=255 => DnsAnswer::Addresses(Vec::new()),
            _ => relay::ask(&(gatekeeper.upstream.name_servers)(), query).await,
        }
    }

    async fn find_addresses(&self, gatekeeper: &Gatekeeper, host: HostName) -> DnsAnswer {
        let target = UriTarget { host, port: 443, style: Style::Tunnel };
        let lookup = gatekeeper.upstream.look_up(&target.host);
        let found = if gatekeeper.upstream.proxy_for(&target).is_none() {
            lookup.await
        } else {
            match timeout(OPTIONAL_LOOKUP_TIMEOUT, lookup).await {
                Ok(Ok(addresses)) if !addresses.is_empty() => Ok(addresses),
                // The company's proxy may know the name.
                _ => return self.make_up_address(&target.host),
            }
        };
        match found {
            Ok(mut addresses) => {
                addresses.truncate(MAX_ADDRESSES);
                self.given.lock().unwrap().note(&target.host, &addresses);
                DnsAnswer::Addresses(addresses)
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => DnsAnswer::NoSuchName,
            Err(_) => DnsAnswer::Failure,
        }
    }

    fn make_up_address(&self, host: &HostName) -> DnsAnswer {
        DnsAnswer::Addresses(vec![self.given.lock().unwrap().make_up(host)])
    }
}
