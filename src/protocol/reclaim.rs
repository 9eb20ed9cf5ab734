//! What the host asks of the guest that gives the user back what a session left to other owners.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::guest::{Account, MountCheck};

/// The session's writable folders are mounted in here, each under its number.
pub const MOUNTS: &str = "/opt/clause-folders";
pub const SET_ID: u32 = 0o6000;

#[derive(Serialize, Deserialize)]
pub struct Reclaim {
    pub account: Account,
    /// What has not changed from this time on is not the session's work.
    pub since: Duration,
    pub mounts: Vec<MountCheck>,
    /// By their paths inside.
    pub exceptions: BTreeMap<String, Exception>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exception {
    /// It had its owner before the session. It keeps that, and so do that owner's files in it.
    Earlier,
    /// Its owner runs a program on the host, such as a database that was started meanwhile. It
    /// is treated as [`Self::Earlier`], unless that owner is the container's root.
    InUse,
    /// Nothing in it is touched.
    Skipped,
}

/// How many files were changed, or why the work stopped.
pub type Reclaimed = Result<usize, String>;

/// Whether a file's change time, which no container can set, is `since` or later.
pub fn is_new(seconds: i64, nanoseconds: i64, since: Duration) -> bool {
    Duration::new(seconds.max(0) as u64, nanoseconds as u32) >= since
}

/// Whether `setcap` has given a program privileges, as the set-id bit would. No link is followed.
pub fn has_capabilities(path: &Path) -> bool {
    rustix::fs::lgetxattr(path, "security.capability", &mut [0_u8; 64][..]).is_ok()
}
