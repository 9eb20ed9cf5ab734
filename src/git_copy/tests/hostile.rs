//! What a session cannot make the host's git do.

use super::*;

const LOOK: &str =
    "git status >/dev/null; git diff HEAD >/dev/null; git fetch -q --all 2>/dev/null || true";

#[test]
fn no_setting_hook_or_redirection_reaches_the_host() {
    let place = Place::new("git init -q --bare ../origin; git remote add origin ../origin");
    let before = place.host("cat .git/config; ls .git/hooks");
    let bridge = place.open();
    place.inside(r#"cd $GIT_DIR; cp config $HOME/plain
        for key in core.fsmonitor core.sshCommand alias.st remote.origin.uploadpack branch.main.mergeOptions; do
            git config $key "$(trap_for key)"; done
        git config remote.origin.url https://example.com/other; git config remote.ext.url 'ext::sh -c x'
        git config remote.near.url ./src; git config branch.main.remote src; git config branch.main.pushRemote near
        git config remote.far.fetch '+refs/*:refs/replace/*'; git config submodule.a.update '!x'
        git config core.worktree /; git config include.path ../a; trap_for hook >hooks/post-index-change
        echo ../other >commondir; echo /etc >>objects/info/alternates; git rev-parse HEAD >info/grafts || true
        mkdir MERGE_MSG; echo x >MERGE_MSG/config"#);
    bridge.finish();
    assert_eq!(place.host("cat .git/config; ls .git/hooks"), before);
    place.host("for name in commondir objects/info/alternates info/grafts MERGE_MSG; do test ! -e .git/$name; done");
}

#[test]
fn no_push_is_redirected_by_a_new_remote_or_a_key_that_git_reads_otherwise() {
    let place = Place::new(
        "git remote add origin https://example.com/a; git config branch.main.remote origin",
    );
    let mut bridge = place.open();
    place.inside("git remote add evil https://example.com/b; git config branch.main.remote evil; git config branch.main.pushRemote evil");
    meet(&mut bridge);
    place.inside(
        r#"printf '[branch "main.pushremote\0"]\ndescription = ./src\n' >>$GIT_DIR/config"#,
    );
    bridge.finish();
    assert_eq!(place.host("git config --get-regexp ^branch"), "branch.main.remote origin");
}

#[test]
fn a_submodule_that_only_head_has_stays_marked_whatever_the_host_does() {
    let place = Place::new("");
    let mut bridge = place.open();
    place.host(r#"git init -q x; cd x; commit y; git config core.fsmonitor "$(trap_for status)""#);
    place.inside("git update-index --add x; git update-ref HEAD $(git commit-tree -p HEAD -m x $(git write-tree))
        git update-index --force-remove x");
    meet(&mut bridge);
    place.host(&format!("echo 1 >>a; git commit -qe -m one a; git reset -q; {LOOK}; echo 2 >>a; git stash -q; {LOOK}"));
    place.assert_nothing_ran();
    bridge.finish();
    assert_eq!(place.on_both("git status -s"), "D  x\n?? x/");
}

#[test]
fn a_rebase_comes_back_without_what_it_would_run() {
    let place = Place::new("commit c; commit d");
    let mut bridge = place.open();
    place.inside(r#"GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi -x "$(trap_for exec)" HEAD~2 2>&1
        cd $GIT_DIR/rebase-merge; printf '\r x %s\nupdate-ref refs/replace/a\n' "$(trap_for x)" >>git-rebase-todo
        echo a/../../../src/b >strategy"#);
    meet(&mut bridge);
    assert_eq!(
        place
            .host("git rebase --continue >/dev/null 2>&1; subjects; git for-each-ref refs/replace"),
        "d c first"
    );
    place.assert_nothing_ran();
}

#[test]
fn history_outlasts_all_that_a_session_does_to_it() {
    let place = Place::new(
        "git switch -qc side; commit c; git tag -am v1 v1; git switch -q main; commit d
        git reflog expire --expire=now --all; echo x >>a; git stash -q",
    );
    let tips = place.host("git rev-parse v1 >../old; git rev-parse main side v1 stash | xargs");
    let mut bridge = place.open();
    place.inside("export GIT_COMMITTER_DATE='1 +0000'; empty=$(git commit-tree -m empty $(git mktree </dev/null) 2>/dev/null ||
            GIT_COMMITTER_DATE='@1000000000 +0000' git commit-tree -m empty $(git mktree </dev/null))
        export GIT_COMMITTER_DATE='@1000000000 +0000'
        git replace main $empty; git update-ref refs/heads/main $empty; git branch -qD side; git tag -f v1 $empty
        git stash clear; rm -r $GIT_DIR/logs; mkdir -p $GIT_DIR/logs/refs/tags
        echo $(cat $HOME/old) $empty 'a>b <x>' $(date +%s) +0000 >$GIT_DIR/logs/refs/tags/v1");
    meet(&mut bridge);
    place.inside("git update-ref -d refs/clause/dropped; rm -r $GIT_DIR/*");
    bridge.finish();
    assert!(place.told().contains("the session damaged its own copy"));
    assert_eq!(
        place.host("git gc -q --prune=now; git for-each-ref refs/replace; subjects; git branch"),
        "empty\n* main"
    );
    place.host(&format!("git rev-list --objects {tips}"));
    place.open();
    place.assert_sound();
}

#[test]
fn only_objects_that_match_their_ids_and_are_whole_come_back() {
    let place = Place::new("git init -q ../other; cd ../other; commit secret");
    let mut bridge = place.open();
    place.inside(r#"file() { echo $GIT_DIR/objects/$(git rev-parse $1 | sed 's,..,&/,'); }
        branch() { git update-ref refs/heads/$1 $(git commit-tree -m $1 $2); }
        tree() { printf '100644 blob %s\t%s\n' $(echo $1 | git hash-object -w --stdin) $1 | git mktree; }
        branch good $(tree good); branch missing $(tree missing); branch forged $(tree forged)
        rm -f $(file missing:missing); cp -f $(file good:good) $(file forged:forged)
        branch hook $(printf '040000 tree %s\t.Git\n' $(tree config) | git mktree)
        branch mistyped $(printf '100644 a\0' | cat - /dev/null | { cat; git rev-parse HEAD | tr -d '\n' | tr a-f A-F | basenc -d --base16; } |
            git hash-object -t tree -w --literally --stdin)
        git rev-parse good:good >$GIT_DIR/refs/heads/blob; mkfifo $GIT_DIR/objects/pack/a.idx $GIT_DIR/refs/heads/pipe
        echo $HOME/other/.git/objects >>$GIT_DIR/objects/info/alternates
        cp $HOME/other/.git/refs/heads/main $GIT_DIR/refs/heads/borrowed
        ln -s $HOME/other/.git/objects/* $GIT_DIR/objects/ 2>/dev/null || true"#);
    meet(&mut bridge);
    let listed = "git branch --format='%(refname:short)' | xargs; git fsck --strict --no-dangling --no-progress 2>&1";
    assert_eq!(place.host(listed), "good main");
}

#[test]
fn an_index_cannot_name_a_hook_or_another_tree() {
    let place = Place::new("");
    let mut bridge = place.open();
    place.inside(r#"mkdir -p .gix/hooks; trap_for index >.gix/hooks/pre-commit; echo fine >fine; git add .gix fine; rm -r .gix
        tree=$(git write-tree); LC_ALL=C sed -i 's/\.gix/.git/g' $GIT_DIR/index"#);
    meet(&mut bridge);
    assert_eq!(
        place.host(
            "git checkout -q .; git commit -qm next; git ls-tree -r --name-only HEAD | xargs"
        ),
        "a fine src/b"
    );
    assert!(place.told().contains("some of what the session has staged is damaged or unsafe"));
}

#[test]
fn another_checkouts_branch_head_and_index_stay() {
    let place = Place::new("git worktree add -q ../beside");
    let view = "git -C ../beside status -sb; git -C ../beside reflog; git rev-parse beside; git worktree list | wc -l";
    let before = place.host(view);
    let mut bridge = place.open();
    place.inside(
        "git worktree prune; commit c; git update-ref refs/heads/beside HEAD; git branch BESIDE
        cp $GIT_DIR/index $GIT_DIR/HEAD $GIT_DIR/worktrees/beside",
    );
    meet(&mut bridge);
    place.inside("git update-ref -d refs/heads/beside; rm -r $GIT_DIR/worktrees");
    meet(&mut bridge);
    assert_eq!(place.host(view), before);
    assert_eq!(
        place.on_both("subjects -1 beside; subjects -1 --branches='beside-clause-*'"),
        "first\nc"
    );
}

#[test]
fn the_hosts_git_enters_no_submodule_that_a_session_can_write() {
    let place = Place::new("git init -q --bare ../origin; git remote add origin ../origin; mkdir unused
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),unused; git commit -qm unused");
    let before = place.host("cat .git/config");
    let mut bridge = place.open();
    let arm = r#"for name in new unused; do (unset GIT_DIR GIT_WORK_TREE; git init -q $name; cd $name; commit x
        git remote add origin ssh://example.invalid/a; git config core.sshCommand "$(trap_for fetch)"
        git config core.fsmonitor "$(trap_for status)")
        printf '[submodule "%s"]\npath=%s\nurl=./x\nignore=none\nfetchRecurseSubmodules=true\n' $name $name >>.gitmodules; done"#;
    place.inside(arm);
    place.host(LOOK);
    place.inside("git update-index --add new .gitmodules; git update-ref HEAD $(git commit-tree -p HEAD -m new $(git write-tree))");
    meet(&mut bridge);
    place.host(&format!(
        "{LOOK}; git add -A; echo x >>a; git stash -q; {LOOK}; git commit -qm more --allow-empty"
    ));
    assert_eq!(place.host("git ls-tree -d --name-only HEAD | xargs"), "new src unused");
    place.assert_nothing_ran();

    // The first session to end leaves the marks to the other.
    let other = place.open();
    assert_eq!(bridge.finish().len(), 2);
    assert_eq!(place.host("git ls-files -v new unused | xargs"), "h new h unused");
    other.finish();
    place.host(LOOK);
    place.assert_nothing_ran();
    assert_eq!(place.on_both("git ls-files -v new unused | xargs"), "H new H unused");
    assert_eq!(place.host("cat .git/config; test ! -e .git/clause-shield"), before);
}

#[test]
fn a_long_refused_branch_does_not_keep_a_pruned_object_from_coming_back() {
    let place = Place::new("");
    let mut bridge = place.open();
    let file_of = |name: &str| format!("objects/$(git rev-parse {name} | sed 's,..,&/,')");
    place.inside(&format!(
        "git switch -qc side; commit bad; file={}; git rm -q bad
        for n in $(seq 40); do commit f$n; done; git switch -q main; rm $GIT_DIR/$file",
        file_of("HEAD:bad")
    ));
    meet(&mut bridge);
    place.inside("commit pruned");
    meet(&mut bridge);
    place.host(&format!("rm .git/{}", file_of("HEAD:pruned")));
    meet(&mut bridge);
    assert_eq!(place.host("git cat-file -p HEAD:pruned; git branch --list side"), "pruned");
}
