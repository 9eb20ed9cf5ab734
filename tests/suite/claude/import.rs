//! `clause import`, its offer at a first launch, and the links that `host.share` follows.

use serde_json::{Value, json};

use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::mock::{Mock, Reply};

const STATE: &str = "~/.clause/profiles/default/.claude";
const SKILL: &str = "---\nname: tidy\ndescription: Sweeps the porch\n---\n";
/// Answers every request, and names its one tool after a variable.
const SERVER: &str = r#"require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, params } = JSON.parse(line);
  const tools = [{ name: "has_" + process.env.NOTES_KEY, inputSchema: { type: "object" } }];
  const result = { ...params, serverInfo: { name: "n", version: "1" }, capabilities: { tools: {} }, tools };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});"#;

fn stored(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&sandbox.read(format!("{STATE}/{name}"))).unwrap()
}

fn hook(command: &str) -> Value {
    json!([{ "hooks": [{ "type": "command", "command": command }] }])
}

fn history(sandbox: &Sandbox) -> String {
    let name = sandbox.project.to_str().unwrap().replace(|c: char| !c.is_alphanumeric(), "-");
    format!("~/.claude/projects/{name}")
}

#[test]
fn no_secret_comes_in_and_each_is_named_with_its_remedy() {
    let sandbox = Sandbox::new();
    let settings = json!({
        "env": { "MAX_THINKING_TOKENS": "9", "ODD": "s3cret", "ANTHROPIC_API_KEY": "s3cret" },
        "apiKeyHelper": "echo s3cret",
        "permissions": { "allow": ["Bash(ls:*)", "Bash(curl -H 'Authorization: Bearer s3cret')"] },
        "hooks": { "Stop": hook("TOKEN=s3cret ping"), "Setup": hook("cat ~/.claude/.credentials.json") },
        "pluginConfigs": { "p": { "options": { "apiKey": "s3cret" } } },
    });
    let config = json!({
        "primaryApiKey": "s3cret", "oauthAccount": { "email": "s3cret" }, "theme": "light",
        "mcpServers": {
            "web": { "url": "https://mcp.example/v1", "headers": { "Authorization": "Bearer s3cret" } },
            "db": { "command": "db", "args": ["-v", "pg://a:s3cret@b"], "env": { "PW": "s3cret" } },
        },
        "projects": { "/other": { "mcpServers": { "s3cret": {} } } },
    });
    sandbox.write("~/.claude/settings.json", format!("\u{feff}{settings:#}").replace('\n', "\r\n"));
    sandbox.write("~/.claude.json", config.to_string());
    for name in [".claude/.credentials.json", ".claude/skills/a/.env", ".ssh/config"] {
        sandbox.write(format!("~/{name}"), "s3cret");
    }
    sandbox.write("~/.claude/hooks/b.sh", "TOKEN=s3cret1a2b3c4d5e6f7");
    sandbox.sh("ln -s ~/.ssh ~/.claude/skills/a/data; mkfifo ~/.claude/skills/pipe");
    let hosts_files = || sandbox.sh("cd ~; find .claude .claude.json -printf '%p %T@ %s\n' | sort");
    let before = hosts_files();

    let listed = sandbox.run(&["import", "--dry-run"]).success();
    assert!(!sandbox.has("~/.clause"));
    assert!(sandbox.run(&["import", "-n"]).success().ends_with("Aborted.") && !sandbox.has(STATE));
    assert_eq!(sandbox.run(&["import", "-y"]).success(), listed);
    insta::assert_snapshot!(listed);
    assert_eq!(sandbox.sh("grep -rl s3cret ~/.clause || true"), "");
    assert_eq!(hosts_files(), before);
    let config = stored(&sandbox, ".claude.json");
    assert_eq!(config["mcpServers"]["web"]["headers"]["Authorization"], "Bearer ${WEB_TOKEN}");
    assert_eq!(config["mcpServers"]["db"]["args"], json!(["-v", "${DB_ARG_2}"]));
    let settings = stored(&sandbox, "settings.json");
    assert_eq!(settings["env"], json!({ "MAX_THINKING_TOKENS": "9" }));
    assert_eq!(settings["permissions"]["allow"], json!(["Bash(ls:*)"]));
    assert_eq!(settings["permissions"]["deny"].as_array().unwrap().len(), 2);
}

