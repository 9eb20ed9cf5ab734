//! The working files that the host may run or obey, by name and at any depth.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Reason;

/// Each is a file, or a folder with all that it holds.
const NAMES: [(Reason, &[&str]); 8] = [
    (Reason::GitRedirect, &[".git", ".gitmodules", ".lfsconfig"]),
    (
        Reason::GitHook,
        &[
            ".githooks",
            ".husky",
            ".pre-commit-config.yaml",
            "lefthook.yml",
            "lefthook.yaml",
            ".lefthook.yml",
            "lefthook-local.yml",
        ],
    ),
    (Reason::Shell, &[".envrc", "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml"]),
    (
        Reason::Editor,
        &[
            ".vscode/tasks.json",
            ".vscode/launch.json",
            ".vscode/settings.json",
            ".vscode/mcp.json",
            ".cursor/mcp.json",
            ".cursor/hooks.json",
            ".zed/tasks.json",
            ".zed/settings.json",
            ".idea/runConfigurations",
            ".idea/startup.xml",
            ".idea/watcherTasks.xml",
            ".devcontainer",
            ".devcontainer.json",
            ".exrc",
            ".nvim.lua",
            ".dir-locals.el",
        ],
    ),
    (
        Reason::Claude,
        &[
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".claude/hooks",
            ".claude/commands",
            ".claude/agents",
            ".claude/skills",
            ".mcp.json",
        ],
    ),
    (Reason::Clause, &[".clause-args", ".worktreeinclude"]),
    (
        Reason::Ci,
        &[
            ".github/workflows",
            ".github/actions",
            ".forgejo/workflows",
            ".gitea/workflows",
            ".gitlab-ci.yml",
            ".circleci",
            ".buildkite",
            ".travis.yml",
            "azure-pipelines.yml",
            "bitbucket-pipelines.yml",
            "Jenkinsfile",
        ],
    ),
    (
        Reason::PackageManager,
        &[
            ".npmrc",
            ".yarnrc",
            ".yarnrc.yml",
            ".yarn/plugins",
            ".yarn/releases",
            ".pnpmfile.cjs",
            "bunfig.toml",
            "binding.gyp",
            ".cargo/config",
            ".cargo/config.toml",
            "build.rs",
            "setup.py",
            "gradlew",
            "gradle/wrapper",
            "mvnw",
            ".mvn",
        ],
    ),
];

/// Case is ignored, as macOS ignores it.
pub fn reason(path: &Path) -> Option<Reason> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("code-workspace")) {
        return Some(Reason::Editor);
    }
    find(path, |matched, length, _| matched == length)
}

/// Why a folder such as `.vscode` matters when a link takes its place.
pub fn reason_to_enter(path: &Path) -> Option<Reason> {
    find(path, |matched, _, remaining| matched == remaining)
}

pub fn is_or_leads_to_one(path: &Path) -> bool {
    reason(path).or_else(|| reason_to_enter(path)).is_some()
}

/// Lays each name against each tail of the path. `accept` gets the number of components that
/// agree, of those in the name, and of those in the tail.
fn find(path: &Path, accept: impl Fn(usize, usize, usize) -> bool) -> Option<Reason> {
    let parts: Vec<&[u8]> = path.iter().map(OsStrExt::as_bytes).collect();
    let fits = |name: &&str| {
        (0..parts.len()).map(|start| &parts[start..]).any(|tail| {
            let start = name.as_bytes().get(..tail[0].len());
            if !start.is_some_and(|start| start.eq_ignore_ascii_case(tail[0])) {
                return false;
            }
            let agree =
                |(wanted, part): &(&str, &&[u8])| wanted.as_bytes().eq_ignore_ascii_case(part);
            let matched = name.split('/').zip(tail).take_while(agree).count();
            accept(matched, name.split('/').count(), tail.len())
        })
    };
    NAMES.iter().find(|(_, names)| names.iter().any(fits)).map(|(reason, _)| *reason)
}
