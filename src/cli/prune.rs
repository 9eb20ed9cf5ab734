//! `clause prune`: shows what is stored for each project, and frees what the user picks.

use std::path::Path;

use clap::Args;
use serde_json::json;

use super::options::Target;
use super::question::{self, AnswerFlags};
use super::ui;
use crate::error::{Error, Result};
use crate::files;
use crate::home::projects::{CHECKPOINTS, JOINED, Storage};
use crate::home::{Home, ProfileName};
use crate::host::Host;
use crate::storage::checkpoints;
use crate::storage::prune::{self, ProjectState, StoredPart, StoredProject};
use crate::suggestion::CommandScope;

#[derive(Args)]
#[command(group = clap::ArgGroup::new("parts").multiple(true))]
pub struct PruneArgs {
    /// Free this project's lasting homes
    #[arg(long, group = "parts")]
    homes: bool,
    /// Free this project's private folders
    #[arg(long, group = "parts")]
    private: bool,
    /// Free this project's Docker images, containers and volumes
    #[arg(long, group = "parts")]
    docker: bool,
    /// Free this project's checkpoints, after which its past sessions cannot be undone
    #[arg(long, group = "parts", conflicts_with = "profile")]
    checkpoints: bool,
    /// Free those for every project, not only this one
    #[arg(long, requires = "parts", conflicts_with = "workspace")]
    all: bool,
    /// Free all that belongs to folders that are gone; with -w, also to that one on a missing drive
    #[arg(long, conflicts_with = "profile")]
    gone: bool,
    /// Print JSON, and free nothing
    #[arg(long, conflicts_with_all = ["parts", "gone"])]
    json: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    answers: AnswerFlags,
}

/// A part of a project's storage, or all of it.
type PruneItem<'a> = (&'a StoredProject, Option<&'a StoredPart>);

pub fn run(args: PruneArgs, host: &Host) -> Result<()> {
    let home = Home::locate(host);
    let all = prune::survey(host, &home);
    if args.json {
        let describe = |StoredProject { workspace, standing, bytes, parts, .. }: &StoredProject| {
            let workspace = workspace.as_ref().map(|path| path.to_string_lossy());
            json!({ "workspace": workspace, "state": standing, "bytes": bytes, "parts": parts })
        };
        return ui::say_json(&all.iter().map(describe).collect::<Vec<_>>());
    }
    let chosen = match args.kinds().is_empty() && !args.gone {
        true => show_and_pick(&all, host, args.answers)?,
        false => args.choose(&all, host)?,
    };
    let (mut freed, mut outcome) = (0, Ok(()));
    for item @ (stored, part) in &chosen {
        match stored.free(host, &home, *part) {
            Ok(true) => freed += bytes(item),
            Ok(false) => outcome = outcome.and(Err(in_use(stored, host))),
            Err(error) => outcome = outcome.and(Err(error)),
        }
    }
    if !chosen.is_empty() {
        ui::note(format_args!("Freed {}.", size(freed)));
    }
    outcome
}

impl PruneArgs {
    fn kinds(&self) -> Vec<&'static str> {
        let asked = [
            self.homes.then_some(Storage::Home.name()),
            self.private.then_some(Storage::Private.name()),
            self.docker.then_some(Storage::Docker.name()),
            self.checkpoints.then_some(CHECKPOINTS),
        ];
        asked.into_iter().flatten().collect()
    }

    fn choose<'a>(&self, all: &'a [StoredProject], host: &Host) -> Result<Vec<PruneItem<'a>>> {
        let (home, kinds) = (Home::locate(host), self.kinds());
        let profile = self.target.named_profile()?;
        let is_wanted = |part: &&StoredPart| {
            let owns = |name: &ProfileName| part.profile.as_deref() == Some(name.as_str());
            kinds.contains(&part.kind) && profile.as_ref().is_none_or(owns)
        };
        let named = self.target.workspace.as_ref().filter(|_| self.gone);
        let named = named
            .map(|path| files::nearly_real(&files::without_dots(&host.resolve(path.unchecked()))));
        let is_given_up = |stored: &&StoredProject| {
            stored.workspace == named && stored.standing == ProjectState::Unreachable
        };
        if let Some(stored) = all.iter().find(is_given_up) {
            return self.confirm(vec![(stored, None)], host);
        }
        let folder = self.target.folder(host)?;
        let is_own = |root: &&Path| !home.project(root).has_mark(JOINED);
        let here = home.workspaces_holding(&folder).find(is_own).map(|root| home.project_dir(root));
        let mut chosen = Vec::new();
        for stored in all {
            let is_named = self.all || here.as_ref() == Some(&stored.project.dir);
            let mut parts =
                stored.parts.iter().filter(|part| is_named && is_wanted(part)).peekable();
            if self.gone && stored.standing == ProjectState::Unreachable {
                explain_unreachable(stored, host);
            }
            match stored.standing {
                ProjectState::Gone if self.gone => chosen.push((stored, None)),
                ProjectState::InUse if parts.peek().is_none() => {}
                ProjectState::InUse if !self.all => return Err(in_use(stored, host)),
                ProjectState::InUse => {
                    ui::note(format_args!("{} is in use, and left alone.", place(stored, host)))
                }
                _ => chosen.extend(parts.map(|part| (stored, Some(part)))),
            }
        }
        self.confirm(chosen, host)
    }

    fn confirm<'a>(&self, chosen: Vec<PruneItem<'a>>, host: &Host) -> Result<Vec<PruneItem<'a>>> {
        if chosen.is_empty() {
            ui::note("Nothing to free.");
            return Ok(chosen);
        }
        show_receipts(&chosen, host);
        ui::note(lines(&chosen, host).join("\n"));
        let question = format!("Free these {}?", size(chosen.iter().map(bytes).sum()));
        Ok(if self.answers.confirm(&question)? { chosen } else { Vec::new() })
    }
}

