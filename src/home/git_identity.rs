//! The host's git name and email, for a new profile's `.gitconfig`.

use super::git_files::{self, GitFiles};
use crate::git_config::{self, Setting};
use crate::host::Host;
use crate::text;

pub fn first_gitconfig(host: &Host) -> String {
    // A profile serves every folder, so no `includeIf` holds for it.
    let settings = GitFiles::new(host, None).settings(&git_files::users_files(host), &|_, _| false);
    let mut identity = Vec::new();
    for key in ["user.name", "user.email"] {
        if let Some(last) = settings.iter().rfind(|setting| setting.key == key)
            && !last.value.is_empty()
        {
            identity.push(Setting::new(key, text::printable(&last.value)));
        }
    }
    git_config::write(&identity)
}
