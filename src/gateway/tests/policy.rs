use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::rig::policy;
use crate::gateway::Policy;
use crate::gateway::address::{Class, Surroundings};
use crate::gateway::proxy::policy::Verdict;
use crate::gateway::proxy::questions::MissingRule;
use crate::home::settings::NetworkMode::{Allowlist, Audit, Open};
use crate::home::settings::{HostName, Rule};

fn name(text: &str) -> HostName {
    HostName::parse(text).unwrap()
}

#[test]
fn addresses_fall_in_their_classes() {
    let table = [
        (Class::Public, "1.1.1.1 9.255.255.255 172.15.0.1 172.32.0.1 100.63.0.1 100.128.0.1"),
        (Class::Public, "2606:4700::1 64:ff9b::101:101 2002:101:101::1 ::ffff:1.1.1.1"),
        (Class::Private, "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.19.0.1"),
        (Class::Private, "fc00::1 fdff::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:c0a8:101::"),
        (Class::Loopback, "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1"),
        (Class::LinkLocal, "169.254.169.254 fe80::1 febf::1 ::ffff:169.254.0.1 2002:a9fe:a9fe::"),
        (Class::Reserved, "224.0.0.1 255.255.255.255 100.100.100.200 168.63.129.16 192.0.0.192"),
        (Class::Reserved, "fd00:42::42 fd00:a9fe:a9fe::1 fd00:c1::a9fe:a9fe"),
        (Class::Reserved, "ff02::1 fd00:ec2::254 ::127.0.0.1 2001::1 100::1"),
    ];
    for (class, addresses) in table {
        for address in addresses.split(' ') {
            assert_eq!(Class::of(address.parse().unwrap()), class, "{address}");
        }
    }
}

#[test]
fn names_are_judged_with_a_reason() {
    let allow = ["example.com", "*.wild.com", "db.com:5432", "*.localhost", "localhost:3000"];
    let policy = policy(Allowlist, &allow, &["bad.wild.com", "example.com:22"]);
    for (host, port, reason) in [
        ("EXAMPLE.com.", 443, "allowed by the rule example.com"),
        ("example.com", 8443, "not on the allowlist"),
        ("example.com", 22, "denied by the rule example.com:22"),
        ("www.example.com", 443, "not on the allowlist"),
        ("a.b.wild.com", 22, "allowed by the rule *.wild.com"),
        ("wild.com", 443, "not on the allowlist"),
        ("notwild.com", 443, "not on the allowlist"),
        ("bad.wild.com", 9999, "denied by the rule bad.wild.com"),
        ("db.com", 5432, "allowed by the rule db.com:5432"),
        ("db.com", 443, "not on the allowlist"),
        ("localhost", 3000, "allowed by the rule localhost:3000"),
        ("app.localhost", 80, "127.0.0.1 is a loopback address"),
        ("[::ffff:10.0.0.1]", 80, "10.0.0.1 is a private address"),
    ] {
        assert_eq!(policy.judge(&name(host), port).to_string(), reason, "{host}:{port}");
    }
    assert_eq!(Policy { mode: Open, ..policy }.judge(&name("bad.wild.com"), 1), Verdict::Open);
}

#[test]
fn what_a_name_may_resolve_to_depends_on_its_rule() {
    let allow = ["exact.com", "*.wild.com", "127.0.0.2", "10.0.0.2"];
    let policy = policy(Audit, &allow, &["8.8.8.8"]);
    let both = [Some("a.wild.com"), Some("other.com")];
    // For each address, the rule that exact.com, a.wild.com and other.com would still need.
    for (address, needed) in [
        ("1.1.1.1", [None; 3]),
        ("10.0.0.1", [None, both[0], both[1]]),
        ("10.0.0.2", [None; 3]),
        ("127.0.0.1", [Some("127.0.0.1"); 3]),
        ("::ffff:127.0.0.1", [Some("127.0.0.1"); 3]),
        ("127.0.0.2", [None; 3]),
        ("169.254.169.254", [Some("169.254.169.254"); 3]),
        ("fd00:ec2::254", [Some("[fd00:ec2::254]"); 3]),
    ] {
        for (host, needed) in ["exact.com", "a.wild.com", "other.com"].map(name).iter().zip(needed)
        {
            let verdict = policy.judge_address(host, 443, address.parse().unwrap());
            assert_eq!(verdict.allowed(), needed.is_none(), "{host} at {address}");
            let needs = match verdict {
                Verdict::NotPublic { needs, .. } => Some(needs.to_string()),
                _ => None,
            };
            assert_eq!(needs.as_deref(), needed, "{host} at {address}");
        }
    }
    let denied = policy.judge_address(&name("exact.com"), 443, "8.8.8.8".parse().unwrap());
    assert_eq!(denied.to_string(), "denied by the rule 8.8.8.8");
}

