//! Judges hosts and addresses by the rules, with no I/O.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::gateway::address::{self, Class};
use crate::home::settings::{HostName, HostPattern, NetworkMode, Rule};
use crate::protocol::guest::HostPorts;

/// What an `allow` rule with no port covers. A `deny` rule with none covers all.
const USUAL_PORTS: [u16; 3] = [22, 80, 443];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub mode: NetworkMode,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Open,
    Audited,
    Allowed(Rule),
    Denied(Rule),
    Unlisted,
    /// Only a rule that names `needs` exactly reaches this address.
    NotPublic {
        address: IpAddr,
        needs: HostName,
    },
}

impl Policy {
    /// Judges a host before it is resolved.
    pub fn judge(&self, host: &HostName, port: u16) -> Verdict {
        if self.mode == NetworkMode::Open {
            return Verdict::Open;
        }
        if let Some(rule) = self.denying(host, port) {
            return Verdict::Denied(rule.clone());
        }
        if let Some(rule) = self.naming(host, port) {
            return Verdict::Allowed(rule.clone());
        }
        let mut spelt_out = address::spelt_out(host).iter();
        if let Some(&address) = spelt_out.find(|address| Class::of(**address) != Class::Public) {
            return Verdict::NotPublic { address, needs: host.clone() };
        }
        match self.allowing(host, port).next() {
            Some(rule) => Verdict::Allowed(rule.clone()),
            None if self.mode == NetworkMode::Audit => Verdict::Audited,
            None => Verdict::Unlisted,
        }
    }

    /// Judges a host together with an address that it resolved to.
    pub fn judge_address(&self, host: &HostName, port: u16, address: IpAddr) -> Verdict {
        let verdict = self.judge(host, port);
        if !verdict.allowed() || verdict == Verdict::Open {
            return verdict;
        }
        let address = address.to_canonical();
        let literal = HostName::Address(address);
        if let Some(rule) = self.denying(&literal, port) {
            return Verdict::Denied(rule.clone());
        }
        if address::spelt_out(host).contains(&address) || self.naming(&literal, port).is_some() {
            return verdict;
        }
        match Class::of(address) {
            Class::Public => verdict,
            Class::Private if self.naming(host, port).is_some() => verdict,
            Class::Private => Verdict::NotPublic { address, needs: host.clone() },
            Class::Loopback | Class::LinkLocal | Class::Reserved => {
                Verdict::NotPublic { address, needs: literal }
            }
        }
    }

    /// Judges a host with its address if that is known, and otherwise alone.
    pub fn judge_known(&self, host: &HostName, port: u16, address: Option<IpAddr>) -> Verdict {
        match address {
            Some(address) => self.judge_address(host, port, address),
            None => self.judge(host, port),
        }
    }

    /// The usual ports and those that a rule names, as far as this host is allowed at them.
    pub fn ports_of(&self, host: &HostName) -> BTreeSet<u16> {
        let named = self.allow.iter().filter(|rule| covers(&rule.host, host));
        let ports = named.filter_map(|rule| rule.port).chain(USUAL_PORTS);
        ports.filter(|port| self.judge(host, *port).allowed()).collect()
    }

    /// The allowed ports of the host's loopback. Each needs a listener inside, since a program
    /// sends nothing for `localhost` to a proxy.
    pub fn host_ports(&self) -> HostPorts {
        let port_of = |rule: &Rule| {
            let (HostPattern::Exact(host), Some(port)) = (&rule.host, rule.port) else {
                return None;
            };
            let is_local = address::spelt_out(host).iter().any(|to| address::LOOPBACK.contains(to));
            (is_local && self.judge(host, port).allowed()).then(|| (port, host.to_string()))
        };
        self.allow.iter().filter_map(port_of).collect()
    }

    fn denying(&self, host: &HostName, port: u16) -> Option<&Rule> {
        (self.deny.iter())
            .find(|rule| covers(&rule.host, host) && rule.port.is_none_or(|only| only == port))
    }

    fn allowing(&self, host: &HostName, port: u16) -> impl Iterator<Item = &Rule> {
        self.allow.iter().filter(move |rule| {
            covers(&rule.host, host)
                && rule.port.map_or(USUAL_PORTS.contains(&port), |only| only == port)
        })
    }

    /// Finds an `allow` rule that names this host exactly, with no wildcard.
    fn naming(&self, host: &HostName, port: u16) -> Option<&Rule> {
        self.allowing(host, port).find(|rule| matches!(rule.host, HostPattern::Exact(_)))
    }
}

fn covers(pattern: &HostPattern, host: &HostName) -> bool {
    match (pattern, host) {
        (HostPattern::Exact(exact), _) => exact == host,
        (HostPattern::Below(parent), HostName::Name(name)) => {
            name.strip_suffix(parent).is_some_and(|labels| labels.ends_with('.'))
        }
        (HostPattern::Below(_), HostName::Address(_)) => false,
    }
}

/// The shortest `allow` rule for this host and port.
pub fn rule_for(host: impl fmt::Display, port: u16) -> String {
    if USUAL_PORTS.contains(&port) { host.to_string() } else { format!("{host}:{port}") }
}

impl Verdict {
    pub fn allowed(&self) -> bool {
        matches!(self, Self::Open | Self::Audited | Self::Allowed(_))
    }

    /// The `allow` rule that would lift this refusal. No rule lifts a `deny` rule.
    pub fn remedy(&self, host: &HostName, port: u16) -> Option<String> {
        match self {
            Self::Unlisted => Some(rule_for(host, port)),
            Self::NotPublic { needs, .. } => Some(rule_for(needs, port)),
            Self::Open | Self::Audited | Self::Allowed(_) | Self::Denied(_) => None,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open => formatter.write_str("the network is open"),
            Self::Audited => formatter.write_str("audit mode allows every public host"),
            Self::Allowed(rule) => write!(formatter, "allowed by the rule {rule}"),
            Self::Denied(rule) => write!(formatter, "denied by the rule {rule}"),
            Self::Unlisted => formatter.write_str("not on the allowlist"),
            Self::NotPublic { address, .. } => {
                write!(formatter, "{address} is a {} address", Class::of(*address))
            }
        }
    }
}
