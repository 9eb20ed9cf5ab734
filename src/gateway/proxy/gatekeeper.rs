//! Decides on each connection, however it came: judges it, asks the user, logs it and dials it.
//!
//! A name is resolved only once it is allowed, so a refused one leaks nothing through DNS. Each
//! address is then judged too, and only those that pass are dialled.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, timeout};

use super::log::NetLogWriter;
use super::policy::{Policy, Verdict, rule_for};
use super::questions::{MissingRule, Questions, WAIT_LIMIT, widened};
use super::reload::LiveRules;
use super::surveyor::Surveyor;
use crate::error::{Error, Result};
use crate::gateway::address::{self, Class, Surroundings, WEB_PORTS};
use crate::gateway::http::{Io, Style, UriTarget};
use crate::gateway::upstream::{DialRoute, UpstreamConnection};
use crate::gateway::{Upstream, inside};
use crate::home::settings::HostName;
use crate::protocol::Link;

const MAX_BLOCKED: usize = 100;
/// Behind a proxy the host's resolver often knows no outside name, and may be slow to say so.
pub const OPTIONAL_LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Gatekeeper {
    pub rules: Arc<LiveRules>,
    pub upstream: Upstream,
    pub log: Option<NetLogWriter>,
    pub questions: Arc<Questions>,
    pub surveyor: Surveyor,
    pub blocked: Mutex<Blocked>,
}

/// What a session was refused, spelt as `net allow` takes it.
#[derive(Clone, Default)]
pub struct Blocked {
    pub hosts: Vec<String>,
    /// The rules that would allow them. A denied host and a metadata service have none.
    pub remedies: Vec<String>,
}

pub enum Failure {
    Refused(Verdict),
    Unreachable(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Unreachable(error)
    }
}

/// A connection that a program wants.
pub struct Attempt<'a> {
    pub target: &'a UriTarget,
    /// The address that the program has chosen, if it looked the name up itself.
    pub address: Option<IpAddr>,
    /// Where a loopback address that no rule names is tried first.
    pub guest: Option<&'a Link>,
}

pub enum Admission {
    Outside(Pass),
    Inside(Box<dyn Io>),
}

pub struct Pass {
    route: DialRoute,
    /// The host's addresses that passed. Behind a proxy there may be none.
    pub addresses: Vec<IpAddr>,
    particulars: Particulars,
}

/// What counts for one connection beside the rules.
#[derive(Clone)]
struct Particulars {
    grants: Vec<MissingRule>,
    surroundings: Surroundings,
}

impl Particulars {
    fn applied_to(&self, policy: &Policy) -> Policy {
        Policy { surroundings: self.surroundings.clone(), ..widened(policy, &self.grants) }
    }
}

pub struct OpenConnection {
    pub io: Box<dyn Io>,
    pub route: DialRoute,
    /// Ends when a change of the rules refuses the connection.
    pub allowed: BoxFuture<'static, ()>,
}

impl Gatekeeper {
    pub async fn connect(&self, attempt: Attempt<'_>) -> Result<OpenConnection, Failure> {
        let target = attempt.target;
        let mut pass = match self.admit(attempt).await? {
            Admission::Outside(pass) => pass,
            Admission::Inside(io) => return Ok(OpenConnection::inside(io)),
        };
        let mut connected = self.upstream.connect(target, &pass.route).await;
        // A company's proxy often tunnels only to port 443, and ssh on the host does not use it either.
        let is_unusual = target.style == Style::Tunnel && target.port != 443;
        if connected.is_err() && matches!(pass.route, DialRoute::Proxy(_)) && is_unusual {
            pass.route = DialRoute::Direct(pass.addresses.clone());
            connected = self.upstream.connect(target, &pass.route).await.or(connected);
        }
        let UpstreamConnection { io, address } = connected?;
        let allowed = Box::pin(self.while_allowed(target, address, &pass));
        Ok(OpenConnection { io, route: pass.route, allowed })
    }

    pub fn while_allowed(
        &self,
        target: &UriTarget,
        address: Option<IpAddr>,
        pass: &Pass,
    ) -> impl Future<Output = ()> + use<> {
        let (host, port, particulars) =
            (target.host.clone(), target.port, pass.particulars.clone());
        self.rules.clone().hold_while(move |policy| {
            particulars.applied_to(policy).judge_known(&host, port, address).allowed()
        })
    }

