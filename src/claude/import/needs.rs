//! What a profile's hooks and MCP servers need of the image and of the host.
//!
//! A container can write all that is read here, so the result is only ever shown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::ImportRequest;
use super::documents::{items, members};
use crate::claude::{is_among, pattern, state};
use crate::claude_names::{INSTALLED, STATE_FILE};
use crate::files::Untrusted;
use crate::{json, text};

const MAX_NEEDS: usize = 200;
const MAX_OWNERS: usize = 20;
const MAX_FILE_BYTES: u64 = 16 << 20;
/// Linux runs no longer one. A short word takes many times its size once it is split off.
const MAX_COMMAND_BYTES: usize = 128 << 10;
const MAX_NAME_BYTES: usize = 512;
/// What may stand before a command's program.
const PREFIXES: &str = "! { do elif else env exec if nohup then time until while";
/// What `sh` does not know of bash's own, and what begins no command.
const NO_PROGRAMS: &str = "[[ command declare disown for function shopt source which";

static LOOPBACK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):([0-9]{1,5})"));

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A name to find on the image's PATH.
    Program(String),
    /// A path that no mount covers.
    File(PathBuf),
    /// A port at loopback.
    Service(u16),
}

/// Each need, with the hooks and servers that have it.
pub type Needs = BTreeMap<Need, BTreeSet<String>>;

/// Gives a file below the profile's Claude folder.
pub type ProfileReader<'a> = &'a dyn Fn(&Path) -> Option<Vec<u8>>;

struct NeedFinder<'a> {
    read: ProfileReader<'a>,
    places: &'a ImportRequest,
    host_home: &'a Path,
    plugin_root: String,
    needs: Needs,
}

pub fn read_below(folder: &Path, path: &Path) -> Option<Vec<u8>> {
    let folder = Untrusted::open(folder).ok()?.below(path.parent()?)?;
    let limit = if path == Path::new(STATE_FILE) { state::MAX_BYTES } else { MAX_FILE_BYTES };
    folder.read(path.file_name()?, limit).ok()?
}

pub fn find(read: ProfileReader, places: &ImportRequest, host_home: &Path) -> Needs {
    let mut finder =
        NeedFinder { read, places, host_home, plugin_root: String::new(), needs: Needs::new() };
    let [settings, installed] =
        ["settings.json", INSTALLED].map(|it| finder.json(&places.claude_dir.join(it)));
    let project = places.project.as_ref().map(|it| it.repository_inside.to_string_lossy());
    let project = project.unwrap_or_default();
    let servers: &[json::JsonPath] = &[&["mcpServers"], &["projects", &project, "mcpServers"]];
    let config = read(Path::new(STATE_FILE)).unwrap_or_default();
    let config = json::parse_parts(&config, servers).unwrap_or_default();
    finder.servers(&config["projects"][&*project]["mcpServers"], "");
    finder.settings(&settings, "");
    finder.servers(&config["mcpServers"], "");
    if let Some(project) = &places.project {
        finder.servers(&finder.json(&project.workdir.join(".mcp.json"))["mcpServers"], "");
        for name in [".claude/settings.json", ".claude/settings.local.json"] {
            finder.settings(&finder.json(&project.workdir.join(name)), " of the project");
        }
    }
    for (name, installations) in members(&installed["plugins"]).take(MAX_NEEDS) {
        let root = installations[0]["installPath"].as_str().unwrap_or_default();
        if settings["enabledPlugins"][name] != false && root.len() <= MAX_NAME_BYTES {
            finder.plugin(Path::new(root), &format!(" of the plugin {}", short(name)));
        }
    }
    finder.needs
}

fn short(name: &str) -> String {
    text::shortened(&text::printable(name), MAX_NAME_BYTES)
}

