//! What each direction does with transcripts.

use std::collections::BTreeSet;

use super::*;

const OTHER: &str = "22222222-2222-4222-8222-222222222222";

fn set_age(sandbox: &Sandbox, folder: &Path, id: &str, hours: u32) {
    sandbox.sh(&format!("touch -d '{hours} hours ago' {}", transcript(folder, id).display()));
}

#[track_caller]
fn assert_at_rest(sandbox: &Sandbox) {
    let before = all_files(sandbox);
    assert!(sandbox.run(&["export", "-y"]).success().contains("has nothing new"));
    assert!(sandbox.run(&["import", "-y"]).success().contains("has all that can come"));
    assert_eq!(all_files(sandbox), before);
}

#[test]
fn it_lists_and_asks_and_rewrites_paths_and_leaves_the_sessions_state() {
    let mut sandbox = Sandbox::new();
    sandbox.set("TZ", "UTC0");
    sandbox.configure("workspace.path = '/workspace'");
    let Sides { inside, host } = Sides::of(&sandbox);
    for line in [
        json!({ "type": "permission-mode", "permissionMode": "bypassPermissions" }),
        json!({ "type": "file-history-snapshot", "snapshot": { "trackedFileBackups": {} } }),
        json!({ "type": "custom-title", "customTitle": "Fix\x1b[2J the login" }),
    ] {
        append(&transcript(&inside, ID), line);
    }
    say(&inside, ID, "read /workspace/a");
    sandbox.sh(&format!("touch -d 2020-02-03T04:05Z {}/*", inside.display()));
    let before = all_files(&sandbox);

    let listed = sandbox.run(&["export", "--dry-run"]).success();
    let (heading, row) = listed.split_once('\n').unwrap();
    assert!(heading.starts_with("Conversations, from profile 'default' to ~/.claude/projects/"));
    assert_eq!(row, "  11111111  2020-02-03 04:05  new  Fix[2J the login");
    assert!(sandbox.run(&["export", "-n"]).success().ends_with("Aborted."));
    sandbox.run(&["export"]).ends(1, "pass -y");
    assert_eq!(all_files(&sandbox), before);

    sandbox.run_with_input(&["export"], b"y").ends(0, "Exported 1 conversation.");
    let [title, prompt] = lines(&transcript(&host, ID)).try_into().unwrap();
    assert_eq!(title["customTitle"], "Fix[2J the login");
    assert_eq!(prompt["cwd"], json!(sandbox.project));
    assert_eq!(prompt["message"]["content"], format!("read {}/a", sandbox.project.display()));
    assert_at_rest(&sandbox);
}

#[test]
fn one_that_went_on_in_one_place_grows_and_the_last_stays_the_last() {
    let sandbox = Sandbox::new();
    let Sides { inside, host } = Sides::of(&sandbox);
    for (id, words, hours) in [(ID, "one", 8), (OTHER, "other", 9)] {
        say(&inside, id, words);
        set_age(&sandbox, &inside, id, hours);
    }
    sandbox.run(&["export", "-y"]).success();
    assert_eq!(prompts(&host), ["other", "one"]);

    say(&host, OTHER, "host");
    set_age(&sandbox, &host, OTHER, 7);
    let own = std::fs::read_to_string(transcript(&inside, OTHER)).unwrap();
    sandbox.run(&["import", "-y"]).success();
    assert_eq!(prompts(&inside), ["one", "other host"]);
    assert!(std::fs::read_to_string(transcript(&inside, OTHER)).unwrap().starts_with(&own));

    // The host only opened it and left.
    say(&host, ID, "<command-name>/exit");
    set_age(&sandbox, &host, ID, 6);
    say(&inside, ID, "two");
    assert!(sandbox.run(&["export", "-y"]).success().contains("  longer"));
    assert_eq!(prompts(&host), ["other host", "one <command-name>/exit two"]);
    assert_at_rest(&sandbox);
}

#[test]
fn the_last_turn_decides_which_is_the_last_and_not_the_last_opening() {
    for (command, said_by_sender, wanted) in [
        ("export", 3, ["receiver", "sender"]),
        ("import", 3, ["receiver", "sender"]),
        ("export", 5, ["sender", "receiver"]),
    ] {
        let sandbox = Sandbox::new();
        let Sides { inside, host } = Sides::of(&sandbox);
        let (from, to) = if command == "export" { (inside, host) } else { (host, inside) };
        for (side, id, words, hours) in
            [(&from, ID, "sender", said_by_sender), (&to, OTHER, "receiver", 4)]
        {
            let time = std::time::SystemTime::now() - std::time::Duration::from_secs(hours * 3600);
            let line = json!({
                "type": "user", "uuid": id, "sessionId": id, "message": { "content": words },
                "timestamp": jiff::Timestamp::try_from(time).unwrap(),
            });
            append(&transcript(side, id), line);
        }
        // The one whose turn is older was opened last.
        let (sender_age, receiver_age) = if said_by_sender < 4 { (2, 1) } else { (1, 2) };
        set_age(&sandbox, &from, ID, sender_age);
        set_age(&sandbox, &to, OTHER, receiver_age);
        sandbox.run(&[command, "-y"]).success();
        assert_eq!(prompts(&to), wanted, "{command}");
    }
}

