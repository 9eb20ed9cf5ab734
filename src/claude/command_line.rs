//! Claude's own command line: its options, and how typed ones combine with saved ones.

use Takes::{Many, Nothing, One, Optional};

/// The words that an option takes after it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Takes {
    Nothing,
    One,
    /// The next word, unless that is an option.
    Optional,
    /// One, and then every word up to the next option.
    Many,
}

/// Each entry is one option's spellings, with spaces between them.
const OPTIONS: &[(Takes, &[&str])] = &[
    (
        Nothing,
        &[
            "--allow-account-switch",
            ALLOW_SKIPPING,
            "--ax-screen-reader",
            "--bare",
            "--bg --background",
            "--brief",
            "--chrome",
            "--continue -c",
            SKIP,
            "--debug-to-stderr",
            "--desktop",
            "--disable-slash-commands",
            "--exclude-dynamic-system-prompt-sections",
            "--fork-session",
            "--forward-subagent-text",
            "--help -h",
            "--ide",
            "--include-hook-events",
            "--include-partial-messages",
            "--init",
            "--init-only",
            "--maintenance",
            "--no-chrome",
            "--no-session-persistence",
            "--print -p",
            "--replay-user-messages",
            "--restricted",
            "--safe-mode",
            "--strict-mcp-config",
            "--tmux",
            "--verbose",
            "--version -v",
        ],
    ),
    (
        One,
        &[
            "--advisor",
            "--agent",
            "--agents",
            "--append-subagent-system-prompt",
            "--append-subagent-system-prompt-file",
            "--append-system-prompt",
            "--append-system-prompt-file",
            "--autocompact",
            "--debug-file",
            "--effort",
            "--environment",
            "--fallback-model",
            "--input-format",
            "--json-schema",
            "--max-budget-usd",
            "--max-thinking-tokens",
            "--max-turns",
            "--model",
            "--name -n",
            "--output-format",
            "--permission-mode",
            "--permission-prompt-tool",
            "--permission-prompts",
            "--plan-mode-instructions",
            "--plugin-dir",
            "--plugin-dir-no-mcp",
            "--plugin-url",
            "--ref",
            "--remote-control-session-name-prefix",
            "--resume-session-at",
            "--rewind-files",
            "--session-id",
            "--setting-sources",
            "--settings",
            "--system-prompt",
            "--system-prompt-file",
            "--system-prompt-snapshot",
            "--task-budget",
            "--teammate-mode",
            "--thinking",
            "--thinking-display",
        ],
    ),
    (
        Optional,
        &[
            "--cloud --remote",
            "--debug -d",
            "--from-pr",
            "--prompt-suggestions",
            "--remote-control --rc",
            "--resume -r",
            "--teleport",
            "--worktree -w",
        ],
    ),
    (
        Many,
        &[
            "--add-dir",
            "--allowedTools --allowed-tools",
            "--betas",
            "--channels",
            "--dangerously-load-development-channels",
            "--disallowedTools --disallowed-tools",
            "--file",
            "--mcp-config",
            "--tools",
        ],
    ),
];

pub(super) const SKIP: &str = "--dangerously-skip-permissions";
const ALLOW_SKIPPING: &str = "--allow-dangerously-skip-permissions";
/// Claude's commands. A test compares them with its help, which leaves out `remote-control`.
pub const COMMANDS: &[&str] = &[
    "accept-program",
    "agents",
    "attach",
    "auth",
    "auto-mode",
    "doctor",
    "gateway",
    "import",
    "install",
    "kill",
    "logs",
    "mcp",
    "plugin",
    "plugins",
    "purge",
    "remote-control",
    "respawn",
    "rm",
    "setup-token",
    "stop",
    "ultrareview",
    "update",
    "upgrade",
];
/// Those that act on background jobs.
pub const JOB_COMMANDS: &[&str] = &["agents", "attach", "kill", "logs", "respawn", "rm", "stop"];
/// Those with which Claude would replace its own program.
pub const UPDATE_COMMANDS: &[&str] = &["install", "update", "upgrade"];
/// The saved options that `claude agents` hands to the sessions that it starts.
const FOR_AGENTS: &[&str] =
    &["--agent", "--effort", "--model", "--permission-mode", "--settings", SKIP];
