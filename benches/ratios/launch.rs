//! From Enter to Claude's prompt, and to the end of `--version`. Podman's private service is
//! already running, and its baseline has no network.

use std::time::Duration;

use crate::harness::{Engine, Sandbox, rig_folder, wait_until};
use crate::measure::{OnPty, Target, in_turn, milliseconds, row};
use crate::mock::Mock;

const ROUNDS: usize = 11;
const ARGS: &str = "--effort max --dangerously-skip-permissions";
/// Claude would wait for hosts that the benchmark's network does not have.
const QUIET: [(&str, &str); 3] = [
    ("ANTHROPIC_BASE_URL", "http://127.0.0.1:1"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1"),
];

/// A small repository, and a profile with a made-up login.
pub fn signed_in(engine: Engine) -> Sandbox {
    let sandbox = Sandbox::on(engine);
    let login = r#"{"claudeAiOauth":{"accessToken":"made-up","expiresAt":4000000000000,"scopes":["user:inference"]}}"#;
    sandbox.write("~/.clause/profiles/default/.claude/login/.credentials.json", login);
    sandbox.configure(
        &QUIET.map(|(name, value)| format!("container.env.{name} = '{value}'\n")).concat(),
    );
    sandbox.sh("git init -q; for n in $(seq 200); do echo $n >$n; done; git add .");
    sandbox.run(&["-y", "-a", "--version"]).success();
    sandbox
}

/// The engine's own `run`, with the same image and mounts.
pub fn plain_run(sandbox: &Sandbox, command: &[&str]) -> Vec<String> {
    let engine = sandbox.engine.unwrap();
    // As this user could with the Bash tool; uid 1000 is the image's.
    let (uid, gid) = sandbox.user.unwrap();
    let user = match engine {
        Engine::Docker => format!("--user={uid}:{gid}"),
        Engine::Podman => "--userns=keep-id:uid=1000,gid=1000".into(),
    };
    let mut argv = vec![
        format!("/usr/bin/{}", engine.name()),
        "run".into(),
        "--rm".into(),
        "-it".into(),
        user,
    ];
    let plan =
        sandbox.run(&["--dry-run"]).success().replace("[ROOT]", sandbox.root.to_str().unwrap());
    for (source, target) in plan.lines().filter_map(|line| line.split_once(" → ")) {
        argv.push(format!(
            "-v={}:{}",
            source.rsplit(' ').next().unwrap(),
            // Only uid 1000 can enter the image's home, which clause mends at the start.
            target.replace(" (ro)", ":ro").replace("/home/claude", "/tmp")
        ));
    }
    let own = [
        ("CLAUDE_CONFIG_DIR", "/tmp/.claude"),
        ("CLAUDE_SECURESTORAGE_CONFIG_DIR", "/tmp/.claude/login"),
        ("HOME", "/tmp"),
        ("DISABLE_AUTOUPDATER", "1"),
    ];
    argv.extend(QUIET.iter().chain(&own).map(|(name, value)| format!("-e={name}={value}")));
    argv.push(format!("-w={}", sandbox.project.display()));
    argv.extend(["clause"].iter().chain(command).map(|word| word.to_string()));
    argv
}

pub fn clause(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    [sandbox.binary.to_str().unwrap()].iter().chain(args).map(|word| word.to_string()).collect()
}

/// So that one launch's clean-up is not charged to the next.
pub fn settle(sandbox: &Sandbox) {
    let standby = sandbox.variables.contains_key("CLAUSE_STANDBY");
    wait_until("the engine is idle", || {
        let tickets =
            sandbox.sh("ls ~/.clause/run/standby/*.json 2>/dev/null || true").lines().count();
        tickets == usize::from(standby) && sandbox.containers().len() == tickets
    });
    std::thread::sleep(Duration::from_millis(400));
}

/// The same Claude Code on the host, with the same state and no container.
fn bare(engine: Engine, args: &str) -> (Sandbox, Vec<String>) {
    let mut sandbox = signed_in(engine);
    // The project's own folder has the answers to Claude's first questions.
    let state = sandbox.sh("echo ~/.clause/projects/*/claude/default/.claude");
    sandbox.set("CLAUDE_CONFIG_DIR", state.replace("[ROOT]", sandbox.root.to_str().unwrap()));
    let login = sandbox.path("~/.clause/profiles/default/.claude/login");
    sandbox.set("CLAUDE_SECURESTORAGE_CONFIG_DIR", login.display());
    sandbox.set("DISABLE_AUTOUPDATER", "1");
    QUIET.iter().for_each(|(name, value)| sandbox.set(name, value));
    let program = rig_folder().join("tools/bin/claude").display().to_string();
    (sandbox, [program].into_iter().chain(args.split(' ').map(String::from)).collect())
}

/// The targets are for a cold launch, and for standby over `run` or over a bare Claude.
fn compare(
    name: &str,
    engine: Engine,
    args: &str,
    (cold_target, over_run, over_bare): (f64, Option<f64>, Option<f64>),
    time: fn(&Sandbox, &[String]) -> f64,
) {
    let mock = Mock::script([]);
    let variant = |standby: bool, guarded: bool| {
        let mut sandbox = signed_in(engine);
        if standby {
            sandbox.set("CLAUSE_STANDBY", "60s");
        }
        if guarded {
            sandbox.use_api(&mock);
            sandbox.set("CLAUSE_AUTH", "env");
            sandbox.set("CLAUSE_NETWORK", "allowlist");
            sandbox.sh("rm ~/.clause/profiles/default/.claude/login/.credentials.json");
        }
        sandbox
    };
    let sandboxes =
        [variant(false, false), variant(true, false), variant(false, true), variant(true, true)];
    let timed = |sandbox: &Sandbox, argv: &[String]| {
        let taken = time(sandbox, argv);
        settle(sandbox);
        taken
    };
    let plain = plain_run(
        &sandboxes[0],
        &["claude"].into_iter().chain(args.split(' ')).collect::<Vec<_>>(),
    );
    let [mut a, mut b, mut c, mut d] =
        sandboxes.each_ref().map(|sandbox| move || timed(sandbox, &clause(sandbox, &["-a", args])));
    let (host, on_host) = bare(engine, args);
    let (mut e, mut f) = (|| timed(&sandboxes[0], &plain), || timed(&host, &on_host));
    let [cold, standby, guarded, guarded_standby, baseline, bare] =
        in_turn(ROUNDS, [&mut a, &mut b, &mut c, &mut d, &mut e, &mut f]);
    let name = format!("{name}, {}", engine.name());
    row(&name, cold, baseline, "ms", Target::AtMost(cold_target));
    for (over, base, target) in [("`run`", baseline, over_run), ("a bare Claude", bare, over_bare)]
    {
        let name = format!("{name}, standby, over {over}");
        target.inspect(|target| row(&name, standby, base, "ms", Target::AtMost(*target)));
    }
    row(&format!("{name}, allowlist and broker"), guarded, cold, "ms", Target::AtMost(1.25));
    row(
        &format!("{name}, the same on standby"),
        guarded_standby,
        standby,
        "ms",
        Target::AtMost(1.25),
    );
    for sandbox in &sandboxes {
        sandbox.containers().iter().for_each(|name| drop(sandbox.engine(&["kill", name])));
    }
}

fn to_prompt(sandbox: &Sandbox, argv: &[String]) -> f64 {
    let mut started = None;
    let taken = milliseconds(|| started.insert(OnPty::start(sandbox, argv)).read_until("bypass"));
    let mut session = started.unwrap();
    for keys in ["/exit", "\r"] {
        std::thread::sleep(Duration::from_millis(400));
        std::io::Write::write_all(&mut session.pty, keys.as_bytes()).unwrap();
    }
    session.drain();
    taken
}

pub fn prompt(engine: Engine) {
    compare("Enter to Claude's prompt", engine, ARGS, (0.95, None, Some(1.15)), to_prompt);
}

/// The host's path, a lasting home and `@builds`, in a project with 1,000 folders and three builds.
pub fn defaults(engine: Engine) {
    let sandboxes = [signed_in(engine), signed_in(engine)];
    for sandbox in &sandboxes {
        sandbox
            .sh("touch pyproject.toml pnpm-lock.yaml Cargo.toml; mkdir -p $(seq -f src/%g 1000)");
    }
    let without = "workspace = { path = '/workspace', private = [] }\n\
                   container = { home = 'fresh', timezone = 'image' }";
    sandboxes[1].write("~/.clause/profiles/default/profile.toml", without);
    let [mut with, mut without] = sandboxes.each_ref().map(|sandbox| {
        move || {
            let taken = to_prompt(sandbox, &clause(sandbox, &["-a", ARGS]));
            settle(sandbox);
            taken
        }
    });
    let [with, without] = in_turn(ROUNDS, [&mut with, &mut without]);
    let name =
        format!("Enter to Claude's prompt with a lasting home and @builds, {}", engine.name());
    row(&name, with, without, "ms", Target::AtMost(1.05));
}

pub fn version(engine: Engine) {
    compare(
        "`--version`, start to exit",
        engine,
        "--version",
        (0.8, Some(0.15), None),
        |sandbox, argv| {
            milliseconds(|| {
                let mut session = OnPty::start(sandbox, argv);
                session.read_until("Claude Code");
                session.drain();
            })
        },
    );
}
