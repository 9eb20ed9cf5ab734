//! Who may ask. Pure.

use std::net::IpAddr;

use axum::http::uri::{Authority, Scheme};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use super::refusal::Refusal;
use crate::error::{Error, Result};
use crate::gateway::caller::Caller;

/// What a container calls its host. No stranger can register a name under `.internal`.
const CONTAINER_HOSTS: [&str; 2] = ["host.docker.internal", "host.containers.internal"];

pub struct Guard {
    key: Option<SecretString>,
    /// It needs no key of anyone.
    no_auth: bool,
    on_loopback: bool,
    /// Names that clients may use beside the usual ones.
    hosts: Vec<String>,
    /// As browsers send them.
    origins: Vec<String>,
}

impl Guard {
    pub fn new(bind: IpAddr, key: Option<&str>, no_auth: bool, hosts: &[String]) -> Result<Self> {
        let on_loopback = bind.to_canonical().is_loopback();
        let key = key.map(str::trim);
        if key.is_some_and(|key| key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            return Err(Error::new("the server's key is not one word of ASCII")
                .hint("set CLAUSE_API_KEY to one such as `openssl rand -hex 24` prints"));
        }
        if key.is_none() && !on_loopback && !no_auth {
            return Err(Error::new(format!("anyone who can reach {bind} could run Claude here"))
                .hint("set CLAUSE_API_KEY to a secret that clients must send")
                .hint("or pass --no-auth, if only your own programs can reach that address"));
        }
        let name = |host: &String| {
            name_in(host).ok_or_else(|| {
                Error::new(format!("--allow-host: {host:?} is not a host's name"))
                    .hint("write it alone, as in claude.example.com")
            })
        };
        let hosts = hosts.iter().map(name).collect::<Result<_>>()?;
        Ok(Self { key: key.map(Into::into), no_auth, on_loopback, hosts, origins: Vec::new() })
    }

    pub fn with_origins(self, origins: &[String]) -> Result<Self> {
        let read = |given: &String| {
            origin_in(given).ok_or_else(|| {
                Error::new(format!("--allow-origin: {given:?} is not one origin"))
                    .hint("write a scheme and a host, with no path or wildcard, as in http://localhost:5173")
            })
        };
        Ok(Self { origins: origins.iter().map(read).collect::<Result<_>>()?, ..self })
    }

    pub fn allowed_origin<'a>(&self, headers: &'a HeaderMap) -> Option<&'a HeaderValue> {
        headers
            .get(header::ORIGIN)
            .filter(|given| self.origins.iter().any(|origin| origin.as_bytes() == given.as_bytes()))
    }

    pub fn check_host(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let name = headers.get(header::HOST).and_then(|value| name_in(value.to_str().ok()?));
        if name.as_ref().is_some_and(|name| self.answers_to(name)) {
            return Ok(());
        }
        let name = name.filter(|name| name.len() < 256).unwrap_or("NAME".into());
        let message =
            format!("the server does not answer to this Host; start it with --allow-host {name}");
        Err(Refusal::new(StatusCode::FORBIDDEN, "foreign_host", message))
    }

    pub fn is_for_own_user(&self) -> bool {
        self.key.is_none() && !self.no_auth
    }

    pub fn check(&self, headers: &HeaderMap, caller: Caller) -> Result<(), Refusal> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        if self.is_for_own_user() && caller != Caller::OwnUser {
            let message = "with no key, the server answers only the user who started it; \
                to serve others, start it with CLAUSE_API_KEY set";
            return Err(Refusal::new(StatusCode::FORBIDDEN, "foreign_user", message));
        }
        self.check_host(headers)?;
        // The server has no pages, so whichever page this is, it is someone else's.
        if headers.contains_key(header::ORIGIN) && self.allowed_origin(headers).is_none() {
            let message = "this web page may not use the server; its --allow-origin allows one";
            return Err(Refusal::new(StatusCode::FORBIDDEN, "foreign_origin", message));
        }
        let Some(key) = &self.key else { return Ok(()) };
        let given = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let is_key = |given: &str| given.as_bytes().ct_eq(key.expose_secret().as_bytes()).into();
        if given.is_some_and(|(_, given)| is_key(given.trim())) {
            return Ok(());
        }
        let message = "send the server's key as `Authorization: Bearer KEY`";
        Err(Refusal::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message))
    }

    /// A name in public DNS can be pointed at this server by a stranger. An address cannot, nor
    /// can a name without a dot, such as a Compose service's.
    fn answers_to(&self, name: &str) -> bool {
        let usual = match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => !self.on_loopback || address.to_canonical().is_loopback(),
            Err(_) => name == "localhost" || !(self.on_loopback || name.contains('.')),
        };
        usual
            || (self.key.is_some() && CONTAINER_HOSTS.contains(&name))
            || self.hosts.iter().any(|host| host == name)
    }
}

fn name_in(authority: &str) -> Option<String> {
    if authority.contains('@') {
        return None;
    }
    let parsed = authority.parse::<Authority>().ok()?;
    Some(parsed.host().to_ascii_lowercase()).filter(|name| !name.is_empty())
}

