//! `clause diff`.

use std::io::{IsTerminal, Write, stdout};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Args;

use crate::checkpoint::{Checkpoints, Diff, Look, WhichSession};
use crate::cli::options::Target;
use crate::cli::ui::{self, Reporter};
use crate::error::{Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::storage::checkpoints;
use crate::text;

const EARLIER_SESSION: &str = "The last session left no checkpoint, so this is an earlier one's.";
const PROMPT_WIDTH: usize = 60;

/// Which checkpoint, and which part of it.
#[derive(Args)]
#[group(skip)]
pub struct SelectionArgs {
    /// A checkpoint from `clause diff --list`; otherwise the last session's
    pub id: Option<u64>,
    /// Only these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    target: Target,
}

impl SelectionArgs {
    /// The checkpoints, and the paths as they lie below the workspace's root.
    pub fn open(&self, host: &Host) -> Result<(Checkpoints, Vec<PathBuf>)> {
        let folder = self.target.folder(host)?;
        let (_, checkpoints) = open_checkpoints(host, &folder)?;
        Ok((checkpoints, self.paths.iter().map(|path| folder.join(path)).collect()))
    }
}

/// The workspace that holds this folder, and its checkpoints.
pub fn open_checkpoints(host: &Host, folder: &Path) -> Result<(PathBuf, Checkpoints)> {
    let home = Home::locate(host);
    let (root, checkpoints) = checkpoints::closest(host, &home, folder)?.ok_or_else(|| {
        Error::new(format!("{} has no checkpoints", folder.display()))
            .hint("a session makes one when it changes something")
    })?;
    checkpoints::recover(host, &home, &root, &checkpoints, &*Reporter::new())?;
    Ok((root, checkpoints))
}

#[derive(Args)]
pub struct DiffArgs {
    /// A line for each file instead of the patch
    #[arg(long, conflicts_with = "json")]
    stat: bool,
    /// List the checkpoints
    #[arg(long, conflicts_with_all = ["stat", "id", "paths"])]
    list: bool,
    /// What the running session has changed so far, even if a later one has ended
    #[arg(long, conflicts_with_all = ["list", "id"])]
    running: bool,
    /// List the session's turns
    #[arg(long, conflicts_with_all = ["list", "stat", "paths"])]
    turns: bool,
    /// Only what this turn changed
    #[arg(long, value_name = "N", conflicts_with_all = ["list", "turns"])]
    turn: Option<u32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(args: DiffArgs, host: &Host) -> Result<()> {
    let (checkpoints, paths) = args.selection.open(host)?;
    if args.list {
        return list(&checkpoints, args.json);
    }
    if args.turns {
        return list_turns(&checkpoints, session_of(&checkpoints, &args)?, args.json);
    }
    let diff = match (args.turn, args.selection.id) {
        (Some(turn), _) => {
            checkpoints.diff_of_turn(session_of(&checkpoints, &args)?, turn, &paths)?
        }
        (None, None) if args.running => checkpoints.diff_so_far(&paths)?,
        (None, None) => newest(&checkpoints, &paths)?,
        (None, id) => checkpoints.diff(id, &paths)?,
    };
    let colour = console::colors_enabled();
    match (args.json, args.stat, stdout().is_terminal()) {
        (true, ..) => ui::say_json(&diff)?,
        (_, true, _) => ui::say(diff.stat(colour).trim_end()),
        (.., false) => ui::emit(&diff.patch(Look::Exact)),
        (.., true) => page(host, &diff.patch(Look::Terminal { colour }))?,
    }
    Ok(())
}

/// Of the session that began last. A script that runs one beside the user's own thus gets its own.
fn newest(checkpoints: &Checkpoints, paths: &[PathBuf]) -> Result<Diff> {
    if checkpoints.is_newest_running()? {
        ui::note("The session is still running. These are its changes so far.");
        return checkpoints.diff_so_far(paths);
    }
    let diff = checkpoints.diff(None, paths)?;
    if checkpoints.last_session_left_nothing() {
        ui::note(EARLIER_SESSION);
    }
    if checkpoints.has_running_record()? {
        let command = checkpoints.commands.command("diff --running");
        ui::note(format_args!(
            "An earlier session is still running; `{command}` shows its changes."
        ));
    }
    Ok(diff)
}

fn list(checkpoints: &Checkpoints, json: bool) -> Result<()> {
    let listed = checkpoints.list()?;
    if json {
        return ui::say_json(&listed);
    }
    let mut rows = vec![["ID", "STARTED", "CHANGED", "COMMAND"].map(String::from).to_vec()];
    for entry in listed {
        let (changed, label) = match (entry.damaged, entry.interrupted) {
            (true, _) => ("?".into(), "(damaged)".into()),
            (_, interrupted) => (
                text::count(entry.files_changed, "file"),
                entry.label + if interrupted { " (interrupted)" } else { "" },
            ),
        };
        rows.push(vec![entry.id.to_string(), ui::local_time(entry.started), changed, label]);
    }
    ui::say(ui::table(rows));
    Ok(())
}

fn session_of(checkpoints: &Checkpoints, args: &DiffArgs) -> Result<WhichSession> {
    if args.running {
        return Ok(WhichSession::Running);
    }
    let which = checkpoints.session(args.selection.id)?;
    if args.selection.id.is_none()
        && which != WhichSession::Running
        && checkpoints.last_session_left_nothing()
    {
        ui::note(EARLIER_SESSION);
    }
    Ok(which)
}

fn list_turns(checkpoints: &Checkpoints, which: WhichSession, json: bool) -> Result<()> {
    let turns = checkpoints.turns(which)?;
    if json {
        return ui::say_json(&turns);
    }
    let mut rows = vec![["TURN", "STARTED", "CHANGED", "PROMPT"].map(String::from).to_vec()];
    for turn in turns {
        let title = console::truncate_str(&turn.title(), PROMPT_WIDTH, "...").into();
        rows.push(vec![turn.turn.to_string(), ui::local_time(turn.started), turn.size(), title]);
    }
    ui::say(ui::table(rows));
    Ok(())
}

fn page(host: &Host, contents: &[u8]) -> Result<()> {
    let Some(pager) = host.var("PAGER").or(host.which("less").map(|_| "less")) else {
        ui::emit(contents);
        return Ok(());
    };
    // Not in the workspace, where a relative entry of PATH would find a session's files.
    let mut child = Command::new("/bin/sh")
        .args(["-c", pager])
        .envs(&host.variables)
        .env("LESS", host.var("LESS").unwrap_or("FRX"))
        .current_dir("/")
        .stdin(Stdio::piped())
        .spawn()?;
    // The user may quit before the end.
    child.stdin.take().map(|mut input| input.write_all(contents).ok());
    child.wait()?;
    Ok(())
}
