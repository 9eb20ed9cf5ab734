//! What the build of a profile's image may read of the profile's folder.
//!
//! Every project sees the image, so the build gets a copy without the login and the records of
//! projects. An ignore file would not do: Docker's classic builder reads only the user's own.

use std::path::Path;

use crate::claude::project_folder::is_state;
use crate::claude_names::FOLDER;
use crate::error::Result;
use crate::files::{self, Untrusted};
use crate::home::Profile;
use crate::home::containerfile::CERTIFICATES;
use crate::home::profile::is_record;

const IGNORE_FILES: [&str; 2] = [".containerignore", ".dockerignore"];

/// `context` is an empty folder.
pub fn fill(context: &Path, profile: &Profile) -> Result<()> {
    let (source, context) = (Untrusted::open(&profile.dir)?, Untrusted::open(context)?);
    for name in source.names()? {
        let text = name.to_string_lossy();
        if IGNORE_FILES.contains(&&*text) {
            // The engine follows a link here, and a relative one would lead nowhere from the copy.
            let rules = files::read(&profile.dir.join(&name))?.unwrap_or_default();
            context.write(&name, &rules, 0o644)?;
        } else if name == FOLDER {
            copy_set_up(&source, &context)?;
        } else if !is_record(&text) && name != CERTIFICATES {
            source.copy_exactly_to(&name, &context)?;
        }
    }
    Ok(())
}

/// It takes the same part of Claude's folder that each project gets anyway.
fn copy_set_up(profile: &Untrusted, context: &Untrusted) -> Result<()> {
    let Some(source) = profile.folder(FOLDER) else { return Ok(()) };
    let copy = context.create_folder(Path::new(FOLDER))?;
    for name in source.names()? {
        if !is_state(&name.to_string_lossy()) {
            source.copy_exactly_to(&name, &copy)?;
        }
    }
    Ok(())
}
