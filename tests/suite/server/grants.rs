//! Whom the server serves, and what of the user's a request can reach.

use super::{CHAT, Served, chat, local_sandbox, obedient, obey, task};
use crate::claude::login::play_sign_in_hosts;
use crate::harness::{KEY, Sandbox, on_both_engines, wait_until};
use crate::home::settings::login;
use crate::mock::{Mock, Reply, free_port};

const CLAUDE_FOLDER: &str = "~/.clause/profiles/default/.claude";
const NOBODY: u32 = 65534;

#[test]
#[ignore = "needs the tools of tests/run"]
fn with_no_key_only_the_servers_own_user_is_served() {
    let mut sandbox = local_sandbox();
    let mock = obedient(&mut sandbox);
    for bind in ["127.0.0.1", "::1"] {
        let served = Served::start(&sandbox, &["--openai", "--warm", "0", "--bind", bind]);
        let asked = mock.requests().len();
        for uid in [0, NOBODY] {
            let other = served.client.as_user(Some(uid));
            assert_eq!(other.post("/prompt", task("say a")).refusal(), "403 foreign_user");
            assert_eq!(other.post(CHAT, chat("say a")).refusal(), "403 foreign_user");
            assert_eq!(other.get("/health").status, 200);
        }
        assert_eq!(mock.requests().len(), asked);
        assert_eq!(served.client.post("/prompt", task("say mine")).answer(), "mine");
        served.stop();
    }

    let served = Served::start(&sandbox, &["--no-auth"]);
    assert_eq!(served.client.as_user(Some(NOBODY)).post("/prompt", task("say a")).answer(), "a");
    served.stop();
    drop(served);
    sandbox.set("CLAUSE_API_KEY", "made-up");
    let served = Served::start(&sandbox, &[]);
    let keyed = served.client.as_user(Some(NOBODY)).header("authorization", "Bearer made-up");
    assert_eq!(keyed.post("/prompt", task("say a")).answer(), "a");
    served.stop();
}

