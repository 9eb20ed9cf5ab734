//! Builds, and images that clause did not build. The rig itself builds the default Containerfile.

use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::mock::{Mock, Reply};

/// A profile with a name of its own, since all tests share an engine's images.
pub struct OwnProfile<'a> {
    sandbox: &'a Sandbox,
    pub name: String,
}

impl<'a> OwnProfile<'a> {
    pub fn new(sandbox: &'a Sandbox, containerfile: &str) -> Self {
        let name = sandbox.root.file_name().unwrap().to_str().unwrap().to_lowercase();
        sandbox.run(&[&name, "-C", "-y"]).success();
        sandbox.run(&["config", "set", "build.network", "host"]).success();
        let profile = Self { sandbox, name };
        profile.write("Containerfile", containerfile);
        profile
    }

    pub fn write(&self, name: &str, text: &str) {
        self.sandbox.write(format!("~/.clause/profiles/{}/{name}", self.name), text);
    }
}

impl Drop for OwnProfile<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.sandbox.run(&[&self.name, "-D", "-y"]).ends(0, "Removed image");
        }
    }
}

const BASE: &str = "FROM docker.io/library/debian:trixie-slim\n";

on_both_engines! {
    fn a_launch_builds_what_is_missing_and_a_failed_build_keeps_it(mut sandbox) {
        sandbox.set("ANTHROPIC_API_KEY", "");
        let profile = OwnProfile::new(&sandbox, &format!("\u{feff}{BASE}\r\nCOPY note /note\r\nRUN chmod a+r /note\r\n"));
        profile.write("note", "first");
        let built = sandbox.inside(&[], "cat /note; touch ~/x");
        built.ends(0, "Building image");
        assert_eq!(built.stdout, "first");

        profile.write("Containerfile", &format!("{BASE}RUN echo it-$((1 + 1))-broke; false\n"));
        sandbox.run(&["-b"]).ends(1, "it-2-broke");
        let old = sandbox.inside(&[], "cat /note");
        old.ends(0, "is out of date");
        assert_eq!(old.stdout, "first");
        profile.write("Containerfile", &format!("{BASE}ENV NOTE=second\n"));
        assert_eq!(sandbox.inside(&["-y"], "echo $NOTE").success(), "second");
    }

    fn a_build_can_copy_the_users_files_and_no_login_or_conversation(sandbox) {
        let steps = format!("{BASE}COPY tools /tools\nRUN cat /proc/sys/kernel/random/uuid >/stamp\nCOPY . /x\nRUN stat -c %a /x/tools/run >/mode; chmod -R a+rX /x\n");
        let profile = OwnProfile::new(&sandbox, &steps);
        let private = ".claude/login/.credentials.json .claude/projects/a/b.jsonl .claude/history.jsonl \
            .claude/.claude.json.backup .claude.json.backup projects/a.toml replaced/1/a conversations/a \
            scratch/a net.log ignored";
        for name in private.split_whitespace() {
            profile.write(name, "kept-out");
        }
        for name in [".claude/CLAUDE.md", ".claude/skills/a/SKILL.md", "tools/run", "tools/projects/a"] {
            profile.write(name, "let-in");
        }
        sandbox.write("~/dotfiles/ignore", "ignored\n");
        let folder = format!("~/.clause/profiles/{}", profile.name);
        sandbox.sh(&format!("cd {folder}; chmod 775 tools/run; ln -s ../../../dotfiles/ignore .dockerignore"));
        let look = "grep -rl kept-out /x; grep -rl let-in /x | wc -l; cat /mode";
        assert_eq!(sandbox.inside(&[], look).success(), "4\n775");
        // A new copy of the same files is no change to the engine's cache.
        let stamp = || {
            sandbox.run(&["-b"]).success();
            sandbox.inside(&[], "cat /stamp").success()
        };
        assert_eq!(stamp(), stamp());
    }

    #[slow(podman)]
    fn a_rebuild_repeats_only_claudes_install_unless_that_is_pinned(sandbox) {
        let stamp = |name| format!("cat /proc/sys/kernel/random/uuid >/{name}");
        let steps = format!("{BASE}RUN {}\nRUN : npm i @anthropic-ai/claude-code; {}\n", stamp("tools"), stamp("claude"));
        let _profile = OwnProfile::new(&sandbox, &steps);
        let rebuild = || {
            sandbox.run(&["-b"]).success();
            sandbox.inside(&[], "cat /tools /claude").success().lines().map(String::from).collect::<Vec<_>>()
        };
        let (first, second) = (rebuild(), rebuild());
        assert!(first[0] == second[0] && first[1] != second[1], "{first:?} {second:?}");
        sandbox.run(&["config", "set", "build.args.CLAUDE_CODE_VERSION", "2.0.0"]).success();
        assert_eq!(rebuild(), rebuild());
    }

    fn the_default_image_builds_c_and_python_and_knows_lfs_files(sandbox) {
        let script = "set -e; echo 'int main() {}' >a.c; make -s a; ./a; python -m venv --without-pip /tmp/env; \
            for tool in uv mise gh pkg-config corepack $EDITOR; do $tool --version; done >/dev/null; \
            type pip pnpm unzip >/dev/null; TZ=Asia/Tokyo date +%Z; \
            git init -q /tmp/r; cd /tmp/r; git lfs track '*.bin' >/dev/null; echo large >a.bin; git add .; \
            git show :a.bin | grep -c ^oid; touch -d yesterday a.bin; git diff --name-only";
        assert_eq!(sandbox.inside(&[], script).success(), "JST\n1");
    }

    #[slow(docker)]
    fn mise_reads_each_kind_of_version_file(sandbox) {
        sandbox.write(".tool-versions", "go 1.22.0\n");
        sandbox.write("mise.toml", "tools.jq = '1.7.1'\n");
        sandbox.write(".nvmrc", "20.1.0\n");
        sandbox.write(".python-version", "3.11.2\n");
        sandbox.write("rust-toolchain.toml", "[toolchain]\nchannel = '1.80.0'\n");
        let script = "MISE_OFFLINE=1 mise ls --current | awk '{print $1, $2}'";
        let asked = "go 1.22.0\njq 1.7.1\nnode 20.1.0\npython 3.11.2\nrust 1.80.0";
        assert_eq!(sandbox.inside(&[], script).success(), asked);
    }

    #[slow(podman)]
    fn an_image_shaped_like_the_bash_tools_is_used_as_it_is(sandbox) {
        let profile = OwnProfile::new(&sandbox, "not even read");
        // A closed home of uid 1000, with Claude inside it.
        let steps = "FROM clause\nUSER root\nRUN mkdir -p ~claude/.npm-global/bin \
                     && mv /usr/local/bin/claude /tmp && ln -s $(readlink -m /usr/local/bin/$(readlink /tmp/claude)) ~claude/.npm-global/bin/claude \
                     && chown -hR claude: ~claude && chmod 750 ~claude\nUSER claude\n";
        sandbox.write("../image/Dockerfile", steps);
        sandbox.engine(&["build", "--network=host", "-t", &format!("clause-{}", profile.name), "../image"]);
        let outcome = sandbox.inside(&[], "claude --version && sudo true && touch ~/.npm-global/bin/x made");
        assert!(outcome.success().contains("Claude Code") && sandbox.owns("made"));
        assert!(!outcome.stderr.contains("out of date"));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_build_uses_the_hosts_proxy_and_update_asks_for_a_fresh_base() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let proxy = Mock::start(|_| Reply::raw("text/plain", "through-the-proxy"));
    sandbox.set("HTTP_PROXY", proxy.url());
    let _profile = OwnProfile::new(
        &sandbox,
        "FROM clause\nRUN curl -sf http://files.example/x >/tmp/fetched\n",
    );
    sandbox.run(&["-b"]).success();
    // At run time, too, although the proxy is on the host's loopback.
    let fetched =
        sandbox.inside(&[], "cat /tmp/fetched; curl -sf http://files.example/y").success();
    assert_eq!(fetched, "through-the-proxy".repeat(2));
    // No registry can be reached from the tests' network.
    let updated = sandbox.run(&["update"]);
    updated.ends(1, "`clause -b -P ");
    updated.ends(1, "` updates Claude Code alone");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_uid_and_gid_from_macos_work_although_the_image_has_that_group() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    // The same socket, under a name that this user may open.
    let socket = sandbox.variables["DOCKER_HOST"].trim_start_matches("unix://").to_owned();
    let own = sandbox.root.join("docker.sock");
    let listener = std::os::unix::net::UnixListener::bind(&own).unwrap();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let engine = std::os::unix::net::UnixStream::connect(&socket).unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), engine.try_clone().unwrap()), (engine, client)]
            {
                std::thread::spawn(move || {
                    std::io::copy(&mut from, &mut to).and(to.shutdown(std::net::Shutdown::Write))
                });
            }
        }
    });
    sandbox.set("DOCKER_HOST", format!("unix://{}", own.display()));
    sandbox.user = None;
    sandbox.sh("chown -R 501:20 ..");
    sandbox.user = Some((501, 20));
    assert_eq!(
        sandbox.inside(&[], "touch ~/x made && sudo true && id -un && id -g").success(),
        "claude\n20"
    );
    assert!(sandbox.owns("made"));
}
