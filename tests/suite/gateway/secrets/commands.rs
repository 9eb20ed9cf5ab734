//! `clause secret`, with no engine.

use serde_json::json;

use super::TOKEN;
use crate::harness::Sandbox;

const PROFILE: &str = "~/.clause/profiles/default/profile.toml";

#[test]
fn a_secret_is_added_changed_listed_and_removed_and_no_value_is_shown() {
    let mut sandbox = Sandbox::new();
    sandbox.set("T", TOKEN);
    let run = |words: &str| {
        let ran = sandbox.run(&Vec::from_iter(["secret"].into_iter().chain(words.split('|'))));
        assert!(!ran.to_string().contains(TOKEN), "{ran}");
        ran
    };
    run("list").ends(0, "No secrets");
    run("add|T|--host|a.test|--header|X-Key").ends(0, "from $T, for a.test");
    sandbox.write(PROFILE, format!("# mine\n{}", sandbox.read(PROFILE)));
    run("add|T|--command|/bin/echo a b").success();
    run("add|T|--command|/bin/echo b a b|--push|x/*").ends(0, "Limits: push x/*");
    let written = sandbox.read(PROFILE);
    assert!(written.starts_with("# mine\n") && written.contains("[secrets.T]\n"), "{written}");
    assert!(written.contains(r#"command = ["/bin/echo", "b", "a", "b"]"#), "{written}");
    run("add|-g|U|--host|b.test:8443").ends(0, "Warning: U is not set on the host");
    assert_eq!(
        run("list").success(),
        "T  the command /bin/echo  a.test       push x/*\nU  $U                     b.test:8443"
    );
    assert_eq!(run("list|--json").json()[0]["headers"], json!(["x-key"]));
    run("add|-g|U|--method|get|--method|POST").ends(0, "Limits: methods GET, POST\n");
    assert_eq!(run("list|--json").json()[1]["methods"], json!(["GET", "POST"]));
    run("add|-g|U|--no-limits").success();
    assert_eq!(run("list|--json").json()[1]["methods"], json!(null));
    assert_eq!(sandbox.run(&["net", "check", "b.test:8443"]).code, 0);

    for (words, said) in [
        ("add|V", "needs a host"),
        ("add|V|--host|https://a.test/", "write the host alone"),
        (&format!("add|V={TOKEN}|--host|a.test"), "give no value here"),
        ("add|V|--host|a.test|--env|ghp_madeup0123456789", "give no value here"),
        ("add|PATH|--host|a.test", "need PATH as it is"),
        ("add|V|--host|a.test|--command|a && b", "runs with no shell"),
        ("add|V|--host|a.test|--command|/bin/false", "cannot get V: /bin/false failed"),
        ("add|V|--host|a.test|--command|'", "not closed"),
        ("add|V|--host|a.test|--repository|a b", "not a repository"),
        ("add|V|--host|a.test|--method|FETCH", "methods must list some of GET"),
        ("add|ANTHROPIC_API_KEY|--host|a.test", "chosen by `auth`"),
        ("add|github", "gh auth login"),
        ("add|npm", "npm is not on PATH"),
        ("remove|V", "has no secret 'V'"),
        ("remove|U", "run this with -g"),
    ] {
        run(words).ends(1, said);
    }
    assert_eq!(sandbox.read(PROFILE), written);
    run("remove|T").ends(0, "Removed T");
    run("remove|U|-g").success();
    assert_eq!(run("list|--json").json(), json!([]));
}

#[test]
fn a_clones_repository_is_proposed_and_only_a_person_confirms_it() {
    let mut sandbox = Sandbox::new();
    sandbox.set("GITHUB_TOKEN", TOKEN);
    sandbox.run(&["secret", "add", "github"]).ends(1, "found no repository on github.com");
    sandbox.sh("git init -q; git remote add origin git@github.com:me/app.git");
    let add = ["secret", "add", "github"];
    sandbox.run_with_input(&add, b"y\n").ends(1, "--repository me/app");
    let answer = |key| {
        let mut terminal = sandbox.terminal(&add);
        terminal.wait_for("and push only to claude/*?");
        terminal.send(key);
        assert_eq!(terminal.finish(), Some(0));
        sandbox.run(&["secret", "list"]).success()
    };
    assert_eq!(answer("n"), "");
    let line = "GH_TOKEN  $GITHUB_TOKEN  github.com, api.github.com  repositories";
    assert_eq!(answer("y"), format!("{line} me/app; push claude/*"));
    sandbox.run(&add).success();
    sandbox.sh("git remote set-url origin https://github.com/me/second");
    assert_eq!(answer("y"), format!("{line} me/app, me/second; push claude/*"));
    sandbox.run(&["secret", "add", "github", "--no-limits"]).success();
    assert_eq!(sandbox.run(&["secret", "list", "--json"]).json()[0]["push"], json!(null));
    sandbox.run(&["secret", "remove", "github"]).ends(0, "Removed GH_TOKEN");
}

#[test]
fn adding_gitlab_again_has_glab_renew_a_browser_sign_in() {
    let sandbox = Sandbox::new();
    let glab = r#"#!/bin/sh
        case "$*" in
        "config get is_oauth2 --host gitlab.com") read kind <~/is_oauth2; echo $kind ;;
        "config get token --host gitlab.com") echo made-up ;;
        "auth status --hostname gitlab.com") echo signed out >&2; exit 1 ;;
        esac"#;
    sandbox.write("../bin/glab", glab);
    sandbox.sh("chmod +x ../bin/glab; ln -s /bin/sh ../bin");
    let add = ["secret", "add", "gitlab", "--repository", "me/app"];
    sandbox.write("~/is_oauth2", "true\n");
    sandbox
        .run(&[&add[..], &["--command", "glab config get token --host gitlab.com"]].concat())
        .success();
    sandbox.run(&add).ends(1, "signed out");
    sandbox.write("~/is_oauth2", "\n");
    sandbox.run(&add).success();
    assert!(sandbox.read(PROFILE).contains("glab auth status"));
}
