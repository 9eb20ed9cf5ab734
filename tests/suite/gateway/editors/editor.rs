//! A stand-in for an editor's plugin. No real one was found in a package registry.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::broadcast;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{Request, Response};

use crate::harness::{Sandbox, wait_until};

pub const TOKEN: &str = "made-up-editor-token";
const TOOLS: [&str; 6] =
    ["getDiagnostics", "openDiff", "close_tab", "closeAllDiffTabs", "executeCode", "saveDocument"];

/// It quits when dropped.
pub struct Editor {
    received: Arc<Mutex<Vec<Value>>>,
    outgoing: broadcast::Sender<Value>,
    lock: PathBuf,
    _runtime: Runtime,
}

impl Editor {
    /// With the project open. It has a problem in `a.txt`, in `.env` and outside the project, and
    /// its user adds a line to every diff and accepts it.
    pub fn start(sandbox: &Sandbox, name: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let (received, outgoing) = (Arc::new(Mutex::default()), broadcast::Sender::new(16));
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (project, log, sender) = (sandbox.project.clone(), received.clone(), outgoing.clone());
        runtime.spawn(async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(serve(socket, project.clone(), log.clone(), sender.subscribe()));
            }
        });
        let lock = json!({ "workspaceFolders": [sandbox.project], "ideName": name, "transport": "ws", "authToken": TOKEN });
        let lock = sandbox.write(format!("~/.claude/ide/{port}.lock"), lock.to_string());
        Self { received, outgoing, lock, _runtime: runtime }
    }

    pub fn wait_for_claude(&self) {
        let listed = |message: &Value| message["method"] == "tools/list";
        wait_until("Claude connects", || self.received.lock().unwrap().iter().any(listed));
    }

    /// The arguments of each call of a tool.
    pub fn calls(&self, tool: &str) -> Vec<Value> {
        let received = self.received.lock().unwrap();
        let calls = received.iter().filter(|message| message["params"]["name"] == tool);
        calls.map(|call| call["params"]["arguments"].clone()).collect()
    }

    pub fn tell(&self, method: &str, params: Value) {
        self.outgoing.send(json!({ "jsonrpc": "2.0", "method": method, "params": params })).ok();
    }

    pub fn select(&self, file: &Path, text: &str) {
        let at = |line| json!({ "line": line, "character": 1 });
        let selection = json!({ "start": at(0), "end": at(text.lines().count() - 1) });
        self.tell(
            "selection_changed",
            json!({ "filePath": file, "text": text, "selection": selection }),
        );
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        std::fs::remove_file(&self.lock).ok();
    }
}

async fn serve(
    socket: tokio::net::TcpStream,
    project: PathBuf,
    received: Arc<Mutex<Vec<Value>>>,
    mut outgoing: broadcast::Receiver<Value>,
) -> Option<()> {
    #[allow(clippy::result_large_err, reason = "the library sets the type")]
    let check = |request: &Request, mut response: Response| {
        assert_eq!(request.headers()["x-claude-code-ide-authorization"], TOKEN);
        response.headers_mut().insert("sec-websocket-protocol", "mcp".parse().unwrap());
        Ok(response)
    };
    let mut socket = tokio_tungstenite::accept_hdr_async(socket, check).await.ok()?;
    loop {
        let reply = tokio::select! {
            message = outgoing.recv() => message.ok()?,
            frame = socket.next() => {
                let message: Value = serde_json::from_str(frame?.ok()?.to_text().ok()?).ok()?;
                received.lock().unwrap().push(message.clone());
                let Some(id) = message.get("id") else { continue };
                json!({ "jsonrpc": "2.0", "id": id, "result": result(&message, &project) })
            }
        };
        socket.send(Message::text(reply.to_string())).await.ok()?;
    }
}

fn result(request: &Value, project: &Path) -> Value {
    let params = &request["params"];
    let texts = match (request["method"].as_str().unwrap(), params["name"].as_str()) {
        ("initialize", _) => return json!({ "protocolVersion": params["protocolVersion"] }),
        ("tools/list", _) => {
            let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
            return json!({ "tools": TOOLS.map(tool) });
        }
        (_, Some("getDiagnostics")) => {
            let start = json!({ "line": 0, "character": 0 });
            let file = |(path, message): (PathBuf, &str)| {
                let problem = json!({ "message": message, "severity": "Error", "range": { "start": start, "end": start } });
                json!({ "uri": format!("file://{}", path.display()), "diagnostics": [problem] })
            };
            let files = [
                (project.join("a.txt"), "a visible problem"),
                (project.join(".env"), "unshared problem"),
                (project.with_file_name("other.txt"), "unshared problem"),
            ];
            vec![json!(files.map(file)).to_string()]
        }
        (_, Some("openDiff")) => {
            let proposed = params["arguments"]["new_file_contents"].as_str().unwrap();
            vec!["FILE_SAVED".into(), format!("{proposed}from the editor\n")]
        }
        _ => vec!["TAB_CLOSED".into()],
    };
    let block = |text| json!({ "type": "text", "text": text });
    json!({ "content": texts.into_iter().map(block).collect::<Vec<_>>() })
}
