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