const RESTRAINTS: &[&str] = &[
    "--agent",
    "--disallowedTools",
    "--permission-mode",
    "--restricted",
    "--safe-mode",
    "--setting-sources",
    "--settings",
    "--strict-mcp-config",
    "--tools",
    ALLOW_SKIPPING,
];

/// These choose the conversation, or do something once as it starts.
const STARTING: &[&str] = &[
    "--bg",
    "--continue",
    "--fork-session",
    "--from-pr",
    "--init",
    "--maintenance",
    "--resume",
    "--resume-session-at",
    "--session-id",
    "--teleport",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClaudeOption {
    /// Its first long spelling.
    pub name: &'static str,
    pub takes: Takes,
}

/// Every spelling, with the option that it names.
pub fn spellings() -> impl Iterator<Item = (&'static str, ClaudeOption)> {
    let entries = OPTIONS.iter().flat_map(|(takes, all)| all.iter().map(|entry| (*entry, *takes)));
    entries.flat_map(|(entry, takes)| {
        let name = entry.split(' ').next().unwrap_or(entry);
        entry.split(' ').map(move |spelling| (spelling, ClaudeOption { name, takes }))
    })
}

impl ClaudeOption {
    /// For `-r`, `--resume` or `--resume=ID`.
    pub fn find(word: &str) -> Option<Self> {
        let wanted = word.split('=').next()?;
        spellings().find(|(spelling, _)| *spelling == wanted).map(|(_, option)| option)
    }

    /// How many of the words that follow it are its values, as Claude reads them.
    pub fn values(self, following: &[impl AsRef<str>]) -> usize {
        let plain = |from: usize| {
            let is_value = |word: &str| word == "-" || !word.starts_with('-');
            following.iter().skip(from).take_while(|word| is_value(word.as_ref())).count()
        };
        match self.takes {
            Nothing => 0,
            One => following.len().min(1),
            Optional => plain(0).min(1),
            Many => following.len().min(1) + plain(1),
        }
    }
}

/// Each option with its values, and each other word alone.
fn groups(mut words: &[String]) -> Vec<(Option<ClaudeOption>, &[String])> {
    let mut groups = Vec::new();
    while let [word, following @ ..] = words {
        let option = ClaudeOption::find(word);
        let values = match option {
            Some(option) if !word.contains('=') => option.values(following),
            _ if word == "--" => following.len(),
            _ => 0,
        };
        groups.push((option, &words[..=values]));
        words = &following[values..];
    }
    groups
}

/// Each option's values: its name, the index of the word, and where in that the value starts.
pub fn values(words: &[String]) -> Vec<(&'static str, usize, usize)> {
    let (mut found, mut index) = (Vec::new(), 0);
    for (option, group) in groups(words) {
        if let Some(ClaudeOption { name, .. }) = option {
            found.extend(group[0].find('=').map(|equals| (name, index, equals + 1)));
            found.extend((1..group.len()).map(|value| (name, index + value, 0)));
        }
        index += group.len();
    }
    found
}

/// The groups that `keep` accepts. It gets an option's name, or `None` for any other word.
fn select(words: &[String], keep: impl Fn(Option<&'static str>) -> bool) -> Vec<String> {
    let kept = groups(words).into_iter().filter(|(option, _)| keep(option.map(|it| it.name)));
    kept.flat_map(|(_, words)| words).cloned().collect()
}

/// The options among them, each by its first long spelling.
pub fn names(words: &[String]) -> Vec<&'static str> {
    groups(words).into_iter().filter_map(|(option, _)| Some(option?.name)).collect()
}

pub fn asks_to_print(words: &[String]) -> bool {
    words.iter().any(|word| word == "-p" || word == "--print")
}

pub fn asks_for_background(words: &[String]) -> bool {
    names(words).contains(&"--bg")
}

/// Whether Claude shows its prompt with these arguments, if it has a terminal.
pub fn is_conversation(words: &[String]) -> bool {
    let mut plain = groups(words).into_iter().filter(|(option, _)| option.is_none());
    !asks_to_print(words) && !plain.next().is_some_and(|(_, group)| COMMANDS.contains(&&*group[0]))
}

/// Whether Claude starts to work by itself.
pub fn has_prompt(words: &[String]) -> bool {
    groups(words).iter().any(|(option, group)| option.is_none() && !group[0].starts_with('-'))
}

/// Whether Claude prints the answer to one task, with which another Claude could go on. It could
/// not keep to a limit, or take up a stream of input.
pub fn is_resumable_task(words: &[String]) -> bool {
    let obstacles =
        ["--input-format", "--max-budget-usd", "--max-turns", "--no-session-persistence"];
    asks_to_print(words) && !names(words).iter().any(|name| obstacles.contains(name))
}

/// The conversation that they name by its id.
pub fn named_conversation(words: &[String]) -> Option<uuid::Uuid> {
    let mut naming =
        values(words).into_iter().filter(|it| ["--resume", "--session-id"].contains(&it.0));
    naming.find_map(|(_, index, start)| words[index][start..].parse().ok())
}

/// The options that hold as well when the conversation is opened again. The prompt is left out.
pub fn lasting_options(words: &[String]) -> Vec<String> {
    let (mut kept, mut follows_unknown) = (Vec::new(), false);
    for (option, group) in groups(words) {
        let is_unknown = option.is_none() && group[0].starts_with('-') && group[0] != "--";
        let stays = match option {
            Some(option) => !STARTING.contains(&option.name),
            // The word after an option that clause does not know may be its value.
            None => is_unknown || (follows_unknown && group[0] != "--"),
        };
        if stays {
            kept.extend_from_slice(group);
        }
        follows_unknown = is_unknown && !group[0].contains('=');
    }
    kept
}

/// Gives a bare `--worktree` this name, since Claude would otherwise make a second one.
pub fn in_worktree(words: &[String], name: &str) -> Vec<String> {
    let named = |(_, group): (_, &[String])| match group {
        [bare] if bare == "-w" || bare == "--worktree" => vec![format!("--worktree={name}")],
        other => other.to_vec(),
    };
    groups(words).into_iter().flat_map(named).collect()
}

/// What a launch's command line holds for Claude.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TypedForClaude {
    pub options: Vec<String>,
    pub prompt: Option<String>,
    /// One of [`COMMANDS`], and every word after it.
    pub command: Vec<String>,
}

