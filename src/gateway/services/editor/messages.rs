//! The messages that pass between Claude and an editor. Each is built anew from the fields that
//! are known, so nothing else can come with it.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::paths::Paths;

/// These are all the tools that Claude calls. None runs or saves anything.
const TOOLS: [&str; 4] = ["getDiagnostics", "openDiff", "close_tab", "closeAllDiffTabs"];
/// This bounds the unanswered requests, and also the open diffs.
const MAX_OPEN: usize = 64;
const MAX_NAME_BYTES: usize = 512;
const NOT_PASSED: &str = "clause does not pass this to the editor";
const NOT_SHARED: &str = "clause shares only the workspace's visible files with the editor";
const TOO_MANY: &str = "too many requests to the editor are open";

#[derive(Debug, PartialEq)]
pub enum Delivery {
    ToEditor(Value),
    ToClaude(Value),
}

/// What a request asked for, which decides how its answer is filtered.
enum Asked {
    Initialize,
    Tools,
    Diagnostics,
    /// It holds the file's path in the container.
    Diff(String),
    Close,
}

pub struct MessageFilter {
    paths: Paths,
    /// The unanswered requests, by the JSON of their ids.
    asked: HashMap<String, Asked>,
    /// The tabs that Claude opened. Only these can be closed by name, and none of the user's own.
    tabs: HashSet<String>,
}

impl MessageFilter {
    pub fn new(paths: Paths) -> Self {
        Self { paths, asked: HashMap::new(), tabs: HashSet::new() }
    }

    pub fn claude_sent(&mut self, message: &Value) -> Option<Delivery> {
        let (method, params) = (message["method"].as_str()?, &message["params"]);
        let Some(id) = message.get("id") else {
            let params = match method {
                "notifications/initialized" => json!({}),
                // The container's number would name some other process on the host.
                "ide_connected" => json!({ "pid": std::process::id() }),
                "notifications/cancelled" => {
                    self.asked.remove(&params["requestId"].to_string())?;
                    only(params, &["requestId"])
                }
                _ => return None,
            };
            return Some(Delivery::ToEditor(notification(method, params)));
        };
        let key = id.to_string();
        let request = match method {
            _ if !(id.is_number() || id.is_string()) || key.len() > MAX_NAME_BYTES => return None,
            _ if self.asked.len() >= MAX_OPEN || self.asked.contains_key(&key) => Err(TOO_MANY),
            "ping" => return Some(Delivery::ToClaude(answer(id, Ok(json!({}))))),
            "initialize" => Ok((Asked::Initialize, introduction(params))),
            "tools/list" => Ok((Asked::Tools, json!({}))),
            "tools/call" => self.call(params["name"].as_str().unwrap_or(""), &params["arguments"]),
            _ => Err(NOT_PASSED),
        };
        Some(match request {
            Ok((asked, params)) => {
                self.asked.insert(key, asked);
                let call =
                    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
                Delivery::ToEditor(call)
            }
            Err(reason) => Delivery::ToClaude(answer(id, Err(reason))),
        })
    }

