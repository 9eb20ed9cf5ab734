//! What makes the container feel like the host.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::checkpoints::REPOSITORY;
use crate::harness::{on_both_engines, wait_until};
use crate::mock::{Mock, Reply, free_port};

const ALLOWLIST: &[&str] = &["--network", "allowlist"];
/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

fn greeting_at(port: u16) -> Option<String> {
    let (mut stream, mut text) = (TcpStream::connect(("127.0.0.1", port)).ok()?, String::new());
    stream.read_to_string(&mut text).ok()?;
    Some(text)
}

on_both_engines! {
    fn git_works_in_a_linked_worktree_and_cannot_damage_its_siblings(mut sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; git worktree add -q ../one; git worktree add -q ../two"));
        sandbox.sh("echo 'gitdir: ../project/.git/worktrees/two' >../two/.git");
        let harm = "git worktree repair; git worktree prune --expire now; git gc -q --prune=now";
        sandbox.inside(ALLOWLIST, harm).success();
        for name in ["one", "two"] {
            sandbox.project = sandbox.root.join(name);
            let outcome = sandbox.inside(ALLOWLIST, &format!("echo {name} >>a && git commit -qam from-{name} && {harm}"));
            outcome.ends(0, "git folder [ROOT]/project/.git");
            outcome.ends(0, &format!("from-{name}"));
        }
        let logs = "for w in one two; do git -C ../$w log -1 --format=%s; git -C ../$w status -s; done; git fsck --no-dangling";
        assert_eq!(sandbox.sh(logs), "from-one\nfrom-two");
        sandbox.run(&["undo", "-y"]).success();
        assert_eq!(sandbox.sh(logs), "from-one\nfirst");
    }

    fn a_submodule_gets_its_git_folder_and_a_forged_pointer_gets_nothing(mut sandbox) {
        sandbox.sh(&format!("mkdir ../lib; (cd ../lib; {REPOSITORY}); {REPOSITORY}"));
        sandbox.sh("git -c protocol.file.allow=always submodule add -q ../lib lib");
        sandbox.project = sandbox.path("lib");
        sandbox.inside(&[], "echo x >a && git commit -qam inner").success();
        assert_eq!(sandbox.sh("git log -1 --format=%s"), "inner");
        let other = sandbox.root.join("lib/.git").display().to_string();
        sandbox.write(".git", format!("gitdir: {other}\n"));
        sandbox.inside(&[], &format!("test ! -e {other}")).ends(0, "does not point back here");
    }

    fn a_worktree_is_made_without_running_anything_on_the_host(sandbox) {
        let marker = sandbox.path("~/ran-on-host").display().to_string();
        sandbox.sh(&format!("{REPOSITORY}; git config core.fsmonitor 'touch {marker}; false'"));
        sandbox.create_folder("~/.clause/profiles/work");
        sandbox.run(&["work", "-m"]).success();
        for script in ["touch kept; git branch --show-current", "rm kept && git branch --show-current"] {
            let outcome = sandbox.inside(&["--worktree", "fix/login"], script);
            outcome.ends(0, "clause: work · ");
            assert_eq!(outcome.stdout, "fix/login\n");
        }
        assert!(!sandbox.has(&marker) && sandbox.owns("../project.worktrees/fix-login/a"));
        assert!(sandbox.sh("git worktree list").contains("[ROOT]/project.worktrees/fix-login"));
        sandbox.inside(&["--worktree", "no good"], "true").ends(1, "not a valid branch name");
        assert!(!sandbox.has("../project.worktrees/no good"));
    }

    fn a_session_is_listed_joined_and_stopped(sandbox) {
        sandbox.run(&["shell"]).ends(1, "no session runs in");
        let child = sandbox.spawn(&["--network", "allowlist", "-t", "--", "-c", "echo here >/tmp/only; touch up; sleep 600"]);
        wait_until("it is up", || sandbox.has("up"));
        let listed = sandbox.run(&["ps", "--json"]).json();
        assert_eq!((&listed[0]["profile"], &listed[0]["workspace"]), (&"default".into(), &"[ROOT]/project".into()));
        let joined = sandbox.run(&["shell", "--", "sh", "-c", "cat /tmp/only; curl -s http://x.example; exit 5"]);
        assert!(joined.code == 5 && joined.stdout.starts_with("here\n") && joined.stdout.contains("net allow"), "{joined}");
        sandbox.terminal(&["shell"]).wait_for("claude@");
        sandbox.run(&["stop"]).success();
        sandbox.finish(child).ends(143, "clause undo");
        sandbox.wait_for_no_containers();
    }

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

    fn ports_lead_in_and_services_lead_out(sandbox) {
        let service = TcpListener::bind("127.0.0.1:0").unwrap();
        let (service_port, fixed, automatic) = (service.local_addr().unwrap().port(), free_port(), free_port());
        std::thread::spawn(move || service.incoming().for_each(|client| drop(client.unwrap().write_all(b"database"))));
        sandbox.inside(&["--port", &service_port.to_string()], "true").ends(1, &format!("port {service_port}"));
        sandbox.configure(&format!("host.services = [{service_port}]\nhost.ports = 'auto'\nnetwork.mode = 'allowlist'"));
        let script = format!(
            "cat </dev/tcp/127.0.0.1/{service_port}; \
             node -e 'for (const port of [3000, {automatic}]) net.createServer(s => s.end(`at ${{port}}`)).listen(port, \"127.0.0.1\")' & read; true"
        );
        let mut child = sandbox.spawn(&["--port", &format!("{fixed}:3000"), "-t", "--", "-c", &script]);
        wait_until("the fixed port answers", || greeting_at(fixed).is_some_and(|text| text == "at 3000"));
        wait_until("the new port answers", || greeting_at(automatic) == Some(format!("at {automatic}")));
        drop(child.stdin.take());
        let outcome = sandbox.finish(child);
        outcome.ends(0, &format!("ports auto, {fixed}:3000 · host services {service_port}"));
        assert_eq!(outcome.stdout, "database");
    }

    fn an_image_is_pasted_only_after_the_paste_key(mut sandbox) {
        let mut display = sandbox.start("Xvfb", &["-displayfd", "1", "-nolisten", "tcp", "-noreset"]);
        let mut number = String::new();
        std::io::BufRead::read_line(&mut std::io::BufReader::new(display.0.stdout.as_mut().unwrap()), &mut number).unwrap();
        sandbox.set("DISPLAY", format!(":{}", number.trim()));
        sandbox.sh(&format!("echo {PNG} | base64 -d >../pixel.png"));
        let _owner = sandbox.start("xclip", &["-quiet", "-selection", "clipboard", "-t", "image/png", "../pixel.png"]);
        wait_until("xclip owns the clipboard", || sandbox.sh("xclip -selection clipboard -o -t TARGETS || true").contains("png"));
        let mock = Mock::script([Reply::text("A pixel")]);
        sandbox.use_api(&mock);

        let terminal = sandbox.terminal(&["-n", "--network", "allowlist"]);
        terminal.wait_for("bypass permissions on");
        let unasked = sandbox.run(&["shell", "--", "xclip", "-selection", "clipboard", "-o", "-t", "image/png"]);
        assert!(unasked.code == 1 && unasked.stdout.is_empty(), "{unasked}");
        terminal.send("\x16");
        terminal.wait_for("[Image #1]");
        terminal.submit("what is this");
        terminal.wait_for("A pixel");
        assert!(mock.requests()[0].contains("image/png"));
    }

    fn git_over_ssh_uses_the_hosts_agent_for_allowed_hosts(mut sandbox) {
        let (port, root) = (free_port(), sandbox.root.display().to_string());
        sandbox.sh(&format!("mkdir ../origin; cd ../origin; {REPOSITORY}; for k in host user; do ssh-keygen -qt ed25519 -N '' -f ~/$k; done"));
        let config = format!(
            "ListenAddress 127.0.0.2:{port}\nHostKey {root}/home/host\nAuthorizedKeysFile {root}/home/user.pub\nStrictModes no\nPidFile none\n"
        );
        sandbox.write("~/sshd_config", config);
        let _server = sandbox.start("/usr/sbin/sshd", &["-D", "-f", &format!("{root}/home/sshd_config")]);
        let _agent = sandbox.start("ssh-agent", &["-D", "-a", &format!("{root}/agent")]);
        wait_until("both listen", || sandbox.has("../agent") && TcpStream::connect(("127.0.0.2", port)).is_ok());
        sandbox.set("SSH_AUTH_SOCK", format!("{root}/agent"));
        sandbox.sh("ssh-add -q ~/user");

        let clone = format!("git clone -q ssh://clause-tests@127.0.0.2:{port}{root}/origin copy");
        sandbox.inside(ALLOWLIST, "ssh-add -l").ends(2, "agent");
        sandbox.configure("host.ssh_agent = true");
        sandbox.inside(ALLOWLIST, &clone).ends(128, "clause net allow");
        let script = format!("{clone} && ! sudo grep -rs 'OPENSSH PRIVATE KE[Y]' /home /root /run /tmp /opt");
        sandbox.inside(&["--allow", &format!("127.0.0.2:{port}")], &script).ends(0, "ssh agent");
        assert_eq!(sandbox.read("copy/a"), "one\n");
    }
}
