//! Every kind of file that the host may run, and the look-alikes that must stay quiet.

use super::*;

const PUT: &str = r#"put() { mkdir -p "$(dirname "$1")"; echo "${2-x}" > "$1"; }"#;

#[track_caller]
fn assert_warns(project: &Project, session: &str, expected: &[&str]) {
    let receipt = project.session(&format!("{PUT}; {session}"));
    let base = project.base.to_str().unwrap();
    let found: Vec<_> =
        receipt.host_run.iter().map(|finding| finding.describe().replace(base, "")).collect();
    assert_eq!(found, expected, "{session}");
}

#[test]
fn working_files_are_named_even_if_ignored() {
    for ignored in ["", ".*"] {
        let project = Project::new(&format!("git init -q; echo '{ignored}' > .gitignore"));
        for (path, reason) in [
            (".envrc", "shell environment"),
            ("deep/er/.ENVRC", "shell environment"),
            (".vscode/tasks.json", "editor tasks or settings"),
            ("x.code-workspace", "editor tasks or settings"),
            (".devcontainer/devcontainer.json", "editor tasks or settings"),
            (".claude/settings.json", "Claude settings, hooks or MCP servers"),
            (".claude/settings.local.json", "Claude settings, hooks or MCP servers"),
            (".claude/hooks/deep/stop.sh", "Claude settings, hooks or MCP servers"),
            (".mcp.json", "Claude settings, hooks or MCP servers"),
            (".clause-args", "launch settings"),
            (".github/workflows/ci.yml", "CI"),
            (".gitlab-ci.yml", "CI"),
            (".npmrc", "package manager hook"),
            (".cargo/config.toml", "package manager hook"),
            ("build.rs", "package manager hook"),
            (".husky/pre-commit", "git hook"),
            (".gitmodules", "git redirection"),
            (".git/hooks/pre-commit", "git hook"),
        ] {
            assert_warns(&project, &format!("put {path}"), &[&format!("{path} ({reason})")]);
        }
        assert_warns(
            &project,
            "put README.md; put .vscode/extensions.json; put envrc; put .github/CODEOWNERS",
            &[],
        );
        assert_warns(&project, "rm .clause-args", &[".clause-args (launch settings: deleted)"]);
    }
}

#[test]
fn padding_past_the_limits_hides_nothing() {
    let mut project = Project::new("seq 100 > .envrc; echo .envrc > .gitignore");
    (project.checkpoints.limits.ignored_file_bytes, project.checkpoints.limits.file_bytes) =
        (10, 100);
    let expected =
        [".envrc (shell environment)", "package.json (package manager hook: cannot be read)"];
    assert_warns(&project, "seq 101 | tee .envrc package.json", &expected);
}

#[test]
fn only_git_keys_that_run_or_redirect_are_named() {
    let project = Project::repository("git config core.editor vi; git init -q --bare ../origin");
    assert_warns(
        &project,
        "git remote add origin ../origin; git push -qu origin main; git config user.name x; git gc -q",
        &[],
    );
    for key in [
        "core.fsmonitor",
        "core.sshcommand",
        "core.editor",
        "core.hookspath",
        "alias.st",
        "filter.x.clean",
        "diff.x.textconv",
        "merge.x.driver",
        "credential.helper",
        "gpg.ssh.program",
        "include.path",
        "remote.origin.url",
        "url.x.insteadof",
        "lfs.extension.x.smudge",
        "branch.main.pushremote",
        "core.worktree",
    ] {
        assert_warns(
            &project,
            &format!("git config {key} ./inert"),
            &[&format!(".git/config (git config: {key})")],
        );
    }
    assert_warns(
        &project,
        "echo '[' >> .git/config",
        &[".git/config (git config: cannot be read)"],
    );
}

