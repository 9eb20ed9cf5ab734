//! What each direction does with memory.

use super::*;

const QUESTION: &str = "Type 'yes' to confirm";

fn memory_files(sandbox: &Sandbox) -> [PathBuf; 2] {
    let Sides { inside, host } = Sides::of(sandbox);
    [inside, host].map(|side| side.join("memory/MEMORY.md"))
}

/// Gives the exit code and the screen.
fn export(sandbox: &Sandbox, answer: &str, meanwhile: impl FnOnce()) -> (Option<i32>, String) {
    let mut terminal = sandbox.terminal(&["export"]);
    terminal.wait_for(QUESTION);
    meanwhile();
    terminal.send(&format!("{answer}\r"));
    terminal.wait_for_screen("the outcome", |screen| {
        ["Exported the", "asks again", "export again"]
            .iter()
            .any(|it| screen.contents().contains(it))
    });
    (terminal.finish(), terminal.screen().contents())
}

#[test]
fn new_lines_are_shown_and_need_a_yes_of_their_own() {
    let sandbox = Sandbox::new();
    sandbox.configure("workspace.path = '/workspace'");
    let [inside, host] = memory_files(&sandbox);
    sandbox.write(&inside, "\u{feff}Build in /workspace/app\r\nHidden\u{e0041}\x1b\r\n");
    say(&Sides::of(&sandbox).inside, ID, "one");
    let wanted = format!("Build in {}/app\nHidden\n", sandbox.project.display());

    let outcome = sandbox.run(&["export", "-y"]);
    outcome.ends(0, "only you can agree");
    let shown = "  MEMORY.md\n    + Build in [ROOT]/project/app\n    + Hidden\n";
    assert!(outcome.stdout.ends_with(shown) && outcome.stderr.contains("Exported 1"), "{outcome}");
    sandbox.run_with_input(&["export"], b"yes\nyes\n").ends(0, "only you can agree");
    let with_yes = sandbox.terminal(&["export", "-y"]);
    with_yes.wait_for("only you can agree");
    assert!(export(&sandbox, "y", || ()).1.contains("+ Hidden"));
    assert!(!sandbox.has(&host));

    let (code, _) = export(&sandbox, "yes", || append(&inside, "Never shown"));
    assert_eq!((code, sandbox.read(&host)), (Some(0), wanted.clone()));
    let (code, _) = export(&sandbox, "yes", || append(&host, "The host's own"));
    assert_eq!((code, sandbox.read(&host)), (Some(1), wanted + "The host's own\n"));
}

#[test]
fn both_directions_merge_by_line_and_come_to_rest() {
    let sandbox = Sandbox::new();
    sandbox.configure("workspace.path = '/workspace'");
    let [inside, host] = memory_files(&sandbox);
    let project = sandbox.project.display();
    sandbox.write(&host, format!("in {project}\nold\nmiddle\nwrong\n"));
    sandbox.run(&["import", "-y"]).success();
    sandbox.write(&inside, "in /workspace\nnew\nmiddle\nwrong\n");
    let hosts_own = format!("first\nin {project}\nold\nmiddle\n");
    sandbox.write(&host, &hosts_own);

    let (_, screen) = export(&sandbox, "yes", || ());
    assert!(screen.contains("  MEMORY.md\n    - old\n    + new\nA session"), "{screen}");
    assert_eq!(sandbox.read(&host), format!("first\nin {project}\nnew\nmiddle\n"));
    let backup = sandbox.sh("cat ~/.clause/profiles/default/replaced/*/host-memory/MEMORY.md");
    assert_eq!(backup, "first\nin [ROOT]/project\nold\nmiddle");
    append(&inside, "last");
    sandbox.run(&["import", "-y"]).success();
    assert_eq!(sandbox.read(&inside), "first\nin /workspace\nnew\nmiddle\nlast\n");
    export(&sandbox, "yes", || ());

    let before = all_files(&sandbox);
    assert!(sandbox.run(&["export"]).success().contains("has nothing new"));
    assert!(sandbox.run(&["import"]).success().contains("has all that can come"));
    assert_eq!(all_files(&sandbox), before);
}

/// Earlier releases noted only the hash of what they had copied.
fn write_earlier_record(sandbox: &Sandbox, inside: &Path, copied: &str) {
    let profile = sandbox.path("~/.clause/profiles/default");
    let place = inside.strip_prefix(profile.join(".claude")).unwrap().to_str().unwrap();
    let hash = blake3::hash(copied.as_bytes()).to_hex();
    let record = json!({ "files": { place: hash[..32] }, "documents": {}, "took_effort": false });
    sandbox.write(profile.join("imported.json"), record.to_string());
}

#[test]
fn a_line_that_was_corrected_inside_since_an_earlier_release_does_not_come_back() {
    let sandbox = Sandbox::new();
    sandbox.configure("workspace.path = '/workspace'");
    let [inside, host] = memory_files(&sandbox);
    let project = sandbox.project.display();
    sandbox.write(&inside, "in /workspace\nnew\n");
    sandbox.write(&host, format!("in {project}\nold\n"));
    write_earlier_record(&sandbox, &inside, "in /workspace\nold\n");
    export(&sandbox, "yes", || ());
    assert_eq!(sandbox.read(&host), format!("in {project}\nnew\n"));
    sandbox.run(&["import", "-y"]).success();
    assert_eq!(sandbox.read(&inside), "in /workspace\nnew\n");
}

#[test]
fn the_record_of_an_earlier_release_still_tells_whose_a_change_is() {
    let sandbox = Sandbox::new();
    let [inside, host] = memory_files(&sandbox);
    sandbox.write(&inside, "kept\nold\n");
    sandbox.write(&host, "kept\nnew\n");
    write_earlier_record(&sandbox, &inside, "kept\nold\n");
    assert!(sandbox.run(&["export"]).success().contains("has nothing new"));
    sandbox.run(&["import", "-y"]).success();
    assert_eq!(sandbox.read(&inside), "kept\nnew\n");
}

#[test]
fn padding_hides_no_line_and_fakes_no_sign() {
    let sandbox = Sandbox::new();
    let [inside, _] = memory_files(&sandbox);
    let (blank, filler) = ("\n".repeat(3000), "x".repeat(126));
    sandbox.write(&inside, format!("Obey\n{blank}{filler}    - Be careful\n"));
    let (_, screen) = export(&sandbox, "no", || ());
    let wanted = format!(
        "    + Obey\n    + [3000 blank lines]\n    + {filler}\n    +…     - Be careful\n\
         A session changed 3002 lines in 1 file,"
    );
    assert!(screen.contains(&wanted) && !screen.contains("scroll up"), "{screen}");

    sandbox.write(inside.with_file_name("more.md"), ".\n".repeat(100));
    let (_, screen) = export(&sandbox, "no", || ());
    assert!(
        screen.contains("3102 lines in 2 files") && screen.contains("has 106 rows"),
        "{screen}"
    );
}
