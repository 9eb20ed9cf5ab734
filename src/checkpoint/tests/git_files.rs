//! The readers of git's files, against git itself.

use super::*;
use crate::checkpoint::git::{config, index, refs};
use crate::checkpoint::limits::MAX_TEXT;

#[test]
fn every_index_version_lists_what_git_lists() {
    for hash in ["sha1", "sha256"] {
        let project = Project::new(&format!(
            "git init -q --object-format={hash}; long=$(printf %0200d 0); mkdir $long
             touch a ab 'c d' $long/x $long/y; git add ."
        ));
        for change in [":", ": > later; git add -N later", "git update-index --index-version 4"] {
            let listed = project.run(&format!("{change}; git ls-files"));
            let bytes = fs::read(project.root.join(".git/index")).unwrap();
            let paths: Vec<_> =
                index::parse(&bytes).unwrap().into_iter().map(|entry| entry.path).collect();
            assert_eq!(paths.join(&b'\n'), listed.as_bytes());
            assert_eq!(index::parse(&bytes[..100]), None);
        }
    }
}

#[test]
fn a_config_reads_as_git_reads_it() {
    let project = Project::new("");
    let text = "\u{feff}# comment\r\n[Core] FsMonitor = \"a ; b\" c ; comment\r\n\tbare\r\n\
                [remote \"Odd \\\"name\\\"\"]\nurl = one \\\n  two\\t  \n[old.Style][a]b=\n c = \\\\\n[d]e=f";
    fs::write(project.root.join("config"), text).unwrap();
    let settings = config::parse(&crate::text::decode(text.as_bytes())).unwrap();
    let lines: Vec<_> =
        settings.iter().map(|setting| format!("{}={}", setting.key, setting.value)).collect();
    assert_eq!(
        lines.join("\n"),
        project.run("git config -f config -l").replace("core.bare", "core.bare=true")
    );
    for broken in ["[core", "[a]\nb = \"open", "[a]\nb = \\q", "[a]\n1b = c"] {
        assert_eq!(config::parse(broken), None, "{broken}");
    }
}

#[test]
fn packed_refs_are_read_whatever_their_size() {
    let project = Project::new("mkdir .git");
    let id = "1".repeat(40);
    let packed = format!(
        "# {}\n{id} refs/heads/main\n1234 refs/heads/short\n",
        "x".repeat(MAX_TEXT as usize)
    );
    fs::write(project.root.join(".git/packed-refs"), packed).unwrap();
    let _recording = project.begin();
    let store = &project.checkpoints.store;
    let tree = store.load_cache().unwrap();
    assert_eq!(
        refs::read(store, &tree, &project.root.join(".git")).unwrap(),
        [("refs/heads/main".into(), id.into_bytes())].into()
    );
}
