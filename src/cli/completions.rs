//! `clause completions`: clap's scripts, taught to ask clause for the profile names.

use clap::builder::Resettable;
use clap::{Args, Command, CommandFactory, ValueEnum};

use crate::cli::{Cli, ui};
use crate::error::Result;
use crate::home::{Home, ProfileName};
use crate::host::Host;

/// Hidden. It has a slash, so that no profile can have its name.
pub const PROFILES_COMMAND: &str = "internal/profiles";
/// Stands for the names while the script is generated.
const NAMES: &str = "CLAUSE_PROFILE_NAMES";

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

fn with_names(command: Command) -> Command {
    let takes_profile =
        |arg: &clap::Arg| arg.get_value_names().is_some_and(|names| names == ["PROFILE"]);
    command
        .mut_args(|arg| if takes_profile(&arg) { arg.value_parser([NAMES]) } else { arg })
        .mut_subcommands(with_names)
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
    let ask = format!("(clause {PROFILES_COMMAND})");
    match shell {
        Shell::Bash => generate(clap_complete::Shell::Bash)
            .replacen("opts=\"-", &format!("opts=\"{NAMES} -"), 1)
            .replace(NAMES, &format!("${ask}")),
        Shell::Zsh => {
            let offer = "_describe -t commands 'clause commands'";
            generate(clap_complete::Shell::Zsh)
                .replace(offer, &format!("commands+=({NAMES})\n    {offer}"))
                .replace(NAMES, &format!("${ask}"))
        }
        Shell::Fish => {
            generate(clap_complete::Shell::Fish).replace(&format!("{NAMES}\\t''"), &ask)
                + &format!(
                    "complete -c clause -n __fish_clause_needs_command -f -a \"{ask}\" -d Profile\n"
                )
        }
    }
}
