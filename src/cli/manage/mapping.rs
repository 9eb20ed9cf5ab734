//! `-l`, `-L`, `-m` and `-u`. Scripts parse what the first two print.

use std::path::Path;

use crate::cli::options::Target;
use crate::cli::question::AnswerFlags;
use crate::cli::ui;
use crate::error::{Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::text;

fn arrow(folder: &Path, profile: impl std::fmt::Display) -> String {
    let profile = text::shortened(&profile.to_string(), 256);
    text::printable(&format!("{} → {profile}", folder.display()))
}

pub fn list(home: &Home, folder: &Path) -> Result<()> {
    let mappings = home.mappings()?;
    if let Err(error) = mappings.nearest(folder) {
        ui::note(text::printable(&format!("Warning: {}", error.with_hints("; "))));
    }
    let profile =
        mappings.nearest_as_written(folder).map_or("(no mapping)".into(), |(_, name)| name);
    let mut names = home.profile_names()?;
    if names.is_empty() {
        names.push("(no profiles)".into());
    }
    ui::say(format_args!("{}\n\nprofiles:\n  {}", arrow(folder, profile), names.join("\n  ")));
    Ok(())
}

pub fn list_all(home: &Home) -> Result<()> {
    match home.mappings()?.as_bytes() {
        [] => ui::say("(no mappings)"),
        bytes => ui::emit(bytes),
    }
    Ok(())
}

pub fn map(host: &Host, target: &Target, answers: AnswerFlags) -> Result<()> {
    let (home, folder) = (Home::locate(host), target.folder(host)?);
    let name = target.named_profile()?.unwrap_or_default();
    let profile = home.existing_profile(&name)?;
    if let Ok(Some(own)) = home.mappings()?.nearest(&folder)
        && own.workspace == folder
        && own.profile != name
    {
        let question = format!("{}. Map it to '{name}' instead?", arrow(&folder, own.profile));
        if !answers.confirm(&question)? {
            return Ok(());
        }
    }
    home.complete(&profile, host)?;
    home.change_mappings(|mappings| mappings.set(&folder, &name))?;
    ui::note(format_args!("Mapped {}", arrow(&folder, name)));
    Ok(())
}

pub fn unmap(home: &Home, folder: &Path, answers: AnswerFlags) -> Result<()> {
    let missing = Error::new(format!("{} has no mapping of its own", folder.display()));
    let mappings = home.mappings()?;
    let (mapped, profile) = (mappings.nearest_as_written(folder))
        .ok_or_else(|| missing.clone().hint("`clause -L` lists the mappings"))?;
    if mapped != folder {
        let parent = mapped.to_string_lossy();
        return Err(missing.hint(format!(
            "it inherits one: `clause -u -w {}` removes that",
            shell_words::quote(&parent)
        )));
    }
    if answers.confirm(&format!("Remove {}?", arrow(folder, profile)))? {
        home.change_mappings(|mappings| {
            mappings.remove(folder);
            Ok(())
        })?;
        ui::note("Removed the mapping.");
    }
    Ok(())
}
