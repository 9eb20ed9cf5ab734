//! A store as the first release wrote it. The fixture is never regenerated.

use serde_json::json;

use super::*;
use crate::checkpoint::Look;

#[test]
fn a_store_of_format_1_opens() {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/src/checkpoint/tests/format-1");
    let project = Project::new("");
    let copy = project.base.join("old");
    assert!(Command::new("cp").arg("-R").arg(fixture).arg(&copy).status().unwrap().success());
    let scope = CheckpointScope { root: "/project".into(), ..CheckpointScope::default() };
    let checkpoints = Checkpoints::open(&copy, None, scope).unwrap();
    assert_eq!(
        json!(checkpoints.list().unwrap()),
        json!([{
            "id": 1,
            "label": "launch",
            "started": "2026-01-02T03:04:05Z",
            "files_changed": 4,
            "interrupted": false,
            "undoes": null,
            "damaged": false,
        }])
    );
    let turns = checkpoints.turns(crate::checkpoint::WhichSession::Checkpoint(1)).unwrap();
    assert_eq!(Vec::from_iter(turns.iter().map(|turn| turn.size())), ["4 files +2 -1"]);
    let diff = checkpoints.diff(None, &[]).unwrap();
    assert_eq!(
        diff.stat(false),
        "A link   +1 -0\nA pipe   +0 -0\nM run    +0 -0\nM src/a  +1 -1\n4 files changed, +2 -1\n\
         Changed but not covered: build (ignored by git), large (too large)\n"
    );
    assert_eq!(
        String::from_utf8(diff.patch(Look::Exact)).unwrap(),
        "diff --git a/link b/link\nnew file mode 120000\n--- /dev/null\n+++ b/link\n\
         @@ -0,0 +1 @@\n+run\n\\ No newline at end of file\n\
         diff --git a/run b/run\nold mode 100644\nnew mode 100755\n\
         diff --git a/src/a b/src/a\n--- a/src/a\n+++ b/src/a\n@@ -1 +1 @@\n-one\n+two\n"
    );
}

#[test]
fn a_store_of_another_format_is_refused() {
    let project = Project::new("echo 2 > ../store/format");
    let error = Checkpoints::open(&project.base.join("store"), None, CheckpointScope::default())
        .unwrap_err();
    assert!(error.message.ends_with("have an unknown format"));
}
