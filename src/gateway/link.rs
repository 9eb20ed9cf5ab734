//! A web page's address, as a program inside gave it. Pure.

use hyper::Uri;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::http::{Style, UriTarget};
use crate::home::settings::HostName;
use crate::protocol::guest::is_own_address;

/// It must fit into the panel, where the user reads all of it.
const MAX_LENGTH: usize = 2000;
/// Browsers disagree on some of these, and WSL's opener would let PowerShell run what follows a `$`.
const ESCAPED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'\'')
    .add(b'<')
    .add(b'>')
    .add(b'`')
    .add(b'\\')
    .add(b'$')
    .add(b'^')
    .add(b'|');

/// It is spelt anew from its parts, so the user and the browser read the same host.
#[derive(Clone, Debug, PartialEq)]
pub struct WebLink {
    is_https: bool,
    host: HostName,
    port: u16,
    /// The path, the query and the fragment.
    rest: String,
}

impl WebLink {
    /// `None` for any other scheme than HTTP's, and for an address with a user name.
    pub fn parse(url: &str) -> Option<Self> {
        let after_scheme = url.find("://")? + "://".len();
        let length = url[after_scheme..].find(['/', '?', '#']).map(|at| after_scheme + at);
        let (origin, rest) = url.split_at(length.unwrap_or(url.len()));
        let UriTarget { host, port, style } = UriTarget::of(&origin.parse::<Uri>().ok()?)?;
        let rest = utf8_percent_encode(rest, ESCAPED).to_string();
        (rest.len() <= MAX_LENGTH).then_some(Self {
            is_https: style == Style::Https,
            host,
            port,
            rest,
        })
    }

    /// The container's port, if it names a server inside.
    pub fn port_inside(&self) -> Option<u16> {
        let is_inside = match &self.host {
            HostName::Name(name) => name == "localhost" || name.ends_with(".localhost"),
            HostName::Address(address) => is_own_address(*address),
        };
        is_inside.then_some(self.port)
    }

    /// The same page at a forwarded port of the host's.
    pub fn forwarded_to(&self, port: u16) -> Self {
        let host = match &self.host {
            HostName::Name(_) => self.host.clone(),
            HostName::Address(_) => HostName::Address(std::net::Ipv4Addr::LOCALHOST.into()),
        };
        Self { host, port, ..self.clone() }
    }
}

impl std::fmt::Display for WebLink {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { is_https, host, port, rest } = self;
        match (is_https, port) {
            (true, 443) => write!(formatter, "https://{host}{rest}"),
            (true, _) => write!(formatter, "https://{host}:{port}{rest}"),
            (false, 80) => write!(formatter, "http://{host}{rest}"),
            (false, _) => write!(formatter, "http://{host}:{port}{rest}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_web_page_with_one_reading_is_a_link() {
        for (url, spelt, inside) in [
            (
                "https://Example.com:443/a b?c='é'#d",
                "https://example.com/a%20b?c=%27%C3%A9%27#d",
                None,
            ),
            ("https://a.example#@b.example/\x1b", "https://a.example#@b.example/%1B", None),
            ("http://a.example/$(b)`c`", "http://a.example/%24(b)%60c%60", None),
            ("http://localhost:3000", "http://localhost:3000", Some(3000)),
            ("http://app.LOCALHOST./", "http://app.localhost/", Some(80)),
            ("http://0.0.0.0:8000/", "http://0.0.0.0:8000/", Some(8000)),
            ("https://[::ffff:127.0.0.2]/", "https://127.0.0.2/", Some(443)),
        ] {
            let link = WebLink::parse(url).unwrap();
            assert_eq!((link.to_string().as_str(), link.port_inside()), (spelt, inside));
        }
        for url in [
            "file:///etc/passwd",
            "vscode://a/b",
            "javascript:a//://b",
            "--help",
            &format!("http://a.example/{}", "é".repeat(400)),
            "http://a.example@localhost:22/",
            "http://localhost\\.a.example/",
            "http://2130706433:631/",
            "http://127.1/",
            "http://%6cocalhost/",
            "http://ｌocalhost/",
        ] {
            assert_eq!(WebLink::parse(url), None, "{url}");
        }
        let moved = WebLink::parse("http://[::]:80/a").unwrap().forwarded_to(1024);
        assert_eq!(moved.to_string(), "http://127.0.0.1:1024/a");
    }
}