#[test]
fn one_that_went_on_in_both_places_becomes_two_in_either_direction() {
    for commands in [["export", "import"], ["import", "export"]] {
        let sandbox = Sandbox::new();
        let Sides { inside, host } = Sides::of(&sandbox);
        say(&inside, ID, "start");
        sandbox.run(&["export", "-y"]).success();
        for (side, words, hours) in [(&inside, "inside", 2), (&host, "host", 1)] {
            say(side, ID, words);
            set_age(&sandbox, side, ID, hours);
        }
        for command in commands {
            assert!(sandbox.run(&[command, "-y"]).success().contains("so it becomes two"));
        }
        for side in [&inside, &host] {
            assert_eq!(prompts(side), ["start inside", "start host"]);
        }
        assert_at_rest(&sandbox);

        // Each half has another id on each side, and still only grows.
        say(&inside, &conversations(&inside)[1].0, "again");
        sandbox.run(&["export", "-y"]).success();
        assert_eq!(conversations(&host)[1], (ID.into(), "start host again".into()));
        assert_eq!(prompts(&host).len(), 2);
        assert_at_rest(&sandbox);
    }
}

#[test]
fn one_that_the_hosts_claude_has_open_is_not_written() {
    let sandbox = Sandbox::new();
    let Sides { inside, host } = Sides::of(&sandbox);
    say(&inside, ID, "one");
    sandbox.run(&["export", "-y"]).success();
    let record = json!({ "sessionId": ID }).to_string();
    sandbox.write(format!("~/.claude/sessions/{}.json", i32::MAX), &record);
    say(&inside, ID, "two");
    assert!(sandbox.run(&["export", "--dry-run"]).success().contains("  longer"));

    sandbox.write(format!("~/.claude/sessions/{}.json", std::process::id()), &record);
    assert!(sandbox.run(&["export", "-y"]).success().contains("open on the host"));
    assert_eq!(prompts(&host), ["one", "one two"]);
    assert_at_rest(&sandbox);

    sandbox.sh("rm -r ~/.claude/sessions");
    sandbox.run(&["export", "-y"]).success();
    assert_eq!(prompts(&host), ["one two", "one two"]);
    assert_at_rest(&sandbox);
}

#[test]
fn what_either_side_writes_while_it_asks_is_neither_exported_nor_lost() {
    let sandbox = Sandbox::new();
    let Sides { inside, host } = Sides::of(&sandbox);
    say(&inside, ID, "one");
    sandbox.run(&["export", "-y"]).success();
    say(&inside, ID, "two");
    say(&inside, OTHER, "listed");
    let mut waiting = sandbox.terminal(&["export"]);
    waiting.wait_for("Export these conversations?");
    say(&inside, OTHER, "later");
    say(&host, ID, "host");
    waiting.send("y");
    waiting.wait_for("export again");
    assert_eq!(waiting.finish(), Some(1));
    assert_eq!(BTreeSet::from_iter(prompts(&host)), ["listed".into(), "one host".into()].into());
}

#[test]
fn only_regular_transcripts_and_markdown_are_read() {
    let sandbox = Sandbox::new();
    let Sides { inside, host } = Sides::of(&sandbox);
    say(&sandbox.path("~/private"), ID, "private");
    sandbox.write("~/private/a.md", "private");
    for id in [ID, "notes", &ID.replace('-', "")] {
        say(&inside, id, "plain");
    }
    say(&inside.join(ID).join("subagents"), OTHER, "subagent");
    sandbox.sh(&format!(
        "cd {}; ln -s ~/private/{ID}.jsonl {OTHER}.jsonl; mkfifo {}.jsonl; truncate -s 600M {}.jsonl
        mkdir -p memory/below; cd memory; ln -s ~/private/a.md link.md; mkfifo pipe.md
        echo a | tee run.sh below/a.md \"$(printf 'a\\033[2J.md')\"; head -c 300000 /dev/zero >large.md",
        inside.display(),
        ID.replace('1', "3"),
        ID.replace('1', "5"),
    ));
    let listed = sandbox.run(&["export", "-y"]).success();
    let left_out = listed.split("\nConversations").next().unwrap();
    let name = inside.file_name().unwrap().to_str().unwrap();
    insta::assert_snapshot!(left_out.replace(name, "NAME"));
    assert_eq!(sandbox.sh(&format!("ls -A {}", host.display())), format!("{ID}.jsonl"));

    sandbox.sh(&format!("cd {}; rm -r ./*; ln -s ~/private memory", inside.display()));
    assert!(sandbox.run(&["export", "--dry-run"]).success().contains("has nothing new"));
}

#[test]
fn a_folder_without_a_history_of_its_own_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run(&["export", "-w", "~"]).ends(1, "is no project's folder");
    sandbox.configure("workspace.history = 'shared'");
    sandbox.run(&["export"]).ends(1, "config set workspace.history project");
}

#[test]
fn a_turn_from_long_ago_moves_no_files_time_back_and_makes_no_old_file() {
    for command in ["export", "import"] {
        let sandbox = Sandbox::new();
        sandbox.write("~/.claude/settings.json", r#"{ "cleanupPeriodDays": 2 }"#);
        let Sides { inside, host } = Sides::of(&sandbox);
        let (from, to) = if command == "export" { (inside, host) } else { (host, inside) };
        say(&from, ID, "one");
        sandbox.run(&[command, "-y"]).success();
        let modified = |id| transcript(&to, id).metadata().unwrap().modified().unwrap();
        let before = modified(ID);
        for id in [ID, OTHER] {
            let line = json!({
                "type": "user", "uuid": id, "sessionId": id, "message": { "content": "old" },
                "timestamp": "1970-01-01T00:00:01Z",
            });
            append(&transcript(&from, id), line);
        }
        sandbox.run(&[command, "-y"]).success();
        assert_eq!(prompts(&to), ["old", "one old"], "{command}");
        assert_eq!(modified(ID), before, "{command}");
        let hours = before.duration_since(modified(OTHER)).unwrap().as_secs() / 3600;
        assert!(hours <= 24, "{command}: {hours}");
    }
}
