//! `container.home = "project"`.

use rustix::process::Signal;

use crate::harness::{Engine, Sandbox, on_both_engines, signal, wait_until};
use crate::image::builds::OwnProfile;

on_both_engines! {
    fn the_home_lasts_for_one_project_and_profile_and_two_sessions_share_it(sandbox) {
        sandbox.write("~/data/file", "mounted");
        sandbox.configure("container.mounts = ['~/data:/home/claude/.config/data:ro']");
        let [first, second] = [("a", "b"), ("b", "a")].map(|(own, other)| {
            let script = format!("touch ~/{own}; until test -e ~/{other}; do sleep 0.1; done");
            sandbox.spawn(&["-t", "--", "-c", &script])
        });
        for session in [first, second] {
            sandbox.finish(session).success();
        }
        let look = "echo $(ls ~) $(cat ~/.config/data/file); test -f ~/.bashrc -a -w ~/.config/pnpm/rc -a -O ~/.config";
        assert_eq!(sandbox.inside(&[], look).success(), "a b mounted");
        assert_eq!(sandbox.sh("find ~/.clause/projects ! -user $(id -u)"), "");

        sandbox.create_folder("../other");
        sandbox.create_folder("~/.clause/profiles/second");
        for options in [["-w", "../other"], ["-P", "second"]] {
            assert_eq!(sandbox.inside(&options, look).success(), "mounted");
        }
    }

    fn the_container_that_updates_it_is_limited_and_ends_with_the_launch(sandbox) {
        // The update takes this file for one of the last image's, and needs minutes to read it.
        let forge = r#"truncate -s 500G ~/huge; cd ~/.clause-home; rm image
            echo "{\"huge\": \"file $((500 << 30)) 0 0\"}" >files"#;
        sandbox.inside(&[], forge).success();
        sandbox.wait_for_no_containers();
        sandbox.configure("container.memory = '512m'");
        for interruption in [Signal::INT, Signal::KILL] {
            let launch = sandbox.spawn(&["-t", "--", "-c", "true"]);
            wait_until("the update runs", || !sandbox.containers().is_empty());
            if sandbox.engine == Some(Engine::Docker) {
                let format = "--format={{.HostConfig.Memory}}";
                assert_eq!(sandbox.engine(&["inspect", format, &sandbox.containers()[0]]), "536870912");
            }
            signal(launch.id(), interruption);
            assert_ne!(sandbox.finish(launch).code, 0);
            sandbox.wait_for_no_containers();
        }
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_images_home_is_neither_hidden_nor_frozen() {
    let sandbox = Sandbox::on(Engine::Docker);
    // As the Bash tool's images have Claude.
    let steps = |version: &str| {
        format!(
            "FROM clause\nRUN mkdir -p ~/.npm-global/bin && cd ~/.npm-global/bin && echo 'echo {version}' >claude \
             && chmod 700 claude && touch only-{version} && echo {version} >~/.toolrc\n"
        )
    };
    let profile = OwnProfile::new(&sandbox, &steps("one"));
    let change = "claude; echo mine | tee ~/.toolrc ~/.npm-global/bin/mine >>~/.bashrc";
    assert_eq!(sandbox.inside(&[], change).success(), "one");
    profile.write("Containerfile", &steps("two"));
    let look = "echo $(claude; ls ~/.npm-global/bin; cat ~/.toolrc*; tail -1 ~/.bashrc); rm -r ~/.npm-global";
    let updated = sandbox.inside(&["-y"], look);
    updated.ends(0, "kept as ~/.toolrc.old");
    assert_eq!(updated.success(), "two claude mine only-two two mine mine");

    // What a session removes comes back, and what it plants leads nowhere on the host.
    sandbox.write("~/outside/file", "the host's");
    let outside = sandbox.path("~/outside");
    let plant = format!(
        "claude; rm -r ~/.clause-home ~/.npm-global; ln -s {} ~/.npm-global; mkfifo ~/.clause-home; chmod 0 ~",
        outside.display()
    );
    assert_eq!(sandbox.inside(&[], &plant).success(), "two");
    assert_eq!(sandbox.inside(&[], "claude").success(), "two");
    assert_eq!(sandbox.sh("ls -A ~/outside"), "file");
    drop(profile);
    assert_eq!(sandbox.sh("ls ~/.clause/projects/*/home"), "");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_dev_containers_home_lasts_and_spares_its_install_commands() {
    let sandbox = Sandbox::on(Engine::Podman);
    sandbox.configure("build.network = 'host'");
    let file = r#"{ "dockerFile": "Dockerfile", "onCreateCommand": "mkdir -p ~/.cache; echo cached >>~/.cache/log",
        "postCreateCommand": "echo system | tee /etc/made >>~/.cache/log" }"#;
    crate::image::devcontainer::define(
        &sandbox,
        &serde_json::from_str(file).unwrap(),
        " && echo image >/root/own",
    );
    let look = "echo $HOME $(cat ~/own ~/.cache/log); touch ~/.cache/log ~/.claude/x";
    assert_eq!(sandbox.inside(&["--devcontainer"], look).success(), "/root image cached system");
    assert_eq!(
        sandbox.inside(&["--devcontainer"], look).success(),
        "/root image cached system system"
    );
    assert_eq!(sandbox.sh("find ~/.clause/projects ! -user $(id -u) ! -type l"), "");
    assert_eq!(sandbox.inside(&[], "ls ~").success(), "");
    crate::image::devcontainer::remove_image(&sandbox);
}
