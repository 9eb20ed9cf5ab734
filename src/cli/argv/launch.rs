//! Parts a launch's words into clause's own and Claude's.

use std::collections::VecDeque;
use std::ffi::OsString;

use clap::{Arg, Command};

use super::{Surroundings, as_claude};
use crate::claude::command_line::{self, ClaudeOption, Takes, TypedForClaude};
use crate::cli::launch::ForClaude;
use crate::cli::manage;
use crate::error::{Error, Result};
use crate::text;

const ADDED_BY_CLAP: &[&str] = &["-h", "--help", "-V", "--version"];

/// A launch's words, sorted.
pub struct Words<'a> {
    root: &'a Command,
    known: &'a dyn Surroundings,
    remaining: VecDeque<OsString>,
    /// clause's options, each with its values.
    options: Vec<Vec<OsString>>,
    /// Those that are neither an option nor a value, each with whether `-p` came before it.
    plain: Vec<(OsString, bool)>,
    typed: TypedForClaude,
    as_claude: bool,
    seen: Vec<&'a Arg>,
    /// The first mistake.
    refusal: Option<Error>,
}

/// What no new profile can be called: a sentence, in any script, or one of Claude's `/commands`.
fn reads_as_prompt(word: &str) -> bool {
    word.contains(char::is_whitespace)
        || !word.is_ascii()
        || word.strip_prefix('/').is_some_and(|name| !name.is_empty() && !name.contains('/'))
}

fn is_option(word: &OsString) -> bool {
    word.len() > 1 && word.as_encoded_bytes().starts_with(b"-")
}

fn spellings(arg: &Arg) -> impl Iterator<Item = String> {
    let longs = arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default());
    longs.map(|long| format!("--{long}")).chain(arg.get_short().map(|letter| format!("-{letter}")))
}

impl<'a> Words<'a> {
    pub fn read(argv: &[OsString], root: &'a Command, known: &'a dyn Surroundings) -> Self {
        let mut words = Self {
            root,
            known,
            remaining: argv.iter().skip(1).cloned().collect(),
            options: Vec::new(),
            plain: Vec::new(),
            typed: TypedForClaude::default(),
            as_claude: false,
            seen: Vec::new(),
            refusal: None,
        };
        while words.remaining.front().is_some_and(|word| word != "--")
            && let Some(word) = words.remaining.pop_front()
        {
            match word.to_str() {
                Some(as_claude::OPTION) if !words.manages() => words.rest_is_claudes(),
                _ if !is_option(&word) => words.plain_word(word),
                Some(long) if long.starts_with("--") => words.option(long.into()),
                Some(letters) => words.letters(&letters[1..]),
                None => words.options.push(vec![word]),
            }
        }
        words
    }

    /// Whether one of clause's options, by its id, is among them.
    fn has(&self, id: &str) -> bool {
        self.seen.iter().any(|arg| arg.get_id() == id)
    }

    /// Whether it asks for something else than a launch, which has no words for Claude.
    pub fn manages(&self) -> bool {
        self.seen.iter().any(|arg| arg.get_help_heading() == Some(manage::HEADING))
    }

    /// The words for clap, from the program's name on, and what is Claude's.
    pub fn finish(mut self) -> Result<(Vec<OsString>, ForClaude)> {
        let (mut names, mut named) = (Vec::new(), self.has("profile"));
        let count = self.plain.len();
        for (index, (word, printing)) in std::mem::take(&mut self.plain).into_iter().enumerate() {
            let text = word.to_str().unwrap_or_default();
            let is_prompt = (reads_as_prompt(text) || (printing && index + 1 == count))
                && (named || !self.known.has_profile(text));
            if is_prompt && self.typed.prompt.is_none() && !self.has("terminal") {
                self.typed.prompt = Some(self.text(word));
            } else {
                named = true;
                names.push(word);
            }
        }
        if self.has("terminal") && self.typed != TypedForClaude::default() {
            self.refuse(
                Error::new("-t opens bash, which takes none of Claude's arguments")
                    .hint("bash's own go after `--`, as in `clause -t -- -c 'npm test'`"),
            );
        }
        let is_once =
            |word: &str| ["--detach", "--task"].contains(&word) || word.starts_with("--task=");
        let repeated = self.options.iter().filter(|words| !is_once(&words[0].to_string_lossy()));
        let again =
            names.iter().chain(repeated.flatten()).map(|word| word.to_string_lossy().into());
        let extra = self.remaining.iter().skip(1).map(|word| word.to_string_lossy().into());
        let restraints = self.typed.restraints(&Vec::from_iter(extra));
        let (again, as_claude) = (again.chain(restraints).collect(), self.as_claude);
        let for_claude = ForClaude { again, typed: self.typed, as_claude };
        let options = self.options.into_iter().flatten();
        let own = ["clause".into()].into_iter().chain(names).chain(options).chain(self.remaining);
        self.refusal.map_or(Ok((own.collect(), for_claude)), Err)
    }

    fn refuse(&mut self, error: Error) {
        self.refusal.get_or_insert(error);
    }

