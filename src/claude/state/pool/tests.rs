use serde_json::json;

use super::*;
use crate::claude_names::STATE_FILE;

#[test]
fn a_project_keeps_its_own_and_gains_the_rest_whether_copied_or_moved() {
    for how in [Transfer::Copy, Transfer::Move] {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let write = |name: &str, text: &str| {
            std::fs::create_dir_all(path(name).parent().unwrap()).unwrap();
            std::fs::write(path(name), text).unwrap();
        };
        let read = |name: &str| std::fs::read_to_string(path(name)).unwrap();
        let pooled = json!({ "mcpServers": { "a": { "command": "old", "args": ["x"] }, "b": {} },
                "disabledMcpServers": ["c"], "hasTrustDialogAccepted": true });
        let own = json!({ "mcpServers": { "a": { "command": "own" } },
                "disabledMcpServers": [], "hasTrustDialogAccepted": false });
        let projects =
            json!({ "/workspace": pooled, "/workspace/sub": {}, "/workspaces": {}, "/app": own });
        write(STATE_FILE, &json!({ "projects": projects }).to_string());
        write(INSTALLED, r#"{"plugins":{"p":[{"projectPath":"/workspace"},{"scope":"user"}]}}"#);
        write("projects/-workspace/1.jsonl", "pooled");
        write("projects/-workspace/2.jsonl", "pooled");
        write("projects/-workspace/memory/MEMORY.md", "both\npooled\n");
        write("projects/app/2.jsonl", "own");
        write("projects/app/memory/MEMORY.md", "own\nboth");
        let conversation = std::fs::File::open(path("projects/-workspace/1.jsonl")).unwrap();
        conversation.set_modified(std::time::UNIX_EPOCH).unwrap();
        std::os::unix::fs::symlink(path(STATE_FILE), path("projects/-workspace/link")).unwrap();

        let heir = Heir { workdir: "/app".into(), history: "app".into() };
        assert_eq!(
            PoolContents::read(folder.path(), &heir).unwrap().describe(),
            "2 conversations, memory, local MCP servers (a, b), choices of tools and plugins"
        );
        transfer(folder.path(), &heir, how).unwrap();
        let config: Value = serde_json::from_str(&read(STATE_FILE)).unwrap();
        let merged = json!({ "mcpServers": { "a": { "command": "own" }, "b": {} },
                "disabledMcpServers": ["c"], "hasTrustDialogAccepted": true });
        assert_eq!(config["projects"]["/app"], merged);
        let has = |key: &str| config["projects"].get(key).is_some();
        assert!(has("/app/sub") && has("/workspaces") && !has("/apps"));
        assert!(read(INSTALLED).contains("/app"));
        let kept = [has("/workspace"), path("projects/-workspace/1.jsonl").exists()];
        assert_eq!(kept, [how == Transfer::Copy; 2]);
        let own = ["1.jsonl", "2.jsonl", "memory/MEMORY.md"]
            .map(|name| read(&format!("projects/app/{name}")));
        assert_eq!(own, ["pooled", "own", "own\nboth\npooled\n"]);
        let time = path("projects/app/1.jsonl").metadata().unwrap().modified().unwrap();
        assert_eq!(time, std::time::UNIX_EPOCH);
        assert!(!path("projects/app/link").symlink_metadata().is_ok_and(|it| it.is_file()));
    }
}
