//! Conversations and memory on their way between a profile and the host's Claude.

mod conversations;
mod launch;
mod memory;
mod real_claude;

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::Sandbox;

const ID: &str = "11111111-1111-4111-8111-111111111111";

/// Where each side keeps the project's conversations.
struct Sides {
    inside: PathBuf,
    host: PathBuf,
}

impl Sides {
    fn of(sandbox: &Sandbox) -> Self {
        let plan = sandbox.run(&["--dry-run", "--json"]).json().to_string();
        let (_, rest) = plan.split_once("/default/.claude/projects/").unwrap();
        let inside = rest.split('"').next().unwrap();
        let host = sandbox.project.to_str().unwrap().replace(|c: char| !c.is_alphanumeric(), "-");
        Self {
            inside: sandbox
                .create_folder(format!("~/.clause/profiles/default/.claude/projects/{inside}")),
            host: sandbox.path(format!("~/.claude/projects/{host}")),
        }
    }
}

fn transcript(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!("{id}.jsonl"))
}

fn append(path: &Path, text: impl std::fmt::Display) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = std::fs::File::options().append(true).create(true).open(path).unwrap();
    writeln!(file, "{text}").unwrap();
}

/// Adds a prompt to a conversation.
fn say(folder: &Path, id: &str, words: &str) {
    let line = json!({
        "type": "user", "uuid": uuid::Uuid::new_v4(), "sessionId": id, "cwd": "/workspace",
        "message": { "role": "user", "content": words },
    });
    append(&transcript(folder, id), line);
}

fn lines(path: &Path) -> Vec<Value> {
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each conversation's id and prompts, with the one that `--continue` would take last.
fn conversations(folder: &Path) -> Vec<(String, String)> {
    let mut paths = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.is_file());
    paths.sort_by_key(|path| path.metadata().unwrap().modified().unwrap());
    let read = |path: &PathBuf| {
        let (id, lines) = (path.file_stem().unwrap().to_str().unwrap(), lines(path));
        assert!(lines.iter().all(|line| line["sessionId"] == id), "{lines:?}");
        let said = lines.iter().filter_map(|line| line["message"]["content"].as_str());
        (id.to_owned(), Vec::from_iter(said).join(" "))
    };
    paths.iter().map(read).collect()
}

fn prompts(folder: &Path) -> Vec<String> {
    conversations(folder).into_iter().map(|(_, said)| said).collect()
}

/// Changes with any write to either side.
fn all_files(sandbox: &Sandbox) -> String {
    sandbox.sh("cd ~; find . -type f -printf '%p %i %T@ %s\n' | sort")
}