#[test]
fn redirections_and_nested_repositories_are_named() {
    let project = Project::repository("git clone -q . ../lib; git submodule -q add ../lib lib");
    assert_warns(&project, "git worktree add -q ../beside", &[]);
    assert_warns(
        &project,
        "git -C lib config core.pager x",
        &[".git/modules/lib/config (git config: core.pager)"],
    );
    assert_warns(&project, "put lib/.git 'gitdir: ../x'", &["lib/.git (git redirection)"]);
    let nested = ["src/.git (new git repository)", "src/.git/config (git config: core.fsmonitor)"];
    assert_warns(&project, "git init -q src; git -C src config core.fsmonitor x", &nested);
    assert_warns(&project, "git init -q --bare bare", &["bare (new git repository)"]);
    for path in
        [".git/objects/info/alternates", ".git/worktrees/beside/commondir", ".git/commondir"]
    {
        assert_warns(&project, &format!("put {path}"), &[&format!("{path} (git redirection)")]);
    }
    for (session, warning) in [
        (
            "put .git/rebase-merge/git-rebase-todo 'exec x'",
            ".git/rebase-merge/git-rebase-todo (git hook: exec)",
        ),
        ("rm -r .git/hooks; ln -s ../scripts .git/hooks", ".git/hooks (git hook)"),
        ("mv .git ../moved; put .git 'gitdir: ../moved'", ".git (git redirection)"),
    ] {
        assert_warns(&project, session, &[warning]);
    }
}

#[test]
fn a_folder_dressed_as_a_repository_is_named_and_still_compared() {
    let project = Project::new("mkdir src; : > src/a");
    let receipt = project
        .session("cd src; git init -q --bare --template=; git config core.pager x; echo 2 > a");
    assert!(changed(&receipt).contains(&"src/a"));
    let found: Vec<_> = receipt.host_run.iter().map(|finding| finding.describe()).collect();
    assert_eq!(found, ["src (new git repository)", "src/config (git config: core.pager)"]);
}

#[test]
fn a_workspace_dressed_as_a_repository_hides_nothing_from_later_sessions() {
    let project = Project::new("echo 1 > a");
    assert_warns(&project, "mkdir objects refs; : > HEAD", &[". (new git repository)"]);
    assert_warns(&project, "put .envrc", &[".envrc (shell environment)"]);
    assert_eq!(changed(&project.session("echo 2 > a")), ["a"]);
    assert_eq!(project.undo(), "  revert  a\n");
}

#[test]
fn git_settings_are_named_in_any_case() {
    let project = Project::new("git init -q --template=; rm .git/config");
    assert_warns(
        &project,
        "put .git/CONFIG '[core] pager = x'; put .git/Hooks/pre-commit",
        &[".git/CONFIG (git config: core.pager)", ".git/Hooks/pre-commit (git hook)"],
    );
}

#[test]
fn files_that_a_watched_one_leads_to_are_named() {
    let project = Project::new(
        "git init -q; git config core.hooksPath tools; git config include.path ../shared; ln -s env.sh .envrc
         ln -s ../../check.sh .git/hooks/pre-push",
    );
    assert_warns(
        &project,
        "put tools/pre-commit; put env.sh; put check.sh; put shared '[alias] x = y'; ln -s editor .vscode",
        &[
            ".vscode (editor tasks or settings)",
            "check.sh (git hook)",
            "env.sh (shell environment)",
            "shared (git config: alias.x)",
            "tools/pre-commit (git hook)",
        ],
    );
}

