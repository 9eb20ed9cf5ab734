//! `workspace.hide`, and the folders that `workspace.private` names.

use crate::harness::{ALLOWLIST, Engine, Sandbox, on_both_engines};

on_both_engines! {
    fn hidden_files_are_empty_and_private_folders_are_the_containers_own(sandbox) {
        for name in [".env", "app/.env.local", "config/keys/id", "node_modules/built"] {
            sandbox.write(name, "host-only");
        }
        sandbox.configure("[workspace]\nhide = ['.env*', 'config/keys/']\nprivate = ['node_modules', 'app/target']");
        let script = "! sudo grep -r host-only . && ! mv config c && ! sudo umount .env && echo linux >node_modules/built";
        sandbox.inside(ALLOWLIST, script).success();
        assert_eq!(sandbox.inside(&[], "cat node_modules/built").success(), "linux");
        assert_eq!([sandbox.read(".env"), sandbox.read("node_modules/built")], ["host-only"; 2]);
        assert!(sandbox.owns("app/target"));
        sandbox.write("closed/.env", "host-only");
        sandbox.inside(&[], "chmod 0 closed").success();
        sandbox.inside(&[], "chmod 700 closed; ! sudo grep -r host-only .").success();
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn what_is_hidden_cannot_be_moved_and_stays_hidden_from_a_subfolder() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.write("config/keys/id", "host-only");
    sandbox.write("app/.env", "host-only");
    sandbox.configure("workspace.hide = ['config/keys/', '.env']");
    sandbox.inside(&[], "! mv app moved").success();
    // Another mount shows the same files at a second place.
    sandbox.configure(
        "workspace.hide = ['config/keys/', '.env']\ncontainer.mounts = ['~/../project:/again']",
    );
    sandbox
        .inside(&[], "ls /again/app/.env && ! grep -r host-only /again && ! mv /again/app /again/b")
        .success();
    sandbox.configure("workspace.hide = ['config/keys/', '.env']");
    sandbox.project = sandbox.path("config");
    sandbox.inside(&[], "! grep -r host-only .").success();
}

on_both_engines! {
    fn an_added_folder_hides_what_this_session_and_its_own_project_name(sandbox) {
        for name in [".env", "deep/.env.local", "keys/id", "own.pem"] {
            sandbox.write(format!("../library/{name}"), "host-only");
        }
        sandbox.write("../library/notes", "shown");
        sandbox.write("own.pem", "shown");
        sandbox.sh("git init -q ../library");
        let hide = |folder: &str, patterns: &str| {
            sandbox.run(&["config", "set", "--project", "-w", folder, "workspace.hide", patterns]).success();
        };
        hide(".", "['.env*', '/notes']");
        hide("../library", "['/keys', '*.pem']");
        let added = ["--add-dir", "../library"];
        let script = "cat own.pem; cd ../library; cat notes; ! sudo grep -r host-only . && ! mv deep d && ! rm .env";
        assert_eq!(sandbox.inside(&added, script).success(), "shownshown");

        let session = sandbox.spawn(&[&added[..], &["-t", "--", "-c", "touch up; sleep 100"]].concat());
        crate::harness::wait_until("the session runs", || sandbox.has("up"));
        sandbox.sh("cd ../library; echo new >draft; mv draft .env");
        let stopped = sandbox.finish(session);
        assert!(stopped.code != 0 && stopped.stderr.contains(".env"), "{stopped}");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_hidden_file_of_an_added_folder_stays_hidden_when_the_host_renames_it() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.write("../library/.env", "host-only");
    sandbox.configure("workspace.hide = ['.env']");
    let mut terminal = sandbox.terminal(&["-n", "--add-dir", "../library", "-t"]);
    terminal.wait_for("claude@");
    sandbox.sh("mv ../library/.env ../library/renamed");
    terminal.wait_for("needed a new container");
    let read = || sandbox.run(&["shell", "--", "cat", "../library/renamed"]);
    crate::harness::wait_until("the session runs again", || read().code == 0);
    assert_eq!(read().success(), "");
    sandbox.run(&["stop"]).success();
    terminal.finish();
}