    pub async fn admit(&self, attempt: Attempt<'_>) -> Result<Admission, Failure> {
        let UriTarget { host, port, .. } = attempt.target;
        let (port, deadline) = (*port, Instant::now() + WAIT_LIMIT);
        let mut particulars = self.particulars(host, port).await?;
        loop {
            let policy = self.rules.current().await;
            // A client must not be able to hide a lookup by hanging up during it.
            let hang_up = OnHangUp::new(|| drop(self.record(host, Some(port), true)));
            let routed = self.route(&policy, &mut particulars, &attempt).await;
            hang_up.dismiss();
            if let Err(Failure::Refused(Verdict::NotPublic { address, .. })) = &routed
                && address.is_loopback()
                && let Some(guest) = attempt.guest
                && let Some(stream) = inside::dial(guest, (*address, port).into()).await
            {
                return Ok(Admission::Inside(Box::new(stream)));
            }
            self.record(host, Some(port), !matches!(routed, Err(Failure::Refused(_)))).await;
            let Err(Failure::Refused(verdict)) = routed else {
                self.questions.forget(host, port);
                let (route, addresses) = routed?;
                return Ok(Admission::Outside(Pass { route, addresses, particulars }));
            };
            // The host goes on the receipt also if its client gives up before the user answers.
            let refusal = OnHangUp::new(|| self.note_blocked(host, port, &verdict));
            let Some(need) = MissingRule::of(host, port, &verdict) else {
                return Err(Failure::Refused(verdict.clone()));
            };
            // The user may have answered while the log was written.
            let lately = self.questions.granted(host, port).contains(&need)
                && !particulars.grants.contains(&need);
            let deadline = need.is_asked_under(policy.mode).then_some(deadline);
            let answer = async { lately || self.questions.ask(&need, deadline).await };
            let address = need.address.map(|(address, _)| address);
            let unchanged = |now: &Policy| {
                particulars.applied_to(now).judge_known(host, port, address) == verdict
            };
            let allowed = tokio::select! {
                biased;
                allowed = answer => Some(allowed),
                () = self.rules.clone().hold_while(unchanged) => None,
            };
            match allowed {
                Some(true) => particulars.grants.push(need),
                Some(false) => return Err(Failure::Refused(verdict.clone())),
                // The rules have changed, so it is judged again.
                None => {}
            }
            refusal.dismiss();
        }
    }

    /// Which host a connection to an address is for. `names` gives those that led the session there,
    /// latest first. It is called after the waits, so that a waiting connection holds no list.
    pub async fn choose_host(
        &self,
        names: impl FnOnce() -> Vec<HostName>,
        address: IpAddr,
        port: u16,
    ) -> Result<HostName> {
        let surroundings = self.surveyor.surroundings().await?;
        let policy = Policy { surroundings, ..Policy::clone(&*self.rules.current().await) };
        let (literal, mut best) = (HostName::Address(address), None);
        for name in names() {
            let verdict = match &self.questions.granted(&name, port)[..] {
                [] => policy.judge_address(&name, port, address),
                grants => widened(&policy, grants).judge_address(&name, port, address),
            };
            match verdict {
                _ if verdict.allowed() => return Ok(name),
                // Only the address is in the way, so this name is the nearest to being allowed.
                Verdict::NotPublic { .. } if !matches!(best, Some((_, true))) => {
                    best = Some((name, true))
                }
                _ => best = best.or(Some((name, false))),
            }
        }
        match best {
            Some((name, _)) if !matches!(policy.judge(&literal, port), Verdict::Allowed(_)) => {
                Ok(name)
            }
            _ => Ok(literal),
        }
    }

    /// A look-up names no port, so a refused one is taken for a connection for HTTPS.
    pub async fn refuse_name(&self, host: &HostName) {
        let verdict = self.rules.current().await.judge(host, 443);
        self.note_blocked(host, 443, &verdict);
        if let Some(need) = MissingRule::of(host, 443, &verdict) {
            self.questions.ask(&need, None).await;
        }
        self.record(host, None, false).await;
    }