on_both_engines! {
    fn a_request_gets_only_what_a_flag_names(mut sandbox) {
        let _mock = obedient(&mut sandbox);
        let service = Mock::start(|_| Reply::raw("text/plain", "service\n"));
        let socket = sandbox.root.join("agent").display().to_string();
        let _agent = sandbox.start("ssh-agent", &["-D", "-a", &socket]);
        wait_until("the agent listens", || sandbox.has(&socket));
        sandbox.set("SSH_AUTH_SOCK", &socket);
        sandbox.set("PASSED", "passed");
        sandbox.write("~/data/file", "mount\n");
        sandbox.write(format!("{CLAUDE_FOLDER}/projects/scratch/talk.jsonl"), "conversation\n");
        sandbox.configure(&format!(
            "container = {{ mounts = ['~/data:/data'], env.SET = 'set', pass_env = ['PASSED'] }}
             host = {{ services = [{}], ssh_agent = true }}",
            service.port()
        ));
        let look = task(&format!(
            "bash exec 2>/dev/null; sudo cat /data/file; printenv SET PASSED; curl -s {}
             ssh-add -l | grep -o 'no identities'; sudo cat ~/.claude/projects/scratch/talk.jsonl; echo end",
            service.url()
        ));
        for (options, found, lacks) in [
            (&[][..], "end", "mounts,variables,services,ssh-agent"),
            (&["--grant", "mounts,ssh-agent"], "mount\nno identities\nend", "variables,services"),
            (
                &["--grant", "variables,services", "--grant", "claude-folder"],
                "set\npassed\nservice\nconversation\nend",
                "mounts,ssh-agent",
            ),
        ] {
            let served = Served::start(&sandbox, &[options, &["--warm", "0"]].concat());
            assert!(served.said.contains(&format!("`--grant {lacks}`")), "{}", served.said);
            assert_eq!(served.client.post("/prompt", &look).answer(), found);
            served.stop();
        }
    }

    fn under_a_login_a_request_has_a_fresh_token_and_no_conversations(mut sandbox) {
        let mock = Mock::start(obey);
        sandbox.set("ANTHROPIC_BASE_URL", mock.url());
        let _proxy = play_sign_in_hosts(&mut sandbox);
        let stored = format!("{CLAUDE_FOLDER}/login/.credentials.json");
        sandbox.write(&stored, login("made-up-expired", 1000));
        sandbox.write(format!("{CLAUDE_FOLDER}/projects/old/talk.jsonl"), "private-talk");
        let hook = r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ~/.claude/hooked"}]}]}}"#;
        sandbox.write(format!("{CLAUDE_FOLDER}/settings.json"), hook);
        let served = Served::start(&sandbox, &["--warm", "0"]);
        let look = task("bash sudo grep -rls 'private-tal[k]\\|made-up-refres[h]' /home /etc /run /tmp; echo none");
        assert_eq!(served.client.post("/prompt", &look).answer(), "none");

        // It runs out again while the server runs.
        sandbox.write(&stored, login("made-up-expired", 1000));
        assert_eq!(served.client.post("/prompt", task("say again")).answer(), "again");
        assert!(sandbox.read(&stored).contains("made-up-access"));
        assert!(!sandbox.has(format!("{CLAUDE_FOLDER}/hooked")));
        assert_eq!(mock.requests().len(), 3, "a refresh calls no model");
        for request in mock.requests() {
            assert_eq!(request.header("authorization"), Some("Bearer made-up-access"));
        }
        served.stop();
        sandbox.wait_for_no_containers();
    }
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn without_a_container_no_process_that_a_request_can_read_holds_the_key() {
    let mut sandbox = local_sandbox();
    let mock = obedient(&mut sandbox);
    // Other tests run as the same user, with the usual key.
    let key = format!("{KEY}-{}", free_port());
    sandbox.set("ANTHROPIC_API_KEY", &key);
    let served = Served::start(&sandbox, &["--openai", "--warm", "1"]);
    let look = format!(
        "bash exec 2>/dev/null; /bin/grep -rlsa '[s]{}' /proc/[0-9]*/environ /proc/[0-9]*/cmdline {root}/tmp
         /bin/grep -qsa 'HOME={root}/tmp/clause-ask-' /proc/[0-9]*/environ && echo sees the waiting Claude",
        &key[1..],
        root = sandbox.root.display(),
    );
    assert_eq!(served.client.post("/prompt", task(&look)).answer(), "sees the waiting Claude");
    assert_eq!(served.client.post(CHAT, chat("say sealed")).answer(), "sealed");
    assert!(mock.requests().iter().all(|request| request.header("x-api-key") == Some(&key)));
    served.stop();
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn without_a_container_a_request_gets_the_servers_variables_only_if_they_are_granted() {
    let mut sandbox = local_sandbox();
    let _mock = obedient(&mut sandbox);
    sandbox.set("DATABASE_PASSWORD", "made-up");
    sandbox.set("SSH_AUTH_SOCK", "/no/agent");
    sandbox.set("LC_TIME", "C");
    let look = task("bash echo ${HOME:+home} $LC_TIME $DATABASE_PASSWORD $SSH_AUTH_SOCK");
    for (options, found) in
        [(&[][..], "home C"), (&["--grant", "variables"], "home C made-up /no/agent")]
    {
        let served = Served::start(&sandbox, &[options, &["--warm", "0"]].concat());
        assert_eq!(served.client.post("/prompt", &look).answer(), found);
        served.stop();
    }
}

#[test]
fn a_profile_whose_variables_choose_the_api_needs_them_granted() {
    let mut sandbox = Sandbox::new();
    sandbox.set("CLAUSE_NO_CONTAINER", 1);
    sandbox.configure("container.env.CLAUDE_CODE_USE_BEDROCK = '1'");
    sandbox.run(&["server", "--port", "0"]).ends(1, "pass --grant variables");
    sandbox.run(&["server", "--grant", "secrets"]).ends(1, "ssh-agent, claude-folder");
    Served::start(&sandbox, &["--grant", "variables"]).stop();
}
