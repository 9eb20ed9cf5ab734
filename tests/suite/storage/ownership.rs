//! What a session leaves with sudo is the user's by the receipt, however the session ends.

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::Signal;

use crate::harness::{Engine, Running, Sandbox, on_both_engines, signal, wait_until};
use crate::session::link::supervisor_of;

/// Root's files, a stranger's, closed folders, and programs with each kind of privilege.
const PLANT: &str = r#"sudo bash -ec '
    mkdir -p made/closed; echo root >made/file; cp /bin/sh made/closed/shell; cp /bin/sh mine
    chmod 6755 made/closed/shell; chmod 700 made/closed; chmod 2775 made; mkfifo pipe
    chown --reference . mine; chmod 4755 mine; echo other >strangers; chown 4242:4242 strangers
    ln -s /etc/passwd link; cp /bin/sh capable; chown --reference . capable
    python3 -c "import os, struct
os.setxattr(\"capable\", \"security.capability\", struct.pack(\"<5I\", 0x2000001, 128, 0, 0, 0))"
'"#;

/// As root, who sees into any folder.
fn not_plainly_the_users(sandbox: &Sandbox) -> String {
    let user = sandbox.user.unwrap().0.to_string();
    let mut find = Command::new("find");
    find.args([".", "(", "!", "-user", &user, "-o", "-perm", "/6000", ")", "-printf", "%f "]);
    let found = sandbox.finish(
        find.current_dir(&sandbox.project).stdout(std::process::Stdio::piped()).spawn().unwrap(),
    );
    let capable = sandbox.path("capable");
    let is_capable = rustix::fs::getxattr(capable, "security.capability", &mut [0; 64][..]).is_ok();
    found.success() + if is_capable { " capable" } else { "" }
}

on_both_engines! {
    fn what_sudo_leaves_is_the_users_and_can_be_undone(sandbox) {
        let ran = sandbox.inside(&["-n"], PLANT);
        ran.ends(0, "Gave you back 9 files");
        assert_eq!(not_plainly_the_users(&sandbox), "");
        assert_eq!(sandbox.path("mine").metadata().unwrap().mode() & 0o7777, 0o755);
        sandbox.run(&["undo", "-y"]).success();
        assert!(!sandbox.has("made/closed/shell"));
    }

    fn no_depth_or_closed_folder_hides_a_program(sandbox) {
        let script = r#"mkdir closed; sudo install -m 4755 /bin/sh closed/shell; chmod 0 closed
            python3 -c 'import os
for _ in range(1500): os.mkdir("deeper"); os.chdir("deeper")
os.system("sudo install -m 4755 /bin/sh shell")'"#;
        sandbox.inside(&["-n"], script).ends(0, "Gave you back 2 files");
        assert_eq!(not_plainly_the_users(&sandbox), "");
        sandbox.sh("rm -r deeper");
    }

    fn what_a_mount_kept_from_the_session_is_left_alone_unless_the_host_replaced_it(sandbox) {
        sandbox.sh("mkdir keys kept replaced");
        sandbox.configure("[workspace]\nhide = ['keys']\nprivate = ['kept', 'replaced']");
        let script = "touch up; until [ -e replaced/hosts ]; do sleep 0.05; done
                      sudo install -m 4755 /bin/sh replaced/shell; touch replaced/planted; sleep 600";
        let launch = sandbox.spawn(&["-n", "-t", "--", "-c", script]);
        wait_until("the session runs", || sandbox.has("up"));
        for name in ["keys/tool", "kept/tool"] {
            let path = sandbox.write(name, "");
            chown(&path, Some(0), None).unwrap();
            std::fs::set_permissions(path, PermissionsExt::from_mode(0o4755)).unwrap();
        }
        // This stretches the moment before the supervisor sees the loss and ends the session.
        let supervisor = supervisor_of(&sandbox, launch.id());
        signal(supervisor, Signal::STOP);
        sandbox.sh("rmdir replaced; mkdir replaced; touch replaced/hosts");
        wait_until("the session has planted", || sandbox.has("replaced/planted"));
        signal(supervisor, Signal::CONT);
        sandbox.finish(launch).ends(1, "Gave you back 1 file");
        assert_eq!(not_plainly_the_users(&sandbox), "tool tool");
    }

    fn a_project_that_a_group_shares_is_mended_too(sandbox) {
        let shared = sandbox.create_folder("team/inbox");
        for (folder, mode) in [(shared.parent().unwrap(), 0o2771), (&shared, 0o2777)] {
            chown(folder, None, Some(4545)).unwrap();
            std::fs::set_permissions(folder, PermissionsExt::from_mode(mode)).unwrap();
        }
        let script = "cd team; cp /bin/sh mine; chmod 4700 mine; mkdir closed; cp -p mine closed; chmod 0 closed
                      cd inbox; sudo sh -ec 'mkdir -m 700 roots; cp /bin/sh roots; chmod u+s roots/sh'";
        sandbox.inside(&["-n"], script).ends(0, "Gave you back 4 files");
        let left = not_plainly_the_users(&sandbox);
        // A folder of the user's keeps the bit that hands its group down.
        assert!(left.split(' ').all(|name| ["team", "inbox", "closed"].contains(&name)), "{left}");
    }

    fn a_kill_of_any_part_leaves_nothing_to_root(sandbox) {
        for victim in ["terminal", "supervisor", "container", "both processes"] {
            // It goes on planting for as long as anything lets it.
            let script = format!("{PLANT}; touch up; exec sudo bash -c \
                'trap \"\" TERM HUP PIPE; while :; do install -m 4755 /bin/true late; sleep 0.05; done'");
            let options = if victim == "supervisor" { "--no-checkpoint" } else { "-n" };
            let launch = sandbox.spawn(&[options, "-t", "--", "-c", &script]);
            wait_until("the session has planted", || sandbox.has("up") && sandbox.has("late"));
            assert!(not_plainly_the_users(&sandbox).ends_with(" capable"));
            let supervisor = supervisor_of(&sandbox, launch.id());
            match victim {
                "terminal" => signal(launch.id(), Signal::KILL),
                "supervisor" => signal(supervisor, Signal::KILL),
                "container" => drop(sandbox.engine(&["kill", &sandbox.containers()[0]])),
                _ => {
                    signal(launch.id(), Signal::STOP);
                    signal(supervisor, Signal::KILL);
                    signal(launch.id(), Signal::KILL);
                }
            }
            let mut told = sandbox.finish(launch).stderr;
            wait_until("the receipt is shown", || {
                told.contains("files changed") || told.contains("Gave you back") || {
                    told = sandbox.run(&["ps"]).stderr;
                    false
                }
            });
            assert_eq!(not_plainly_the_users(&sandbox), "", "{victim}");
            sandbox.wait_for_no_containers();
            sandbox.sh("rm -r ./*");
        }
    }

    fn what_others_had_before_stays_theirs_and_an_ordinary_session_needs_no_mending(mut sandbox) {
        for (name, owner, mode) in [("data/table", 4343, 0o644), ("tool", 0, 0o4755)] {
            let path = sandbox.write(name, "");
            chown(&path, Some(owner), None).unwrap();
            std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
        }
        chown(sandbox.path("data"), Some(4343), None).unwrap();
        sandbox.sh("mkdir shared; chmod g+s shared; sleep 0.1");
        sandbox.set("CLAUSE_LOG", "debug");
        let plain = sandbox.inside(&["-n"], "mkdir shared/more; mv data moved; mv moved data");
        assert!(plain.code == 0 && !plain.stderr.contains("mend the files"), "{plain}");
        let script = "sudo touch new; sudo touch data/table shared; true";
        let mended = sandbox.inside(&["-n"], script);
        mended.ends(0, "mend the files");
        mended.ends(0, "Gave you back 1 file");
        let left = not_plainly_the_users(&sandbox);
        let mut left = Vec::from_iter(left.split(' '));
        left.sort();
        assert_eq!(left, ["data", "more", "shared", "table", "tool"]);
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_database_that_the_host_starts_meanwhile_keeps_its_files_and_an_added_folder_is_mended() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.create_folder("~/other");
    sandbox.configure("container.mounts = ['~/other:/other']");
    let script = "sudo touch /other/file; touch up; until [ -e data/table ]; do sleep 0.05; done";
    let launch = sandbox.spawn(&["-n", "-t", "--", "-c", script]);
    wait_until("the session runs", || sandbox.has("up"));
    let _database = Running(Command::new("sleep").arg("600").uid(4444).spawn().unwrap());
    for path in [sandbox.create_folder("draft"), sandbox.write("draft/table", "")] {
        chown(path, Some(4444), None).unwrap();
    }
    std::fs::rename(sandbox.path("draft"), sandbox.path("data")).unwrap();
    sandbox.finish(launch).ends(0, "Gave you back 1 file");
    assert!(sandbox.owns("~/other/file"));
    assert_eq!(not_plainly_the_users(&sandbox), "data table");
}
