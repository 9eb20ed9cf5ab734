//! How a launch may be left, and the sessions that were left here before it.

use std::path::Path;
use std::time::Duration;

use super::args::LaunchArgs;
use crate::claude::command_line::asks_for_background;
use crate::control::Attachment;
use crate::home::Setup;
use crate::home::settings::session::OnHangup;
use crate::observer::Observer;
use crate::storage::registry::Registry;
use crate::supervisor::DetachOptions;

/// Only a supervisor that is stopped takes this long.
pub const ANSWER_PATIENCE: Duration = Duration::from_secs(1);

pub fn detach_options(setup: &Setup, args: &LaunchArgs) -> DetachOptions {
    let settings = &setup.settings.session;
    // Not an args file's words, which a container may have written.
    let given = args.args.iter().flat_map(|line| shell_words::split(line)).flatten().collect();
    let typed = [&args.for_claude.typed.options, &given, &args.extra];
    DetachOptions {
        background: !args.terminal && typed.iter().any(|words| asks_for_background(words)),
        detached: args.detach,
        survives_hangup: settings.on_hangup == OnHangup::Detach,
        panel_key: settings.panel_key.0,
    }
}

pub async fn mention_detached(setup: &Setup, folder: &Path, observer: &dyn Observer) {
    let registry = Registry::new(&setup.home);
    let mut here = registry.matching(None, folder, None);
    here.retain(|session| session.command == "launch");
    for (session, status) in here.iter().zip(registry.statuses(&here, ANSWER_PATIENCE).await) {
        if status.is_some_and(|status| status.attachment == Attachment::Detached) {
            let name = session.called();
            observer.notice(&format!("A detached session runs here too: `clause attach {name}`."));
        }
    }
}

/// Whether a session of this profile still runs in the folder, as after the user has detached.
pub fn goes_on(setup: &Setup, folder: &Path) -> bool {
    !Registry::new(&setup.home).matching(None, folder, Some(&setup.profile.name)).is_empty()
}
