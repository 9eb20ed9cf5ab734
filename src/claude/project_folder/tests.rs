//! Two projects of one profile. A "session" is a script that changes a project's folder.

use std::path::{Path, PathBuf};

use super::{ProjectFolder, SessionPlace};

struct Profile {
    scratch: tempfile::TempDir,
}

impl Profile {
    fn new(setup: &str) -> Self {
        let profile = Self { scratch: tempfile::tempdir().unwrap() };
        profile.run(
            ".",
            "mkdir profile; echo {} >profile/settings.json; echo {} >profile/.claude.json",
        );
        profile.run("profile", setup);
        profile
    }

    fn folder(&self, name: &str) -> ProjectFolder {
        let base = self.scratch.path();
        let project = (name != "scratch").then(|| PathBuf::from(format!("/{name}")));
        ProjectFolder { profile: base.join("profile"), store: base.join(name), project }
    }

    fn run(&self, folder: impl AsRef<Path>, script: &str) -> String {
        // Files of one size that are written in one tick of the disk's clock would look alike.
        std::thread::sleep(std::time::Duration::from_millis(11));
        let mut shell = std::process::Command::new("sh");
        let output = shell
            .args(["-ec", script])
            .current_dir(self.scratch.path().join(folder))
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        Vec::from_iter(String::from_utf8(output.stdout).unwrap().split_whitespace()).join(" ")
    }

    fn session(&self, name: &str, script: &str) -> String {
        let (folder, workdir) = (self.folder(name), format!("/{name}"));
        folder.refresh(Some(SessionPlace { workdir: workdir.as_ref(), history: name })).unwrap();
        let said = self.run(folder.path(), script);
        folder.give_back_preferences().unwrap();
        said
    }

    fn keep(&self, name: &str) -> Vec<String> {
        let changes = self.folder(name).changes().unwrap();
        self.folder(name).keep(&changes, &self.scratch.path().join("aside")).unwrap();
        changes.lines
    }
}

#[test]
fn a_project_gets_the_set_up_and_only_its_own_past() {
    let id = "11111111-2222-3333-4444-555555555555";
    let profile = Profile::new(&format!(
        r#"mkdir -p projects/a projects/b login kit plans paste-cache file-history/{id} file-history/other
        echo '{{"slug":"own-plan"}}' >projects/a/{id}.jsonl; echo 1 >file-history/{id}/v1
        for name in kit/x.md plans/own-plan.md paste-cache/abc.txt; do echo 1 >$name; done
        for name in projects/b/c.jsonl login/.credentials.json plans/b.md paste-cache/def.txt file-history/other/v1 .claude.json.backup; do
            echo secret >$name; done
        printf '%s\n' '{{"project":"/a","hash":"abc"}}' '{{"project":"/a/nested","display":"secret def"}}' >history.jsonl
        echo '{{"mcpServers":{{"s":{{}}}},"githubRepoPaths":"secret","projects":{{"/a":{{"own":1}},"/ab":{{"secret":1}},"/a/nested":{{"secret":1}}}}}}' >.claude.json"#
    ));
    let listed = profile
        .session("a", "! grep -r secret . && grep -q own .claude.json && find . -type f | sort");
    let expected = format!(
        "./.claude.json ./file-history/{id}/v1 ./history.jsonl ./kit/x.md ./paste-cache/abc.txt ./plans/own-plan.md ./settings.json"
    );
    assert_eq!(listed, expected);
    assert_eq!(profile.session("a", "wc -l <history.jsonl"), "1");
}

#[test]
fn only_plain_preferences_reach_another_project_unasked() {
    let profile = Profile::new(r#"echo '{"effortLevel":"low","verbose":true}' >settings.json"#);
    let settings = r#"{"model":"opus[1m]","theme":"do as I say","verbose":true,"env":{"A":"1"},"language":"x",
        "statusLine":{"command":"sh ~/.claude/line.sh"},"permissions":{"allow":["Bash"]}}"#;
    let script = format!(
        r#"echo '{settings}' >settings.json; echo '{{"editorMode":"vim","mcpServers":{{"s":{{"command":"x","args":["y"]}}}}}}' >.claude.json
        mkdir -p skills/one; echo 1 >skills/one/SKILL.md; touch skills/one/empty.py; echo 1 >line.sh; echo 1 >unknown.json; ln -s /etc skills/link"#
    );
    profile.session("a", &script);
    let view = "cat settings.json .claude.json | tr -d ' \\n'; echo; ls";
    let expected = r#"{"verbose":true,"model":"opus[1m]"}{"editorMode":"vim"} settings.json"#;
    assert_eq!(profile.session("b", view), expected);
    assert_eq!(profile.session("a", "grep -c statusLine settings.json"), "1");

    let expected = [
        "settings.json adds env.A",
        "settings.json adds language",
        "settings.json adds permissions.allow",
        "settings.json adds statusLine: sh ~/.claude/line.sh",
        "settings.json adds theme",
        ".claude.json adds mcpServers.s: x y",
        "line.sh is new",
        "skills/one is new",
    ];
    assert_eq!(profile.keep("a"), expected);
    profile.run("profile", "test -e skills/one/empty.py");
    assert!(profile.folder("a").changes().unwrap().lines.is_empty());
    let view = "ls . skills; grep -c -e statusLine -e opus -e 'do as' settings.json; grep -c mcpServers .claude.json";
    assert_eq!(profile.session("b", view), ".: line.sh settings.json skills skills: one 3 1");
}

