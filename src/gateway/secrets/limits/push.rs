//! The start of a push, which lists the refs that it changes (gitprotocol-pack(5)).

use hyper::header::HeaderValue;

use super::{GitLimits, hex, matches};

pub const QUERY: &str = "service=git-receive-pack";
pub const FLUSH: &str = "0000";
pub const REPORT_TYPE: HeaderValue =
    HeaderValue::from_static("application/x-git-receive-pack-result");
/// This is room for about ten thousand refs.
const MAX_BYTES: usize = 1 << 20;
const MAX_REF_BYTES: usize = 1024;
/// With its length and its band's number, a chunk of this size fits the smaller kind of side band.
const BAND_BYTES: usize = 995;

/// Takes a body in pieces of any size.
#[derive(Default)]
pub struct PushReader {
    bytes: Vec<u8>,
    understood: usize,
    push: Push,
}

#[derive(Debug, Default, PartialEq)]
pub struct Push {
    pub refs: Vec<String>,
    /// Where `push` is set, push options are refused, since on GitLab one of them merges.
    has_options: bool,
    has_side_band: bool,
}

pub struct PushRefusal {
    pub why: String,
    /// The reply for git, in the form that a refusal by a server's hook has.
    pub report: Vec<u8>,
}

impl PushReader {
    /// Returns `None` until the list of refs has ended.
    pub fn read(&mut self, more: &[u8]) -> Result<Option<Push>, String> {
        const UNREADABLE: &str = "is not for a push that is signed, or that clause cannot read";
        self.bytes.extend(more);
        while let Some((digits, rest)) = self.bytes[self.understood..].split_at_checked(4) {
            let length = match hex(digits) {
                Some(0) => return Ok(Some(std::mem::take(&mut self.push))),
                Some(length @ 5..) => length,
                _ => return Err(UNREADABLE.into()),
            };
            if self.understood + length > MAX_BYTES {
                return Err("is not for a push of so many refs".into());
            }
            let Some(line) = rest.get(..length - 4) else { break };
            self.push.add(line).ok_or(UNREADABLE)?;
            self.understood += length;
        }
        Ok(None)
    }

    /// Returns all the bytes that it was given.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

impl Push {
    fn add(&mut self, line: &[u8]) -> Option<()> {
        let line = str::from_utf8(line.strip_suffix(b"\n").unwrap_or(line)).ok()?;
        // git takes capabilities from any line.
        let (command, capabilities) = line.split_once('\0').unwrap_or((line, ""));
        self.has_options |= capabilities.contains("push-options");
        self.has_side_band |=
            capabilities.split_whitespace().any(|name| name.starts_with("side-band"));
        let is_id = |id: &str| {
            matches!(id.len(), 40 | 64) && id.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["shallow", id] if is_id(id) => {}
            [old, new, name] if is_id(old) && is_id(new) && is_ref(name) => {
                self.refs.push(name.into())
            }
            _ => return None,
        }
        Some(())
    }

    pub fn is_empty(&self) -> bool {
        self.refs.is_empty()
    }

    /// If one ref is refused, so is the whole push.
    pub fn refusal(&self, limits: &GitLimits) -> Option<PushRefusal> {
        let patterns = limits.push.as_ref()?;
        let is_allowed = |name: &str| {
            patterns.iter().any(|pattern| {
                let below = if pattern.starts_with("refs/") { "" } else { "refs/heads/" };
                name.strip_prefix(below).is_some_and(|name| matches(pattern, name))
            })
        };
        let rule = match patterns.join(", ") {
            none if none.is_empty() => "this session may not push".into(),
            list => format!("this session may push only to {list}"),
        };
        let why = match self.refs.iter().find(|name| !is_allowed(name)) {
            Some(name) => format!("is not for a push to {name}"),
            None if self.has_options => "is not for a push with options".into(),
            None => return None,
        };
        let reason = |name: &str| match (is_allowed(name), self.has_options) {
            (false, _) => crate::text::shortened(&rule, 400),
            (true, true) => "this session may not push with options".into(),
            (true, false) => "another ref in this push was refused".into(),
        };
        let lines = self.refs.iter().map(|name| format!("ng {name} clause: {}\n", reason(name)));
        let lines = std::iter::once("unpack ok\n".into()).chain(lines);
        let mut report = packets(lines.map(String::into_bytes));
        if self.has_side_band {
            report = packets(report.chunks(BAND_BYTES).map(|chunk| [b"\x01", chunk].concat()));
        }
        Some(PushRefusal { why, report })
    }
}

fn packets(lines: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    let framed = lines.flat_map(|line| [format!("{:04x}", line.len() + 4).into_bytes(), line]);
    framed.flatten().chain(FLUSH.bytes()).collect()
}

/// This follows git-check-ref-format(1), so that no name leads out of the place where it seems to
/// be.
fn is_ref(name: &str) -> bool {
    name.starts_with("refs/")
        && name.len() <= MAX_REF_BYTES
        && name.split('/').all(|part| !part.is_empty() && !part.starts_with('.'))
        && !name.contains("..")
        && !name.contains(|c: char| c.is_control() || "~^:?*[\\".contains(c))
}
