//! `--alias-create` and `--alias-delete`. Start-up files are handled as bytes, so that every
//! other line stays exactly as it was.

use std::path::{Path, PathBuf};

use crate::cli::question::{AnswerFlags, UserAnswer};
use crate::cli::ui;
use crate::error::Result;
use crate::files;
use crate::host::Host;

const MARK: &str = "# clause-alias";
const CLAUDES_START: &str = "alias claude=";

/// Those that exist, with their contents. A missing one is never created.
fn start_up_files(host: &Host) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let folder = |variable, usual| host.resolve(host.var(variable).unwrap_or(usual));
    let mut found = Vec::new();
    for path in [
        host.home.join(".bashrc"),
        folder("ZDOTDIR", "~").join(".zshrc"),
        folder("XDG_CONFIG_HOME", "~/.config").join("fish/config.fish"),
    ] {
        found.extend(files::read(&path)?.map(|contents| (path, contents)));
    }
    Ok(found)
}

/// Quoted twice, for the line and for the alias's use, in a way that all three shells read alike.
fn alias_line(program: &Path, as_claude: bool) -> String {
    let command = shell_words::quote(&program.to_string_lossy()).replace('\'', r#"'"'"'"#);
    if as_claude {
        format!("{CLAUDES_START}'{command} --as-claude' {MARK}")
    } else {
        format!("alias clause='{command}' {MARK}")
    }
}

fn is_marked(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(MARK.as_bytes())
}

/// Whether it is an earlier form of this alias. A file can have both of the two.
fn is_replaced(line: &[u8], alias: &str) -> bool {
    let is_claudes = |line: &[u8]| line.trim_ascii_start().starts_with(CLAUDES_START.as_bytes());
    is_marked(line) && is_claudes(line) == is_claudes(alias.as_bytes())
}

fn lines(contents: &[u8]) -> impl Iterator<Item = &[u8]> {
    contents.split_inclusive(|byte| *byte == b'\n')
}

fn with_alias(contents: &[u8], alias: &str) -> Vec<u8> {
    let alias = format!("{alias}\n");
    if lines(contents).any(|line| is_replaced(line, &alias)) {
        return lines(contents)
            .flat_map(|line| if is_replaced(line, &alias) { alias.as_bytes() } else { line })
            .copied()
            .collect();
    }
    let unfinished = contents.last().is_some_and(|last| *last != b'\n');
    [contents, if unfinished { b"\n\n" } else { b"\n" }, alias.as_bytes()].concat()
}

fn without_alias(contents: &[u8]) -> Vec<u8> {
    let mut kept: Vec<&[u8]> = Vec::new();
    for line in lines(contents) {
        if is_marked(line) {
            kept.pop_if(|before| before.trim_ascii().is_empty());
        } else {
            kept.push(line);
        }
    }
    kept.concat()
}

/// A dotfile manager makes them read-only on purpose.
fn is_writable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.permissions().readonly())
        && rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

pub fn create(host: &Host, as_claude: bool, answers: AnswerFlags) -> Result<()> {
    let alias = alias_line(&crate::program::path()?, as_claude);
    let found = start_up_files(host)?;
    if found.is_empty() {
        ui::note("No start-up file of bash, zsh or fish was found. Add this line to yours:");
        ui::say(&alias);
    }
    for (path, contents) in found {
        let (shown, wanted) = (ui::short_path(host, &path), with_alias(&contents, &alias));
        let verb = if lines(&contents).any(|line| is_replaced(line, &alias)) {
            "Repoint the alias in"
        } else {
            "Add the alias to"
        };
        if wanted == contents {
            ui::note(format_args!("{shown} already has the alias."));
        } else if !is_writable(&path) {
            ui::note(format_args!("{shown} is read-only. Add this line where it is managed:"));
            ui::say(&alias);
        } else if answers.ask(&format!("{verb} {shown}?"))? == UserAnswer::Yes {
            files::write(&path, wanted)?;
            ui::note(format_args!("Changed {shown}. New shells have the alias."));
        }
    }
    Ok(())
}

pub fn delete(host: &Host, answers: AnswerFlags) -> Result<()> {
    let mut found = start_up_files(host)?;
    found.retain(|(_, contents)| lines(contents).any(is_marked));
    if found.is_empty() {
        ui::note("No start-up file has the alias.");
    }
    for (path, contents) in found {
        let shown = ui::short_path(host, &path);
        if !is_writable(&path) {
            ui::note(format_args!(
                "{shown} is read-only. Remove the line ending in '{MARK}' where it is managed."
            ));
        } else if answers.ask_typed(&format!("Remove the alias from {shown}?"))? {
            files::write(&path, without_alias(&contents))?;
            ui::note(format_args!("Changed {shown}."));
        } else if answers.no {
            crate::cli::question::abort();
            break;
        }
    }
    Ok(())
}
