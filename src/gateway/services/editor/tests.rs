use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::SharedFiles;
use super::messages::{Delivery, MessageFilter};
use super::paths::Paths;

/// Each is, or leads to, what the container cannot see.
const UNSHARED: &[&str] = &[
    "../outside/key",
    "src/../../outside/key",
    "../project-b/key",
    "out/key",
    "out/new",
    "dangling",
    "dangling/new",
    "masked",
    "to-masked",
    "private/module.js",
    "later.pem",
    "src/later.pem",
];

struct Scene {
    root: PathBuf,
    filter: MessageFilter,
    _folder: tempfile::TempDir,
}

impl Scene {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("project");
        for file in ["src/a b.rs", "masked", "private/module.js", "../outside/key"] {
            std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            std::fs::write(root.join(file), "").unwrap();
        }
        let links = [
            ("../outside", "out"),
            ("../none", "dangling"),
            ("masked", "to-masked"),
            ("src", "in"),
        ];
        links.iter().for_each(|(target, link)| symlink(target, root.join(link)).unwrap());
        let shared = SharedFiles {
            root: root.clone(),
            workdir: "/workspace".into(),
            covered: vec!["masked".into(), "private".into()],
            hide: vec!["*.pem".into()],
        };
        let paths = Paths::new(&shared, &root, root.parent()).unwrap();
        Self { filter: MessageFilter::new(paths), root, _folder: folder }
    }

    fn host(&self, path: &str) -> String {
        format!("{}/{path}", self.root.display())
    }

    /// The arguments that the editor gets, or `None` if Claude is told no.
    fn call(&mut self, name: &str, arguments: Value) -> Option<Value> {
        let params = json!({ "name": name, "arguments": arguments });
        match self.filter.claude_sent(&json!({ "id": 1, "method": "tools/call", "params": params }))
        {
            Some(Delivery::ToEditor(call)) => Some(call["params"]["arguments"].clone()),
            Some(Delivery::ToClaude(answer)) if answer["error"].is_object() => None,
            other => panic!("{other:?}"),
        }
    }

    fn diff(&mut self, old: &str, new: &str) -> Option<Value> {
        let tab = "a ../tab\n";
        let arguments = json!({ "old_file_path": old, "new_file_path": new, "new_file_contents": "x", "tab_name": tab, "save": true });
        self.call("openDiff", arguments)
    }

    /// What Claude gets.
    fn editor_sends(&mut self, message: Value) -> Value {
        match self.filter.editor_sent(&message) {
            Some(Delivery::ToClaude(message)) => message,
            _ => Value::Null,
        }
    }

    fn answer(&mut self, texts: &[&str]) -> Value {
        let content: Vec<_> = texts.iter().map(|text| json!({ "text": text })).collect();
        self.editor_sends(json!({ "id": 1, "result": { "content": content } }))
    }
}

#[test]
fn only_known_messages_pass() {
    let mut scene = Scene::new();
    let file =
        json!({ "filePath": "/workspace/src/a b.rs", "code": "1", "tab_name": "the user's" });
    for tool in ["executeCode", "saveDocument", "openFile", "getOpenEditors", "close_tab", ""] {
        assert_eq!(scene.call(tool, file.clone()), None, "{tool}");
    }
    let batch = json!([{ "id": 1, "method": "tools/list" }]);
    for message in [batch, json!({ "method": "tools/call" }), json!({ "id": 1, "result": {} })] {
        assert_eq!(scene.filter.claude_sent(&message), None, "{message}");
    }
    let read = scene.filter.claude_sent(&json!({ "id": 1, "method": "resources/read" }));
    assert!(matches!(read, Some(Delivery::ToClaude(_))));
    assert_eq!(scene.answer(&["nobody asked"]), Value::Null);
    assert_eq!(scene.editor_sends(json!({ "method": "log_event" })), Value::Null);

    scene.filter.claude_sent(&json!({ "id": 1, "method": "tools/list" }));
    let tools = ["executeCode", "openDiff", "saveDocument"].map(|name| json!({ "name": name }));
    let listed = scene.editor_sends(json!({ "id": 1, "result": { "tools": tools } }));
    assert_eq!(listed["result"]["tools"], json!([{ "name": "openDiff" }]));

    let passes = |id: &u32| {
        let request = json!({ "id": id, "method": "tools/list" });
        matches!(scene.filter.claude_sent(&request), Some(Delivery::ToEditor(_)))
    };
    assert_eq!((0..100).filter(passes).count(), 64);
}

