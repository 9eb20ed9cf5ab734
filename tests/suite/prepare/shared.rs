//! `host.share`, and the other settings that add to a container.

use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::mock::Mock;

on_both_engines! {
    fn shared_set_up_reaches_claude_read_only(mut sandbox) {
        let mock = Mock::script([]);
        sandbox.use_api(&mock);
        sandbox.write("~/.claude/CLAUDE.md", "Always answer in limericks");
        sandbox.write("~/.claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Sweeps the porch\n---\n");
        sandbox.configure("host.share = ['CLAUDE.md', 'skills', 'agents']\nnetwork.mode = 'allowlist'");
        sandbox.run(&["--", "-p", "hi"]).ends(0, "shares CLAUDE.md, skills");
        assert!(["limericks", "Sweeps the porch"].iter().all(|text| mock.requests()[0].contains(text)));
        sandbox.inside(&[], "! sudo touch ~/.claude/CLAUDE.md && ! sudo touch ~/.claude/skills/x").success();
        sandbox.configure("host.share = ['.credentials.json']");
        sandbox.run(&[]).ends(1, "host.share");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn container_settings_take_effect_and_show_in_the_launch_line() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.write("~/data/table", "rows");
    sandbox.set("PASSED", "a 'b' $c");
    sandbox.set("KEPT", "outside");
    sandbox.configure(
        "workspace.path = 'host'\n[container]\nenv = { SET = 'x' }\npass_env = ['PASSED']\n\
         mounts = ['~/data:/data:ro', '~/data/table:/home/claude/.claude/a/b']\non_create = 'echo prepared >/tmp/mark'\npids = 321\nmemory = '1g'",
    );
    let script = "echo $SET $PASSED $KEPT $PWD $(cat /data/table /tmp/mark); ! touch /data/x && \
                  cat /sys/fs/cgroup/{pids/,}pids.max 2>/dev/null | grep -x 321";
    let outcome = sandbox.inside(&[], script);
    outcome.ends(0, "mounts [ROOT]/home/data (ro), [ROOT]/home/data/table · variables PASSED");
    sandbox.sh("test -O ~/.clause/projects/*/claude/default/.claude/a/b");
    assert_eq!(outcome.stdout, "x a 'b' $c [ROOT]/project rowsprepared\n321\n");
    sandbox.configure("container.on_create = 'exit 3'");
    sandbox.inside(&[], "touch ran").ends(1, "on_create exited with 3");
    assert!(!sandbox.has("ran"));
}
