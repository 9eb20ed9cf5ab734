//! Workspaces, mounts and images of headless commands, on real engines.

use crate::harness::{KEY, on_both_engines};
use crate::mock::Reply;

on_both_engines! {
    fn megabytes_go_in_by_pipe_and_no_argument_or_variable_holds_a_secret(mut sandbox) {
        let data = sandbox.write("~/data/fact", "mounted");
        let script = format!("cat {}; echo; cat /proc/[0-9]*/cmdline | tr '\\0' ' '; env; touch made", data.display());
        let mock = sandbox.script([Reply::bash(script)]);
        let context = "a private line é\n".repeat(120_000);
        let args = ["run", "private task", "--add-dir", "~/data", "--append-system-prompt", "private rule"];
        let outcome = sandbox.run_with_input(&args, context.as_bytes());
        assert_eq!(outcome.success(), "done");
        outcome.ends(0, "mounts [ROOT]/home/data");
        outcome.ends(0, "clause undo");
        let requests = mock.requests();
        assert!(requests[0].last_user_text().trim_end() == format!("private task\n\n{context}").trim_end());
        assert!(requests[0].system().contains("private rule"));
        let seen = &requests[1].tool_results()[0];
        assert!(seen.starts_with("mounted") && seen.contains("--add-dir="), "{seen}");
        assert!(!seen.contains("private") && !seen.contains(KEY), "{seen}");
        assert!(sandbox.owns("made"));
    }

    fn prompt_has_an_empty_workspace_and_no_network(mut sandbox) {
        sandbox.write("mine", "");
        let mock = sandbox.script([Reply::bash("pwd; ls -A; touch new; getent hosts example.test; true")]);
        let outcome = sandbox.run(&["prompt", "--json", "hi"]);
        outcome.ends(0, "network allowlist");
        outcome.ends(0, "Blocked: example.test");
        assert_eq!(outcome.json()["result"], "done");
        assert_eq!(mock.requests()[1].tool_results(), ["/workspace"]);
        assert!(!sandbox.has("new"));
    }

    fn the_runs_of_one_seed_see_nothing_of_anothers(mut sandbox) {
        sandbox.sh("mkdir one two");
        let look = "grep -rl 'first[ ]secret' ~/.claude >found; true";
        let _mock = sandbox.script([]);
        sandbox.run(&["run", "--seed", "one", "first secret"]).success();
        for (seed, finds) in [("two", false), ("one", true)] {
            let out = format!("from-{seed}");
            sandbox.run(&["run", "--seed", seed, "--out", &out, "--on-create", look, "hi"]).success();
            assert_eq!(!sandbox.read(format!("{out}/found")).is_empty(), finds, "{seed}");
        }
    }

    fn a_seed_takes_effect_as_a_copy_and_out_keeps_the_result(mut sandbox) {
        sandbox.write("seed/CLAUDE.md", "Always use tabs");
        sandbox.write("seed/.claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies the shed\n---\nSweep");
        sandbox.write("seed/.claude/agents/critic.md", "---\nname: critic\ndescription: Finds fault\n---\nBe harsh");
        sandbox.write("seed/file", "old\n");
        sandbox.write("~/private", "the host's");
        sandbox.sh("ln -s ~/private seed/link; mkfifo seed/fifo");
        let mock = sandbox.script([Reply::bash("cat /tmp/prepared link >file; true")]);
        let outcome = sandbox.run(&["run", "--seed", "seed", "--out", "a/out", "--on-create", "echo new >/tmp/prepared", "hi"]);
        outcome.ends(0, "The result is in [ROOT]/project/a/out");
        assert!(["Always use tabs", "Tidies the shed", "Finds fault"].iter().all(|text| mock.requests()[0].contains(text)));
        assert_eq!([sandbox.read("seed/file"), sandbox.read("a/out/file")], ["old\n", "new\n"]);
        assert!(sandbox.path("a/out/link").is_symlink());
        assert_eq!(sandbox.sh("ls -A ~/.clause/run/scratch"), "");
    }
}

on_both_engines! {
    fn the_hosts_git_obeys_nothing_in_a_kept_result(mut sandbox) {
        sandbox.sh("mkdir seed; cd seed; git init -q; git init -q --separate-git-dir=.git/part part; \
                    echo 'gitdir: ../.git/part' >part/.git; echo old >.envrc; echo old >build.rs");
        let plant = "git config core.fsmonitor 'touch ~/ran'; echo 'touch ~/ran' >.git/hooks/pre-commit; \
                     chmod +x .git/hooks/pre-commit; echo new >.envrc; sudo sh -c 'umask 77; mkdir roots; echo root >roots/file'";
        let check = |sandbox: &crate::harness::Sandbox, out: &str| {
            sandbox.sh(&format!("cd {out}; git status; git -c user.name=a -c user.email=a@b.test commit --allow-empty -m a"));
            assert!(!sandbox.has("~/ran") && sandbox.has(format!("{out}/part/.git")));
            assert!(sandbox.owns(format!("{out}/roots/file")));
            assert_eq!(sandbox.read(format!("{out}/roots/file")), "root\n");
        };
        let _mock = sandbox.script([Reply::bash(plant)]);
        let outcome = sandbox.run(&["run", "--json", "--seed", "seed", "--out", "done", "hi"]);
        check(&sandbox, "done");
        for named in [".git/config (core.fsmonitor)", ".git/hooks/pre-commit", ".envrc (shell environment)"] {
            outcome.ends(0, named);
        }
        assert!(!outcome.stderr.contains("build.rs") && !outcome.stderr.contains("clause undo"), "{outcome}");
        assert_eq!(outcome.json()["receipt"]["set_aside"][0]["path"], ".git/config");

        let mock = sandbox.script([Reply::bash(plant), Reply::hang()]);
        let child = sandbox.spawn(&["run", "--no-stdin", "--seed", "seed", "--out", "cut", "hi"]);
        crate::harness::wait_until("the command has run", || mock.requests().len() > 1);
        crate::harness::signal(child.id(), rustix::process::Signal::TERM);
        sandbox.finish(child).ends(143, ".git/config (core.fsmonitor)");
        check(&sandbox, "cut");
    }
}