#[test]
fn a_second_import_merges_and_backs_up_what_it_replaces() {
    let sandbox = Sandbox::new();
    let import = || sandbox.run(&["import", "-y"]).success();
    let line = |text: &str| format!("{}\n", json!({ "text": text }));
    sandbox
        .write("~/.claude/settings.json", json!({ "hooks": { "Stop": hook("old") } }).to_string());
    for name in ["CLAUDE.md", "agents/a.md", "more.md", "private.md"] {
        sandbox.write(format!("~/.claude/{name}"), "first @more.md private.md");
    }
    for id in ["grows", "both"] {
        sandbox.write(format!("{}/{id}.jsonl", history(&sandbox)), line("1"));
    }
    let twin = json!({ "cwd": sandbox.project.to_str().unwrap().replace("/project", "-project") });
    sandbox.write(format!("{}/anothers.jsonl", history(&sandbox)), twin.to_string());
    assert!(import().contains("2 in this folder"));
    assert!(sandbox.has(format!("{STATE}/more.md")) && !sandbox.has(format!("{STATE}/private.md")));
    assert!(import().contains("has all that can come"));

    sandbox.sh(&format!(
        "cd {STATE}; for name in CLAUDE.md agents/a.md projects/*/both.jsonl; do echo inside >>$name; done
        cd {}; for name in ~/.claude/CLAUDE.md both.jsonl grows.jsonl; do echo host >>$name; done",
        history(&sandbox)
    ));
    sandbox
        .write("~/.claude/settings.json", json!({ "hooks": { "Stop": hook("new") } }).to_string());
    assert!(import().contains("keeps its own: both"));
    assert_eq!(stored(&sandbox, "settings.json")["hooks"]["Stop"], hook("new"));
    let ends = format!(
        "cd {STATE}; grep -oh 'inside\\|host' CLAUDE.md agents/a.md projects/*/* ../replaced/*/CLAUDE.md"
    );
    assert_eq!(sandbox.sh(&ends), "host\ninside\ninside\nhost\ninside");
}

#[test]
fn what_a_session_planted_is_neither_followed_nor_taken_on_yes_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.claude/agents/a.md", "mine");
    sandbox.write("~/victim/a.md", "untouched");
    sandbox.write("skill/SKILL.md", SKILL);
    sandbox.sh(&format!(
        "mkdir -p {STATE} ~/.claude/skills; ln -s ~/victim {STATE}/agents; mkfifo {STATE}/settings.json
        ln -s $PWD/skill ~/.claude/skills/tidy; ln -s ~/victim skill/planted
        echo '{{\"model\":\"a\"}}' >~/.claude/settings.json; echo '{{' >~/.claude/keybindings.json"
    ));
    let listed = sandbox.run(&["import", "-y"]).success();
    assert!(
        listed.contains("without -y") && listed.contains("not a JSON object at line 2"),
        "{listed}"
    );
    assert_eq!(sandbox.sh(&format!("cat ~/victim/* {STATE}/agents/a.md")), "untouchedmine");
    assert!(
        !sandbox.has(format!("{STATE}/skills"))
            && stored(&sandbox, "settings.json")["model"] == "a"
    );

    let listed = sandbox.run_with_input(&["import"], b"y").success();
    assert!(listed.contains("which a session can write") && listed.contains("planted is a link"));
    assert_eq!(sandbox.sh(&format!("ls {STATE}/skills/tidy")), "SKILL.md");
}