/// Desktop apps and extensions have schemes of their own.
fn origin_in(given: &str) -> Option<String> {
    let given = given.strip_suffix('/').unwrap_or(given).to_ascii_lowercase();
    let (scheme, authority) = given.split_once("://")?;
    if scheme.is_empty() || scheme.parse::<Scheme>().is_err() {
        return None;
    }
    name_in(authority).filter(|name| !name.contains(['*', ',']))?;
    let usual_port = match scheme {
        "http" => ":80",
        "https" => ":443",
        _ => "",
    };
    Some(given.strip_suffix(usual_port).unwrap_or(&given).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(guard: &Guard, headers: &[(&'static str, &str)]) -> &'static str {
        let pair = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        let checked = guard.check(&headers.iter().map(pair).collect(), Caller::OwnUser);
        checked.map_or_else(|no| no.code, |()| "ok")
    }

    #[test]
    fn another_user_needs_a_key_or_the_flag() {
        let headers = [(header::HOST, "localhost"), (header::AUTHORIZATION, "Bearer secret")];
        let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
        let refusal = |key, no_auth| {
            let guard = Guard::new("127.0.0.1".parse().unwrap(), key, no_auth, &[]).unwrap();
            guard
                .check(&headers.clone().into_iter().collect(), Caller::Anyone)
                .err()
                .map(|no| no.code)
        };
        assert_eq!(refusal(None, false), Some("foreign_user"));
        assert_eq!(refusal(Some("other"), true), Some("invalid_api_key"));
        assert_eq!((refusal(Some("secret"), false), refusal(None, true)), (None, None));
    }

    #[test]
    fn only_names_that_no_stranger_can_point_here_are_served() {
        let named = ["API.example.com:443".to_owned()];
        let guard = |bind: &str| Guard::new(bind.parse().unwrap(), None, true, &named).unwrap();
        for (host, on_loopback, elsewhere) in [
            ("LOCALHOST:3000", true, true),
            ("127.0.0.1:3000", true, true),
            ("[::1]", true, true),
            ("api.example.com", true, true),
            ("192.0.2.1:3000", false, true),
            ("my_service:3000", false, true),
            ("example.com", false, false),
            ("localhost.example.com", false, false),
            ("127.0.0.1.example.com", false, false),
            ("example.com@localhost", false, false),
            (":3000", false, false),
            ("", false, false),
        ] {
            let served = |bind| verdict(&guard(bind), &[("host", host)]) == "ok";
            assert_eq!(
                (served("127.0.0.1"), served("0.0.0.0")),
                (on_loopback, elsewhere),
                "{host}"
            );
        }
        assert_eq!(verdict(&guard("::1"), &[]), "foreign_host");
    }

    #[test]
    fn a_key_is_needed_off_loopback_and_lets_no_page_in() {
        let guard = |bind: &str, key| Guard::new(bind.parse().unwrap(), key, false, &[]);
        assert!(guard("0.0.0.0", None).is_err() && guard("::", None).is_err());
        assert!(guard("127.0.0.1", Some(" ")).is_err() && guard("::1", Some("a b")).is_err());
        let guard = guard("0.0.0.0", Some("secret\r\n")).unwrap();
        let host = ("host", "localhost");
        for (given, expected) in [
            ("bearer secret", "ok"),
            ("Bearer secre", "invalid_api_key"),
            ("Basic secret", "invalid_api_key"),
            ("secret", "invalid_api_key"),
        ] {
            assert_eq!(verdict(&guard, &[host, ("authorization", given)]), expected, "{given}");
        }
        let page = [host, ("authorization", "Bearer secret"), ("origin", "null")];
        assert_eq!(verdict(&guard, &page), "foreign_origin");
    }

    #[test]
    fn a_containers_name_for_its_host_needs_a_key_or_the_flag() {
        let guard = |key| Guard::new("0.0.0.0".parse().unwrap(), key, true, &[]).unwrap();
        for host in ["host.docker.internal:3000", "host.containers.internal"] {
            let headers = [("host", host), ("authorization", "Bearer secret")];
            assert_eq!(verdict(&guard(Some("secret")), &headers), "ok");
            assert_eq!(verdict(&guard(Some("other")), &headers), "invalid_api_key");
            assert_eq!(verdict(&guard(None), &headers), "foreign_host");
        }
    }

    #[test]
    fn only_the_very_origin_that_was_named_gets_in() {
        let guard = |origin: &str| {
            Guard::new("::1".parse().unwrap(), None, false, &[])?.with_origins(&[origin.into()])
        };
        for wrong in [
            "*",
            "null",
            "",
            "app.test",
            "://app.test",
            "https://*.test",
            "https://app.test/chat",
            "https://a@b",
        ] {
            assert!(guard(wrong).is_err(), "{wrong}");
        }
        for (named, sent, expected) in [
            ("HTTPS://App.test:443/", "https://app.test", "ok"),
            ("app://obsidian.md", "app://obsidian.md", "ok"),
            ("https://app.test", "http://app.test", "foreign_origin"),
            ("https://app.test", "https://app.test:8443", "foreign_origin"),
            ("https://app.test", "https://app.test.other.test", "foreign_origin"),
            ("https://app.test", "null", "foreign_origin"),
        ] {
            let headers = [("host", "localhost"), ("origin", sent)];
            assert_eq!(verdict(&guard(named).unwrap(), &headers), expected, "{sent}");
        }
    }
}