/// `-y` picks nothing.
fn show_and_pick<'a>(
    all: &'a [StoredProject],
    host: &Host,
    answers: AnswerFlags,
) -> Result<Vec<PruneItem<'a>>> {
    let items = |stored: &'a StoredProject| match stored.standing {
        ProjectState::Gone | ProjectState::Unreachable => vec![(stored, None)],
        _ => stored.parts.iter().map(|part| (stored, Some(part))).collect(),
    };
    let items: Vec<_> = all.iter().flat_map(items).collect();
    if items.is_empty() {
        ui::note("Nothing is stored for any project.");
        return Ok(items);
    }
    let total = size(items.iter().map(bytes).sum());
    let (busy, free): (Vec<PruneItem>, Vec<PruneItem>) =
        items.iter().partition(|(stored, _)| stored.standing == ProjectState::InUse);
    if free.is_empty() || !answers.user_decides() {
        ui::say(lines(&items, host).join("\n"));
        for stored in all.iter().filter(|stored| stored.standing == ProjectState::Unreachable) {
            explain_unreachable(stored, host);
        }
        ui::note(format_args!("{total} in all. `clause prune --help` says how to free it."));
        return Ok(Vec::new());
    }
    show_receipts(&free, host);
    lines(&busy, host).iter().for_each(ui::say);
    let picked = question::pick(&format!("{total} in all. Free"), &lines(&free, host), "")?;
    Ok(picked.into_iter().map(|index| free[index]).collect())
}

/// A killed session's receipt cannot be made once its checkpoint is freed. The user sees it before
/// the question, while the session can still be undone.
fn show_receipts(items: &[PruneItem], host: &Host) {
    let (home, reporter) = (Home::locate(host), ui::Reporter::new());
    for (stored, part) in items {
        if let Some(root) = &stored.workspace
            && part.is_none_or(|part| part.kind == CHECKPOINTS)
            && let Err(error) = checkpoints::show_receipts(host, &home, root, &*reporter)
        {
            ui::failure(&error);
        }
    }
}

fn lines(items: &[PruneItem], host: &Host) -> Vec<String> {
    let row = |item @ (stored, part): &PruneItem| {
        let what =
            part.map_or("everything".into(), |StoredPart { kind, profile, .. }| match profile {
                Some(profile) => crate::text::printable(&format!("{kind} ({profile})")),
                None => kind.to_string(),
            });
        let standing = match stored.standing {
            ProjectState::Unused => "",
            ProjectState::InUse => "in use",
            ProjectState::Gone => "folder is gone",
            ProjectState::Unreachable => "its drive may not be mounted",
        };
        vec![format!("{:>8}", size(bytes(item))), place(stored, host), what, standing.into()]
    };
    ui::table(items.iter().map(row)).lines().map(Into::into).collect()
}

fn bytes((stored, part): &PruneItem) -> u64 {
    part.map_or(stored.bytes, |part| part.bytes)
}

fn place(stored: &StoredProject, host: &Host) -> String {
    ui::short_path(host, stored.workspace.as_ref().unwrap_or(&stored.project.dir))
}

fn explain_unreachable(stored: &StoredProject, host: &Host) {
    let workspace = stored.workspace.as_ref().map(|path| path.to_string_lossy().into());
    let command = CommandScope { profile: None, workspace }.command("prune --gone");
    let place = place(stored, host);
    ui::note(crate::text::printable(&format!(
        "{place} may be on a drive that is not mounted, so it does not count as gone. `{command}` frees it anyway."
    )));
}

fn in_use(stored: &StoredProject, host: &Host) -> Error {
    Error::new(format!("{} is in use", place(stored, host)))
        .hint("end its sessions first: `clause ps`, `clause stop`")
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        1_000_000..1_000_000_000 => format!("{} MB", bytes / 1_000_000),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}
