//! Finishes what the git copies of a killed session have left undone.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::{abandoned, ownership};
use crate::checkpoint::SetAside;
use crate::error::Result;
use crate::git_copy::{GitBridge, GitTicket};
use crate::home::Home;
use crate::host::Host;
use crate::observer::Observer;
use crate::text;

/// For the sessions in or around a folder. It is quick if there is none.
pub fn recover(host: &Host, home: &Home, around: &Path, observer: &dyn Observer) -> Result<()> {
    // A repository that is still root's could not be made harmless.
    ownership::reclaim_abandoned(host, home, around, observer)?;
    for ticket in GitTicket::abandoned(home.root(), around) {
        for top in &ticket.bounds.guard.tops {
            abandoned::wait_for_containers(host, home, top)?;
        }
        let notices = Arc::new(Mutex::new(Vec::new()));
        let kept = notices.clone();
        let tell = Arc::new(move |line: &str| kept.lock().unwrap().push(line.to_owned()));
        let set_aside = GitBridge::resume(ticket, tell)?.finish();
        for line in notices.lock().unwrap().iter() {
            observer.notice(line);
        }
        if !set_aside.is_empty() {
            let listed =
                set_aside.iter().map(|(path, keys)| SetAside::new(around, path, keys).describe());
            observer.notice(&format!("{} {}", SetAside::HEADING, text::some_of(listed)));
        }
    }
    Ok(())
}