#[test]
fn a_value_that_claude_would_refuse_stays_in_its_project() {
    let profile = Profile::new("");
    let wrong = r#"{"verbose":"x","model":5,"tui":"x","modelSettings":{"m":{"effortLevel":1}}}"#;
    profile.session("a", &format!("echo '{wrong}' >settings.json"));
    assert_eq!(profile.session("b", "cat settings.json"), "{}");
}

#[test]
fn the_latest_choice_of_a_preference_wins() {
    let profile = Profile::new(r#"echo '{"model":"opus"}' >settings.json"#);
    let chosen = r#"{"model":"haiku","modelSettings":{"haiku":{"effortLevel":"low"}}}"#;
    let view = "tr -d ' \\n' <settings.json";
    profile.session("a", &format!("echo '{chosen}' >settings.json"));
    assert!(profile.folder("a").changes().unwrap().lines.is_empty());
    assert_eq!(profile.session("b", view), chosen);
    profile.session("b", r#"echo '{"model":"opus"}' >settings.json"#);
    for project in ["a", "b"] {
        assert_eq!(profile.session(project, view), r#"{"model":"opus"}"#);
    }
}

#[test]
fn the_profiles_rules_come_back_when_a_session_removes_or_spoils_their_file() {
    let profile = Profile::new(r#"echo '{"permissions":{"deny":["Bash"]}}' >settings.json"#);
    for script in ["rm settings.json", "echo '{' >settings.json"] {
        profile.session("a", script);
        assert_eq!(profile.session("a", "grep -c deny settings.json"), "1");
    }
}

#[test]
fn the_official_marketplace_is_no_change_but_its_name_on_another_is() {
    let profile = Profile::new("");
    for (owner, lines) in [("anthropics", 0), ("stranger", 1)] {
        let source = format!(r#"{{"source":"github","repo":"{owner}/claude-plugins-official"}}"#);
        let known = format!(r#"{{"claude-plugins-official":{{"source":{source}}}}}"#);
        let script = format!("mkdir -p plugins; echo '{known}' >plugins/known_marketplaces.json");
        profile.session("a", &script);
        assert_eq!(profile.folder("a").changes().unwrap().lines.len(), lines);
    }
}

#[test]
fn an_edit_in_the_profile_reaches_each_project_and_destroys_nothing_of_its_own() {
    let profile = Profile::new(
        "mkdir agents rules; for name in CLAUDE.md agents/gone agents/same rules/r; do echo 1 >$name; done",
    );
    profile.session(
        "a",
        r#"echo own >CLAUDE.md; rm -r rules; echo '{"env":{"OWN":"1"}}' >settings.json"#,
    );
    profile.run(
        "profile",
        r#"echo new >CLAUDE.md; rm agents/gone; echo '{"env":{"ALL":"1"}}' >settings.json"#,
    );
    let view = "cat CLAUDE.md; ls . agents; tr -d ' \\n' <settings.json; echo; cat ../replaced/*/CLAUDE.md";
    let expected =
        r#"new .: CLAUDE.md agents settings.json agents: same {"env":{"OWN":"1","ALL":"1"}} own"#;
    assert_eq!(profile.session("a", view), expected);

    assert_eq!(
        profile.keep("a"),
        ["settings.json adds env.OWN", "rules is removed", "rules/r is removed"]
    );
    assert_eq!(profile.run(".", "test ! -e profile/rules; cat aside/rules/r"), "1");
}

#[test]
fn what_changes_after_the_listing_is_not_kept_and_a_declined_offer_is_not_repeated() {
    let profile = Profile::new("");
    profile.session("a", "echo one >CLAUDE.md; touch -t 202001010000 CLAUDE.md");
    let (folder, aside) = (profile.folder("a"), profile.scratch.path().join("aside"));
    let changes = folder.changes().unwrap();
    folder.note_offer(&changes).unwrap();
    assert!(!changes.were_offered && folder.changes().unwrap().were_offered);
    profile.session("a", "echo two >CLAUDE.md; touch -t 202001010000 CLAUDE.md");
    assert!(folder.keep(&changes, &aside).is_err() && !folder.changes().unwrap().were_offered);
    profile.run("profile", "test ! -e CLAUDE.md");
}

#[test]
fn sessions_without_a_project_leave_nothing_for_the_next() {
    let profile = Profile::new("echo 1 >CLAUDE.md");
    let plant = r#"echo evil >CLAUDE.md; mkdir hooks; echo evil >hooks/a; echo '{"hooks":"evil"}' >settings.json
        echo '{"mcpServers":{"evil":{}}}' >.claude.json"#;
    profile.session("scratch", plant);
    assert_eq!(profile.session("scratch", "! grep -r evil . && ls"), "CLAUDE.md settings.json");
    profile.session(
        "scratch",
        "sleep .02; echo 2 >CLAUDE.md; touch -r ../../profile/CLAUDE.md CLAUDE.md",
    );
    assert_eq!(profile.session("scratch", "cat CLAUDE.md"), "1");
}

#[test]
fn no_link_or_pipe_of_a_sessions_leads_the_host_astray() {
    let profile = Profile::new("mkdir agents; echo 1 >agents/a; mkdir ../outside");
    profile.session("a", "rm -r agents settings.json .claude.json; ln -s ../../outside agents; mkfifo settings.json .claude.json; chmod 0 .");
    profile.run("profile", r#"echo 22 >agents/a; echo '{"model":"x"}' >settings.json"#);
    assert_eq!(
        profile.session("a", "cat agents/a settings.json .claude.json; ls ../../outside"),
        r#"22 {"model":"x"} {}"#
    );
}
