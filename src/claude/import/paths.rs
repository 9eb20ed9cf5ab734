//! Turns the host's paths into a container's. Pure.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::claude::pattern;

/// A program's whole path, where a package manager of the host's put it.
static INSTALLED: LazyLock<Regex> = LazyLock::new(|| {
    let (before, part) = (r#"(^|[ "';|&(!])"#, r#"[^ "';|&()\n]"#);
    let managed = r"/opt/homebrew|/usr/local|/home/linuxbrew|/nix|/run/current-system|/snap";
    let tools = "node|npx|npm|pnpm|yarn|bunx?|deno|python[0-9.]*|uvx?|pipx|ruby|go|cargo|java";
    let end = r#"(?:$|[ "';|&)\n])"#;
    let any = format!("(?:{managed})(?:/{part}*)?/bin/([A-Za-z0-9_.+-]+{end})");
    let tool = format!(r"(?:~|\$HOME|\$\{{HOME\}})?/{part}*/(?:bin|shims)/((?:{tools}){end})");
    pattern(&format!("{before}(?:{any}|{tool})"))
});

#[derive(Default)]
pub struct Rewrites {
    /// Longest first, since one folder may lie in another.
    pairs: Vec<(String, String)>,
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}

/// Each way in which a setting or a script may write the path.
pub fn spellings(path: &Path, home: &Path) -> Vec<String> {
    let mut all = vec![path.display().to_string()];
    if let Ok(rest) = path.strip_prefix(home) {
        let homes = ["~", "$HOME", "${HOME}"];
        all.extend(homes.map(|home| format!("{home}/{}", rest.display())));
    }
    all
}

impl Rewrites {
    pub fn add(&mut self, spellings: Vec<String>, inside: &Path) {
        let inside = inside.display().to_string();
        // These mean the same inside, and quotes round them may rely on it.
        let holds = |from: &String| from.starts_with(['~', '$']) && from.ends_with("/.claude");
        let spellings = spellings.into_iter().filter(|from| !holds(from) && from != "/");
        self.pairs.extend(spellings.map(|from| (from, inside.clone())));
        self.pairs.sort_by_key(|(from, _)| std::cmp::Reverse(from.len()));
    }

    /// For a folder of the host's, however that is spelt.
    pub fn add_folder(&mut self, folder: &Path, inside: &Path, home: &Path) {
        for path in [folder.into()].into_iter().chain(folder.canonicalize()) {
            self.add(spellings(&path, home), inside);
        }
    }

    pub fn text(&self, text: &str) -> String {
        let mut found: Vec<_> = (self.pairs.iter())
            .flat_map(|(from, to)| text.match_indices(from).map(move |(at, _)| (at, from, to)))
            .collect();
        found.sort_by_key(|(at, ..)| *at);
        let (mut rewritten, mut done) = (String::new(), 0);
        for (at, from, to) in found {
            // A full stop may end a sentence.
            let after = text[at + from.len()..].trim_start_matches('.');
            if at >= done && !text[..at].ends_with(is_in_name) && !after.starts_with(is_in_name) {
                rewritten.extend([&text[done..at], to]);
                done = at + from.len();
            }
        }
        rewritten + &text[done..]
    }

    /// Also leaves it to the image's PATH to find a program that the host keeps somewhere else.
    pub fn command(&self, command: &str) -> String {
        let by_name = |found: &Captures| {
            let is_inside = self.pairs.iter().any(|(_, to)| found[0].contains(&format!("{to}/")));
            // A virtual environment's Python is not the image's.
            if is_inside || ["venv/", "/.claude/", "/usr/bin/"].iter().any(|s| found[0].contains(s))
            {
                return found[0].to_owned();
            }
            let name = found.get(2).or(found.get(3)).map_or("", |name| name.as_str());
            let finder = if &found[1] == "!" { "/usr/bin/env -S " } else { "" };
            format!("{}{finder}{name}", &found[1])
        };
        INSTALLED.replace_all(&self.text(command), by_name).into()
    }

    pub fn script(&self, script: &str) -> String {
        match script.split_once('\n') {
            Some((first, rest)) if first.starts_with("#!") => {
                format!("{}\n{}", self.command(first), self.text(rest))
            }
            _ => self.text(script),
        }
    }

    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(members) => {
                for (name, member) in members {
                    match member {
                        Value::String(text) if name == "command" => *text = self.command(text),
                        other => self.json(other),
                    }
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewrites() -> Rewrites {
        let mut rewrites = Rewrites::default();
        for (from, to) in [("/h/.claude", "/home/claude/.claude"), ("/h/app", "/workspace")] {
            rewrites.add(spellings(Path::new(from), Path::new("/h")), Path::new(to));
        }
        rewrites
    }

    #[test]
    fn only_whole_paths_are_rewritten() {
        for (host, inside) in [
            ("sh '/h/.claude/a b.sh' ~/.claude/c", "sh '/home/claude/.claude/a b.sh' ~/.claude/c"),
            ("Read(//h/app/**) $HOME/app.", "Read(//workspace/**) /workspace."),
            ("/h/app2 /h/.claude.json /x/h/app", "/h/app2 /h/.claude.json /x/h/app"),
            ("/opt/homebrew/bin/jq . | /h/.nvm/v20/bin/node /h/bin/a", "jq . | node /h/bin/a"),
            ("/h/app/.venv/bin/python", "/workspace/.venv/bin/python"),
            ("/h/bin/mine; /usr/bin/python3", "/h/bin/mine; /usr/bin/python3"),
        ] {
            assert_eq!(rewrites().command(host), inside);
        }
        let script = rewrites().script("#!/opt/homebrew/bin/bash -e\ncd /h/app");
        assert_eq!(script, "#!/usr/bin/env -S bash -e\ncd /workspace");
    }
}