    fn text(&mut self, word: OsString) -> String {
        word.into_string().unwrap_or_else(|word| {
            let error = Error::new(format!("the argument {} is not UTF-8 text", word.display()));
            self.refuse(error.hint("Claude takes only text"));
            String::new()
        })
    }

    fn own(&self, spelling: &str) -> Option<&'a Arg> {
        self.root.get_arguments().find(|arg| spellings(arg).any(|own| own == spelling))
    }

    fn rest_is_claudes(&mut self) {
        let words = std::mem::take(&mut self.remaining);
        let typed_before = std::mem::take(&mut self.typed.options);
        let words = typed_before.into_iter().chain(words.into_iter().map(|word| self.text(word)));
        let (typed, folders) = as_claude::read(&Vec::from_iter(words));
        self.options.extend(folders.iter().map(|path| vec![format!("--add-dir={path}").into()]));
        (self.typed, self.as_claude) = (typed, true);
    }

    fn plain_word(&mut self, word: OsString) {
        let printing = command_line::asks_to_print(&self.typed.options);
        let text = word.to_str().unwrap_or_default();
        if !command_line::COMMANDS.contains(&text) || self.root.find_subcommand(text).is_some() {
            return self.plain.push((word, printing));
        }
        let words = [word].into_iter().chain(std::mem::take(&mut self.remaining));
        self.typed.command = words.map(|word| self.text(word)).collect();
    }

    /// As in `-yc`, `-Pwork` or `-rID`.
    fn letters(&mut self, letters: &str) {
        for (at, letter) in letters.char_indices() {
            let (spelling, rest) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
            let (name, takes_value) = match (self.own(&spelling), ClaudeOption::find(&spelling)) {
                (Some(arg), _) => (&*spelling, arg.get_action().takes_values()),
                (None, Some(option)) => (option.name, option.takes != Takes::Nothing),
                (None, None) => (&*spelling, false),
            };
            if takes_value && !rest.is_empty() {
                let value = rest.strip_prefix('=').unwrap_or(rest);
                return self.option(format!("{name}={value}"));
            }
            self.option(spelling);
        }
    }

    fn option(&mut self, word: String) {
        let (spelling, joined) = word.split_once('=').map_or((&*word, false), |(s, _)| (s, true));
        if let Some(arg) = self.own(spelling) {
            self.seen.push(arg);
            let count = if joined { 0 } else { self.own_values(arg) };
            let values = self.remaining.drain(..count);
            self.options.push([word.into()].into_iter().chain(values).collect());
            // Claude's own takes several, and would take a prompt too.
            while arg.get_id() == "add_dir"
                && let Some(next) = self.remaining.front().and_then(|next| next.to_str())
                && (self.known.is_folder(next) || next.contains('/') && !reads_as_prompt(next))
                && !self.known.has_profile(next)
            {
                self.options.push(vec!["--add-dir".into(), next.into()]);
                self.remaining.pop_front();
            }
        } else if ADDED_BY_CLAP.contains(&spelling) {
            self.options.push(vec![word.into()]);
        } else if let Some(option) = ClaudeOption::find(spelling) {
            let following: Vec<_> = self.remaining.iter().map(|w| w.to_string_lossy()).collect();
            let count = if joined { 0 } else { option.values(&following) };
            if count == 0 && !joined && matches!(option.takes, Takes::One | Takes::Many) {
                let error = Error::new(format!("a value is required for '{spelling}'"));
                self.refuse(error.hint("`clause -- --help` shows what Claude's options take"));
            }
            let values: Vec<_> = self.remaining.drain(..count).collect();
            let values: Vec<_> = values.into_iter().map(|value| self.text(value)).collect();
            self.typed.options.extend([word].into_iter().chain(values));
        } else {
            self.refuse(self.unknown(spelling));
        }
    }

    fn own_values(&self, arg: &Arg) -> usize {
        let plain = self.remaining.iter().take_while(|word| !is_option(word)).count();
        match arg.get_num_args() {
            _ if !arg.get_action().takes_values() || arg.is_require_equals_set() => 0,
            _ if arg.is_allow_hyphen_values_set() => self.remaining.len().min(1),
            range => plain.min(range.map_or(1, |range| range.max_values())),
        }
    }

    fn unknown(&self, spelling: &str) -> Error {
        let own: Vec<_> = self.root.get_arguments().flat_map(spellings).collect();
        let claudes = command_line::spellings().map(|(spelling, _)| spelling as &str);
        let all = claudes.chain(own.iter().map(String::as_str));
        let names = all.filter_map(|spelling| spelling.strip_prefix("--"));
        let nearest = spelling.strip_prefix("--").and_then(|name| text::nearest(name, names, 0.6));
        let error = Error::new(format!("unexpected argument '{spelling}' found"));
        (nearest.iter())
            .fold(error, |error, name| error.hint(format!("did you mean `--{name}`?")))
            .hint("`clause --help` lists the options; any word after `--` goes to Claude as it is")
    }
}
