//! Lines for the user, which a container can cause.

use std::collections::{HashMap, HashSet};
use std::panic::Location;
use std::sync::{Arc, Mutex};

use crate::text;

pub const MAX_NOTICES: usize = 200;

/// Each line is given once, and each kind of line runs out.
#[derive(Clone)]
pub struct Notices {
    notify: Arc<dyn Fn(String) + Send + Sync>,
    given: Arc<Mutex<HashMap<&'static Location<'static>, HashSet<String>>>>,
}

impl Notices {
    pub fn new(notify: Arc<dyn Fn(String) + Send + Sync>) -> Self {
        Self { notify, given: Arc::default() }
    }

    /// Each call in the source is one kind, so a flood of one kind silences no other.
    #[track_caller]
    pub fn once(&self, line: String) {
        let mut all = self.given.lock().unwrap();
        let given = all.entry(Location::caller()).or_default();
        if given.len() < MAX_NOTICES && given.insert(line.clone()) {
            self.always(&line);
            if given.len() == MAX_NOTICES {
                self.always("Further notices like that one are left out.");
            }
        }
    }

    /// This has no limit, so it is only for lines that a container cannot cause.
    pub fn always(&self, line: &str) {
        (self.notify)(text::printable(line.lines().next().unwrap_or_default()));
    }
}