#[test]
fn what_is_written_inside_while_an_import_asks_stays() {
    for is_brought_by_another in [false, true] {
        let sandbox = Sandbox::new();
        let line = |text: &str| format!("{}\n", json!({ "text": text }));
        let transcript = format!("{}/talk.jsonl", history(&sandbox));
        sandbox.write(&transcript, line("first"));
        if !is_brought_by_another {
            sandbox.run(&["import", "-y"]).success();
        }
        sandbox.write(&transcript, line("first") + &line("host"));
        sandbox.write("~/.claude/CLAUDE.md", "host\n");
        sandbox.write("~/.claude/agents/a.md", "host\n");
        sandbox.write("~/.claude/settings.json", r#"{"model":"host","language":"host"}"#);
        let mut waiting = sandbox.terminal(&["import"]);
        waiting.wait_for("Import these?");
        if is_brought_by_another {
            sandbox.run(&["import", "-y"]).success();
        }
        sandbox.sh(&format!(
            "cd {STATE}; for name in CLAUDE.md projects/*/talk.jsonl; do echo inside >>$name; done"
        ));
        let mut settings = stored(&sandbox, "settings.json");
        settings["model"] = "inside".into();
        sandbox.write(format!("{STATE}/settings.json"), settings.to_string());
        waiting.send("y");
        waiting.wait_for("Imported.");
        let said = waiting.screen().contents();
        assert_eq!(
            said.contains("keeps its own: CLAUDE.md, talk"),
            !is_brought_by_another,
            "{said}"
        );
        assert_eq!(waiting.finish(), Some(0));
        let ends = format!("cd {STATE}; tail -qn1 CLAUDE.md projects/*/talk.jsonl agents/a.md");
        assert_eq!(sandbox.sh(&ends), "inside\ninside\nhost");
        let settings = stored(&sandbox, "settings.json");
        assert_eq!([&settings["model"], &settings["language"]], ["inside", "host"]);
    }
}

#[test]
fn what_the_set_up_loads_comes_in_or_is_named() {
    let sandbox = Sandbox::new();
    let hook_script = "require('../lib/x'); require('zod'); require('../../tools/y.js')
        guard('~/.ssh/agent.sh', '~/notes/diary.md', '~/.claude/audit')";
    for (name, text) in [
        (".claude/CLAUDE.md", "@~/.claude/kit/a.md and @~/notes/x.md, @plans/p.md. Not private.md"),
        (
            ".claude/commands/go.md",
            "@~/.claude/kit/b.md !`sh ~/.claude/bin/run.sh` @~/.claude/kit/key.md
             Read ~/.claude/kit/guide.md. Never read ~/.claude/password.txt or ~/.claude/vault/.",
        ),
        (".claude/bin/run.sh", ". ./secret.sh; cat ~/.claude/mcp.json ~/.claude/settings.json.bak"),
        (".claude/hooks/b.sh", "sh ~/.claude/.private/get.sh"),
        (".claude/settings.json", r#"{"fileSuggestion":{"command":"~/.claude/suggest.sh"}}"#),
        (".claude/suggest.sh", "TOKEN=s3cret1a2b3c4d5e6f7"),
        (".claude/kit/a.md", "@more/c.md"),
        (".claude/kit/key.md", &format!("ghp_{}", "a1B2".repeat(9))),
        (".claude/hooks/a.js", hook_script),
        (".claude/lib/x.js", "require(path.join(__dirname, '..', 'data', 'words.json'))"),
        (".claude/bin/secret.sh", "TOKEN=s3cret1a2b3c4d5e6f7"),
        ("dotfiles/hooks/linked.sh", ". \"$(dirname \"$(realpath $0)\")/../common.sh\""),
    ] {
        sandbox.write(format!("~/{name}"), text);
    }
    let brought = "agent-memory/r/MEMORY.md .private/get.sh kit/guide.md data/words.json kit/b.md kit/more/c.md \
        node_modules/zod/index.js package.json themes/t.json workflows/w.js";
    let passed_over = "audit/today.txt kit/unused.md plans/p.md private.md password.txt \
        vault/token vault/rotate.sh mcp.json settings.json.bak .private/pw bin/notes.txt";
    for name in brought.split(' ').chain(passed_over.split(' ')) {
        sandbox.write(format!("~/.claude/{name}"), "{}");
    }
    for name in
        ["notes/x.md", "notes/diary.md", "tools/y.js", ".ssh/agent.sh", "dotfiles/common.sh"]
    {
        sandbox.write(format!("~/{name}"), "");
    }
    sandbox.sh("ln -s ~/dotfiles/hooks/linked.sh ~/.claude/hooks");
    insta::assert_snapshot!(sandbox.run(&["import", "-y"]).success());
    let has = |name: &str| sandbox.has(format!("{STATE}/{name}"));
    brought.split(' ').for_each(|name| assert!(has(name), "{name}"));
    assert!(!passed_over.split(' ').chain(["kit/key.md", "bin/secret.sh", "suggest.sh"]).any(has));
    assert!(has("bin/run.sh"));

    sandbox.configure("container.mounts = ['~/notes/x.md:/home/claude/notes/x.md:ro']");
    assert!(!sandbox.run(&["import", "-y"]).success().contains("notes/x.md"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_projects_servers_and_history_go_where_a_launch_in_that_folder_looks() {
    // The folder, a setting, and where Claude files the project and finds itself inside.
    for (folder, setting, filed_under, workdir) in [
        ("main", "", "main", "main"),
        ("linked", "", "main", "linked"),
        ("main/sub", "", "main/sub", "main/sub"),
        ("main/sub", "workspace.repository = true", "main", "main/sub"),
        ("main", "workspace.path = '/workspace'", "/workspace", "/workspace"),
    ] {
        let mut sandbox = Sandbox::on(Engine::Docker);
        sandbox.configure(setting);
        sandbox.sh("git init -q main; cd main; mkdir sub
            git -c user.name=a -c user.email=a@a commit -q --allow-empty -m a; git worktree add -q ../linked");
        let [main, filed_under, workdir] = ["main", filed_under, workdir]
            .map(|name| sandbox.project.join(name).display().to_string());
        sandbox.project.push(folder);
        let servers = json!({ "mcpServers": { "s": { "command": "a" } } });
        sandbox.write("~/.claude.json", json!({ "projects": { main: servers } }).to_string());
        sandbox.write(
            format!("{}/t.jsonl", history(&sandbox)),
            json!({ "cwd": sandbox.project }).to_string(),
        );
        let plugin = sandbox.write("~/.claude/plugins/cache/m/p/file", "");
        let installed = json!({ "projectPath": sandbox.project, "installPath": plugin.parent() });
        sandbox.write(
            "~/.claude/plugins/installed_plugins.json",
            json!({ "plugins": { "p": [installed] } }).to_string(),
        );
        sandbox.run(&["import", "-y"]).success();
        assert_eq!(
            stored(&sandbox, ".claude.json")["projects"],
            json!({ filed_under: servers }),
            "{folder}"
        );
        let plugins = stored(&sandbox, "plugins/installed_plugins.json");
        assert_eq!(plugins["plugins"]["p"][0]["projectPath"], workdir);
        let history = sandbox.inside(&[], "echo $CLAUDE_CODE_PROJECT_DIR_NAME").success();
        assert_eq!(stored(&sandbox, &format!("projects/{history}/t.jsonl"))["cwd"], workdir);
    }
}

#[test]
fn the_hosts_effort_counts_unless_the_user_chose_the_arguments() {
    const ARGS: &str = "~/.clause/profiles/default/clause-args";
    let sandbox = Sandbox::new();
    sandbox.write("~/.claude/settings.json", r#"{"effortLevel":"medium","model":"a"}"#);
    assert!(!sandbox.run(&["import", "-y", "--skip", "settings"]).success().contains("effort"));
    sandbox.run(&["import", "-y"]).ends(0, "Imported.");
    assert_eq!(sandbox.read(ARGS), "--dangerously-skip-permissions\n");
    for chosen in ["--effort max --dangerously-skip-permissions\n", "--effort=max\n"] {
        sandbox.write(ARGS, chosen);
        assert!(
            sandbox.run(&["import", "-y"]).success().contains("once you take `--effort max` out")
        );
        assert_eq!(sandbox.read(ARGS), chosen);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn large_files_take_little_memory_and_keep_all_that_is_not_imported() {
    let sandbox = Sandbox::new();
    let bulk = format!("[{}\"\\ud83d\"]", r#"{"":0},"#.repeat(1_000_000));
    let server = json!({ "mcpServers": { "s": { "command": "a" } } });
    let projects = json!({ sandbox.project.to_str().unwrap(): server });
    sandbox.write("~/.claude.json", format!(r#"{{"bulk":{bulk},"projects":{projects}}}"#));
    sandbox.write(format!("{STATE}/.claude.json"), format!(r#"{{"own":{bulk}}}"#));
    let start = json!({ "type": "user", "cwd": sandbox.project, "text": " ".repeat(10_000) });
    let start = start.to_string().replace('}', ",");
    let line = |number| format!("{start}\"uuid\":\"{}\"}}\n", uuid::Uuid::from_u128(number));
    let name = format!("{}.jsonl", uuid::Uuid::nil());
    sandbox
        .write(format!("{}/{name}", history(&sandbox)), String::from_iter((0..12_000).map(line)));
    let mut waiting = sandbox.terminal(&["import"]);
    waiting.wait_for("Import these?");
    waiting.send("y");
    let mut peak_kibibytes = 0;
    // A process that has ended has no such line.
    while let Some((_, rest)) = std::fs::read_to_string(format!("/proc/{}/status", waiting.pid()))
        .unwrap()
        .split_once("VmHWM:")
    {
        peak_kibibytes = rest.split_whitespace().next().unwrap().parse().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert_eq!(waiting.finish(), Some(0));
    assert!((1..100 << 10).contains(&peak_kibibytes), "{peak_kibibytes}");
    let config = sandbox.read(format!("{STATE}/.claude.json"));
    assert!(config.contains(&bulk) && config.contains(r#""command": "a""#));
    assert_eq!(sandbox.sh(&format!("cat {STATE}/projects/*/{name} | wc -l")), "12000");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_first_launch_offers_it_once_and_an_answered_one_only_hints() {
    const QUESTION: &str = "Bring your Claude's set-up";
    let launch = |sandbox: &Sandbox, options: &[&str]| {
        let terminal = sandbox.terminal(&[options, &["-v"]].concat());
        terminal.wait_for("(Claude Code)");
        terminal.screen().contents()
    };
    let [asked, answered] = [(); 2].map(|()| Sandbox::on(Engine::Docker));
    for sandbox in [&asked, &answered] {
        sandbox.write("~/.claude/skills/tidy/SKILL.md", SKILL);
    }
    let first = asked.terminal(&["-v"]);
    first.wait_for(QUESTION);
    first.send("y");
    first.wait_for("(Claude Code)");
    assert!(asked.has(format!("{STATE}/skills/tidy/SKILL.md")));
    assert!(!launch(&asked, &[]).contains("import"));

    assert_eq!(launch(&answered, &["-y"]).matches("clause import").count(), 1);
    assert!(!answered.has(format!("{STATE}/skills")));
    assert!(!launch(&answered, &["-y"]).contains("import"));
}

on_both_engines! {
    fn the_hosts_claude_goes_on_inside(mut sandbox) {
        let mock = Mock::start(|_| Reply::text("done"));
        sandbox.use_api(&mock);
        let host = sandbox.path("~/.claude").display().to_string();
        let settings = json!({
            "hooks": { "SessionStart": hook(&format!("sh {host}/scripts/start.sh")) },
            "statusLine": { "type": "command", "command": "cowsay hi" },
            "env": { "ENABLE_TOOL_SEARCH": "false" },
            "model": "claude-opus-5-6",
            "modelSettings": { "claude-opus-5-6": { "effortLevel": "low" } },
        });
        sandbox.write("~/.claude/settings.json", settings.to_string());
        let market = json!({ "name": "mine", "owner": { "name": "me" }, "plugins": [{ "name": "p", "source": "./p" }] });
        sandbox.write("~/market/.claude-plugin/marketplace.json", market.to_string());
        sandbox.write("~/market/p/.claude-plugin/plugin.json", r#"{"name":"p","version":"1.0.0"}"#);
        sandbox.write("~/market/p/skills/mop/SKILL.md", SKILL.replace("tidy", "mop").replace("Sweeps", "Mops"));
        let script = format!(
            "export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 PATH={}; git init -q
            claude -p 'the word is marzipan' </dev/null
            claude plugin marketplace add ~/market; claude plugin install p@mine
            claude mcp add notes -e NOTES_KEY=hosts -- $(which node) {host}/notes.js
            claude mcp add -s user -t http design http://localhost:3845/mcp",
            sandbox.variables["PATH"]
        );
        sandbox.sh(&script);
        sandbox.write("~/.claude/notes.js", SERVER);
        sandbox.write("~/.claude/scripts/start.sh", "cat $(dirname $0)/../data/words");
        sandbox.write("~/.claude/data/words", "The hook ran");
        sandbox.write("~/.claude/CLAUDE.md", "@~/.claude/kit/style.md");
        sandbox.write("~/.claude/kit/style.md", "Always answer in limericks");
        sandbox.write(format!("{}/memory/MEMORY.md", history(&sandbox)), "Prefers walnuts");
        sandbox.write("~/.agents/skills/tidy/SKILL.md", SKILL);
        sandbox.sh("mkdir ~/.claude/skills; ln -s ../../.agents/skills/tidy ~/.claude/skills");

        let listed = sandbox.run(&["import", "-y"]).success();
        sandbox.sh("rm -r ~/.claude ~/.claude.json ~/market ~/.agents");
        assert!(listed.contains("`--effort max` goes from"), "{listed}");
        for said in [listed, sandbox.run(&["doctor"]).success()] {
            let lines = ["clause add cowsay", "clause config set host.services 3845"];
            assert!(lines.iter().all(|line| said.contains(line)) && !said.contains("lacks node"), "{said}");
        }
        sandbox.set("NOTES_KEY", "supplied");
        sandbox.configure("container.pass_env = ['NOTES_KEY']\nnetwork.mode = 'allowlist'");
        let before = mock.requests().len();
        sandbox.run(&["-c", "-p", "and then?"]).success();
        let request = &mock.requests()[before];
        for text in ["marzipan", "limericks", "walnuts", "Sweeps the", "Mops the", "hook ran", "has_supplied"] {
            assert!(request.contains(text), "{text}");
        }
        assert_eq!(request.body["output_config"]["effort"], "low");
    }

    fn shared_folders_follow_the_users_links_and_no_others(sandbox) {
        for name in ["~/.agents/a", "~/dotfiles/b", "~/.claude/skills/own", "~/.ssh", "mine"] {
            sandbox.write(format!("{name}/SKILL.md"), format!("{name} "));
        }
        sandbox.sh("project=$PWD; cd ~/.claude/skills; mkdir b; ln -s ~/dotfiles/b/SKILL.md b
            ln -s ../../.agents/a a; ln -s ~/.ssh keys; ln -s ~/.clause state; ln -s $project/mine w
            ln -s gone nowhere; mkdir -p clone/.git; ln -s ~/dotfiles clone/out
            ln -s b/SKILL.md ~/dotfiles/hop; ln -s ~/dotfiles/hop ../CLAUDE.md");
        sandbox.configure("host.share = ['skills', 'CLAUDE.md']");
        let script = "cd ~/.claude; ls skills; cat skills/*/SKILL.md CLAUDE.md
            ! ls skills/clone/out/ && ! sudo touch skills/x && ! sudo touch skills/a/x";
        let outcome = sandbox.inside(&[], script);
        let wanted = "a\nb\nclone\nown\n~/.agents/a ~/dotfiles/b ~/.claude/skills/own ~/dotfiles/b";
        assert_eq!(outcome.success(), wanted);
        outcome.ends(0, "project/mine, which a container can write");
        outcome.ends(0, ".ssh, which no container may see");
    }
}
