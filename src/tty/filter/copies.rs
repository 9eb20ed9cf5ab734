//! Finds the names of images in what a container puts on the clipboard.
//!
//! A terminal may drop or change characters as it pastes, and a paste may quote its path. So a name
//! is reduced to its ASCII letters and digits, from its last slash on.

use std::collections::BTreeSet;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::tty::ESCAPE;

/// Those that Claude attaches.
pub const IMAGE_EXTENSIONS: &[&str] = &["png", "jpg", "jpeg", "gif", "webp"];
/// No disk has a longer name.
const MAX_NAME_LENGTH: usize = 255;
/// Each becomes a file on the host.
const MAX_NAMES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Copied {
    Image(String),
    /// It may have been any path.
    Unknown,
}

#[derive(Default)]
pub struct Copies {
    /// It goes on from one copy to the next, since some terminals join them.
    name: Option<String>,
    count: usize,
    pub(super) found: BTreeSet<Copied>,
}

impl Copies {
    /// `body` is that of an operating system command that goes to the terminal.
    pub(super) fn see_command(&mut self, body: &str) {
        let (number, arguments) = body.split_once(';').unwrap_or((body, ""));
        // kitty's pieces can be of several texts, and iTerm2 can copy what is drawn next.
        if number == "5522" || (number == "1337" && arguments.starts_with("Copy")) {
            self.found.insert(Copied::Unknown);
        }
        if number == "52" || number == "5522" {
            let data = arguments.split_once(';').unwrap_or_default().1;
            match BASE64_STANDARD_NO_PAD.decode(data.trim_end_matches(['=', '!'])) {
                Ok(text) => self.see_text(&text),
                Err(_) => drop(self.found.insert(Copied::Unknown)),
            }
        }
    }

    fn see_text(&mut self, text: &[u8]) {
        for &byte in text {
            match &mut self.name {
                _ if byte == b'/' => self.name = Some(String::new()),
                // A terminal may take a whole sequence out of a paste, with its letters.
                Some(_) if byte == ESCAPE => drop(self.found.insert(Copied::Unknown)),
                Some(name) if byte.is_ascii_alphanumeric() && name.len() < MAX_NAME_LENGTH => {
                    name.push(byte.to_ascii_lowercase().into());
                    if IMAGE_EXTENSIONS.iter().any(|extension| name.ends_with(extension)) {
                        self.count += 1;
                        let is_flood = self.count > MAX_NAMES;
                        self.found.insert(if is_flood {
                            Copied::Unknown
                        } else {
                            Copied::Image(name.clone())
                        });
                    }
                }
                _ => {}
            }
        }
    }
}

/// A file's name as [`Copied::Image`] has it.
pub fn reduced_name(name: &[u8]) -> String {
    let kept = name.iter().filter(|byte| byte.is_ascii_alphanumeric());
    kept.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}
