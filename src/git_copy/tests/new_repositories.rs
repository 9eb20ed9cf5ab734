//! What is set aside when a session ends.

use super::*;

fn after_session(place: &Place, script: &str) -> Vec<String> {
    let bridge = place.open();
    place.host(script);
    let shown = |(path, keys): (PathBuf, Vec<String>)| {
        format!("{} {}", path.strip_prefix(place.root()).unwrap().display(), keys.join(" "))
            .trim()
            .into()
    };
    let mut done = Vec::from_iter(bridge.finish().into_iter().map(shown));
    done.sort();
    done
}

#[test]
fn an_ordinary_clone_is_left_as_it_is() {
    let place = Place::new("git init -q ../lib; (cd ../lib; commit x)");
    let script = "git clone -q . clone; cd clone; git submodule add -q $HOME/lib 2>/dev/null; git worktree add -q ../tree
        for folder in . lib; do git -C $folder remote set-url origin https://example.com/a; done
        git config submodule.lib.url https://example.com/b; git config user.name Other";
    assert_eq!(after_session(&place, script), [""; 0]);
}

#[test]
fn whatever_would_run_is_set_aside_wherever_it_hides() {
    let place = Place::new("");
    let script = r#"arm() { git init -q $1; git -C $1 config core.fsmonitor "$(trap_for $(basename $1))"; }
        arm node_modules/deep; arm closed/inner; chmod 111 closed
        git init -q hooked; trap_for hook >hooked/.git/hooks/pre-push; chmod 555 hooked/.git/hooks
        git init -q --bare bare; git -C bare config core.pager x; git -C bare config remote.origin.url 'ext::x'
        git init -q common; echo ../../bare >common/.git/commondir
        git init -q linked; rm linked/.git/config; ln -s ../../a linked/.git/config
        arm headless; rm headless/.git/HEAD; git init -q back; git -C back config --file .git/config.worktree core.pager x
        ln -s config back/.git/config.worktree.set-aside; ln -s . back/.git/hooks.set-aside; echo '[core] pager = x' >back/.git/hooks/config
        mkdir blank; ln -s $HOME/state/own/copy 'blank/g '; echo 'gitdir: g ' >blank/.git
        mkdir pointer link; echo "gitdir: $HOME/state/own/copy" >pointer/.git; ln -s ../bare link/.git"#;
    let expected = [
        "back/.git/config.worktree core.pager",
        "back/.git/hooks/config",
        "bare/config core.pager remote.origin.url",
        "blank/.git",
        "closed/inner/.git/config core.fsmonitor",
        "common/.git/commondir",
        "headless/.git/config core.fsmonitor",
        "hooked/.git/hooks/pre-push",
        "link/.git",
        "linked/.git/config",
        "node_modules/deep/.git/config core.fsmonitor",
        "pointer/.git",
    ];
    assert_eq!(after_session(&place, script), expected);
    place.host("git -C node_modules/deep status; git -C closed/inner status; ! grep pager back/.git/config");
    place.assert_nothing_ran();
}

#[test]
fn what_was_set_aside_works_inside_in_the_next_session() {
    let place = Place::empty();
    let bridge =
        place.open_with(GitGuard { copies: Vec::new(), pinned: Vec::new(), ..place.guard("own") });
    place.host("git init -q; git config alias.mine '!echo mine'; echo 'echo hook' >.git/hooks/pre-commit; chmod +x .git/hooks/*");
    assert_eq!(bridge.finish().len(), 2);
    place.open();
    assert_eq!(place.inside("git mine; commit a 2>&1"), "mine\nhook");
    assert_eq!(place.host("commit b 2>&1; ! git mine 2>/dev/null"), "");
}
