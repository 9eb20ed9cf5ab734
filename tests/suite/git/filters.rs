//! The user's filters and preferences, under the git of the image.

use crate::harness::{Engine, Sandbox};

const OWN: &str = "[user]\nname = Ada\nemail = ada@home.example\n[merge]\nstat = compact\n\
    [filter \"crypt\"]\nclean = made-up-secret\nrequired = true\n\
    [filter \"strip\"]\nclean = made-up-secret\n\
    [filter \"unused\"]\nclean = made-up-secret\nrequired = true\n\
    [filter \"lfs\"]\nprocess = git-lfs filter-process\nrequired = true\n";

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_required_filter_stops_git_until_it_is_defined_inside_and_the_rest_works() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh("git init -qb main; echo plain | tee a.key a.bin");
    sandbox.write("~/.gitconfig", OWN);
    sandbox.write("~/.config/git/attributes", "*.key filter=crypt\n*.bin filter=lfs\n");
    sandbox.write(".gitattributes", "*.ipynb filter=strip\n# *.old filter=unused\n");
    let script = "set -e; git commit -qm first --allow-empty; git switch -qc side; git add a.bin
        git commit -qm second; git switch -q main; git merge -q side; git show :a.bin | head -c 7
        git config --list | grep made-up-secret || git add a.key";
    let refused = sandbox.inside(&[], script);
    assert_eq!(refused.stdout, "version", "{refused}");
    refused.ends(128, "clean filter 'crypt' failed");
    refused.ends(128, "Your git filter crypt stays on the host, so git inside refuses its files.");
    refused.ends(128, "Your git filter strip stays on the host, so git inside stores its files");
    assert_eq!(refused.stderr.matches("Your git filter").count(), 2, "{refused}");

    sandbox
        .write("~/.clause/profiles/default/.gitconfig", "[filter \"crypt\"]\nclean = tr a-z A-Z\n");
    let defined = sandbox.inside(&[], "git add a.key; git show :a.key");
    assert_eq!(defined.success(), "PLAIN");
    assert!(!defined.stderr.contains("filter crypt"), "{defined}");
}
