//! The hosts that no rule allows: those that wait for the user's answer, and those refused.

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::policy::{Verdict, rule_for};
use crate::control::{AskedHost, Decision};
use crate::gateway::Policy;
use crate::gateway::address::{self, Class};
use crate::home::settings::{HostName, HostPattern, NetworkMode, Rule};

/// How long one connection waits in all, however many questions it raises.
pub const WAIT_LIMIT: Duration = Duration::from_secs(60);
pub const MAX_LISTED: usize = 32;
/// Only a part of a session's connections may wait, so that the rest go on.
const MAX_WAITING: usize = 256;

/// What a connection lacks.
#[derive(Clone, Debug, PartialEq)]
pub struct MissingRule {
    host: HostName,
    port: u16,
    /// The host's address, if it is not public. Allowing a name does not allow such an address, so
    /// the user is asked about it too.
    pub address: Option<(IpAddr, Class)>,
    /// The `allow` rule that would meet it.
    pub rule: String,
}

impl MissingRule {
    /// Returns `None` for what only the settings can allow: a denied host, or a cloud's metadata
    /// service.
    pub fn of(host: &HostName, port: u16, verdict: &Verdict) -> Option<Self> {
        let (address, named) = match verdict {
            Verdict::Unlisted => (None, host),
            Verdict::NotPublic { address, class, needs }
                if matches!(class, Class::Private | Class::Host | Class::Loopback) =>
            {
                (Some((*address, *class)), needs)
            }
            _ => return None,
        };
        // With no port, a rule would open this machine's SSH server as well.
        let rule =
            if address.is_some() { format!("{named}:{port}") } else { rule_for(named, port) };
        Some(Self { host: host.clone(), port, address, rule })
    }

    /// Whether a connection waits for the user's answer in this mode.
    pub fn is_asked_under(&self, mode: NetworkMode) -> bool {
        match mode {
            NetworkMode::Ask => true,
            // A program that dials loopback most likely means a server inside that is not up yet.
            NetworkMode::Audit => self.address.is_some_and(|(_, class)| class != Class::Loopback),
            NetworkMode::Allowlist | NetworkMode::Open => false,
        }
    }
}

/// The rules for one host and port, once the user has granted it these.
pub fn widened(policy: &Policy, grants: &[MissingRule]) -> Policy {
    let mut policy = policy.clone();
    for MissingRule { host, port, address, .. } in grants {
        policy.mode = NetworkMode::Audit;
        let Some((address, _)) = address else { continue };
        let named = match address::spelt_out(host) {
            [] => HostName::Address(*address),
            _ => host.clone(),
        };
        policy.allow.push(Rule { host: HostPattern::Exact(named), port: Some(*port) });
    }
    policy
}

#[derive(Default)]
pub struct Questions {
    state: Mutex<QuestionList>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct QuestionList {
    /// The oldest comes first.
    entries: Vec<OpenQuestion>,
    granted: Vec<MissingRule>,
    /// What the user has refused, and is not asked about again.
    refused: Vec<MissingRule>,
    last_number: u64,
}

struct OpenQuestion {
    number: u64,
    need: MissingRule,
    /// Each connection that waits has a receiver.
    answer: watch::Sender<bool>,
}

/// When it is dropped, it closes its receiver and only then announces that the list has changed.
struct WaitingConnection<'a> {
    answer: Option<watch::Receiver<bool>>,
    changes: &'a watch::Sender<()>,
}

impl Drop for WaitingConnection<'_> {
    fn drop(&mut self) {
        self.answer = None;
        self.changes.send_replace(());
    }
}

impl Questions {
    /// Connections wait only while one of these exists. It changes with [`Self::list`].
    pub fn start_asking(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Lists the hosts that wait, oldest first, and then those that were refused, newest first.
    pub fn list(&self) -> Vec<AskedHost> {
        let describe = |OpenQuestion { number, need, answer, .. }: &OpenQuestion| AskedHost {
            number: *number,
            target: format!("{}:{}", need.host, need.port),
            warning: need.address.map(|(address, class)| match need.host {
                HostName::Address(_) => class.to_string(),
                HostName::Name(_) => format!("{address}, {class}"),
            }),
            waiting: !answer.is_closed(),
        };
        let state = self.state.lock().unwrap();
        let (waiting, refused): (Vec<_>, Vec<_>) =
            state.entries.iter().map(describe).partition(|host| host.waiting);
        waiting.into_iter().chain(refused.into_iter().rev()).collect()
    }

    /// The rule that would answer this question, as `net allow` takes it.
    pub fn rule(&self, number: u64) -> Option<String> {
        let state = self.state.lock().unwrap();
        Some(state.entries.iter().find(|entry| entry.number == number)?.need.rule.clone())
    }

    pub fn decide(&self, number: u64, decision: Decision) {
        let QuestionList { entries, granted, refused, .. } = &mut *self.state.lock().unwrap();
        let Some(index) = entries.iter().position(|entry| entry.number == number) else { return };
        entries[index].answer.send_replace(decision != Decision::Refuse);
        refused.retain(|need| *need != entries[index].need);
        match decision {
            Decision::Refuse => refused.push(entries[index].need.clone()),
            Decision::Once => drop(entries.remove(index)),
            Decision::Session | Decision::Project => granted.push(entries.remove(index).need),
        }
    }

    pub fn granted(&self, host: &HostName, port: u16) -> Vec<MissingRule> {
        let state = self.state.lock().unwrap();
        let own = state.granted.iter().filter(|need| need.host == *host && need.port == port);
        own.cloned().collect()
    }

    pub fn has_granted(&self, host: &HostName) -> bool {
        self.state.lock().unwrap().granted.iter().any(|need| need.host == *host)
    }

    pub fn is_asking(&self) -> bool {
        !self.changes.is_closed()
    }

    /// Takes a host off the list once the rules have come to allow it, unless a connection still
    /// waits for it.
    pub fn forget(&self, host: &HostName, port: u16) {
        self.state.lock().unwrap().entries.retain(|OpenQuestion { need, answer, .. }| {
            need.host != *host || need.port != port || !answer.is_closed()
        });
    }

    /// Lists the need. With a `deadline`, and someone to ask, it waits to hear if it is allowed.
    pub async fn ask(&self, need: &MissingRule, deadline: Option<Instant>) -> bool {
        let wanted = deadline.is_some() && self.is_asking();
        let Some((answer, deadline)) = self.enter(need, wanted).zip(deadline) else { return false };
        let mut waiting = WaitingConnection { answer: Some(answer), changes: &self.changes };
        self.changes.send_replace(());
        let Some(answer) = &mut waiting.answer else { return false };
        matches!(tokio::time::timeout_at(deadline, answer.changed()).await, Ok(Ok(())))
            && *answer.borrow()
    }

    fn enter(&self, need: &MissingRule, wait: bool) -> Option<watch::Receiver<bool>> {
        let QuestionList { entries, last_number, refused, .. } = &mut *self.state.lock().unwrap();
        if entries.iter().all(|entry| entry.need != *need) {
            if entries.len() == MAX_LISTED {
                entries.remove(entries.iter().position(|entry| entry.answer.is_closed())?);
            }
            *last_number += 1;
            let (number, answer) = (*last_number, watch::Sender::new(false));
            entries.push(OpenQuestion { number, need: need.clone(), answer });
        }
        let waiting: usize = entries.iter().map(|entry| entry.answer.receiver_count()).sum();
        let entry = entries.iter().find(|entry| entry.need == *need)?;
        (wait && !refused.contains(need) && waiting < MAX_WAITING).then(|| entry.answer.subscribe())
    }
}
