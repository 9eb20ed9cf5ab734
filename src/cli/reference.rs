//! Generates the reference pages, man pages and completions, and fails when one is stale.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{Arg, Command, CommandFactory};

use super::Cli;
use super::completions::{Shell, script};
use super::help::GROUPS;
use crate::home::settings::{KEYS, SettingKey, Shape};

/// What stands above this line in a page is written by hand.
const MARK: &str = "<!-- Generated from here on: `INSTA_UPDATE=always cargo test reference` -->\n";

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn updating() -> bool {
    std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always")
}

fn assert_current(path: &Path, wanted: Option<&str>) {
    if fs_err::read_to_string(path).ok().as_deref() == wanted {
        return;
    }
    let path_name = path.display();
    assert!(updating(), "{path_name} is stale: run `INSTA_UPDATE=always cargo test reference`");
    wanted.map_or_else(|| fs_err::remove_file(path), |text| fs_err::write(path, text)).unwrap();
}

fn assert_page(path: &str, generated: &str) {
    let path = in_checkout(path);
    let page = fs_err::read_to_string(&path).unwrap();
    let (introduction, _) = page.split_once(MARK).expect("the page has lost its mark");
    assert_current(&path, Some(&format!("{introduction}{MARK}{generated}")));
}

fn assert_folder(folder: &str, wanted: &BTreeMap<String, String>) {
    let folder = in_checkout(folder);
    let present = fs_err::read_dir(&folder).unwrap();
    let present = present.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for name in present.chain(wanted.keys().cloned()) {
        assert_current(&folder.join(&name), wanted.get(&name).map(String::as_str));
    }
}

/// Every visible command, each before those below it.
fn commands() -> Vec<Command> {
    fn flatten(command: &Command) -> Vec<Command> {
        let below = command.get_subcommands().filter(|command| !command.is_hide_set());
        [command.clone()].into_iter().chain(below.flat_map(flatten)).collect()
    }
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    flatten(&root)
}

fn full_name(command: &Command) -> &str {
    command.get_bin_name().unwrap_or(command.get_name())
}

fn code(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("`{text}`") }
}

/// Help is plain text, except between backticks.
fn escaped(help: impl ToString) -> String {
    let help = help.to_string();
    let parts = help.split('`').enumerate().map(|(index, part)| match index % 2 {
        0 => part.replace('*', "\\*").replace('<', "\\<"),
        _ => part.into(),
    });
    parts.collect::<Vec<_>>().join("`")
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let cell = |text: &String| text.replace('|', "\\|").replace('\n', " ");
    let line = |row: Vec<String>| {
        format!("| {} |\n", row.iter().map(cell).collect::<Vec<_>>().join(" | "))
    };
    let body: String = rows.map(line).collect();
    format!("\n| {} |\n{}|\n{body}", header.join(" | "), "|---".repeat(header.len()))
}

fn argument_row(arg: &Arg) -> Vec<String> {
    let short = if arg.get_long().is_some() { arg.get_short() } else { None };
    let aliases = arg.get_visible_aliases().unwrap_or_default();
    let spellings = (short.map(|letter| format!("-{letter}")).into_iter())
        .chain([arg.to_string()])
        .chain(aliases.iter().map(|alias| format!("--{alias}")));
    let list =
        |words: Vec<String>| words.iter().map(|word| code(word)).collect::<Vec<_>>().join(", ");
    let mut meaning = Vec::from_iter(arg.get_long_help().or(arg.get_help()).map(escaped));
    let mut add = |label: &str, words: Vec<String>| {
        if !words.is_empty() {
            meaning.push(format!("{label} {}", list(words)));
        }
    };
    if arg.get_action().takes_values() {
        let values = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
        add("One of", values.map(|value| value.get_name().into()).collect());
        add("Default:", arg.get_default_values().iter().map(|v| v.display().to_string()).collect());
    }
    add("Variable:", Vec::from_iter(arg.get_env().map(|name| name.display().to_string())));
    vec![list(spellings.collect()), meaning.join(". ")]
}

fn command_section(command: &mut Command) -> String {
    let usage =
        command.render_usage().to_string().replace("Usage: ", "").replace("\n       ", "\n");
    let about = command.get_long_about().or(command.get_about()).map(escaped).unwrap_or_default();
    let name = full_name(command);
    let level = if name.split(' ').count() > 2 { "###" } else { "##" };
    let mut section =
        format!("\n{level} {name}\n\n{}.\n\n```text\n{usage}\n```\n", about.trim_end_matches('.'));

    // A command's global options are listed once, not again for each command below it.
    let inherited = |arg: &Arg| arg.is_global_set() && level == "###";
    let shown = |arg: &&Arg| !arg.is_hide_set() && arg.get_id() != "help" && !inherited(arg);
    let mut groups: Vec<(&str, Vec<&Arg>)> = Vec::new();
    for arg in command.get_arguments().filter(shown) {
        let heading = match arg.get_help_heading() {
            Some(heading) if !arg.is_positional() => heading,
            _ => "Argument",
        };
        match groups.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, members)) => members.push(arg),
            None => groups.push((heading, vec![arg])),
        }
    }
    for (heading, members) in groups {
        section += &table(&[heading, "Meaning"], members.into_iter().map(argument_row));
    }
    if let Some(more) = command.get_after_long_help().or(command.get_after_help()) {
        section += &format!("\n```text\n{}\n```\n", more.to_string().trim_end());
    }
    section
}

#[test]
fn the_page_of_commands_is_current() {
    let mut commands = commands();
    let entry = |command: &Command| {
        let name = full_name(command);
        let link = format!("[`{name}`](#{})", name.replace(' ', "-"));
        vec![link, command.get_about().map(escaped).unwrap_or_default()]
    };
    let group = |(heading, names): &(&str, &[&str])| {
        let members = names.iter().filter_map(|name| commands[0].find_subcommand(name));
        table(&[heading, "What it does"], members.map(entry))
    };
    let index: String = GROUPS.iter().map(group).collect();
    let sections: String = commands.iter_mut().map(command_section).collect();
    assert_page("docs/commands.md", &(index + &sections));
}

#[test]
fn the_page_of_settings_is_current() {
    let row = |key: &SettingKey| {
        let merging = match key.shape {
            Shape::AddedList => " (adds up)",
            Shape::Table => " (by name)",
            Shape::Text | Shape::Literal | Shape::List => "",
        };
        vec![code(key.name) + merging, code(key.default), code(key.variable), escaped(key.meaning)]
    };
    let header = ["Key", "Default", "Variable", "Meaning"];
    assert_page("docs/settings.md", &table(&header, KEYS.iter().map(row)));
}

#[test]
fn the_man_pages_are_current() {
    let page = |command: Command| {
        let man = clap_mangen::Man::new(command).source("clause").manual("clause manual");
        let mut roff = Vec::new();
        man.render(&mut roff).unwrap();
        (man.get_filename(), String::from_utf8(roff).unwrap())
    };
    assert_folder("shell/man", &commands().into_iter().map(page).collect());
}

#[test]
fn the_completions_are_current() {
    let files =
        [("clause.bash", Shell::Bash), ("_clause", Shell::Zsh), ("clause.fish", Shell::Fish)];
    assert_folder(
        "shell/completions",
        &files.map(|(name, shell)| (name.into(), script(shell))).into(),
    );
}
