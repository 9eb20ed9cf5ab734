//! The forms of `diff`.

use super::*;
use crate::checkpoint::Look;

fn patch(project: &Project, paths: &[&str], look: Look) -> String {
    let paths: Vec<PathBuf> = paths.iter().map(Into::into).collect();
    String::from_utf8(project.checkpoints.diff(None, &paths).unwrap().patch(look)).unwrap()
}

#[test]
fn git_applies_the_plain_diff() {
    let project = Project::new(
        r#"seq 40 > long; printf 'a\r\nb\rc' > ends; echo x | tee gone mode kind 'with space' "$(printf 'q"\t\303\251')"
           : > emptied; ln -s long link; cp -a . ../copy"#,
    );
    project.session(
        r#"seq 0 41 | grep -v 20 > long; printf 'a\r\nb\rd\377\n' > ends; rm gone kind link emptied; chmod +x mode
           ln -s ends link; ln -s long kind; echo y | tee with* q*; mkdir new; echo z > new/file; : > empty"#,
    );
    fs::write(project.base.join("patch"), project.diff().patch(Look::Exact)).unwrap();
    project.run("cd ../copy; git apply ../patch");
    assert_eq!(picture(&project.base.join("copy")), project.picture());
}

#[test]
fn a_terminal_gets_colour_and_no_other_escapes() {
    let project = Project::new("echo old > a");
    project.session(r"printf 'new\033[2J\n' > a");
    let plain = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new[2J\n";
    assert_eq!(patch(&project, &[], Look::Terminal { colour: false }), plain);
    assert_eq!(patch(&project, &[], Look::Exact), plain.replace('[', "\x1b["));
    assert!(
        patch(&project, &[], Look::Terminal { colour: true })
            .ends_with("\x1b[31m-old\x1b[0m\n\x1b[32m+new[2J\x1b[0m\n")
    );
}

#[test]
fn git_settings_appear_when_named() {
    let project = Project::new(REPOSITORY);
    project.session("git config core.pager less; echo 2 | tee a src/b");
    assert!(!patch(&project, &[], Look::Exact).contains("pager"));
    assert!(patch(&project, &[".git"], Look::Exact).ends_with("+\tpager = less\n"));
    assert_eq!(
        patch(&project, &["src"], Look::Exact),
        "diff --git a/src/b b/src/b\n--- a/src/b\n+++ b/src/b\n@@ -1 +1 @@\n-two\n+2\n"
    );
}

#[test]
fn stat_and_json_list_every_file() {
    let project = Project::new("echo 1 > gone");
    project.session(r"rm gone; printf '\0' > image; echo 1 > .envrc");
    let diff = project.diff();
    assert_eq!(
        diff.stat(false),
        "A .envrc  +1 -0\nD gone    +0 -1\nA image   binary\n3 files changed, +1 -1\n\
         Check these; your machine may run or obey them:\n  .envrc (shell environment)\n"
    );
    let json = serde_json::json!(diff);
    assert_eq!((&json["checkpoint"], &json["files"][2]["binary"]), (&1.into(), &true.into()));
    assert!(
        json["patch"].as_str().unwrap().ends_with("Binary files /dev/null and b/image differ\n")
    );
}
