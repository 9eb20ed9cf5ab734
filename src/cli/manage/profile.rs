//! `-C`, `-D`, `-R`, and the flags for Claude's arguments.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::cli::options::Choice;
use crate::cli::question::AnswerFlags;
use crate::cli::ui::{self, Reporter};
use crate::engine::Engine;
use crate::error::{Error, Kind, Result};
use crate::home::args::{self, Args};
use crate::home::profile::DEFAULT_CONTAINERFILE;
use crate::home::projects::Storage;
use crate::home::{Home, Profile, ProfileName};
use crate::host::Host;
use crate::session::standby;
use crate::storage::registry::Registry;
use crate::storage::{docker_stores, git_sessions};
use crate::{files, text};

const REMOVAL_PATIENCE: Duration = Duration::from_secs(15);

pub fn create(
    host: &Host,
    choice: &Choice,
    from: Option<&str>,
    answers: AnswerFlags,
) -> Result<()> {
    let (home, name) = (Home::locate(host), &choice.profile);
    home.check_free(name)?;
    let original =
        from.map(|from| home.existing_profile(&ProfileName::parse(from)?)).transpose()?;
    let folder = ui::short_path(host, &choice.folder);
    let instead = match &choice.mapping {
        Some(old) => format!(" instead of '{}'", old.profile),
        None => String::new(),
    };
    if answers.confirm(&format!("Create profile '{name}' and use it for {folder}{instead}?"))? {
        let profile = home.create_profile(name, original.as_ref(), host)?;
        home.change_mappings(|mappings| mappings.set(&choice.folder, name))?;
        let dir = ui::short_path(host, &profile.dir);
        ui::note(format_args!("Created {dir}. Its first launch builds its image."));
    }
    Ok(())
}

pub async fn delete(host: &Host, profile: &Profile, answers: AnswerFlags) -> Result<()> {
    let (home, name) = (Home::locate(host), &profile.name);
    if name.is_default() {
        return Err(Error::new("the default profile cannot be deleted")
            .hint("name another: `clause NAME -D`"));
    }
    if Registry::new(&home).running().iter().any(|session| session.profile == name.as_str()) {
        return Err(Error::new(format!("profile '{name}' has a running session"))
            .hint("end it first: `clause ps`, `clause stop`"));
    }
    if !answers.confirm_typed(&format!(
        "Delete profile '{name}', with its login, history, mappings, lasting homes, Docker data and image?"
    ))? {
        return Ok(());
    }
    // Its git copies go with it, and a killed session may have left commits there.
    git_sessions::recover(host, &home, "/".as_ref(), &*Reporter::new())?;
    for project in home.project_dirs() {
        docker_stores::remove(host, &project.join(Storage::Docker.of(name)))?;
    }
    let deleted = home.delete_profile(profile);
    if profile.exists() {
        return deleted;
    }
    ui::note(format_args!("Deleted profile '{name}'."));
    let image = profile.own_image();
    match async { remove_image(&home, profile, &Engine::connect(host, &home).await?).await }.await {
        Ok(true) => ui::note(format_args!("Removed image '{image}'.")),
        Ok(false) => {}
        Err(error) => ui::note(format_args!("Image '{image}' was not removed: {error}")),
    }
    deleted
}

/// The engine may still be removing the last session's container, and one may be on standby.
async fn remove_image(home: &Home, profile: &Profile, engine: &Engine) -> Result<bool> {
    let deadline = Instant::now() + REMOVAL_PATIENCE;
    loop {
        standby::dismiss(home, &profile.name, engine).await;
        match engine.remove_image(&profile.own_image()).await {
            Err(error) if error.kind == Kind::InUse && Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            outcome => return outcome,
        }
    }
}

pub fn reset_containerfile(host: &Host, profile: &Profile, answers: AnswerFlags) -> Result<()> {
    let path = profile.containerfile();
    if !answers
        .confirm(&format!("Write the default Containerfile to {}?", ui::short_path(host, &path)))?
    {
        return Ok(());
    }
    let _lock = Home::locate(host).lock()?;
    profile.complete(host)?;
    if let Some(old) = files::read(&path)?.filter(|old| old != DEFAULT_CONTAINERFILE.as_bytes()) {
        files::write(&path.with_extension("old"), old)?;
        ui::note("The one before is kept as Containerfile.old.");
    }
    files::write(&path, DEFAULT_CONTAINERFILE)?;
    ui::note(format_args!("Edit it if you like, then run `clause {} -b`.", profile.name));
    Ok(())
}

pub fn set_args(host: &Host, profile: &Profile, text: &str) -> Result<()> {
    let _lock = Home::locate(host).lock()?;
    profile.complete(host)?;
    args::save_in_profile(profile, text)?;
    ui::note(format_args!("Saved {}", ui::short_path(host, &profile.args_file())));
    Ok(())
}

pub fn set_workspace_args(folder: &Path, text: &str) -> Result<()> {
    args::save_in_workspace(folder, text)?;
    ui::note("Saved .clause-args");
    Ok(())
}

pub fn view_args(flag: Option<&str>, folder: &Path, profile: &Profile) -> Result<()> {
    let Args { line, source, .. } = Args::resolve(flag, folder, profile)?;
    ui::say(format_args!("{}\n(source: {})", text::printable(&line), text::printable(&source)));
    Ok(())
}
