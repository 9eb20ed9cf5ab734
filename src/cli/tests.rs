use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::ValueParser;
use clap::{Command, CommandFactory, value_parser};

use super::Cli;
use crate::files::NamedPath;

#[test]
fn every_option_that_takes_a_path_is_a_named_path() {
    fn check(command: &Command) {
        for option in command.get_arguments().filter(|argument| !argument.is_positional()) {
            let parses =
                |parser: ValueParser| option.get_value_parser().type_id() == parser.type_id();
            let mut names = option.get_value_names().into_iter().flatten();
            let is_path = parses(value_parser!(PathBuf))
                || parses(value_parser!(OsString))
                || names.any(|name| ["FILE", "DIR", "PATH"].contains(&name.as_str()));
            assert!(!is_path || parses(value_parser!(NamedPath).into()), "{}", option.get_id());
        }
        command.get_subcommands().for_each(check);
    }
    check(&Cli::command());
}
