//! What a launch asks before it starts.

use super::args::LaunchArgs;
use crate::claude::account;
use crate::cli::options::Choice;
use crate::cli::question::{self, AnswerFlags, UserAnswer};
use crate::cli::ui;
use crate::error::Result;
use crate::home::Setup;
use crate::observer::Observer;
use crate::prepare::{Prepared, repository};

const WHOLE_REPOSITORY: &str = "workspace.repository";

/// The answer is saved for the project. It widens the boundary, so `-y` does not give it.
pub fn offer_repository(setup: &Setup, choice: &Choice, args: &LaunchArgs) -> Result<UserAnswer> {
    if !args.answers.user_decides()
        || args.dry_run
        || args.boundary.no_container
        || !(args.is_conversation() || args.terminal)
        || setup.layers.is_written(WHOLE_REPOSITORY)
    {
        return Ok(UserAnswer::No);
    }
    let Some(top) = repository::above(&setup.host, &choice.folder) else {
        return Ok(UserAnswer::No);
    };
    if repository::check_belongs_to(setup, &choice.folder, top).is_err() {
        return Ok(UserAnswer::No);
    }
    let answer = args.answers.ask(&format!(
        "This folder is part of the repository {}. Mount all of it from now on, so that git works?",
        ui::short_path(&setup.host, top)
    ))?;
    if answer != UserAnswer::Quit {
        setup.home.complete(&setup.profile, &setup.host)?;
        setup.change_own(WHOLE_REPOSITORY, |_| Some((answer == UserAnswer::Yes).into()))?;
    }
    Ok(answer)
}

/// A session may have put the login there, so `-y` does not accept it. Without a yes it fails.
pub fn settle_login(prepared: &Prepared, answers: AnswerFlags) -> Result<UserAnswer> {
    let setup = &prepared.setup;
    if !prepared.plan.credential.is_profiles_login() {
        return Ok(UserAnswer::No);
    }
    let mut answer = UserAnswer::No;
    if answers.user_decides()
        && let Some(change) = account::unaccepted_change(setup)?
    {
        ui::note(format_args!(
            "The {change}. Unless you signed in yourself, a session put it there."
        ));
        answer = answers.ask("Send your work to that account?")?;
    }
    match answer {
        UserAnswer::Yes => account::accept(&setup.profile)?,
        UserAnswer::No => account::require_accepted(setup)?,
        UserAnswer::Quit => {}
    }
    Ok(answer)
}

/// A folder with no mapping gets the default profile, so any other is worth remembering.
fn is_only_profile(setup: &Setup) -> Result<bool> {
    let own = &setup.profile.name;
    Ok(own.is_default() && setup.home.profile_names()?.iter().all(|name| name == own.as_str()))
}

pub fn settle_mapping(setup: &Setup, choice: &Choice, args: &LaunchArgs) -> Result<UserAnswer> {
    let (folder, profile) = (ui::short_path(&setup.host, &choice.folder), &choice.profile);
    let question = match &choice.mapping {
        _ if args.worktree.is_some() => return Ok(UserAnswer::No),
        Some(mapping) if mapping.profile == *profile => return Ok(UserAnswer::No),
        Some(mapping) => {
            format!("{folder} uses '{}'. Use '{profile}' here from now on?", mapping.profile)
        }
        None if args.answers.user_decides() && is_only_profile(setup)? => {
            return Ok(UserAnswer::No);
        }
        None if question::at_terminal() => {
            format!("Use profile '{profile}' in this folder from now on?")
        }
        // Scripts read this one.
        None => format!("No mapping found. Save {folder} → {profile}?"),
    };
    let answer = args.answers.ask_if_possible(&question)?;
    if answer == UserAnswer::Yes {
        setup
            .home
            .change_mappings(|mappings| mappings.set(&choice.folder, profile))
            .map_err(|error| error.hint("-n launches without saving it"))?;
    }
    Ok(answer)
}

pub fn offer_rebuild(
    prepared: &Prepared,
    answers: AnswerFlags,
    observer: &dyn Observer,
) -> Result<UserAnswer> {
    if !prepared.image_is_stale()? {
        return Ok(UserAnswer::No);
    }
    let image = prepared.setup.profile.image();
    let answer = answers.ask_if_possible(&format!(
        "Image '{image}' is older than its Containerfile. Rebuild it?"
    ))?;
    if answer == UserAnswer::No {
        let command = prepared.setup.command("-b");
        observer.notice(&format!("Image '{image}' is out of date; `{command}` rebuilds it."));
    }
    Ok(answer)
}
