//! shell/install.sh with a local release, and what `cargo package` ships.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Engine, Outcome, Sandbox};
use crate::mock::{Mock, Reply};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

fn platform() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}

/// Packs `binary` into the project's folder `release`.
fn release(sandbox: &Sandbox, binary: &Path) {
    // As the caller: the sandbox's user may be unable to read the checkout.
    let mut command = Command::new(Path::new(CHECKOUT).join("shell/package.sh"));
    command.env_clear().current_dir(&sandbox.project);
    command.arg(binary).args([&platform(), "release"]).env("PATH", "/usr/bin:/bin");
    Outcome::new(command.output().unwrap(), &sandbox.root).success();
}

/// A release whose program only has a version, for the tests that are about the script alone.
fn small_release(sandbox: &Sandbox, script: &str) {
    release(sandbox, &sandbox.write("program", format!("#!/bin/sh\n{script}\n")));
}

fn install(sandbox: &Sandbox, args: &[&str]) -> Outcome {
    let path = format!("{}:/usr/bin:/bin", sandbox.path("~/my tools/bin").display());
    let mut command = sandbox.program("/bin/sh");
    sandbox.finish(command.arg("release/install.sh").args(args).env("PATH", path).spawn().unwrap())
}

const FIRST: &[&str] = &["--release", "release", "--prefix", "../home/my tools"];
const VERSION: &str = "~/'my tools'/bin/clause --version";

#[test]
fn a_release_installs_the_program_its_manual_and_its_completions() {
    let sandbox = Sandbox::new();
    release(&sandbox, &sandbox.binary);
    install(&sandbox, FIRST).ends(0, "Installed ");
    assert_eq!(sandbox.sh(VERSION).trim(), concat!("clause ", env!("CARGO_PKG_VERSION")));
    for (shell, file) in [
        ("bash", "bash-completion/completions/clause"),
        ("zsh", "zsh/site-functions/_clause"),
        ("fish", "fish/vendor_completions.d/clause.fish"),
    ] {
        let installed = sandbox.read(format!("~/my tools/share/{file}"));
        assert_eq!(installed.trim(), sandbox.run(&["completions", shell]).success().trim());
    }
    assert!(sandbox.read("~/my tools/share/man/man1/clause-config-set.1").contains(".TH"));
    assert!(!sandbox.has("~/.clause"));
}

#[test]
fn an_upgrade_replaces_the_earlier_install_and_a_bad_release_does_not() {
    let sandbox = Sandbox::new();
    let upgrade = || install(&sandbox, &["--release=release"]);
    small_release(&sandbox, "echo clause 1");
    install(&sandbox, FIRST).success();
    small_release(&sandbox, "echo clause 2");
    upgrade().ends(0, "my tools/bin/clause (clause 2)");

    small_release(&sandbox, "exit 1");
    upgrade().ends(1, "does not run on this machine");
    small_release(&sandbox, "echo clause 3");
    sandbox.sh("for archive in release/*.tar.gz; do echo >>$archive; done");
    upgrade().ends(1, "does not match its checksum");
    sandbox.sh("rm release/*.sha256");
    upgrade().ends(1, "sha256 from release");

    assert_eq!(sandbox.sh(VERSION).trim(), "clause 2");
    assert_eq!(sandbox.sh("ls -A ~/'my tools'/bin").trim(), "clause\nclause-claude");
}

#[test]
fn a_release_can_be_at_a_url() {
    let sandbox = Sandbox::new();
    small_release(&sandbox, "echo clause 1");
    let folder = sandbox.path("release");
    let serve = async move |uri: axum::http::Uri| {
        std::fs::read(folder.join(&uri.path()[1..])).map_err(|_| axum::http::StatusCode::NOT_FOUND)
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());

    let from = |url: &str| install(&sandbox, &[FIRST, &["--release", url]].concat());
    from(&format!("{url}elsewhere")).ends(1, "cannot get clause-");
    from(&url).ends(0, "(clause 1)");
}

#[test]
fn bad_usage_is_explained() {
    let sandbox = Sandbox::new();
    small_release(&sandbox, "echo clause 1");
    install(&sandbox, &["--lunch"]).ends(1, "unknown option '--lunch'");
    install(&sandbox, &["--prefix"]).ends(1, "--prefix needs a value");
    install(&sandbox, &["--", "work"]).ends(1, "add --launch");
    install(&sandbox, &["--prefix", "here"]).ends(1, "not in a checkout");
    assert!(!sandbox.has("here"));
}

/// Fails as Podman 4.3 does with crun, hybrid cgroups, low limits and a closed /dev/net/tun.
const AILING_PODMAN: &str = r#"#!/bin/sh
has() { grep -qrs "$1" ~/.config/containers; }
case $* in
    *--storage-driver*) echo overlay ;;
    *GraphDriverName*) echo vfs ;;
    run*)
        has runc || { echo 'crun: cgroups in hybrid mode not supported'; exit 126; }
        has 'nofile=[-0-9]*:' || { echo 'error setting rlimit type 7'; exit 126; }
        case $* in *--network*) ;; *) echo 'open("/dev/net/tun"): Permission denied'; exit 126 ;; esac
esac
"#;

fn launch_with_ailing_podman(sandbox: &Sandbox) -> Outcome {
    small_release(sandbox, &format!("exec '{}' \"$@\"", sandbox.binary.display()));
    sandbox.write("~/my tools/bin/podman", AILING_PODMAN);
    sandbox.sh("chmod +x ~/'my tools'/bin/podman");
    install(sandbox, &[FIRST, &["--launch", "--", "--version"]].concat())
}

