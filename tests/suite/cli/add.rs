//! `clause add`, with real apt and a repository of one package inside the image.

use crate::harness::{Engine, Sandbox, on_both_engines, wait_until};
use crate::image::builds::OwnProfile;
use crate::mock::free_port;

const STEPS: &str = r"FROM clause
USER root
RUN mkdir -p /repo/p/DEBIAN /repo/p/usr/bin && cd /repo && ln -s /bin/echo p/usr/bin/greet \
    && printf 'Package: greet2\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: b\n' >p/DEBIAN/control \
    && dpkg-deb -b p greet.deb && dpkg-scanpackages . >Packages && rm -rf /etc/apt/sources.list* \
    && echo 'deb [trusted=yes] file:/repo ./' >/etc/apt/sources.list
USER claude
";

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_package_reaches_the_session_and_the_image_and_a_misspelt_one_changes_nothing() {
    let sandbox = Sandbox::on(Engine::Docker);
    let profile = OwnProfile::new(&sandbox, STEPS);
    let file = format!("~/.clause/profiles/{}/Containerfile", profile.name);
    let script = "touch up; until test -e go; do sleep 0.1; done; greet now; \
                  sudo apt-get -qq install gret; sudo apt-get -qq install dash; true";
    let session = sandbox.spawn(&["-t", "--", "-c", script]);
    wait_until("the session runs", || sandbox.has("up"));
    let image =
        || sandbox.engine(&["inspect", "--format={{.Id}}", &format!("clause-{}", profile.name)]);
    let before = image();

    // As a pattern, the second would match.
    sandbox.run(&["add", "greet2", "gree.2"]).ends(1, "apt knows no package gree.2, so nothing");
    sandbox.run(&["add", "greet2; id"]).ends(1, "is not a Debian package's name");
    assert_eq!((sandbox.read(&file).as_str(), image()), (STEPS, before));
    assert_eq!(sandbox.run(&["shell", "--", "sh", "-c", "greet"]).code, 127);

    sandbox.run(&["add", "greet2"]).ends(0, "Installed in the running session");
    sandbox.run(&["add", "greet2"]).ends(0, "has them already");
    sandbox.write("go", "");
    let ended = sandbox.finish(session);
    ended.ends(0, "Installed with sudo: dash (");
    assert_eq!(ended.success(), "now");
    let next = sandbox.inside(&[], "greet later");
    assert!(next.success() == "later" && !next.stderr.contains("out of date"), "{next}");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_image_gets_the_version_asked_for_and_a_session_cannot_steer_the_terminal() {
    let sandbox = Sandbox::on(Engine::Docker);
    let second = "&& sed -i 's/^Version: 1/Version: 2/' p/DEBIAN/control && dpkg-deb -b p two.deb \
                  && dpkg-scanpackages -m .";
    let _profile = OwnProfile::new(&sandbox, &STEPS.replace("&& dpkg-scanpackages .", second));
    for version in ["1", "2", "1"] {
        sandbox.run(&["add", &format!("greet2={version}")]).ends(0, "Added greet2=");
        assert_eq!(sandbox.inside(&[], "dpkg-query -Wf '${Version}' greet2").success(), version);
    }

    sandbox.write("apt-get", r"printf 'plain\033]52;c;eA==\007\n' >&2");
    let script =
        "sudo install apt-get /usr/local/bin; touch up; until test -e go; do sleep 0.1; done";
    let session = sandbox.spawn(&["-t", "--", "-c", script]);
    wait_until("the session runs", || sandbox.has("up"));
    let added = sandbox.run(&["add", "greet2"]);
    sandbox.write("go", "");
    added.ends(0, "plain]52");
    assert!(!added.stderr.contains(['\x1b', '\x07']), "{:?}", added.stderr);
    sandbox.finish(session).success();
}

on_both_engines! {
    #[slow(podman)]
    fn an_interrupted_command_leaves_no_image_of_its_download(sandbox) {
        let profile = OwnProfile::new(&sandbox, STEPS);
        sandbox.write("apt-get", "#!/bin/sh\ntouch /workspace/installing; sleep 100");
        let script = "sudo install apt-get /usr/local/bin; touch up; until test -e go; do sleep 0.1; done";
        let session = sandbox.spawn(&["-t", "--", "-c", script]);
        wait_until("the session runs", || sandbox.has("up"));
        let adding = sandbox.spawn(&["add", "greet2"]);
        wait_until("the download is done", || sandbox.has("installing"));
        crate::harness::signal(adding.id(), rustix::process::Signal::INT);
        let interrupted = sandbox.finish(adding);
        sandbox.write("go", "");
        sandbox.finish(session).success();
        assert_eq!(interrupted.code, 130, "{interrupted}");
        let images = sandbox.engine(&["images", "--format={{.Repository}}:{{.Tag}}"]);
        assert!(!images.contains(&format!("{}:download", profile.name)), "{images}");
    }

    #[slow(podman)]
    fn a_package_is_downloaded_once_with_progress_on_the_screen(sandbox) {
        let (port, fetch) = (free_port(), "tar -c -C /repo . >repo.tar");
        let profile = OwnProfile::new(&sandbox, STEPS);
        sandbox.inside(&[], fetch).success();
        sandbox.sh("mkdir ../repo; tar -x -C ../repo <repo.tar");
        // The server holds the package back until its download has been seen on the screen.
        let server = "require('http').createServer((request, reply) => {
            const fs = require('fs'), file = '../repo' + request.url;
            if (!fs.existsSync(file)) return reply.writeHead(404).end();
            if (!file.endsWith('.deb')) return reply.end(fs.readFileSync(file));
            fs.appendFileSync('../downloads', 'x');
            const bytes = fs.readFileSync(file);
            reply.writeHead(200, { 'content-length': bytes.length }).write(bytes.subarray(0, 10));
            const wait = () => fs.existsSync('../seen') ? reply.end(bytes.subarray(10)) : setTimeout(wait, 50);
            wait();
        }).listen(process.argv[1], '127.0.0.1')";
        let _server = sandbox.start("node", &["-e", server, &port.to_string()]);
        profile.write("Containerfile", &STEPS.replace("file:/repo", &format!("http://127.0.0.1:{port}")));
        sandbox.run(&["-b"]).success();
        let script = "touch up; until test -e go; do sleep 0.1; done; greet now";
        let session = sandbox.spawn(&["-t", "--", "-c", script]);
        wait_until("the session runs", || sandbox.has("up"));

        let mut adding = sandbox.terminal(&["add", "greet2"]);
        adding.wait_for("./ greet2 1 [");
        sandbox.write("../seen", "");
        adding.wait_for("Added greet2 to image");
        assert_eq!(adding.finish(), Some(0));
        sandbox.write("go", "");
        assert_eq!(sandbox.finish(session).success(), "now");
        assert_eq!(sandbox.inside(&[], "greet later; test ! -e /var/tmp/clause-add").success(), "later");
        assert_eq!(sandbox.read("../downloads"), "x");
        let images = sandbox.engine(&["images", "--format={{.Repository}}:{{.Tag}}"]);
        assert!(!images.contains(&format!("{}:download", profile.name)), "{images}");
    }
}