impl NeedFinder<'_> {
    /// By its path inside.
    fn file(&self, path: &Path) -> Option<Vec<u8>> {
        if let Ok(relative) = path.strip_prefix(&self.places.claude_dir) {
            return (self.read)(relative);
        }
        let project = self.places.project.as_ref()?;
        read_below(&project.folder, path.strip_prefix(&project.workdir).ok()?)
    }

    fn json(&self, path: &Path) -> Value {
        self.file(path).and_then(|bytes| json::parse(&bytes).ok()).unwrap_or_default()
    }

    fn add(&mut self, need: Need, owner: &str) {
        if self.needs.len() < MAX_NEEDS {
            let owners = self.needs.entry(need).or_default();
            if owners.len() < MAX_OWNERS {
                owners.insert(short(owner));
            }
        }
    }

    fn plugin(&mut self, root: &Path, whose: &str) {
        self.plugin_root = root.display().to_string();
        for name in [".claude-plugin/plugin.json", "hooks/hooks.json", ".mcp.json"] {
            let file = self.json(&root.join(name));
            self.settings(&file, whose);
            let is_bare = name == ".mcp.json" && file.get("mcpServers").is_none();
            self.servers(if is_bare { &file } else { &file["mcpServers"] }, whose);
        }
    }

    fn settings(&mut self, settings: &Value, whose: &str) {
        for (event, groups) in members(&settings["hooks"]) {
            for hook in items(groups).flat_map(|group| items(&group["hooks"])) {
                self.entry(hook, hook["args"].is_null(), &format!("the {event} hook{whose}"));
            }
        }
        self.entry(&settings["statusLine"], true, &format!("the status line{whose}"));
    }

    fn servers(&mut self, servers: &Value, whose: &str) {
        for (name, server) in members(servers) {
            self.entry(server, false, &format!("the MCP server {name}{whose}"));
        }
    }

    fn entry(&mut self, entry: &Value, is_shell: bool, owner: &str) {
        let written = entry.to_string();
        if written.len() > MAX_COMMAND_BYTES {
            return;
        }
        for found in LOOPBACK.captures_iter(&written) {
            found[1].parse().into_iter().for_each(|port| self.add(Need::Service(port), owner));
        }
        let Some(command) = entry["command"].as_str() else { return };
        let args = items(&entry["args"]).filter_map(Value::as_str);
        let argv = || vec![[command].into_iter().chain(args).map(String::from).collect()];
        for words in if is_shell { simple_commands(command) } else { argv() } {
            self.command(&words, owner);
        }
    }

    fn command(&mut self, words: &[String], owner: &str) {
        let mut words = words.iter().map(|word| self.expanded(word));
        let Some(program) = words.next() else { return };
        let args: Vec<_> = words.collect();
        let home = self.places.claude_dir.parent().unwrap_or(Path::new("/"));
        let homes = [self.host_home, home];
        let is_personal =
            |word: &&String| homes.iter().any(|folder| Path::new(word).starts_with(folder));
        let paths =
            args.iter().filter(is_personal).chain(program.starts_with('/').then_some(&program));
        for path in paths.filter(|path| !path.contains(['$', '*'])).map(Path::new) {
            if !self.places.mounts_at(path) && !path.starts_with(&self.places.claude_dir) {
                self.add(Need::File(path.into()), owner);
            }
        }
        let script = self.file(Path::new(&program));
        let name = script.as_deref().map_or(Some(program), interpreter).unwrap_or_default();
        if name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c))
        {
            self.add(Need::Program(name), owner);
        }
    }

    fn expanded(&self, word: &str) -> String {
        let claude_dir = &self.places.claude_dir;
        let workdir = self.places.project.as_ref().map(|project| &*project.workdir);
        let values = [
            ("HOME", claude_dir.parent()),
            ("CLAUDE_CONFIG_DIR", Some(claude_dir)),
            ("CLAUDE_PLUGIN_ROOT", Some(Path::new(&self.plugin_root))),
            ("CLAUDE_PROJECT_DIR", workdir),
        ];
        let word = word.strip_prefix("~/").map_or(word.into(), |rest| format!("$HOME/{rest}"));
        values.iter().fold(word, |word, (name, value)| match value.and_then(Path::to_str) {
            Some(value) => {
                word.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
            }
            None => word,
        })
    }
}

