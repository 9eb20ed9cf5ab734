use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

/// In its text, the sandbox's folder reads `[ROOT]`.
#[must_use]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub raw_stdout: Vec<u8>,
}

impl Outcome {
    pub fn new(output: std::process::Output, root: &Path) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).replace(root.to_str().unwrap(), "[ROOT]");
        Self {
            code: output.status.code().unwrap_or_else(|| -output.status.signal().unwrap()),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            raw_stdout: output.stdout,
        }
    }

    /// Stdout without its last newline.
    #[track_caller]
    pub fn success(&self) -> String {
        assert_eq!(self.code, 0, "\n{self}");
        self.stdout.trim_end().into()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}\n{self}"))
    }

    /// Asserts the exit code, and that stderr holds the text.
    #[track_caller]
    pub fn ends(&self, code: i32, said: &str) {
        assert!(
            self.code == code && self.stderr.contains(said),
            "wanted {code} and {said:?}\n{self}"
        );
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "exit {}", self.code)?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                write!(formatter, "--- {name}\n{text}")?;
            }
        }
        Ok(())
    }
}