#[test]
#[ignore = "needs the unprivileged user of tests/run"]
fn a_launch_mends_podman_and_says_how() {
    let sandbox = Sandbox::on_rig();
    let outcome = launch_with_ailing_podman(&sandbox);
    for file in ["storage.conf: ", "clause-runtime.conf: ", "clause-limits.conf: "] {
        outcome.ends(0, file);
    }
    assert!(outcome.success().starts_with("clause "));
    assert_eq!(sandbox.run(&["config", "get", "build.network"]).success().trim(), "host");
}

#[test]
#[ignore = "needs the unprivileged user of tests/run"]
fn a_launch_keeps_what_the_user_has_configured() {
    let sandbox = Sandbox::on_rig();
    let own = [
        ("~/.clause/config.toml", "build = { network = 'n', ca_certs = [] }\n"),
        ("~/.config/containers/storage.conf", "# mine\n"),
        ("~/.config/containers/containers.conf", "# mine\n"),
    ];
    own.iter().for_each(|(path, text)| drop(sandbox.write(path, text)));
    launch_with_ailing_podman(&sandbox).ends(0, "Kept your build.network");
    own.iter().for_each(|(path, text)| assert_eq!(sandbox.read(path), *text));

    sandbox.write("~/.config/containers/containers.conf.d/clause-runtime.conf", "# edited\n");
    launch_with_ailing_podman(&sandbox).ends(1, "cannot start a container: crun");
}

#[test]
fn the_installer_makes_the_base_image_that_the_containerfile_names() {
    let value = |file: &str, start: &str| {
        let text = std::fs::read_to_string(Path::new(CHECKOUT).join(file)).unwrap();
        text.lines().find_map(|line| line.strip_prefix(start)).unwrap().to_owned()
    };
    assert_eq!(
        value("shell/engine.sh", "default_base="),
        value("defaults/Containerfile", "ARG BASE_IMAGE=")
    );
}

#[test]
fn the_crate_holds_every_embedded_file() {
    let checkout = Path::new(CHECKOUT).canonicalize().unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let cargo = Path::new(env!("CARGO"));
    let listing = (Command::new(cargo).args(["package", "--list", "--allow-dirty", "--offline"]))
        .args(["--exclude-lockfile"])
        .current_dir(&checkout)
        .env_clear()
        .envs([("HOME", scratch.path()), ("PATH", cargo.parent().unwrap())])
        .output();
    let listing = Outcome::new(listing.unwrap(), scratch.path()).success();
    let shipped: Vec<PathBuf> = listing.lines().map(|line| checkout.join(line)).collect();

    let mut embedded = Vec::new();
    for source in shipped.iter().filter(|path| path.starts_with(checkout.join("src"))) {
        let text = String::from_utf8_lossy(&std::fs::read(source).unwrap()).into_owned();
        let calls = ["include_str!(", "include_bytes!("].map(|call| text.split(call).skip(1));
        for call in calls.into_iter().flatten() {
            let name = call.split('"').nth(1).unwrap();
            embedded.push(source.with_file_name(name).canonicalize().unwrap());
        }
    }
    assert!(embedded.contains(&checkout.join("defaults/Containerfile")));
    embedded.retain(|path| !shipped.contains(path));
    assert_eq!(embedded, Vec::<PathBuf>::new());
}

/// The lines of the files in these folders that hold `text`, comments and messages aside.
fn commands_with(text: &str, folders: &[&str]) -> Vec<String> {
    let files = folders.iter().flat_map(|name| Path::new(CHECKOUT).join(name).read_dir().unwrap());
    let texts = files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok());
    let all = texts.collect::<String>();
    let is_command = |line: &&str| !line.trim_start().starts_with('#') && !line.contains("fail ");
    all.lines().filter(is_command).filter(|line| line.contains(text)).map(Into::into).collect()
}

#[test]
fn no_script_may_remove_a_package_and_no_ci_job_waits_for_an_answer() {
    let installs = commands_with("apt-get install", &["shell", "tests/rig", ".github/workflows"]);
    assert!(installs.len() >= 3 && installs.iter().all(|line| line.contains(" --no-remove ")));
    let jobs = commands_with("install.sh", &["examples/ci"]);
    assert!(jobs.len() >= 3 && jobs.iter().all(|line| line.contains(" -y ")), "{jobs:?}");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_network_trial_asks_the_images_own_package_sources() {
    let sandbox = Sandbox::on(Engine::Docker);
    let release =
        format!("Suite: x\nComponents: main\nSHA256:\n {:064} 9 main/binary-all/Packages\n", 0);
    let mirror = Mock::start(move |request| match request.path.ends_with("/Release") {
        true => Reply::raw("text/plain", release.clone()),
        false => Reply::raw("text/plain", "").status(404),
    });
    sandbox.write("sources.list", format!("deb [trusted=yes] {} x main\n", mirror.url()));
    sandbox.create_folder("empty");
    sandbox.write("engine.sh", std::fs::read(format!("{CHECKOUT}/shell/engine.sh")).unwrap());
    let trial = |network: &str| {
        sandbox.sh(&format!(
            ". ./engine.sh; engine=docker base=$default_base work=.
             reaches_packages --network {network} -v $PWD/sources.list:/etc/apt/sources.list \
                 -v $PWD/empty:/etc/apt/sources.list.d && echo yes || echo no"
        ))
    };
    assert_eq!(trial("host"), "yes", "{}", sandbox.read("run.log"));
    assert!(mirror.all_requests().iter().all(|request| request.path.contains("Release")));
    assert_eq!(trial("none"), "no");
}
