//! Real uv, pnpm and Cargo projects with the default settings: on the host, inside twice, and on the host again.
//! `tests/rig/projects.sh` fetches them, and a server on loopback stands in for the registries.

mod slow {
    use crate::harness::{Engine, Sandbox, on_both_engines, rig_folder, wait_until};
    use crate::mock::free_port;

    /// Each project's folder, how its tests are run, and what they say if they pass.
    const PROJECTS: [(&str, &str, &str); 3] = [
        (
            "python",
            "uv run --frozen --no-index --find-links $MIRROR/wheels --no-default-groups --group tests pytest -q tests/test_basic.py tests/test_options.py",
            " passed",
        ),
        ("node", "pnpm install --frozen-lockfile && pnpm --recursive test", "# fail 0"),
        (
            "rust",
            "mkdir -p ~/.cargo && printf %s \"$SOURCES\" >~/.cargo/config.toml \
                  && { type cargo || curl -sf $MIRROR/rust.tar | tar -xC ~/.cargo; } \
                  && cargo test --locked --lib -- recursive::one",
            "test result: ok",
        ),
    ];

    fn try_all(mut sandbox: Sandbox, mode: &str) {
        let (top, port) = (rig_folder().join("projects").display().to_string(), free_port());
        let mirror = format!("http://localhost:{port}");
        sandbox.sh(&format!("cp -r {top}/python {top}/node {top}/rust .; cp -rs {top}/mirror .."));
        sandbox.sh(&format!(
            r#"sed -i 's|https://[^"]*/packages/[^"]*/|{mirror}/wheels/|' python/uv.lock"#
        ));
        sandbox.write(
            "../mirror/index/config.json",
            format!(r#"{{"dl":"{mirror}/crates/{{crate}}-{{version}}.crate"}}"#),
        );
        let pnpm = serde_json::json!({ "dist": { "tarball": format!("{mirror}/npm/pnpm/-/pnpm-10.18.0.tgz") } });
        sandbox.write("../mirror/npm/pnpm/10.18.0", pnpm.to_string());
        let serve = format!(
            "exec /usr/bin/python3 -m http.server -b 127.0.0.1 -d ../mirror {port} 2>../requests"
        );
        let _server = sandbox.start("/bin/sh", &["-c", &serve]);
        wait_until("the mirror listens", || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        });

        let sources = format!(
            "source.crates-io.replace-with = 'own'\nsource.own.registry = 'sparse+{mirror}/index/'"
        );
        let variables = format!(
            "export MIRROR={mirror} SOURCES=\"{sources}\" npm_config_registry={mirror}/npm/ \
             npm_config_update_notifier=false COREPACK_NPM_REGISTRY={mirror}/npm COREPACK_INTEGRITY_KEYS=0"
        );
        sandbox.configure(&match mode {
            "open" => format!("host.services = [{port}]"),
            _ => format!("network = {{ mode = '{mode}', allow = ['localhost:{port}'] }}"),
        });
        sandbox.terminal(&["-n", "-t", "--", "-c", "true"]).finish();

        let all = sandbox.project.clone();
        for (name, tests, passed) in PROJECTS {
            sandbox.project = all.join(name);
            let downloads = || sandbox.read("../../requests").lines().count();
            sandbox.sh("printf '%s\n' __pycache__ node_modules /target >.gitignore; git init -q; git add .; \
                        git -c user.name=a -c user.email=a@example.com commit -qm first");
            let script = format!("{variables}; {tests}");
            let path = format!("{top}/bin:{}", sandbox.variables["PATH"]);
            let on_host = || sandbox.sh(&format!("PATH={path}; {script}"));
            let inside = || sandbox.inside(&[], &script).success();
            let sides: [(&dyn Fn() -> String, bool); 4] =
                [(&on_host, true), (&inside, true), (&inside, false), (&on_host, false)];
            for (turn, (run, is_first)) in sides.into_iter().enumerate() {
                let (before, printed) = (downloads(), run());
                assert!(printed.contains(passed), "{name}, turn {turn}:\n{printed}");
                let log = sandbox.read("../../requests");
                assert_eq!(downloads() > before, is_first, "{name}, turn {turn}:\n{log}");
                assert_eq!(sandbox.sh("git status --porcelain"), "", "{name}, turn {turn}");
            }
        }
    }

    on_both_engines! {
        fn each_side_downloads_once_and_neither_breaks_the_other(sandbox) {
            try_all(sandbox, "open");
        }
    }

    #[test]
    #[ignore = "needs the engines of tests/run"]
    fn the_same_holds_under_an_allowlist() {
        try_all(Sandbox::on(Engine::Podman), "allowlist");
    }
}
