//! Repositories that git keeps in another way than the usual one.

use super::*;

/// A clone of a repository with five commits.
fn cloned(options: &str) -> Place {
    let place = Place::empty();
    place.host(&format!(
        "git init -q ../far; cd ../far; {FIRST}; for name in c d e f; do commit $name; done
         git config uploadpack.allowFilter true; git clone -q {options} file://$PWD ../work"
    ));
    place
}

#[test]
fn reftables_and_sha256_work_both_ways() {
    for options in [
        "--ref-format=reftable",
        "--object-format=sha256",
        "--ref-format=reftable --object-format=sha256",
    ] {
        let place = Place::empty();
        place.host(&format!(
            "git init -q {options}; {FIRST}; git branch gone; echo x >>a; git stash -q
             seq 400 | sed 's,.*,create refs/heads/many/& HEAD,' | git update-ref --stdin"
        ));
        let mut bridge = place.open();
        place.inside("commit c; git tag -am v1 v1; git branch -qD gone; git stash pop -q; git stash -q; git switch -qc new");
        meet(&mut bridge);
        place.host("commit d; git pack-refs --all");
        meet(&mut bridge);
        let view = "subjects; git describe --abbrev=0; git branch --show-current; git branch | wc -l
            git stash list | wc -l; git reflog --format=%gs main; git reflog --format=%gs clause/dropped | grep deleted";
        let expected = "d c first\nv1\nnew\n402\n1\ncommit: c\ncommit (initial): first\ndeleted refs/heads/gone";
        assert_eq!(place.on_both(view), expected, "{options}");
        place.assert_sound();
    }
}

#[test]
fn a_shallow_clone_can_be_deepened_from_either_side() {
    let place = cloned("--depth 1");
    let mut bridge = place.open();
    for (is_inside, step, count) in [
        (true, "commit g", "2"),
        (true, "git fetch -q --deepen 1", "3"),
        (false, "git fetch -q --deepen 1", "4"),
        (true, "git fetch -q --unshallow", "6"),
    ] {
        place.run(is_inside.then(|| place.copy("own")).as_deref(), step);
        meet(&mut bridge);
        assert_eq!(place.on_both("git rev-list --count HEAD"), count, "{step}");
    }
    place.inside("commit h; git rev-parse HEAD HEAD~2 >$GIT_DIR/shallow");
    meet(&mut bridge);
    assert_eq!(
        place.host("git rev-list --count HEAD; git rev-parse --is-shallow-repository"),
        "7\nfalse"
    );
    place.assert_sound();
}

#[test]
fn a_partial_and_sparse_clone_takes_commits_whose_other_files_it_lacks() {
    let place = cloned("--filter=blob:none --sparse");
    place.host("git config advice.sparseIndexExpanded false; git sparse-checkout set --sparse-index elsewhere; cd ../far; echo far >src/new; git add .; git commit -qm far");
    let mut bridge = place.open_with(place.guard("own"));
    place.inside("git pull -q; commit g");
    meet(&mut bridge);
    assert_eq!(
        place.on_both("subjects -2; git status -s; git ls-files --sparse src"),
        "g far\nsrc/"
    );
    assert_eq!(place.host("git show HEAD:src/new"), "far");
    place.assert_sound();
}

#[test]
fn a_clone_that_borrows_its_objects_is_given_only_the_new_ones() {
    let place = Place::empty();
    place.host(&format!("git init -q ../far; cd ../far; {FIRST}; git clone -q --shared . ../work"));
    let mut bridge = place.open();
    place.inside("commit c");
    meet(&mut bridge);
    assert_eq!(place.host("subjects; git count-objects | cut -d' ' -f1"), "c first\n3");
}
