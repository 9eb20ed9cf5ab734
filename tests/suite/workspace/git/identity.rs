//! `git.identity`.

use crate::harness::on_both_engines;

const OWN: &str = "[user]\nname = Ada\nemail = ada@home.example\n[init]\ndefaultBranch = trunk\n\
    [pull]\nrebase = true\n[push]\ndefault = current\n[alias]\nlast = log -1 --format=%an/%ae\n\
    [credential]\nhelper = made-up-secret\n[core]\neditor = made-up-secret\n\
    [includeIf \"gitdir:project/\"]\npath = work\n[include]\npath = ../project/planted\n";

on_both_engines! {
    fn commits_bear_the_address_that_the_host_gives_this_folder(mut sandbox) {
        sandbox.write("~/.gitconfig", OWN);
        sandbox.write("~/work", "[user]\nemail = ada@work.example\n");
        sandbox.write("~/.config/git/ignore", "planted\n");
        sandbox.write("~/.config/git/attributes", "*.dat binary\n");
        sandbox.run(&["new", "-C", "-y"]).success();
        sandbox.write("planted", "[init]\ndefaultBranch = planted\n");
        sandbox.sh("rm ~/.clause/profiles/new/Containerfile");
        sandbox.write("~/.clause/profiles/new/.gitconfig", "[user]\nemail = ada@home.example\n[push]\ndefault = nothing\n");
        let script = "git init -q; touch a.dat; git add .; git commit -qm first; git last; git branch --show-current; \
            git ls-files; git check-attr diff a.dat; git config pull.rebase; git config push.default; \
            git config user.email own@example.com; git commit -qm second --allow-empty; git last; \
            ! git config --list | grep made-up-secret";
        let outcome = sandbox.inside(&[], script);
        let expected = "Ada/ada@work.example\ntrunk\na.dat\na.dat: diff: unset\ntrue\nnothing\nAda/own@example.com";
        assert_eq!(outcome.success(), expected);
        outcome.ends(0, "left out: [ROOT]/project/planted is where a session can write");

        sandbox.project = sandbox.create_folder("../other");
        assert_eq!(sandbox.inside(&["new"], "git config user.email").success(), "ada@home.example");
        // An address that the user edits stays, and the name still follows the host.
        sandbox.write("~/.clause/profiles/new/.gitconfig", "[user]\nname = Ada\nemail = edited@example.com\n");
        sandbox.write("~/.gitconfig", OWN.replace("Ada", "Ada L"));
        let look = "echo $(git config user.name) $(git config user.email) $(git config pull.rebase)";
        assert_eq!(sandbox.inside(&["new"], look).success(), "Ada L edited@example.com true");
        sandbox.run(&["config", "set", "git.identity", "profile", "-P", "new"]).success();
        assert_eq!(sandbox.inside(&["new"], look).success(), "Ada edited@example.com");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_configuration_that_an_earlier_session_had_mounted_gives_only_plain_data() {
    let sandbox = crate::harness::Sandbox::on(crate::harness::Engine::Docker);
    let file = sandbox.write("~/dotfiles/gitconfig", "[user]\nemail = ada@home.example\n");
    sandbox.write("~/dotfiles/ignore", ".env\n");
    sandbox.sh("mkdir -p ~/.config/git; ln -s ~/dotfiles/ignore ~/.config/git/ignore");
    sandbox.write("~/key", "made-up-secret");
    sandbox.sh("ln -s dotfiles/gitconfig ~/.gitconfig");
    let plant = format!("git config -f {file:?} core.excludesFile '~/key'");
    sandbox.inside(&["--add-dir", file.parent().unwrap().to_str().unwrap()], &plant).success();
    sandbox
        .inside(&[], "! grep -r made-up-secret /etc/clause")
        .ends(0, "where a session can write");
    sandbox.sh("git config --global user.email ada@later.example; git init -q; touch .env a");
    let script = "git add -A; git ls-files; git config user.email";
    assert_eq!(sandbox.inside(&[], script).success(), "a\nada@later.example");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_new_profile_takes_no_name_from_a_file_that_a_session_wrote() {
    let sandbox = crate::harness::Sandbox::on(crate::harness::Engine::Docker);
    let includes = "[include]\npath = more\npath = ../project/planted\npath = ../project/fifo\n";
    sandbox.write("~/.gitconfig", format!("[user]\nname = Ada\n{includes}"));
    sandbox.write("~/more", "[user]\nemail = ada@home.example\n");
    sandbox.inside(&[], "git config -f planted user.name Planted").success();
    assert_eq!(sandbox.sh("git config user.name"), "Planted");
    sandbox.sh("mkfifo fifo");
    sandbox.run(&["new", "-C", "-y"]).success();
    assert_eq!(
        sandbox.read("~/.clause/profiles/new/.gitconfig").trim_end(),
        "[user]\n\tname = \"Ada\"\n\temail = \"ada@home.example\""
    );
}