/// The options among `words` that may hold Claude back, which a resumed conversation should have too.
pub fn restraints(words: &[String]) -> Vec<String> {
    select(words, |name| name.is_some_and(|name| RESTRAINTS.contains(&name)))
}

impl TypedForClaude {
    /// Its [`restraints`], and those of `extra`. These stay after `--`, where they add to an args
    /// file's and do not replace them.
    pub fn restraints(&self, extra: &[String]) -> Vec<String> {
        let added = restraints(extra);
        let separator = Vec::from_iter((!added.is_empty()).then(|| "--".into()));
        [restraints(&self.options), restraints(&self.command), separator, added].concat()
    }

    /// Claude's arguments, with those of an args file and those after `--`.
    pub fn arguments(&self, saved: &[String], extra: &[String]) -> Vec<String> {
        let (mut replaced, added) = (names(&self.options), names(extra));
        replaced.extend(names(&self.command));
        // Claude lets skipping beat every other choice about permissions.
        if replaced.iter().chain(&added).any(|name| *name == "--permission-mode") {
            replaced.extend([SKIP, ALLOW_SKIPPING]);
        }
        if replaced.iter().chain(&added).any(|name| [ALLOW_SKIPPING, "--restricted"].contains(name))
        {
            replaced.push(SKIP);
        }
        let stays = |name| !replaced.contains(&name);

        if let [command, rest @ ..] = self.command.as_slice() {
            let applies = |name| command == "agents" && FOR_AGENTS.contains(&name) && stays(name);
            let saved = select(saved, |name| name.is_some_and(applies));
            return [&self.options, std::slice::from_ref(command), &saved, rest].concat();
        }
        // The prompt is first, where no option can take it for a value.
        let saved = select(saved, |name| name.is_none_or(stays));
        let mut words = [self.prompt.as_slice(), &saved, &self.options].concat();
        // As in `--allowedTools Edit -- "a prompt"`.
        let last = groups(&self.options).pop().and_then(|(option, _)| option);
        if last.is_some_and(|option| matches!(option.takes, Optional | Many))
            && extra.first().is_some_and(|word| !word.starts_with('-'))
        {
            words.push("--".into());
        }
        words.extend_from_slice(extra);
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> Vec<String> {
        shell_words::split(line).unwrap()
    }

    #[test]
    fn a_typed_option_replaces_the_saved_one_and_no_other() {
        for (saved, typed, extra, wanted) in [
            ("--effort max --model a", "--effort low", "", "--model a --effort low"),
            ("--effort=max -d api", "--effort low --debug", "", "--effort low --debug"),
            ("--allowed-tools A B -c", "--allowedTools C", "", "-c --allowedTools C"),
            ("--name --effort", "--effort low", "", "--name --effort --effort low"),
            ("--effort max", "--name --effort", "", "--effort max --name --effort"),
            ("--effort max", "", "--effort low", "--effort max --effort low"),
            ("--new x", "--tools A", "hello", "--new x --tools A -- hello"),
            (SKIP, "--permission-mode plan", "", "--permission-mode plan"),
            (SKIP, "", "-p --permission-mode=plan", "-p --permission-mode=plan"),
            (SKIP, "--restricted", "", "--restricted"),
            (SKIP, ALLOW_SKIPPING, "", ALLOW_SKIPPING),
            (SKIP, "", "-- --permission-mode", &format!("{SKIP} -- --permission-mode")),
        ] {
            let typed = TypedForClaude { options: split(typed), ..TypedForClaude::default() };
            assert_eq!(typed.arguments(&split(saved), &split(extra)), split(wanted));
        }
    }

    #[test]
    fn options_that_claudes_help_hides_take_their_values() {
        for (option, values) in [
            ("--advisor", 1),
            ("--append-subagent-system-prompt", 1),
            ("--append-subagent-system-prompt-file", 1),
            ("--dangerously-load-development-channels", 2),
        ] {
            let known = ClaudeOption::find(option).map(|it| it.values(&["a", "b", "-p"]));
            assert_eq!(known, Some(values), "{option}");
        }
    }

    #[test]
    fn a_conversation_is_opened_again_with_its_options_and_without_its_prompt() {
        for (words, wanted) in [
            ("'fix it' --model a -c --tools A B", "--model a --tools A B"),
            ("-r x --fork-session --new value --new=1 go", "--new value --new=1"),
            ("--session-id=1 --tools A -- 'fix it'", "--tools A"),
        ] {
            assert!(is_conversation(&split(words)));
            assert_eq!(lasting_options(&split(words)), split(wanted));
        }
        assert!(!is_conversation(&split("--model a agents")) && !is_conversation(&split("x -p")));
    }

    #[test]
    fn a_command_gets_only_the_saved_options_that_it_knows() {
        let arguments = |command: &str| {
            let typed = TypedForClaude { command: split(command), ..TypedForClaude::default() };
            typed.arguments(&split("--effort max --model a --tools Read"), &[]).join(" ")
        };
        assert_eq!(arguments("mcp add x -- y"), "mcp add x -- y");
        assert_eq!(arguments("agents --model b"), "agents --effort max --model b");
    }
}
