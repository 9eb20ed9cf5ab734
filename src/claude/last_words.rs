//! The command that Claude prints as it leaves, which would run on the host if it were pasted.

use super::command_line::ClaudeOption;

/// Its last two lines, with room for the sequences that reset the terminal.
const KEPT_BYTES: usize = 2048;
pub const INTRODUCTION: &str = "Resume this session with:";
const BACKGROUNDED: &str = "backgrounded · ";

#[derive(Default)]
pub struct LastWords {
    /// The end of the output.
    tail: Vec<u8>,
    /// The start of what followed the last introduction. A shell may print much more after it.
    command: Option<Vec<u8>>,
}

impl LastWords {
    pub fn add(&mut self, output: &[u8]) {
        let from = self.tail.len().saturating_sub(INTRODUCTION.len() - 1);
        self.tail.extend(output);
        let mut following = output;
        if let Some(at) = memchr::memmem::find_iter(&self.tail[from..], INTRODUCTION).last() {
            following = &self.tail[from + at + INTRODUCTION.len()..];
            self.command = Some(Vec::new());
        }
        if let Some(command) = &mut self.command {
            command.extend(following.iter().take(KEPT_BYTES - command.len()));
        }
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
    }

    /// Whether Claude left by moving its work to the background.
    pub fn backgrounded(&self) -> bool {
        let text = String::from_utf8_lossy(&self.tail);
        !text.contains(INTRODUCTION) && console::strip_ansi_codes(&text).contains(BACKGROUNDED)
    }

    /// clause's words for the same conversation. The container wrote Claude's, so no other option
    /// is taken from them, and no value that any shell could read as more than text.
    pub fn take_resume(&mut self) -> Option<Vec<String>> {
        let text = String::from_utf8_lossy(&self.command.take()?).into_owned();
        let after = console::strip_ansi_codes(&text);
        let words = shell_words::split(after.trim_start().lines().next()?).unwrap_or_default();
        let value = |option: &str| {
            let is_other =
                |word: &&String| ClaudeOption::find(word).is_none_or(|it| it.name != option);
            let value = words.iter().skip_while(is_other).nth(1)?;
            let plain = |c: char| c.is_alphanumeric() || " -_./".contains(c);
            (value.starts_with(char::is_alphanumeric) && value.chars().all(plain)).then_some(value)
        };
        let mut resume = vec!["--resume".to_owned()];
        resume.extend(value("--resume").cloned());
        // clause has a `--worktree` of its own.
        if let Some(name) = value("--worktree") {
            resume.extend(["--", "--worktree", name].map(String::from));
        }
        Some(resume)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_conversation_is_taken_from_claudes_command() {
        let resume = |command: &str| {
            let mut words = LastWords::default();
            let output = format!(
                "{:9000}{INTRODUCTION}\x1b[22m\r\n\x1b[2m{command}\r\n\x1b[?25h{:9000}",
                "", ""
            );
            output.as_bytes().chunks(7).for_each(|chunk| words.add(chunk));
            shell_words::join(words.take_resume().unwrap())
        };
        assert_eq!(resume("claude --resume a631-1f4a\x1b[22m"), "--resume a631-1f4a");
        assert_eq!(resume("claude --resume \"my name\""), "--resume 'my name'");
        assert_eq!(resume("claude --worktree w --resume 1"), "--resume 1 -- --worktree w");
        assert_eq!(resume("claude --effort max -w \"w\" -r 1"), "--resume 1 -- --worktree w");
        assert_eq!(resume("claude --resume 1 --add-dir / ; rm x"), "--resume 1");
        assert_eq!(resume("claude --resume --no-container"), "--resume");
        assert_eq!(resume("claude --resume 'a$(b)'"), "--resume");
        assert_eq!(LastWords::default().take_resume(), None);
    }
}