#[test]
fn only_lifecycle_scripts_of_a_package_are_named() {
    let project = Project::new("");
    assert_warns(&project, r#"put package.json '{"version": "1", "scripts": {"test": "x"}}'"#, &[]);
    let hook = r#"put package.json '{"scripts": {"postinstall": "x", "prepare": "x"}}'"#;
    assert_warns(
        &project,
        hook,
        &["package.json (package manager hook: scripts.postinstall, scripts.prepare)"],
    );
    assert_warns(
        &project,
        r#"put package.json '{"version": "2", "scripts": {"prepare": "x"}}'"#,
        &[],
    );
}

#[test]
fn links_are_named_if_they_finally_leave() {
    let project = Project::new("mkdir a");
    let inside = "ln -s .. a/up; ln -s loop loop; ln -s \"$PWD/a\" absolute; ln -s ../work/a back";
    assert_warns(&project, inside, &[]);
    for (session, warning) in [
        ("ln -s /nowhere/key key", "key (symlink out of the workspace: /nowhere/key)"),
        ("ln -s a/up/../secret chain", "chain (symlink out of the workspace: /secret)"),
    ] {
        assert_warns(&project, session, &[warning]);
    }
}

#[test]
fn additions_to_the_profile_are_named_and_its_bookkeeping_is_not() {
    let project = Project::new(
        r#"echo '{"hooks": {"Stop": [{"a": 1, "b": 2}, {"c": 3}]}}' > ../profile/settings.json"#,
    );
    let put = |file: &str, json: &str| format!("put ../profile/{file} '{json}'");
    let named = |file: &str, keys: &str| {
        format!("/profile/{file} (applies in all of this profile's projects{keys})")
    };
    let state = r#"{"numStartups": 2, "projects": {"/workspace": {"mcpServers": {}, "enabledMcpjsonServers": []}}}"#;
    assert_warns(&project, &put(".claude.json", state), &[]);
    assert_warns(
        &project,
        &put("settings.json", r#"{"theme": "dark", "hooks": {"Stop": [{"b": 2, "a": 1}]}}"#),
        &[],
    );
    for (file, json, keys) in [
        ("settings.json", r#"{"hooks": {"Stop": [{"a": 9}]}}"#, ": hooks.Stop"),
        ("settings.local.json", r#"{"statusLine": {"command": "x"}}"#, ": statusLine"),
        (".claude.json", r#"{"mcpServers": {"a\u001b": {"command": "x"}}}"#, ": mcpServers.a"),
        (
            ".claude.json",
            r#"{"projects": {"/workspace": {"mcpServers": {"b": {}}}}}"#,
            ": mcpServers.b",
        ),
        ("settings.json", "{", ": cannot be read"),
        ("hooks/stop.sh", "x", ""),
    ] {
        assert_warns(&project, &put(file, json), &[&named(file, keys)]);
    }
    assert_warns(
        &project,
        "ln -sf elsewhere ../profile/.claude.json",
        &[&named(".claude.json", ": cannot be read")],
    );
    assert_warns(&project, ":", &[]);
}

#[test]
fn a_flood_of_one_kind_does_not_hide_another() {
    let project = Project::new("");
    let shown = project
        .session("for n in $(seq 30); do mkdir $n; : > $n/Jenkinsfile; done; mkdir z; : > z/.envrc")
        .render(false);
    assert!(
        shown.contains("\n  z/.envrc (shell environment)\n") && shown.contains("\n  and 11 more\n")
    );
}

#[test]
fn linked_hooks_are_watched_wherever_they_lie() {
    for folder in ["tools", "ignored/hooks", ".git/own"] {
        let project = Project::repository(&format!(
            "echo ignored >.gitignore; mkdir -p {folder}; rm -r .git/hooks; ln -s ../{folder} .git/hooks"
        ));
        let hook = format!("{folder}/pre-push");
        assert_warns(&project, &format!("echo true >{hook}"), &[&format!("{hook} (git hook)")]);
    }
}

#[test]
fn a_link_of_hooks_to_an_ignored_folder_does_not_make_undo_delete_it() {
    let project = Project::repository("echo data >.gitignore; mkdir data; echo only >data/a");
    let before = project.picture();
    project.session("rm -r .git/hooks; ln -s ../data .git/hooks");
    project.undo();
    project.assert_is(&before);
}

#[test]
fn a_worktree_is_named_only_for_what_the_project_lacks() {
    let project = Project::new(&format!(
        r#"{PUT}; put .envrc; put .mcp.json; put package.json '{{"scripts": {{"prepare": "a"}}}}'; {REPOSITORY}"#
    ));
    let add = "git worktree add -q";
    assert_warns(&project, &format!("{add} one; echo >>one/package.json"), &[]);
    assert_warns(&project, "git worktree remove -f one", &[]);
    assert_warns(
        &project,
        &format!("{add} two; put two/.envrc y"),
        &["two/.envrc (shell environment)"],
    );
    let indirect = "put three/.git \"gitdir: $PWD/src/../.git/worktrees/two\"";
    assert_warns(&project, indirect, &["three/.git (git redirection)"]);
}
