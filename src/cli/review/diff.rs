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
use crate::storage::registry::{Registry, SessionRecord};
use crate::storage::tasks::Task;
use crate::text;
use crate::workspace::Layout;

const PROMPT_WIDTH: usize = 60;

/// Which folder, and which part of it.
#[derive(Args)]
#[group(skip)]
pub struct SelectionArgs {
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
        Ok((open_checkpoints(host, &folder)?.1, self.paths_in(&folder)))
    }

    fn paths_in(&self, folder: &Path) -> Vec<PathBuf> {
        self.paths.iter().map(|path| folder.join(path)).collect()
    }

    /// Like [`Self::open`], for the task or session of this name. It also says whether that is a task.
    fn open_named(&self, host: &Host, name: &str) -> Result<(Checkpoints, Vec<PathBuf>, bool)> {
        let (home, folder) = (Home::locate(host), self.target.folder(host)?);
        let sessions = Registry::new(&home).matching(Some(name), &folder, None);
        let is_session = |session: &SessionRecord| session.called() == name;
        let workspace = match &sessions[..] {
            [only] => only.workspace.as_ref(),
            _ => None,
        };
        let task = Task::named(&home, &folder, name)?;
        let task = task.filter(|task| task.name == name || !sessions.iter().any(is_session));
        match (task.or_else(|| Task::at(&home, workspace?)), workspace) {
            (Some(task), _) => {
                let here = Layout::enclosing(&folder)?
                    .filter(|it| it.root == task.checkout || it.root == task.root);
                let subfolder =
                    here.and_then(|it| Some(folder.strip_prefix(it.root).ok()?.to_owned()));
                let checkpoints = task.checkpoints(host)?;
                checkpoints::recover(host, &home, &task.root, &checkpoints, &*Reporter::new())?;
                Ok((
                    checkpoints,
                    self.paths_in(&task.root.join(subfolder.unwrap_or_default())),
                    true,
                ))
            }
            (None, Some(root)) => Ok((open_checkpoints(host, root)?.1, self.paths_in(root), false)),
            (None, None) => {
                Err(Error::new(format!("{name:?} names no checkpoint, task or session"))
                    .hint("`clause ps` lists the names, and paths go after `--`"))
            }
        }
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
    /// A checkpoint from `clause diff --list`, or a task or session; otherwise the last session
    #[arg(value_name = "ID|NAME")]
    which: Option<String>,
    /// A line for each file instead of the patch
    #[arg(long, conflicts_with = "json")]
    stat: bool,
    /// List the checkpoints
    #[arg(long, conflicts_with_all = ["stat", "paths"])]
    list: bool,
    /// What the running session has changed so far, even if a later one has ended
    #[arg(long, conflicts_with = "list")]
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

impl DiffArgs {
    fn id(&self) -> Option<u64> {
        self.which.as_ref()?.parse().ok()
    }
}

pub fn run(args: DiffArgs, host: &Host) -> Result<()> {
    if args.id().is_some() && (args.list || args.running) {
        return Err(Error::new("--list and --running take no checkpoint's ID"));
    }
    let name = args.which.as_ref().filter(|_| args.id().is_none());
    let (checkpoints, paths, is_task) = match name {
        Some(name) => args.selection.open_named(host, name)?,
        None => {
            args.selection.open(host).map(|(checkpoints, paths)| (checkpoints, paths, false))?
        }
    };
    if args.list {
        return list(&checkpoints, args.json);
    }
    if args.turns {
        return list_turns(&checkpoints, session_of(&checkpoints, &args)?, args.json);
    }
    let diff = match (args.turn, args.id()) {
        (Some(turn), _) => match session_of(&checkpoints, &args)? {
            Some(which) => checkpoints.diff_of_turn(which, turn, &paths)?,
            None => Diff::default(),
        },
        (None, None) if args.running || (name.is_some() && !is_task) => {
            checkpoints.diff_so_far(&paths)?
        }
        (None, None) if is_task => checkpoints.diff_of_task(&paths)?,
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
    let diff = if checkpoints.last_session_left_nothing() {
        note_nothing_left(checkpoints, "diff", checkpoints.list()?.first().map(|last| last.id));
        Diff::default()
    } else {
        checkpoints.diff(None, paths)?
    };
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

/// `command` shows the `earlier` checkpoint.
fn note_nothing_left(checkpoints: &Checkpoints, command: &str, earlier: Option<u64>) {
    let mut note = "The last session changed nothing, or took no checkpoint.".to_owned();
    if let Some(id) = earlier {
        let command = checkpoints.commands.command(&format!("{command} {id}"));
        note += &format!(" `{command}` shows an earlier one's.");
    }
    ui::note(note);
}

/// `None` if the last session is meant, and it left no checkpoint.
fn session_of(checkpoints: &Checkpoints, args: &DiffArgs) -> Result<Option<WhichSession>> {
    if args.running {
        return Ok(Some(WhichSession::Running));
    }
    match checkpoints.session(args.id())? {
        WhichSession::Checkpoint(earlier)
            if args.id().is_none() && checkpoints.last_session_left_nothing() =>
        {
            note_nothing_left(checkpoints, "diff --turns", Some(earlier));
            Ok(None)
        }
        which => Ok(Some(which)),
    }
}

fn list_turns(checkpoints: &Checkpoints, which: Option<WhichSession>, json: bool) -> Result<()> {
    let turns = which.map(|which| checkpoints.turns(which)).transpose()?.unwrap_or_default();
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
