//! The command line, and the commands that manage clause itself.

mod add;
mod as_claude;
mod bad_input;
mod command_line;
mod install;
mod manage;