    fn call(&mut self, tool: &str, given: &Value) -> Result<(Asked, Value), &'static str> {
        let text = |name: &str| given[name].as_str().ok_or(NOT_PASSED);
        let (asked, arguments) = match tool {
            "getDiagnostics" if given["uri"].is_null() || given["uri"] == "" => {
                (Asked::Diagnostics, json!({}))
            }
            "getDiagnostics" => {
                let uri = self.paths.uri_to_editor(text("uri")?).ok_or(NOT_SHARED)?;
                (Asked::Diagnostics, json!({ "uri": uri }))
            }
            "openDiff" => {
                let path = |name| self.paths.to_editor(text(name)?).ok_or(NOT_SHARED);
                // The name is cleaned, since an editor may make a file's name of it.
                let tab = tab_name(text("tab_name")?);
                let arguments = json!({
                    "old_file_path": path("old_file_path")?,
                    "new_file_path": path("new_file_path")?,
                    "new_file_contents": text("new_file_contents")?,
                    "tab_name": tab,
                });
                if self.tabs.len() >= MAX_OPEN {
                    return Err(TOO_MANY);
                }
                self.tabs.insert(tab);
                (Asked::Diff(text("old_file_path")?.into()), arguments)
            }
            "close_tab" => {
                let tab = self.tabs.take(&tab_name(text("tab_name")?)).ok_or("no such diff")?;
                (Asked::Close, json!({ "tab_name": tab }))
            }
            "closeAllDiffTabs" => {
                self.tabs.clear();
                (Asked::Close, json!({}))
            }
            _ => return Err(NOT_PASSED),
        };
        Ok((asked, json!({ "name": tool, "arguments": arguments })))
    }

    pub fn editor_sent(&mut self, message: &Value) -> Option<Delivery> {
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (Some("ping"), Some(id)) => Some(Delivery::ToEditor(answer(id, Ok(json!({}))))),
            (Some(_), Some(id)) => Some(Delivery::ToEditor(answer(id, Err("method not found")))),
            (Some(method), None) => {
                let params = match method {
                    "selection_changed" => self.selection(params),
                    "at_mentioned" => self.mention(params)?,
                    "notifications/tools/list_changed" => json!({}),
                    _ => return None,
                };
                Some(Delivery::ToClaude(notification(method, params)))
            }
            (None, id) => {
                let asked = self.asked.remove(&id?.to_string())?;
                // An error's own words could name any file.
                let result = message.get("result").filter(|result| result["isError"] != true);
                let result = result.ok_or("the editor could not do this");
                Some(Delivery::ToClaude(answer(id?, result.and_then(|it| self.result(asked, it)))))
            }
        }
    }

    fn result(&self, asked: Asked, result: &Value) -> Result<Value, &'static str> {
        let mut texts = items(&result["content"]).filter_map(|block| block["text"].as_str());
        Ok(match asked {
            Asked::Initialize => greeting(&result["protocolVersion"]),
            Asked::Tools => {
                let is_passed = |tool: &&Value| TOOLS.iter().any(|name| tool["name"] == *name);
                json!({ "tools": items(&result["tools"]).filter(is_passed).collect::<Vec<_>>() })
            }
            Asked::Diagnostics => content(&[&self.diagnostics(texts).to_string()]),
            // The file may have become a link while the diff was open.
            Asked::Diff(path) if self.paths.to_editor(&path).is_none() => return Err(NOT_SHARED),
            Asked::Diff(_) => match texts.next() {
                Some(saved @ "FILE_SAVED") => {
                    content(&[saved].into_iter().chain(texts.next()).collect::<Vec<_>>())
                }
                Some(verdict @ ("DIFF_REJECTED" | "TAB_CLOSED")) => content(&[verdict]),
                _ => return Err("the editor's answer is not known"),
            },
            Asked::Close => content(&["TAB_CLOSED"]),
        })
    }

    /// A selection in a file that is not shared becomes an empty one, so that Claude lets go of the
    /// selection before it.
    fn selection(&self, params: &Value) -> Value {
        let path = params["filePath"].as_str().and_then(|path| self.paths.to_container(path));
        let Some(path) = path else {
            let start = json!({ "line": 0, "character": 0 });
            return json!({ "text": "", "selection": { "start": start, "end": start, "isEmpty": true } });
        };
        about_file(path, params, &["text", "selection"])
    }

    fn mention(&self, params: &Value) -> Option<Value> {
        let path = self.paths.mention_to_container(params["filePath"].as_str()?)?;
        Some(about_file(path, params, &["lineStart", "lineEnd"]))
    }

    /// Most editors give one list of files. Some give each problem a block of its own.
    fn diagnostics<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Value {
        let problem = |problem: &Value| {
            let known = ["severity", "range", "line", "character", "source", "code"];
            let mut passed = only(problem, &known);
            passed["message"] = self.paths.text_to_container(problem["message"].as_str()?).into();
            Some(passed)
        };
        let file = |entry: Value| {
            let named = entry["uri"].as_str().or(entry["filePath"].as_str())?;
            let uri = self.paths.uri_to_container(named)?;
            let problems = items(&entry["diagnostics"]).chain([&entry]).filter_map(problem);
            Some(json!({ "uri": uri, "diagnostics": problems.collect::<Vec<_>>() }))
        };
        let entries = texts.flat_map(|text| match serde_json::from_str(text) {
            Ok(Value::Array(entries)) => entries,
            other => other.into_iter().collect(),
        });
        entries.filter_map(file).collect()
    }
}

/// What Claude is told while there is no editor.
pub fn answer_alone(message: &Value) -> Option<Value> {
    let result = match message["method"].as_str()? {
        "initialize" => Ok(greeting(&message["params"]["protocolVersion"])),
        "tools/list" => Ok(json!({ "tools": [] })),
        _ => Err("no editor has this folder open"),
    };
    Some(answer(message.get("id")?, result))
}

/// Claude is introduced with no capabilities, so that the editor asks nothing of the container.
fn introduction(params: &Value) -> Value {
    let version = |value: &Value| {
        let is_plain = |character: &char| character.is_ascii_digit() || "-.".contains(*character);
        value.as_str().unwrap_or("").chars().take(32).filter(is_plain).collect::<String>()
    };
    json!({
        "protocolVersion": version(&params["protocolVersion"]),
        "capabilities": {},
        "clientInfo": { "name": "claude-code", "version": version(&params["clientInfo"]["version"]) },
    })
}

fn greeting(version: &Value) -> Value {
    json!({
        "protocolVersion": version,
        "capabilities": { "tools": { "listChanged": true } },
        "serverInfo": { "name": "clause", "version": env!("CARGO_PKG_VERSION") },
    })
}

fn tab_name(given: &str) -> String {
    let is_plain = |character: &char| !character.is_control() && !"/\\`|".contains(*character);
    given.chars().take(MAX_NAME_BYTES).filter(is_plain).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn only(object: &Value, fields: &[&str]) -> Value {
    let field = |name: &&str| Some((name.to_string(), object.get(name)?.clone()));
    fields.iter().filter_map(field).collect::<Map<_, _>>().into()
}

fn about_file(path: String, params: &Value, fields: &[&str]) -> Value {
    let mut passed = only(params, fields);
    passed["filePath"] = path.into();
    passed
}

fn content(texts: &[&str]) -> Value {
    let blocks = texts.iter().map(|text| json!({ "type": "text", "text": text }));
    json!({ "content": blocks.collect::<Vec<_>>() })
}

fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

fn answer(id: &Value, result: Result<Value, &str>) -> Value {
    match result {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        Err(message) => {
            json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": message } })
        }
    }
}
