//! The user's filters and preferences, under the git of the image.

use crate::harness::{Engine, Sandbox, on_both_engines};

const OWN: &str = "[user]\nname = Ada\nemail = ada@home.example\n[merge]\nstat = compact\n\
    [filter \"crypt\"]\nclean = made-up-secret\nrequired = true\n\
    [filter \"strip\"]\nclean = made-up-secret\n\
    [filter \"unused\"]\nclean = made-up-secret\nrequired = true\n\
    [filter \"lfs\"]\nprocess = git-lfs filter-process\nrequired = true\n";

on_both_engines! {
    fn a_filter_stops_git_until_it_is_defined_inside_and_the_rest_works(sandbox) {
        sandbox.write("notes/deep/.gitattributes", "*.ipynb filter=strip\n# *.old filter=unused\n");
        sandbox.sh("git init -qb main; git add notes; echo plain | tee a.key a.bin notes/deep/a.ipynb");
        sandbox.write("~/.gitconfig", OWN);
        sandbox.write("~/.config/git/attributes", "*.key filter=crypt\n*.bin filter=lfs\n");
        let script = "set -e; git lfs install >&2; git commit -qm first; git switch -qc side; git add a.bin
            git commit -qm second; git switch -q main; git merge -q side; git show :a.bin | head -c 7
            git config --list | grep made-up-secret || git add notes || git add a.key";
        let refused = sandbox.inside(&[], script);
        assert_eq!(refused.stdout, "version", "{refused}");
        for name in ["crypt", "strip"] {
            refused.ends(128, &format!("clean filter '{name}' failed"));
            refused.ends(128, &format!("Your git filter {name} stays on the host, so git inside refuses"));
        }
        assert_eq!(refused.stderr.matches("git inside refuses").count(), 2, "{refused}");

        let in_the_image = "sudo git config --system filter.strip.clean rev; git hash-object -w notes/*/a.* | xargs git show";
        assert_eq!(sandbox.inside(&[], in_the_image).success(), "nialp");

        let own = "[filter \"crypt\"]\nclean = tr a-z A-Z\n[filter \"strip\"]\nclean = cat\n";
        sandbox.write("~/.clause/profiles/default/.gitconfig", own);
        let defined = sandbox.inside(&[], "git add .; git show :a.key :notes/deep/a.ipynb");
        assert_eq!(defined.success(), "PLAIN\nplain");
        assert!(!defined.stderr.contains("Your git filter"), "{defined}");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_session_that_takes_nothing_else_from_the_hosts_git_still_stores_nothing_unfiltered() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh("git init -q; echo plain >a.ipynb");
    sandbox.write("~/.config/git/attributes", "*.ipynb filter=strip\n");
    sandbox.write("~/.gitconfig", OWN);
    sandbox.configure("git.identity = 'profile'");
    let refused = sandbox.inside(&[], "git add a.ipynb");
    refused.ends(128, "clean filter 'strip' failed");
    refused.ends(128, "this file's filter is set up only on the host");
    refused.ends(128, "Your git filter strip stays on the host");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn an_image_without_git_lfs_is_named_where_the_project_uses_it() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.write("~/.gitconfig", OWN);
    let launch = || sandbox.inside(&["--image", crate::image::other_images::DEBIAN], "true");
    let unused = launch();
    unused.success();
    assert!(!unused.stderr.contains("git-lfs"), "{unused}");
    sandbox.write(".gitattributes", "*.bin filter=lfs\n");
    launch().ends(0, "The image has no git-lfs, so git inside refuses to store LFS files.");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_clone_in_a_folder_of_clones_stores_nothing_without_its_own_filter() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh("git init -q work/notes; cd work/notes; git config filter.own.clean made-up-program
         echo '*.ipynb filter=own' >.gitattributes; echo output >a.ipynb");
    let refused = sandbox.inside(&[], "cd work/notes; git add .gitattributes && git add a.ipynb");
    refused.ends(128, "clean filter 'own' failed");
    assert_eq!(sandbox.sh("git -C work/notes ls-files"), ".gitattributes");
}
