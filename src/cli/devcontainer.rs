//! `--devcontainer`, and the approval of a dev container's files.

use std::collections::BTreeSet;
use std::path::Path;

use clap::Args;

use super::question::{AnswerFlags, UserAnswer};
use super::ui;
use crate::checkpoint::Look;
use crate::error::{Error, Result};
use crate::home::settings::Overrides;
use crate::home::{Exposure, Setup};
use crate::image::devcontainer::{ApprovalState, DevContainerStore};
use crate::prepare::repository;
use crate::storage::checkpoints;
use crate::text;

#[derive(Args, Clone, Default)]
#[group(skip)]
pub struct DevContainerArg {
    /// Use the project's dev container, or the one in .devcontainer/NAME
    #[arg(long, value_name = "NAME", require_equals = true, conflicts_with_all = ["image", "no_container"])]
    devcontainer: Option<Option<String>>,
}

/// What the command may do about files that are not approved.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// Ask, if there is a terminal. Neither `-y` nor `-n` was given.
    Attended,
    Unattended,
    DryRun,
}

impl Occasion {
    pub fn of_launch(dry_run: bool, answers: AnswerFlags) -> Self {
        if dry_run {
            Self::DryRun
        } else if answers.user_decides() {
            Self::Attended
        } else {
            Self::Unattended
        }
    }
}

impl DevContainerArg {
    pub fn is_typed(&self) -> bool {
        self.devcontainer.is_some()
    }

    pub fn add_to(&self, overrides: &mut Overrides) {
        overrides.flag("container.devcontainer", self.is_typed().then_some(true));
    }

    /// Decides what is approved. The session then uses that, and never the project's own files.
    /// False if the user wants to quit.
    pub fn settle(&self, setup: &Setup, folder: &Path, occasion: Occasion) -> Result<bool> {
        let project = repository::workspace_for(setup, folder)?;
        let mut store = DevContainerStore::new(setup, project);
        store.subfolder = folder.strip_prefix(project).unwrap_or(store.subfolder);
        let is_wanted = setup.settings.container.devcontainer;
        if !is_wanted && occasion != Occasion::Attended {
            return Ok(true);
        }
        let Some(file) = store.find(self.devcontainer.as_ref().and_then(Option::as_deref))? else {
            return (!self.is_typed()).then_some(true).ok_or_else(|| {
                Error::new(format!("{} has no dev container", project.display()))
                    .hint("its file would be .devcontainer/devcontainer.json or .devcontainer.json")
            });
        };
        if !is_wanted {
            if store.is_to_be_mentioned().unwrap_or(false) {
                note(format!(
                    "This project has a dev container, {}. Add `--devcontainer` to use it.",
                    file.display()
                ));
            }
            return Ok(true);
        }
        let is_first = !store.has_approved();
        let meanwhile = match is_first {
            true => "This session does without it",
            false => "The approved one stays in use",
        };
        let changed = match store.standing(&file) {
            Ok(ApprovalState::Approved) => return Ok(true),
            Ok(ApprovalState::Changed(paths)) => paths,
            Ok(ApprovalState::Unusable(reason)) => {
                note(format!("{} cannot be used: {reason}. {meanwhile}.", file.display()));
                return Ok(true);
            }
            Err(error) if is_first && self.is_typed() => return Err(error),
            Err(error) => {
                note(format!("Warning: {error}. {meanwhile}."));
                return Ok(true);
            }
        };
        let unseen = is_first && self.is_typed() && !store.was_declined();
        // A worktree's files can come from a commit that a session made in the main checkout.
        let folders = BTreeSet::from([project, &store.original]);
        let exposure = Exposure::new(&setup.host, &[]);
        let is_exposed =
            |path: &String| folders.iter().any(|it| exposure.is_writable(&it.join(path)));
        match occasion {
            Occasion::DryRun => note(format!(
                "{} is not approved as it stands, so this plan is not made from it.",
                file.display()
            )),
            Occasion::Attended if unseen && !changed.iter().any(is_exposed) => {
                store.approve(store.propose(&file)?)?
            }
            Occasion::Unattended if unseen => {
                for folder in folders {
                    check_unchanged_by_sessions(setup, folder, &changed)?;
                }
                store.approve(store.propose(&file)?)?
            }
            Occasion::Unattended => note(format!(
                "The dev container has changes that you have not approved: {}. {meanwhile}. To \
                 review them, launch on a terminal, without -y or -n.",
                some_of(&changed, &file)
            )),
            Occasion::Attended => return ask(&store, &file, meanwhile),
        }
        Ok(true)
    }
}

/// Nobody can be asked, so only what the checkpoints know stands in a script's way.
fn check_unchanged_by_sessions(setup: &Setup, project: &Path, files: &[String]) -> Result<()> {
    let paths = Vec::from_iter(files.iter().map(|file| project.join(file)));
    let Setup { host, home, .. } = setup;
    for folder in home.workspaces_holding(project) {
        let Some((root, recorded)) = checkpoints::closest(host, home, folder)? else { continue };
        // A session that was killed has no checkpoint until then.
        checkpoints::recover(host, home, &root, &recorded, &*ui::Reporter::new())?;
        if recorded.has_changed_so_far(&paths)? {
            return Err(changed_by("a running session"));
        }
        let all = recorded.list()?;
        for id in all.iter().filter(|it| !it.damaged).map(|it| it.id) {
            if !recorded.diff(Some(id), &paths)?.patch(Look::Exact).is_empty() {
                return Err(changed_by(&format!("the session of checkpoint {id}")));
            }
        }
        let has_first = all.is_empty() || all.iter().any(|it| it.id == 1);
        if !has_first || all.iter().any(|it| it.damaged) {
            return Err(changed_by("a session whose checkpoint is gone may have"));
        }
    }
    Ok(())
}

fn changed_by(session: &str) -> Error {
    Error::new(format!("{session} changed the dev container's files"))
        .hint("to review them, launch with --devcontainer on a terminal, without -y or -n")
}

fn ask(store: &DevContainerStore, file: &Path, meanwhile: &str) -> Result<bool> {
    let proposal = store.propose(file)?;
    note(format!("The dev container {} needs your approval.", file.display()));
    ui::note(store.show(&proposal)?);
    let question = "A session can write these files, and a build has a network. Use them?";
    let answer = AnswerFlags::default().ask(question)?;
    match answer {
        UserAnswer::Yes => store.approve(proposal)?,
        UserAnswer::No | UserAnswer::Quit => store.decline()?,
    }
    if answer == UserAnswer::No {
        note(format!("{meanwhile}."));
    }
    Ok(answer != UserAnswer::Quit)
}

fn some_of(paths: &[String], file: &Path) -> String {
    match paths {
        [] => file.display().to_string(),
        [first, second, _, _, ..] => format!("{first}, {second} and {} more", paths.len() - 2),
        _ => paths.join(", "),
    }
}

/// The names of files are the project's to choose.
fn note(line: String) {
    ui::note(text::printable(&line));
}
