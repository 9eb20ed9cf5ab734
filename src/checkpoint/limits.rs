//! How much is recorded and kept. docs/limits.md states the same figures.

use std::time::Duration;

pub const MIB: u64 = 1024 * 1024;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// The largest file that is read into memory, to be parsed or compared line by line.
pub const MAX_TEXT: u64 = 16 * MIB;

#[derive(Clone, Copy, Debug)]
pub struct CheckpointLimits {
    /// One file outside a git folder.
    pub file_bytes: u64,
    /// One file that git ignores: room for `.env`. A larger one is kept as data.
    pub ignored_file_bytes: u64,
    /// All working files together, and again all git folders together.
    pub total_bytes: u64,
    pub entries: u64,
    /// All copies of data together. One copy is bounded by `file_bytes`.
    pub data_bytes: u64,
    /// The files and folders of data that are listed.
    pub data_entries: usize,
    /// Those of one ignored folder, so that it leaves room for the others.
    pub data_folder_entries: usize,
    /// The paths of all those entries together.
    pub data_path_bytes: usize,
    /// The files that get a hard link instead of a copy. Each launch makes them anew.
    pub data_links: usize,
    /// How long a checkpoint keeps the links that are all that is left of their files.
    pub link_age: Duration,
    /// The same, while less than `low_disk_bytes` is free.
    pub link_age_on_low_disk: Duration,
    pub low_disk_bytes: u64,
    /// Each level holds a descriptor open.
    pub depth: usize,
    pub kept_checkpoints: usize,
    pub kept_bytes: u64,
    /// Of one session's log of turns. A turn takes three or four.
    pub turn_entries: usize,
    pub turn_log_bytes: u64,
    /// Of the files that are stored for one session's turns.
    pub turn_bytes: u64,
    /// A file this fresh could change again within its timestamp's tick, so it is read again
    /// next time. Two seconds is the coarsest tick in use, FAT's.
    pub clock_tick: Duration,
}

impl Default for CheckpointLimits {
    fn default() -> Self {
        Self {
            file_bytes: 100 * MIB,
            ignored_file_bytes: MIB,
            total_bytes: 2048 * MIB,
            entries: 1_000_000,
            data_bytes: 1024 * MIB,
            data_entries: 100_000,
            data_folder_entries: 50_000,
            data_path_bytes: 16 * MIB as usize,
            data_links: 50_000,
            link_age: 14 * DAY,
            link_age_on_low_disk: DAY,
            low_disk_bytes: 5120 * MIB,
            depth: 64,
            kept_checkpoints: 50,
            kept_bytes: 5120 * MIB,
            turn_entries: 10_000,
            turn_log_bytes: 64 * MIB,
            turn_bytes: 1024 * MIB,
            clock_tick: Duration::from_secs(2),
        }
    }
}