#[test]
fn the_editor_is_asked_only_about_files_that_the_container_sees() {
    let mut scene = Scene::new();
    let good = "/workspace/in/new/file.rs";
    let odd = ["src", "a\\..\\..\\key", "`id`", "a\nb"];
    let inside = UNSHARED.iter().chain(&odd).map(|path| format!("/workspace/{path}"));
    for path in inside.chain([scene.host("src/a b.rs"), "src".into(), "/workspace-b/a".into()]) {
        assert_eq!([scene.diff(&path, good), scene.diff(good, &path)], [None, None], "{path}");
        assert_eq!(scene.call("getDiagnostics", json!({ "uri": format!("file://{path}") })), None);
    }
    let asked = scene.call("getDiagnostics", json!({ "uri": "file:///workspace/%2e%2e/a b" }));
    assert_eq!(asked.unwrap()["uri"], format!("file://{}", scene.host("%252e%252e/a b")));
    scene.answer(&[]);

    let host = scene.host("in/new/file.rs");
    let passed = json!({ "old_file_path": host, "new_file_path": host, "new_file_contents": "x", "tab_name": "a ..tab" });
    assert_eq!(scene.diff(good, good), Some(passed));
    assert_eq!(scene.answer(&["FILE_SAVED", "edited"])["result"]["content"][1]["text"], "edited");
    scene.diff(good, good).unwrap();
    symlink("../../outside", scene.root.join("src/new")).unwrap();
    assert!(scene.answer(&["FILE_SAVED", "a key"])["error"].is_object());
    assert!(scene.call("close_tab", json!({ "tab_name": "a ../tab\n" })).is_some());
}

#[test]
fn the_editor_tells_only_of_files_that_the_container_sees() {
    let mut scene = Scene::new();
    let mut tell = |method: &str, path: &str| {
        let path = scene.host(path);
        let params = json!({ "filePath": path, "fileUrl": path, "text": "words", "lineStart": 3 });
        scene.editor_sends(json!({ "method": method, "params": params }))["params"].clone()
    };
    for path in UNSHARED {
        assert_eq!(tell("at_mentioned", path), Value::Null, "{path}");
        let selection = tell("selection_changed", path);
        assert!(selection["text"] == "" && selection["filePath"].is_null(), "{path}");
    }
    assert_eq!(
        tell("at_mentioned", "src"),
        json!({ "lineStart": 3, "filePath": "/workspace/src" })
    );
    let selection = tell("selection_changed", "src/a b.rs");
    assert_eq!(selection, json!({ "text": "words", "filePath": "/workspace/src/a b.rs" }));

    for (method, written, passed) in [
        ("at_mentioned", "project/src/a b.rs", json!("/workspace/src/a b.rs")),
        ("at_mentioned", "./project/src/", json!("/workspace/src")),
        ("at_mentioned", "project/masked", Value::Null),
        ("at_mentioned", "outside/key", Value::Null),
        ("selection_changed", "project/src/a b.rs", Value::Null),
    ] {
        let told = json!({ "method": method, "params": { "filePath": written } });
        assert_eq!(scene.editor_sends(told)["params"]["filePath"], passed, "{written}");
    }

    let problem = json!({ "message": format!("see {}", scene.host("b")), "relatedInformation": 1 });
    let file = |path: &&str| json!({ "uri": format!("file://{}", scene.host(path)), "diagnostics": [problem] });
    let files: Value = UNSHARED.iter().chain(&["m%61sked", "src/a%20b.rs"]).map(file).collect();
    let single = json!({ "filePath": scene.host("c"), "line": 2, "message": "alone" });
    scene.call("getDiagnostics", json!({})).unwrap();
    let answer = scene.answer(&[&files.to_string(), &single.to_string(), "loose words"]);
    let expected = json!([
        { "uri": "file:///workspace/src/a b.rs", "diagnostics": [{ "message": "see /workspace/b" }] },
        { "uri": "file:///workspace/c", "diagnostics": [{ "line": 2, "message": "alone" }] },
    ]);
    assert_eq!(answer["result"]["content"][0]["text"], expected.to_string());
}

#[test]
fn a_message_of_many_values_or_a_path_of_many_folders_is_not_worked_on() {
    let message = |values| json!({ "method": "ping", "params": vec![0; values] }).to_string();
    assert_eq!(super::parse(&message(1000))["method"], "ping");
    assert_eq!(super::parse(&message(super::MAX_MESSAGE_VALUES)), Value::Null);
    let passes = |folders| {
        let path = format!("/workspace/{}new", "a/".repeat(folders));
        Scene::new().diff(&path, &path).is_some()
    };
    assert!(passes(100) && !passes(3000));
}
