//! `clause completions`: clap's scripts, taught to ask clause for the names of profiles, sessions and tasks.

use clap::builder::Resettable;
use clap::{Args, Command, CommandFactory, ValueEnum};

use crate::cli::{Cli, ui};
use crate::error::Result;
use crate::home::{Home, ProfileName};
use crate::host::Host;
use crate::storage::registry::Registry;
use crate::storage::tasks::Task;

/// Hidden. It has a slash, so that no profile can have its name.
pub const PROFILES_COMMAND: &str = "internal/profiles";
pub const SESSIONS_COMMAND: &str = "internal/sessions";
pub const TASKS_COMMAND: &str = "internal/tasks";
/// Stands for the names while the script is generated.
const NAMES: &str = "CLAUSE_PROFILE_NAMES";
/// The name of an argument's value, what stands for its choices, and the command that lists them.
const LISTS: [(&str, &str, &str); 4] = [
    ("PROFILE", NAMES, PROFILES_COMMAND),
    ("SESSION", "CLAUSE_SESSION_NAMES", SESSIONS_COMMAND),
    ("TASK", "CLAUSE_TASK_NAMES", TASKS_COMMAND),
    ("ID|NAME", "CLAUSE_TASK_NAMES", TASKS_COMMAND),
];

#[derive(Args)]
pub struct CompletionsArgs {
    shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn run(args: &CompletionsArgs) {
    ui::emit(script(args.shell).as_bytes());
}

/// Only names that no shell would expand.
pub fn profiles(host: &Host) -> Result<()> {
    let names = Home::locate(host).profile_names()?.into_iter();
    names
        .filter(|name| ProfileName::parse(name).is_ok_and(|name| name.check_new().is_ok()))
        .for_each(ui::say);
    Ok(())
}

/// These names are plain too.
pub fn sessions(host: &Host) {
    Registry::new(&Home::locate(host)).running().iter().for_each(|it| ui::say(it.called()));
}

pub fn tasks(host: &Host) {
    Task::around(&Home::locate(host), &host.cwd).iter().for_each(|task| ui::say(&task.name));
}

/// What stands for an argument's choices, if clause lists them.
fn list_for(arg: &clap::Arg) -> Option<&'static str> {
    let value = arg.get_value_names()?.first()?;
    LISTS.iter().find(|(name, ..)| value == name).map(|(_, stand_in, _)| *stand_in)
}

fn with_names(command: Command) -> Command {
    let with_list = |arg: clap::Arg| match list_for(&arg) {
        Some(stand_in) => arg.value_parser([stand_in]),
        None => arg,
    };
    command.mut_args(with_list).mut_subcommands(with_names)
}

/// The generator for fish leaves out all that is not an option.
fn fish_positionals(cli: &Command) -> String {
    let mut lines = format!(
        "complete -c clause -n __fish_clause_needs_command -f -a \"{NAMES}\\t''\" -d Profile\n"
    );
    for command in cli.get_subcommands() {
        for stand_in in command.get_positionals().filter_map(list_for) {
            let when = format!("__fish_clause_using_subcommand {}", command.get_name());
            lines += &format!("complete -c clause -n \"{when}\" -f -a \"{stand_in}\\t''\"\n");
        }
    }
    lines
}

pub fn script(shell: Shell) -> String {
    // The generators cannot mix a positional with commands, and would offer the hidden ones.
    let cli = Cli::command();
    let options = cli.get_arguments().filter(|arg| !arg.is_positional());
    let plain =
        options.map(|arg| arg.clone().group(Resettable::Reset).conflicts_with(Resettable::Reset));
    let commands = cli.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = with_names(Command::new("clause").args(plain).subcommands(commands));
    let mut generate = |generator: clap_complete::Shell| {
        let mut script = Vec::new();
        clap_complete::generate(generator, &mut command, "clause", &mut script);
        String::from_utf8_lossy(&script).into_owned()
    };
    let mut script = match shell {
        Shell::Bash => generate(clap_complete::Shell::Bash).replacen(
            "opts=\"-",
            &format!("opts=\"{NAMES} -"),
            1,
        ),
        Shell::Zsh => {
            let offer = "_describe -t commands 'clause commands'";
            generate(clap_complete::Shell::Zsh)
                .replace(offer, &format!("commands+=({NAMES})\n    {offer}"))
        }
        Shell::Fish => generate(clap_complete::Shell::Fish) + &fish_positionals(&cli),
    };
    for (_, stand_in, lister) in LISTS {
        script = match shell {
            Shell::Bash | Shell::Zsh => script.replace(stand_in, &format!("$(clause {lister})")),
            Shell::Fish => {
                script.replace(&format!("{stand_in}\\t''"), &format!("(clause {lister})"))
            }
        };
    }
    script
}
