//! Answers the one look-up that only the engine's containers make: that of the session.

use crate::protocol::docker::{SESSION_ADDRESS, SESSION_NAME};

const HEADER_BYTES: usize = 12;
const ADDRESS_ON_INTERNET: [u8; 4] = [0, 1, 0, 1];

/// `None` for a query about any other name.
pub fn answer_about_session(query: &[u8]) -> Option<Vec<u8>> {
    let name = spelt(SESSION_NAME);
    let asked = query.get(..HEADER_BYTES + name.len() + ADDRESS_ON_INTERNET.len())?;
    let (asked_name, kind) = asked[HEADER_BYTES..].split_at(name.len());
    if !asked_name.eq_ignore_ascii_case(&name) {
        return None;
    }
    let has_answer = kind == ADDRESS_ON_INTERNET;
    let mut reply = asked.to_vec();
    // After the query's number come the flags of a reply with no error, and each section's count.
    reply[2..HEADER_BYTES].copy_from_slice(&[0x81, 0x80, 0, 1, 0, has_answer.into(), 0, 0, 0, 0]);
    if has_answer {
        let (same_name, for_a_minute, length) = ([0xc0, 12], [0, 0, 0, 60], [0, 4]);
        let address = SESSION_ADDRESS.octets();
        reply.extend([&same_name[..], kind, &for_a_minute, &length, &address].concat());
    }
    Some(reply)
}

fn spelt(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for label in name.split('.').chain([""]) {
        bytes.push(label.len() as u8);
        bytes.extend(label.as_bytes());
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(name: &str, kind: u8) -> Vec<u8> {
        [&[7, 9, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1], &spelt(name)[..], &[0, kind, 0, 1], b"options"]
            .concat()
    }

    #[test]
    fn only_the_sessions_name_is_answered_and_it_has_one_address() {
        let reply = answer_about_session(&query("Host.Docker.Internal", 1)).unwrap();
        assert!(reply.starts_with(&[7, 9, 0x81, 0x80, 0, 1, 0, 1]));
        assert!(reply.ends_with(&SESSION_ADDRESS.octets()));
        let without_address = answer_about_session(&query(SESSION_NAME, 28)).unwrap();
        assert_eq!(without_address[2..8], [0x81, 0x80, 0, 1, 0, 0]);
        for other in [query("host.docker.internal.example", 1), query("a", 1), Vec::new()] {
            assert_eq!(answer_about_session(&other), None);
        }
    }
}
