//! Questions: answered by `-y` or `-n`, else at the terminal, else from the pipe.

use std::io::{BufRead, IsTerminal, stderr, stdin};
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Args;
use console::{Key, Term};

use super::ui;
use crate::error::{Error, Kind, Result};
use crate::signals::holding_harmless;
use crate::text;

static HAS_ASKED: AtomicBool = AtomicBool::new(false);

#[derive(Args, Clone, Copy, Default)]
#[group(skip)]
pub struct AnswerFlags {
    /// Answer yes to every question
    #[arg(short, long, conflicts_with = "no")]
    pub yes: bool,
    /// Answer no to every question
    #[arg(short, long)]
    pub no: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum UserAnswer {
    Yes,
    No,
    Quit,
}

impl UserAnswer {
    fn from_key(key: char) -> Self {
        match key.to_ascii_lowercase() {
            'y' => Self::Yes,
            'n' => Self::No,
            _ => Self::Quit,
        }
    }
}

pub fn at_terminal() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// Says so, where scripts look for it.
pub fn abort() {
    ui::say("Aborted.");
}

impl AnswerFlags {
    /// Whether a person will see a question and answer it.
    pub fn user_decides(self) -> bool {
        !self.yes && !self.no && at_terminal()
    }

    fn given(self, prompt: &str) -> Option<UserAnswer> {
        let key = if self.yes { 'y' } else { self.no.then_some('n')? };
        ui::note(format_args!("{prompt}{key}"));
        Some(UserAnswer::from_key(key))
    }

    /// Takes one key, without Enter.
    pub fn ask(self, question: &str) -> Result<UserAnswer> {
        let prompt = format!("{} [y/n/q] ", text::printable(question));
        if let Some(answer) = self.given(&prompt) {
            return Ok(answer);
        }
        let terminal = Term::stderr();
        terminal.write_str(&prompt)?;
        // An Enter that was typed after the last answer, even another command's, is none to this one.
        HAS_ASKED.store(true, Ordering::Relaxed);
        let read = || match terminal.read_key_raw()? {
            Key::Enter => terminal.read_key_raw(),
            key => Ok(key),
        };
        let key = match at_terminal().then(|| holding_harmless(read)).transpose()? {
            Some(Key::Char(key)) => key,
            Some(Key::CtrlC) => {
                ui::note("");
                return Err(Error::new("interrupted").kind(Kind::Signal(2)));
            }
            Some(_) => 'q',
            None => piped_key()?,
        };
        ui::note(text::printable(&key.to_string()));
        Ok(UserAnswer::from_key(key))
    }

    /// For a launch, whose piped input is Claude's: with nobody to ask, the answer is no.
    pub fn ask_if_possible(self, question: &str) -> Result<UserAnswer> {
        if self.yes || self.user_decides() { self.ask(question) } else { Ok(UserAnswer::No) }
    }

    /// Anything but yes aborts.
    pub fn confirm(self, question: &str) -> Result<bool> {
        Ok(or_abort(self.ask(question)? == UserAnswer::Yes))
    }

    /// For what cannot be undone: it takes the whole word.
    pub fn ask_typed(self, question: &str) -> Result<bool> {
        let prompt = format!("{} Type 'yes' to confirm: ", text::printable(question));
        if let Some(answer) = self.given(&prompt) {
            return Ok(answer == UserAnswer::Yes);
        }
        Term::stderr().write_str(&prompt)?;
        let mut line = stdin().lines().next().ok_or_else(no_answer)??;
        // The question before took one key, and this is what was typed after that.
        if HAS_ASKED.load(Ordering::Relaxed) && at_terminal() && ["", "es"].contains(&line.trim()) {
            Term::stderr().write_str(&prompt)?;
            line = stdin().lines().next().ok_or_else(no_answer)??;
        }
        if !stdin().is_terminal() {
            ui::note("");
        }
        Ok(line.trim() == "yes")
    }

    pub fn confirm_typed(self, question: &str) -> Result<bool> {
        self.ask_typed(question).map(or_abort)
    }
}

fn or_abort(agreed: bool) -> bool {
    if !agreed {
        abort();
    }
    agreed
}

/// A script may send "y", "yy" for two questions, or whole words on lines of their own.
fn piped_key() -> Result<char> {
    let mut input = stdin().lock();
    loop {
        let waiting = input.fill_buf()?;
        let key = char::from(*waiting.first().ok_or_else(no_answer)?);
        let word = [&b"yes"[..], b"no"].into_iter().find(|word| waiting.starts_with(word));
        input.consume(word.map_or(1, <[u8]>::len));
        if !key.is_whitespace() {
            return Ok(key);
        }
    }
}

fn no_answer() -> Error {
    ui::note("");
    Error::new("the input ended before the question was answered").hint("pass -y to answer yes")
}

/// For suggestions drawn from what a session did, which `-y` never picks.
pub fn pick(prompt: &str, items: &[String], otherwise: &str) -> Result<Vec<usize>> {
    if !at_terminal() {
        return Err(Error::new(format!("there is no terminal to pick from: {}", items.join(", ")))
            .hint(otherwise));
    }
    let prompt = format!("{prompt} (Space picks, Enter confirms)");
    let list = dialoguer::MultiSelect::new().with_prompt(prompt).items(items);
    let picked = holding_harmless(|| list.interact_opt());
    Ok(picked.map_err(std::io::Error::from)?.unwrap_or_default())
}

/// `None` if the user picks nothing.
pub fn pick_one(prompt: &str, items: &[String]) -> Result<Option<usize>> {
    let list = dialoguer::Select::new().with_prompt(prompt).items(items).default(0);
    let picked = holding_harmless(|| list.interact_opt());
    Ok(picked.map_err(std::io::Error::from)?)
}
