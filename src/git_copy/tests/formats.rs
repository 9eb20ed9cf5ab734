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
fn sha256_works_both_ways() {
    let place = Place::empty();
    place.host(&format!("git init -q --object-format=sha256; {FIRST}; git branch gone"));
    let mut bridge = place.open();
    place.inside(
        "commit c; git branch -qD gone; seq 200 | split -l1; git add .; git commit -qm many",
    );
    meet(&mut bridge);
    place.host("commit d");
    meet(&mut bridge);
    assert_eq!(place.on_both("subjects; git branch; git status -s"), "d many c first\n* main");
    place.assert_sound();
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