#[test]
fn the_hosts_surroundings_decide_what_is_public_and_what_is_asked_about() {
    let addresses = |text: &str| text.split(' ').map(|word| word.parse().unwrap()).collect();
    let surroundings = Surroundings {
        own: addresses("11.0.0.1 10.0.0.9 198.18.0.1 2600:1::1 2600:2::a1b2:c3ff:fe00:1"),
        fronts: addresses("10.0.0.3 10.0.0.4 10.0.0.9 127.0.0.1 169.254.169.254"),
        proxies: addresses("11.0.0.4 10.0.0.4"),
    };
    let policy = Policy { surroundings, ..policy(Audit, &["exact.com"], &[]) };
    for (host, address, port, expected) in [
        ("a.com", "11.0.0.2", 9, "allowed"),
        ("a.com", "11.0.0.1", 443, "asked"),
        ("exact.com", "::ffff:11.0.0.1", 443, "asked"),
        ("11.0.0.1", "11.0.0.1", 443, "asked"),
        ("a.com", "2600:1::2", 443, "allowed"),
        ("a.com", "2600:2::2", 443, "asked"),
        ("a.com", "10.0.0.3", 80, "allowed"),
        ("a.com", "10.0.0.3", 22, "asked"),
        ("10.0.0.3", "10.0.0.3", 80, "asked"),
        ("a.com", "10.0.0.9", 80, "asked"),
        ("a.com", "10.0.0.4", 80, "asked"),
        ("a.com", "11.0.0.4", 80, "asked"),
        ("a.com", "198.19.0.7", 443, "allowed"),
        ("a.com", "198.18.0.1", 443, "asked"),
        ("198.19.0.7", "198.19.0.7", 443, "asked"),
        ("a.com", "127.0.0.1", 80, "refused"),
        ("a.com", "169.254.169.254", 80, "refused"),
        ("169.254.169.254", "169.254.169.254", 80, "refused"),
        ("[fd00:ec2::254]", "fd00:ec2::254", 80, "refused"),
        ("[fe80::1]", "fe80::1", 80, "refused"),
    ] {
        let verdict = policy.judge_address(&name(host), port, address.parse().unwrap());
        let need = MissingRule::of(&name(host), port, &verdict);
        let outcome = match need {
            _ if verdict.allowed() => "allowed",
            Some(need) if need.is_asked_under(Audit) => "asked",
            _ => "refused",
        };
        assert_eq!(outcome, expected, "{host} at {address}:{port}");
    }
}

/// From so few letters that rules and hosts often match, or nearly.
const NAME: &str = r"[ab]{1,2}(\.[ab]{1,2}){0,2}";

fn ports() -> impl Strategy<Value = u16> {
    prop::sample::select(&[22, 80, 443, 8443, 9][..])
}

fn rules() -> impl Strategy<Value = Vec<Rule>> {
    let rule = (r"(\*\.)?", NAME, "(:443|:8443)?");
    let rule = rule.prop_map(|(star, name, port)| Rule::parse(&(star + &name + &port)).unwrap());
    prop::collection::vec(rule, 0..12)
}

fn addresses() -> impl Strategy<Value = std::net::IpAddr> {
    let first = prop::sample::select(&[[10, 0], [127, 0], [169, 254], [192, 168], [8, 8]][..]);
    let near = (first, any::<[u8; 2]>()).prop_map(|([a, b], [c, d])| [a, b, c, d].into());
    prop_oneof![near, any::<std::net::IpAddr>()]
}

/// Compares labels, where the policy compares text.
fn matches(rule: &Rule, host: &str, port: u16, portless: bool) -> bool {
    let text = Rule { port: None, ..rule.clone() }.to_string();
    let (pattern, labels): (Vec<_>, Vec<_>) =
        (text.split('.').collect(), host.split('.').collect());
    let named = match &pattern[..] {
        ["*", parent @ ..] => labels[1..].ends_with(parent),
        exact => labels == exact,
    };
    named && rule.port.map_or(portless, |only| only == port)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn allowed_means_listed_and_not_denied(
        allow in rules(), deny in rules(), host in NAME, port in ports(), audit: bool,
    ) {
        let usual = [22, 80, 443].contains(&port);
        let listed = audit || allow.iter().any(|rule| matches(rule, &host, port, usual));
        let denied = deny.iter().any(|rule| matches(rule, &host, port, true));
        let policy = Policy::new(if audit { Audit } else { Allowlist }, allow, deny);
        for spelling in [host.clone(), host.to_uppercase() + "."] {
            prop_assert_eq!(policy.judge(&name(&spelling), port).allowed(), listed && !denied);
        }
    }

    #[test]
    fn wildcards_and_audit_reach_only_public_addresses(
        parent in NAME, address in addresses(), audit: bool,
    ) {
        let policy = policy(if audit { Audit } else { Allowlist }, &[&format!("*.{parent}")], &[]);
        let verdict = policy.judge_address(&name(&format!("x.{parent}")), 443, address);
        prop_assert_eq!(verdict.allowed(), Class::of(address) == Class::Public);
    }

    #[test]
    fn following_the_remedies_lifts_a_refusal(
        allow in rules(), host in NAME, port in ports(), address in addresses(),
    ) {
        let (mut policy, host) = (Policy::new(Allowlist, allow, Vec::new()), name(&host));
        // One for the name, and one for its address.
        for _ in 0..2 {
            let need = MissingRule::of(&host, port, &policy.judge_address(&host, port, address));
            policy.allow.extend(need.map(|need| Rule::parse(&need.rule).unwrap()));
        }
        let has_remedy = matches!(Class::of(address), Class::Public | Class::Private | Class::Loopback);
        prop_assert_eq!(policy.judge_address(&host, port, address).allowed(), has_remedy);
    }
}
