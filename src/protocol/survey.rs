//! What the host asks of an image. The guest answers in a container with no network.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The argument of [`super::guest::Role::Survey`].
#[derive(Serialize, Deserialize)]
pub enum SurveyRequest {
    /// Answered by [`ImageContents`].
    Contents(Question),
    /// Answered by those of these programs and absolute paths that the image does not have.
    Lacking(Vec<String>),
    /// Answered by [`FoundProgram`], for a program on the image's PATH.
    Program(String),
    /// Answered by the file's bytes.
    File(PathBuf),
}

/// What to ask beside the image's programs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    /// A name or a uid.
    pub user: String,
    /// Those that make that user's shell read its start-up files.
    pub shell_flags: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ImageContents {
    /// `None` if Claude Code has no package for it.
    pub platform: Option<Platform>,
    /// Those on its PATH, of the few that clause cares about.
    pub programs: Vec<String>,
    pub user: Option<User>,
    /// As that user's shell sets it.
    pub shell_path: Option<String>,
    /// The hosts that its system's package manager downloads from.
    pub package_sources: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Platform {
    pub is_arm: bool,
    pub is_musl: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub uid: u32,
    pub groups: Vec<u32>,
    pub home: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub struct FoundProgram {
    /// What it prints for `--version`.
    pub version: String,
    /// Its size and real path, unless it is a script or a version manager's shim.
    pub native: Option<(u64, PathBuf)>,
}

impl ImageContents {
    pub fn has(&self, program: &str) -> bool {
        self.programs.iter().any(|name| name == program)
    }
}

/// As Claude Code's packages spell it, such as `linux-x64-musl`.
impl std::fmt::Display for Platform {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let machine = if self.is_arm { "arm64" } else { "x64" };
        write!(out, "linux-{machine}{}", if self.is_musl { "-musl" } else { "" })
    }
}