    /// Queues an entry in the log at once. The future waits a moment for it.
    pub fn record(
        &self,
        host: &HostName,
        port: Option<u16>,
        allowed: bool,
    ) -> impl Future<Output = ()> + use<> {
        let written = self.log.as_ref().map(|log| log.record(host, port, allowed));
        async {
            if let Some(written) = written {
                written.await;
            }
        }
    }

    fn note_blocked(&self, host: &HostName, port: u16, verdict: &Verdict) {
        let Blocked { hosts, remedies } = &mut *self.blocked.lock().unwrap();
        let remedy = MissingRule::of(host, port, verdict).map(|need| need.rule);
        for (list, item) in [(hosts, Some(rule_for(host, port))), (remedies, remedy)] {
            if let Some(item) = item
                && list.len() < MAX_BLOCKED
                && !list.contains(&item)
            {
                list.push(item);
            }
        }
    }

    async fn particulars(&self, host: &HostName, port: u16) -> Result<Particulars> {
        let mut surroundings = self.surveyor.surroundings().await?;
        surroundings.proxies = self.upstream.proxies_at(port).await;
        Ok(Particulars { grants: self.questions.granted(host, port), surroundings })
    }

    /// The way to the host, and those of its addresses that pass.
    async fn route(
        &self,
        rules: &Policy,
        particulars: &mut Particulars,
        &Attempt { target, address, .. }: &Attempt<'_>,
    ) -> Result<(DialRoute, Vec<IpAddr>), Failure> {
        let (UriTarget { host, port, .. }, mut policy) = (target, particulars.applied_to(rules));
        let verdict = policy.judge(host, *port);
        if !verdict.allowed() {
            return Err(Failure::Refused(verdict));
        }
        let (proxy, lookup) = (self.upstream.proxy_for(target), self.upstream.resolve(host));
        let mut addresses = Vec::from_iter(address);
        if proxy.is_some() {
            // It is sent the name, whichever address the program has chosen.
            if let Ok(Ok(all)) = timeout(OPTIONAL_LOOKUP_TIMEOUT, lookup).await {
                addresses.extend(all);
            }
        } else if address.is_none() {
            addresses = lookup.await?;
        }
        let may_be_front = |address: &IpAddr| {
            let verdict = policy.judge_address(host, *port, *address);
            matches!(verdict, Verdict::NotPublic { class: Class::Private, .. })
                && WEB_PORTS.contains(port)
                && address::spelt_out(host).is_empty()
        };
        if addresses.iter().any(may_be_front) {
            particulars.surroundings.fronts = self.surveyor.fronts(&self.upstream, rules).await;
            policy = particulars.applied_to(rules);
        }
        let judge = |address: &IpAddr| policy.judge_address(host, *port, *address);
        let (mut passed, refused): (Vec<_>, Vec<_>) =
            addresses.into_iter().partition(|address| judge(address).allowed());
        // A proxy picks the address itself, so behind one all that are known here must pass.
        if let Some(first) = refused.first()
            && (passed.is_empty() || proxy.is_some())
        {
            return Err(Failure::Refused(judge(first)));
        }
        passed.retain(|passed| address.is_none_or(|chosen| chosen == *passed));
        Ok((proxy.map_or(DialRoute::Direct(passed.clone()), DialRoute::Proxy), passed))
    }
}

impl OpenConnection {
    /// No rule applies to a server in the session's own container.
    pub fn inside(io: Box<dyn Io>) -> Self {
        Self { io, route: DialRoute::Direct(Vec::new()), allowed: Box::pin(std::future::pending()) }
    }
}

/// Runs its action if it is dropped before it is dismissed, as it is when a client hangs up.
struct OnHangUp<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> OnHangUp<F> {
    fn new(action: F) -> Self {
        Self(Some(action))
    }

    fn dismiss(mut self) {
        self.0 = None;
    }
}

impl<F: FnOnce()> Drop for OnHangUp<F> {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}

/// Does the work until it is over, or `end` is.
pub async fn until(end: impl Future, work: impl Future) {
    tokio::select! {
        biased;
        _ = end => {}
        _ = work => {}
    }
}
