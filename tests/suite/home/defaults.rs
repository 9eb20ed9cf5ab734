//! Every profile has the same defaults, whichever command made it.

use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::home::settings::login;
use crate::mock::Mock;

const CONNECTORS: &str = "container.env.ENABLE_CLAUDEAI_MCP_SERVERS";
const DEFAULTS: [(&str, &str); 7] = [
    (CONNECTORS, "false"),
    ("workspace.path", "host"),
    ("workspace.private", r#"["@builds"]"#),
    ("container.home", "project"),
    ("container.timezone", "host"),
    ("git.identity", "host"),
    ("host.editor", "true"),
];

#[test]
fn no_first_command_changes_them_and_a_written_value_stays() {
    let first_commands: [&[&str]; 4] = [
        &["-y"],
        &["run", "task"],
        &["config", "set", "container.env.OTHER", "1"],
        &["new", "-Cy"],
    ];
    for first in first_commands {
        let sandbox = Sandbox::new();
        // With no engine here, those that launch stop once they have read the settings.
        let _ = sandbox.run(first);
        let value = |key| sandbox.run(&["config", "get", key]).success();
        assert_eq!(DEFAULTS.map(|(key, _)| value(key)), DEFAULTS.map(|(_, it)| it), "{first:?}");

        sandbox.configure(&format!("workspace.private = []\n{CONNECTORS} = 'true'"));
        assert_eq!([value("workspace.private"), value(CONNECTORS)], ["[]", "true"]);
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn claude_loads_no_connectors_until_they_are_turned_on() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([]);
    sandbox.set("ANTHROPIC_BASE_URL", mock.url());
    let stored = login("made-up-own", 4_000_000_000_000);
    sandbox.write("~/.clause/profiles/default/.claude/.credentials.json", stored);
    let turned_off = || {
        let args = ["--network", "allowlist", "--", "-p", "hi", "--debug-to-stderr"];
        sandbox.run(&args).stderr.contains("[claudeai-mcp] Disabled via env var")
    };
    assert!(turned_off());
    sandbox.run(&["config", "set", CONNECTORS, "true"]).success();
    assert!(!turned_off());
}

on_both_engines! {
    fn a_first_launch_with_yes_spares_the_hosts_venv_and_keeps_its_home(sandbox) {
        sandbox.write("pyproject.toml", "");
        sandbox.write(".venv/pyvenv.cfg", "the host's");
        sandbox.inside(&["-y"], "touch ~/kept; echo inside >.venv/pyvenv.cfg").success();
        assert_eq!(sandbox.read(".venv/pyvenv.cfg"), "the host's");
        let look = "echo $PWD $(readlink /workspace) $(ls ~) $(df -BM --output=size /dev/shm | tail -1)";
        assert_eq!(sandbox.inside(&[], look).success(), "[ROOT]/project [ROOT]/project kept 1024M");
    }

    fn a_mount_below_workspace_is_in_the_project(sandbox) {
        sandbox.write("~/data/file", "mounted");
        sandbox.configure("container.mounts = ['~/data:/workspace/data:ro']");
        assert_eq!(sandbox.inside(&[], "cat data/file /workspace/data/file").success(), "mountedmounted");
        assert!(sandbox.owns("data"));
    }
}
