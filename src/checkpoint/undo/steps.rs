//! Turns the versions that an undo wants into steps that the present tree allows.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::checkpoint::tree::{Gap, Node};

pub const NEW_FOLDER_MODE: u16 = 0o755;

/// What each path should become; `None` is absent. Parents sort first.
pub type WantedTree = BTreeMap<PathBuf, Option<Node>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UndoStep {
    pub path: PathBuf,
    pub now: Option<Node>,
    pub target: Option<Node>,
    /// The git folder whose refs, state or objects this is part of.
    pub repository: Option<PathBuf>,
    pub is_git_object: bool,
}

/// Something that the session changed and the undo will not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Left {
    pub path: PathBuf,
    pub why: Why,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Why {
    ChangedSince,
    /// It changed between turns. That is `doubtful` if the session had work in the background.
    Yours {
        doubtful: bool,
    },
    YourGit {
        doubtful: bool,
    },
    BothChanged,
    GitBothChanged,
    Overwritten,
    WarnedAndOverwritten,
    NotRecorded(Gap),
    /// Its present version is in no checkpoint.
    WouldBeLost(Gap),
    DataOverwritten,
    DataNotRewound,
    DataDeletedInUse,
    DataExpired,
    JournalAlone,
    JournalInTheWay,
    Blocked,
    GitChangedSince,
    GitObjectsMissing,
    BranchInUse,
    MaybeAnotherWorktree,
    /// With the name of what is gone, if that is known.
    MayBeOnlyCopy(Option<String>),
    OtherSession,
    Pushed,
    MirrorsRemote,
    SharedReftable,
    JjAndGitTogether,
}

impl Why {
    pub fn describe(&self) -> String {
        let reason: &str = match self {
            Self::ChangedSince => "changed since; --force reverts it",
            Self::Yours { doubtful: false } => "your edit; --force reverts it",
            Self::Yours { doubtful: true } => {
                "doubtful: your edit, or the session's background work; --force reverts it"
            }
            Self::YourGit { doubtful: false } => "what you did in git stays; --force reverts it",
            Self::YourGit { doubtful: true } => {
                "doubtful: what you or background work did in git stays; --force reverts it"
            }
            Self::BothChanged => "your edit conflicts with the session's; --force reverts both",
            Self::Overwritten => {
                "a later turn overwrote your edit; name its path to get the edit back, or --force reverts both"
            }
            Self::WarnedAndOverwritten => {
                "a later turn overwrote an edit between turns, which your machine might run"
            }
            Self::GitBothChanged => {
                "you committed, staged or switched on top of the session's work; --force reverts both"
            }
            Self::NotRecorded(gap) => &format!("not in the checkpoint: {}", gap.describe()),
            Self::WouldBeLost(gap) => {
                &format!("{}, so this could not be undone; --force reverts it", gap.describe())
            }
            Self::MayBeOnlyCopy(original) => &format!(
                "may be the only copy of {}; --force with its path reverts it",
                original.as_ref().map_or("something that was not recorded".into(), |name| {
                    format!("{name}, which was not recorded and is gone")
                })
            ),
            Self::OtherSession => {
                "an overlapping session's checkpoint holds this change too; --force reverts it"
            }
            Self::DataOverwritten => "overwritten data; its path or --force reverts it",
            Self::DataNotRewound => "overwritten data; only `clause undo` with its path reverts it",
            Self::DataDeletedInUse => {
                "a database or cache may have deleted it; --force, or `clause undo` with its path, restores it"
            }
            Self::DataExpired => "the copies of its data have expired",
            Self::JournalAlone => "a journal comes back only with its database",
            Self::JournalInTheWay => "its journal belongs to another version; move that away first",
            Self::Pushed => "the commits were pushed, and stay on the remote",
            Self::MirrorsRemote => "it mirrors the remote",
            Self::SharedReftable => "not covered: a reftable that worktrees share",
            Self::JjAndGitTogether => "jj's and git's folders only go back together",
            Self::Blocked => "something that is kept is in the way",
            Self::GitChangedSince => {
                "refs, HEAD or index changed since; --force reverts them together"
            }
            Self::GitObjectsMissing => {
                "objects that were not recorded are gone; --force restores the rest"
            }
            Self::BranchInUse => "its branch is now checked out in another worktree",
            Self::MaybeAnotherWorktree => "another worktree may have moved it; --force reverts it",
        };
        reason.into()
    }
}
