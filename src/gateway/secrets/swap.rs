//! Puts a value in its placeholder's place, and takes it out of a reply again. Pure.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{HeaderMap, HeaderValue};

use crate::gateway::headers::SHORTEST_SECRET;

/// A name has no dash, so no placeholder is part of another.
pub fn placeholder(name: &str) -> String {
    format!("clause-placeholder-{name}-not-a-real-token")
}

/// Whether one of these headers holds the placeholder.
pub fn is_present(headers: &HeaderMap, names: &[String], placeholder: &str) -> bool {
    let mut values = names.iter().flat_map(|name| headers.get_all(name));
    values.any(|header| replaced(header, placeholder, "").is_some())
}

/// What was swapped into one request: each text as the origin got it, and as the client gave it.
#[derive(Default)]
pub struct Swapped(Vec<(String, String)>);

impl Swapped {
    pub fn swap(&mut self, headers: &mut HeaderMap, names: &[String], from: &str, value: &str) {
        let own =
            headers.iter_mut().filter(|(name, _)| names.iter().any(|own| own == name.as_str()));
        for (_, header) in own {
            let Some(text) = replaced(header, from, value) else { continue };
            let Ok(mut swapped) = HeaderValue::try_from(&text) else { continue };
            swapped.set_sensitive(true);
            if let Some((real, given)) = basic(&text).zip(header.to_str().ok().and_then(basic)) {
                self.note(real, given);
            }
            *header = swapped;
        }
        if value.len() >= SHORTEST_SECRET {
            self.note(value, from);
        }
    }

    fn note(&mut self, real: &str, given: &str) {
        self.0.push((real.into(), given.into()));
        // As some servers write it in JSON.
        self.0.extend(real.contains('/').then(|| (real.replace('/', "\\/"), given.into())));
    }

    /// With each placeholder back in its value's place.
    pub fn undo(&self, bytes: &[u8]) -> Vec<u8> {
        self.0.iter().fold(bytes.into(), |bytes, (real, given)| {
            let (mut undone, mut rest) = (Vec::with_capacity(bytes.len()), 0);
            for at in memchr::memmem::find_iter(&bytes, real) {
                undone.extend(&bytes[rest..at]);
                undone.extend(given.as_bytes());
                rest = at + real.len();
            }
            undone.extend(&bytes[rest..]);
            undone
        })
    }

    pub fn undo_in(&self, headers: &mut HeaderMap) {
        for header in headers.values_mut() {
            if let Ok(undone) = HeaderValue::from_bytes(&self.undo(header.as_bytes())) {
                *header = undone;
            }
        }
    }
}

/// `None` if the header does not hold the placeholder.
fn replaced(header: &HeaderValue, placeholder: &str, value: &str) -> Option<String> {
    let text = header.to_str().ok()?;
    if text.contains(placeholder) {
        return Some(text.replacen(placeholder, value, 1));
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(basic(text)?).ok()?).ok()?;
    let swapped = pair.contains(placeholder).then(|| pair.replacen(placeholder, value, 1))?;
    Some(format!("Basic {}", BASE64_STANDARD.encode(swapped)))
}

fn basic(header: &str) -> Option<&str> {
    let (scheme, encoded) = header.split_once(' ')?;
    scheme.eq_ignore_ascii_case("basic").then(|| encoded.trim())
}
