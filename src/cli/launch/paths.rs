//! Mounts the host's files that Claude's arguments name, each at its own path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::claude::command_line;
use crate::engine::Mount;
use crate::error::{Context, Error, Result};
use crate::files::{self, named};
use crate::home::Setup;

const WRITABLE: &str = "--add-dir";
const READ_ONLY: &[&str] = &[
    "--settings",
    "--mcp-config",
    "--system-prompt-file",
    "--append-system-prompt-file",
    "--append-subagent-system-prompt-file",
    "--plugin-dir",
    "--plugin-dir-no-mcp",
];

/// A word changes only if it leads through a link, which the container would not have.
pub fn mounts(words: &mut [String], setup: &Setup, workspace: &Path) -> Result<Vec<Mount>> {
    // Each real path, and whether it is only read.
    let mut found = BTreeMap::<PathBuf, bool>::new();
    for (option, index, start) in command_line::values(words) {
        let value = &words[index][start..];
        let written = workspace.join(value);
        // Inline JSON is no file, and Claude has its own words for one that is missing.
        if (option != WRITABLE && !READ_ONLY.contains(&option))
            || files::without_dots(&written).starts_with(workspace)
            || ["/dev/stdin", "/dev/null"].contains(&value)
            || written.symlink_metadata().is_err()
        {
            continue;
        }
        if !written.is_file() && !written.is_dir() {
            return Err(Error::new(format!("{option}: {value} is not a file or a folder"))
                .hint("a pipe cannot be mounted: save its text in a file, and name that"));
        }
        let real = named::real_path(&setup.host, &written).context(option)?;
        if real != files::without_dots(&written) {
            words[index].replace_range(start.., &real.to_string_lossy());
        }
        *found.entry(real).or_insert(true) &= option != WRITABLE;
    }

    // Parents come first. A second mount of what is there already could uncover a hidden file.
    let mut mounts: Vec<Mount> = Vec::new();
    for (path, read_only) in found {
        let holds = |mount: &Mount| path.starts_with(&mount.source) && mount.read_only <= read_only;
        let is_set = setup.settings.container.mounts.iter().any(|mount| mount.target == path);
        if !path.starts_with(workspace) && !is_set && !mounts.iter().any(holds) {
            mounts.push(Mount { source: path.clone(), target: path, read_only });
        }
    }
    Ok(mounts)
}
