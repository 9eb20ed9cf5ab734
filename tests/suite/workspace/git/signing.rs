//! `git.sign`, with the real ssh-keygen, ssh-agent and gpg.

use crate::checkpoint::REPOSITORY;
use crate::harness::{Engine, Sandbox, on_both_engines, wait_until};

const SIGN: &str = "git commit -qm signed --allow-empty && git tag -am release v1";
const VERIFY: &str = "git verify-commit HEAD && git verify-tag v1";
pub const SSH_KEY: &str = "ssh-keygen -qt ed25519 -N '' -f ~/key; echo t@example.com $(cat ~/key.pub) >~/signers; \
    git config --global gpg.format ssh; git config --global gpg.ssh.allowedSignersFile '~/signers'";

on_both_engines! {
    fn commits_and_tags_are_signed_with_a_key_that_stays_outside(sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; {SSH_KEY}"));
        sandbox.configure("git.sign = true\nnetwork.mode = 'allowlist'");
        sandbox.inside(&[], "true").ends(1, "your own git configuration names no key");
        sandbox.sh("git config --global user.signingKey '~/key'");
        let script = format!(
            "{SIGN} && {VERIFY} && ! /opt/clause/bin/sign -Y sign -n git a && test ! -e a.sig && \
             ! head -c 2M /dev/zero | tr '\\0' x | git commit -q --allow-empty -F - && \
             test -z \"$SSH_AUTH_SOCK\" && ! sudo grep -rs 'OPENSSH PRIVATE KE[Y]' /home /etc /run /tmp"
        );
        let outcome = sandbox.inside(&[], &script);
        for said in ["signs commits with your SSH key", "signs only commits and tags", "at most 1 MiB"] {
            outcome.ends(0, said);
        }
        sandbox.sh(VERIFY);
    }

    fn nothing_is_signed_in_another_name(sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; {SSH_KEY}; git config --global user.signingKey '~/key'"));
        sandbox.configure("git.sign = true");
        // What an earlier session may have left there does not make it the user's name.
        sandbox.sh("git config user.name Boss");
        let script = r#"exec 2>&1
            refused() { "$@" 2>&1 | grep -o 'signs only as .*'; }
            refused git commit -qm forged --allow-empty; git config --unset user.name
            refused git -c user.email=boss@example.com tag -m forged v0
            GIT_COMMITTER_NAME=Root refused sudo -E git commit -qm forged --allow-empty
            git commit -qm picked --allow-empty --author 'Ada <ada@example.com>'
            git log -1 --format='%G? %an, %cn'; git log --all --grep forged; git tag"#;
        let outcome = sandbox.inside(&[], script);
        let refused = ["Boss <t@example.com>", "T <boss@example.com>", "Root <t@example.com>"]
            .map(|who| format!("signs only as the user, T <t@example.com>, and not as {who}\n"));
        assert_eq!(outcome.stdout, refused.concat() + "G Ada, T\n", "{outcome}");
        outcome.ends(0, "refused to sign as Boss <t@example.com>; if that is you");

        sandbox.sh("git config --global --unset user.email; : >~/.clause/profiles/default/.gitconfig");
        sandbox.inside(&[], "true").ends(1, "your own git configuration has no user.email");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_key_in_the_agent_signs_and_a_failure_is_told_only_to_the_user() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let socket = sandbox.root.join("agent").display().to_string();
    let _agent = sandbox.start("ssh-agent", &["-D", "-a", &socket]);
    wait_until("the agent listens", || sandbox.has(&socket));
    sandbox.set("SSH_AUTH_SOCK", &socket);
    sandbox.sh(&format!("{REPOSITORY}; {SSH_KEY}; ssh-add -q ~/key; rm ~/key"));
    sandbox.sh("git config --global gpg.ssh.defaultKeyCommand 'ssh-add -L'");
    sandbox.configure("git.sign = true");
    sandbox.inside(&[], SIGN).success();
    sandbox.sh(VERIFY);

    sandbox.sh("cp /usr/bin/ssh-keygen .; git config --global gpg.ssh.program $PWD/ssh-keygen");
    let outcome = sandbox.inside(&[], "git commit -m again --allow-empty 2>&1");
    outcome.ends(128, "cannot sign for git: a container can write [ROOT]/project/ssh-keygen");
    assert!(outcome.stdout.contains("could not sign") && !outcome.stdout.contains("[ROOT]"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn an_openpgp_key_signs() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.configure("git.sign = true");
    sandbox.sh(&format!(
        "{REPOSITORY}; gpg -q --batch --passphrase '' --quick-gen-key 'T <t@example.com>' ed25519"
    ));
    let outcome = sandbox.inside(&[], SIGN);
    sandbox.sh("gpgconf --kill gpg-agent");
    outcome.ends(0, "signs commits with your OpenPGP key");
    sandbox.sh(VERIFY);
}
