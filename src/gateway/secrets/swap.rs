//! Puts a value in its placeholder's place, and takes it out of a reply again, with no I/O.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use crate::gateway::broker::headers::SHORTEST_SECRET;

const PRIVATE_TOKEN: &str = "private-token";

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
        move_private_token(headers, names, from);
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
        let login = basic(value);
        let password =
            login.and_then(decoded).and_then(|it| Some(it.split_once(':')?.1.to_owned()));
        for secret in [Some(value), login, password.as_deref()].into_iter().flatten() {
            if secret.len() >= SHORTEST_SECRET {
                self.note(secret, from);
            }
        }
    }

    fn note(&mut self, real: &str, given: &str) {
        self.0.push((real.into(), given.into()));
        // Some servers escape each slash in JSON.
        if real.contains('/') {
            self.0.push((real.replace('/', "\\/"), given.into()));
        }
    }

    /// Puts each placeholder back in its value's place.
    pub fn restorer(&self) -> Restorer {
        let replacer = |(real, given): &(String, String)| Replacer {
            real: real.clone(),
            given: given.clone(),
            held: Vec::new(),
        };
        Restorer(self.0.iter().map(replacer).collect())
    }

    pub fn undo_in(&self, headers: &mut HeaderMap) {
        for header in headers.values_mut() {
            let undone = self.restorer().finish(header.as_bytes());
            if let Ok(undone) = HeaderValue::from_bytes(&undone) {
                *header = undone;
            }
        }
    }
}

/// Takes a text in pieces, which may part a value anywhere.
pub struct Restorer(Vec<Replacer>);

struct Replacer {
    real: String,
    given: String,
    /// The end of the text so far, in which a value may have begun.
    held: Vec<u8>,
}

impl Restorer {
    /// Returns what is safe to send on so far.
    pub fn feed(&mut self, piece: &[u8]) -> Vec<u8> {
        self.0.iter_mut().fold(piece.into(), |piece, replacer| replacer.feed(&piece))
    }

    /// Takes the last piece, and returns all that is left.
    pub fn finish(self, last_piece: &[u8]) -> Vec<u8> {
        self.0.into_iter().fold(last_piece.into(), |piece, mut replacer| {
            [replacer.feed(&piece), replacer.held].concat()
        })
    }
}

impl Replacer {
    fn feed(&mut self, piece: &[u8]) -> Vec<u8> {
        self.held.extend(piece);
        let (mut restored, mut done) = (Vec::with_capacity(self.held.len()), 0);
        for at in memchr::memmem::find_iter(&self.held, &self.real) {
            restored.extend(&self.held[done..at]);
            restored.extend(self.given.as_bytes());
            done = at + self.real.len();
        }
        let safe = self.held.len().saturating_sub(self.real.len()).max(done);
        restored.extend(&self.held[done..safe]);
        self.held.drain(..safe);
        restored
    }
}

/// glab sends any token in this header, where GitLab looks only for personal ones. As a bearer
/// token, every kind counts.
fn move_private_token(headers: &mut HeaderMap, names: &[String], placeholder: &str) {
    let has_both =
        [PRIVATE_TOKEN, "authorization"].iter().all(|name| names.iter().any(|it| it == name));
    if has_both
        && !headers.contains_key(AUTHORIZATION)
        && headers.get(PRIVATE_TOKEN).is_some_and(|given| given == placeholder)
        && let Ok(bearer) = HeaderValue::try_from(format!("Bearer {placeholder}"))
    {
        headers.remove(PRIVATE_TOKEN);
        headers.insert(AUTHORIZATION, bearer);
    }
}

/// Returns `None` if the header does not hold the placeholder. A value that is a whole Basic login
/// takes the place of the client's scheme too.
fn replaced(header: &HeaderValue, placeholder: &str, value: &str) -> Option<String> {
    let text = header.to_str().ok()?;
    if text.contains(placeholder) {
        return Some(match basic(value) {
            Some(_) => value.into(),
            None => text.replacen(placeholder, value, 1),
        });
    }
    let pair = decoded(basic(text)?).filter(|pair| pair.contains(placeholder))?;
    Some(format!("Basic {}", BASE64_STANDARD.encode(pair.replacen(placeholder, value, 1))))
}

fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()
}

fn basic(header: &str) -> Option<&str> {
    let (scheme, encoded) = header.split_once(' ')?;
    scheme.eq_ignore_ascii_case("basic").then(|| encoded.trim())
}

#[test]
fn a_value_is_taken_out_wherever_the_pieces_part() {
    let mut swapped = Swapped::default();
    swapped.note("made/up", "held");
    let text = br"made/upmade/up, made\/up, made/u";
    for size in 1..=text.len() {
        let mut restorer = swapped.restorer();
        let mut restored: Vec<_> = text.chunks(size).flat_map(|it| restorer.feed(it)).collect();
        restored.extend(restorer.finish(b""));
        assert_eq!(restored, b"heldheld, held, made/u");
    }
}

#[test]
fn a_header_gets_the_form_that_the_server_needs() {
    let login = format!("Basic {}", BASE64_STANDARD.encode("me:made-up-password"));
    for (names, (name, given), value, sent) in [
        ("authorization private-token", ("private-token", "held"), "t", "authorization: Bearer t"),
        ("private-token", ("private-token", "held"), "t", "private-token: t"),
        (
            "authorization",
            ("authorization", "Bearer held"),
            &login,
            &format!("authorization: {login}"),
        ),
    ] {
        let mut headers = HeaderMap::from_iter([(name.parse().unwrap(), given.parse().unwrap())]);
        let (names, mut swapped) =
            (Vec::from_iter(names.split(' ').map(Into::into)), Swapped::default());
        swapped.swap(&mut headers, &names, "held", value);
        let lines =
            headers.iter().map(|(name, text)| format!("{name}: {}", text.to_str().unwrap()));
        assert_eq!(Vec::from_iter(lines), [sent]);
        let is_hidden = swapped.restorer().finish(b"made-up-password") == b"held";
        assert_eq!(is_hidden, value == login);
    }
}
