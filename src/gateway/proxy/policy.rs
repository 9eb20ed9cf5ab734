//! Judges hosts and addresses by the rules, with no I/O.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::gateway::address::{self, Class, Surroundings};
use crate::home::settings::{HostName, HostPattern, NetworkMode, Rule};

/// What an `allow` rule with no port covers. A `deny` rule with none covers all.
const USUAL_PORTS: [u16; 3] = [22, 80, 443];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub mode: NetworkMode,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// It is filled in for each connection.
    #[serde(skip)]
    pub surroundings: Surroundings,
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
        class: Class,
        needs: HostName,
    },
}

impl Policy {
    pub fn new(mode: NetworkMode, allow: Vec<Rule>, deny: Vec<Rule>) -> Self {
        Self { mode, allow, deny, surroundings: Surroundings::default() }
    }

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
        for &address in address::spelt_out(host) {
            let class = self.surroundings.class_of(address);
            if class != Class::Public {
                return Verdict::NotPublic { address, class, needs: host.clone() };
            }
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
        match self.surroundings.class_of(address) {
            Class::Public => verdict,
            Class::Private if self.naming(host, port).is_some() => verdict,
            Class::Private if self.surroundings.fronts_internet(address, port) => verdict,
            class @ Class::Private => Verdict::NotPublic { address, class, needs: host.clone() },
            class => Verdict::NotPublic { address, class, needs: literal },
        }
    }

    /// Judges a host with its address if that is known, and otherwise alone.
    pub fn judge_known(&self, host: &HostName, port: u16, address: Option<IpAddr>) -> Verdict {
        match address {
            Some(address) => self.judge_address(host, port, address),
            None => self.judge(host, port),
        }
    }

    /// Whether this host is allowed at any port.
    pub fn allows_name(&self, host: &HostName) -> bool {
        if self.mode == NetworkMode::Audit {
            return !self.denies_name(host);
        }
        let named = self.allow.iter().filter(|rule| covers(&rule.host, host));
        let mut ports = named.filter_map(|rule| rule.port).chain(USUAL_PORTS);
        ports.any(|port| self.judge(host, port).allowed())
    }

    /// Whether this host is denied at every port.
    pub fn denies_name(&self, host: &HostName) -> bool {
        self.deny.iter().any(|rule| rule.port.is_none() && covers(&rule.host, host))
    }

    /// The allowed ports of the host's loopback, with how each rule spells it. Each needs a listener inside, since a program
    /// sends nothing for `localhost` to a proxy.
    pub fn host_ports(&self) -> BTreeMap<u16, HostName> {
        let port_of = |rule: &Rule| {
            let (HostPattern::Exact(host), Some(port)) = (&rule.host, rule.port) else {
                return None;
            };
            let is_local = address::spelt_out(host).iter().any(|to| address::LOOPBACK.contains(to));
            (is_local && self.judge(host, port).allowed()).then(|| (port, host.clone()))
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
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open => formatter.write_str("the network is open"),
            Self::Audited => formatter.write_str("audit mode allows every public host"),
            Self::Allowed(rule) => write!(formatter, "allowed by the rule {rule}"),
            Self::Denied(rule) => write!(formatter, "denied by the rule {rule}"),
            Self::Unlisted => formatter.write_str("not on the allowlist"),
            Self::NotPublic { address, class, .. } => write!(formatter, "{address} is {class}"),
        }
    }
}