/// The program that a script's first line names.
fn interpreter(script: &[u8]) -> Option<String> {
    let line = script.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let names = str::from_utf8(line).ok()?.split_whitespace().flat_map(|it| it.rsplit('/').next());
    names.into_iter().find(|name| *name != "env" && !name.starts_with('-')).map(String::from)
}

/// The words of each command in a line of shell, from its program on and without redirections.
fn simple_commands(line: &str) -> Vec<Vec<String>> {
    let (mut pieces, mut quote, mut before) = (vec![(true, String::new())], None, ' ');
    for character in line.chars() {
        let is_plain = quote.is_none() && before != '\\';
        match character {
            '&' if before == '>' => {}
            ';' | '|' | '&' | '(' | '\n' if is_plain => pieces.push((true, String::new())),
            // What follows is the rest of an outer command.
            ')' if is_plain => pieces.push((false, String::new())),
            _ => {
                if before != '\\' && "'\"`".contains(character) {
                    quote =
                        quote.map_or(Some(character), |open| (open != character).then_some(open));
                }
                pieces.last_mut().into_iter().for_each(|(_, piece)| piece.push(character));
            }
        }
        before = character;
    }
    // Patterns and documents would read as commands.
    if line.contains("<<") || line.contains("case ") {
        pieces.truncate(1);
    }
    let command = |(_, piece): (bool, String)| {
        let words = shell_words::split(&piece).ok()?.into_iter();
        let words = words.skip_while(|word| is_among(PREFIXES, word) || word.contains('='));
        let is_redirection = |word: &str| word.trim_start_matches('2').starts_with(['<', '>']);
        let words: Vec<_> = words.take_while(|word| !is_redirection(word)).collect();
        (!is_among(NO_PROGRAMS, words.first()?)).then_some(words)
    };
    pieces.into_iter().filter(|(begins, _)| *begins).filter_map(command).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_program_of_a_line_is_found() {
        let programs = |line| {
            simple_commands(line).iter().map(|words| &*words[0]).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(
            programs("A=1 jq -r '.a | .b' 2>&1 | xargs ruff >>~/log && echo $(date) x"),
            "jq xargs echo date"
        );
        assert_eq!(programs("if command -v say; then \"my tool\" 'it'; fi"), "my tool fi");
        assert_eq!(programs("cat <<E\nsome words\nE"), "cat");
        assert_eq!(programs("echo 'never closed"), "");
    }

    #[test]
    fn hooks_servers_and_plugins_name_programs_files_and_ports() {
        let hook = |command: &str| json!({ "Stop": [{ "hooks": [{ "command": command }] }] });
        let files = json!({
            "settings.json": { "hooks": hook("~/.claude/a.rb; /h/bin/mine ~/.claude/b; $X") },
            ".claude.json": { "mcpServers": {
                "web": { "url": "http://localhost:3845/mcp" },
                "odd": { "command": "a;b" },
            } },
            "plugins/installed_plugins.json": { "plugins": { "p": [{ "installPath": "/c/.claude/p" }] } },
            "p/.mcp.json": { "db": { "command": "bunx", "args": ["/h/data", "/tmp"] } },
            "a.rb": "#!/usr/bin/env -S ruby -w\n",
        });
        let read = |path: &Path| {
            let file = files.get(path.to_str()?)?;
            Some(file.as_str().map_or(file.to_string(), String::from).into_bytes())
        };
        let places = ImportRequest { claude_dir: "/c/.claude".into(), ..ImportRequest::default() };
        let found = find(&read, &places, Path::new("/h"));
        let lines: Vec<_> = found.iter().map(|(need, who)| format!("{need:?} {who:?}")).collect();
        let wanted = [
            r#"Program("bunx") {"the MCP server db of the plugin p"}"#,
            r#"Program("ruby") {"the Stop hook"}"#,
            r#"File("/h/bin/mine") {"the Stop hook"}"#,
            r#"File("/h/data") {"the MCP server db of the plugin p"}"#,
            r#"Service(3845) {"the MCP server web"}"#,
        ];
        assert_eq!(lines, wanted);
    }
}
