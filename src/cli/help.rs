//! The program's own help: `clause --help` for a newcomer, and `clause help` with every option.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, Command};

pub const EXAMPLES: &str = "\
Get started:
  clause                      open Claude in this folder, in a container
  clause import               bring in your own Claude's settings and conversations
  clause -c --model opus      Claude's own options and prompt work as they are
  clause --task \"add search\"  have Claude work on it in a worktree, with nobody watching";

/// Every command, under its heading. The daily ones come first.
pub const GROUPS: &[(&str, &[&str])] = &[
    ("Review Claude's work", &["diff", "undo", "rewind"]),
    ("Sessions and tasks", &["ps", "attach", "shell", "port", "stop", "apply", "discard"]),
    ("Give Claude what it needs", &["login", "import", "add", "secret", "net", "config"]),
    (
        "Scripts and programs",
        &["run", "prompt", "chat", "session", "cowork", "ask", "server", "claude"],
    ),
    (
        "Look after your set-up",
        &["status", "doctor", "update", "keep", "export", "prune", "completions", "version"],
    ),
];

/// The ids of the options that the short help shows.
const DAILY_OPTIONS: &[&str] =
    &["task", "detach", "add_dir", "port", "docker", "allow", "terminal", "profile", "build"];

const MORE: &str = "\
In a session, Ctrl-\\ opens a panel to detach, see the diff or rewind.
`clause help` lists every option, `clause COMMAND --help` explains a command, and
`clause -- --help` lists Claude's own options.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HelpLength {
    Short,
    Long,
}

impl HelpLength {
    /// Which was asked for, unless clap stopped for something else, such as one command's help.
    pub fn asked_for(outcome: &clap::Error, words: &[OsString], root: &Command) -> Option<Self> {
        if outcome.kind() != ErrorKind::DisplayHelp {
            return None;
        }
        match &words[1..] {
            [only] if only == "help" => Some(Self::Long),
            [first, ..] if root.find_subcommand(first).is_none() => Some(Self::Short),
            _ => None,
        }
    }
}

/// The command, arranged to print that help. clap itself cannot put commands under headings.
pub fn arranged(root: Command, length: HelpLength) -> Command {
    let (header, literal) = (*root.get_styles().get_header(), *root.get_styles().get_literal());
    let (heading, examples) = EXAMPLES.split_once('\n').unwrap_or_default();
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n\n");
    template += &format!("{header}{heading}{header:#}\n{examples}\n");
    for (heading, names) in GROUPS {
        template += &format!("\n{header}{heading}:{header:#}\n");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
            template += &format!("  {literal}{name:<11}{literal:#}  {about}\n");
        }
    }
    let root = root.disable_help_subcommand(true).mut_subcommands(|command| command.hide(true));
    match length {
        HelpLength::Long => root.help_template(template + "\n{all-args}"),
        HelpLength::Short => {
            template += &format!("\n{header}Common options:{header:#}\n{{options}}\n\n{MORE}");
            root.help_template(template)
                .disable_help_flag(true)
                .disable_version_flag(true)
                .mut_args(shown_if_daily)
        }
    }
}

fn shown_if_daily(option: Arg) -> Arg {
    match DAILY_OPTIONS.iter().position(|id| option.get_id() == id) {
        Some(position) => option.display_order(position),
        None => option.hide(true),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    /// The reference and the man page follow the order in which the commands are declared.
    #[test]
    fn the_groups_hold_every_command_in_its_order() {
        let root = Cli::command();
        let visible = root.get_subcommands().filter(|command| !command.is_hide_set());
        let grouped = GROUPS.iter().flat_map(|(_, names)| names.iter().copied());
        assert_eq!(Vec::from_iter(grouped), Vec::from_iter(visible.map(Command::get_name)));
    }
}
