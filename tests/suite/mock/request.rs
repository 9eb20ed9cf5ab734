//! What a client sent.

use hyper::HeaderMap;
use hyper::http::request::Parts;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Without the query.
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    /// A body that is not JSON is kept as a string.
    pub body: Value,
}

impl Request {
    pub(super) fn new(head: Parts, body: &[u8]) -> Self {
        Self {
            method: head.method.to_string(),
            path: head.uri.path().to_owned(),
            query: head.uri.query().unwrap_or_default().to_owned(),
            headers: head.headers,
            body: serde_json::from_slice(body)
                .unwrap_or_else(|_| String::from_utf8_lossy(body).into()),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Of this or another provider.
    pub fn is_model_call(&self) -> bool {
        self.method == "POST" && !self.path.ends_with("/count_tokens")
    }

    /// A call that Claude Code makes for itself: a quota probe, a title, a suggested prompt, or
    /// auto mode's review of a tool call.
    pub fn is_side_request(&self) -> bool {
        let prompt = self.last_user_text();
        (self.body["max_tokens"] == 1 && prompt == "quota")
            || (self.tool_names().is_empty() && prompt.contains("\n</session>\n"))
            || self.system().contains("You are a security monitor")
            || prompt.contains("[SUGGESTION MODE")
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    pub fn system(&self) -> String {
        text_of(&self.body["system"])
    }

    pub fn tool_names(&self) -> Vec<&str> {
        items(&self.body["tools"]).filter_map(|tool| tool["name"].as_str()).collect()
    }

    /// Without the stand-in that Claude Code sends beside any tool.
    pub fn usable_tools(&self) -> Vec<&str> {
        self.tool_names().into_iter().filter(|name| *name != "DeferredToolPlaceholder").collect()
    }

    /// The last text that the user sent, without the reminders that Claude Code adds.
    pub fn last_user_text(&self) -> String {
        let said = self.user_contents().flat_map(texts);
        let mut said = said.filter(|text| !text.trim_start().starts_with("<system-reminder>"));
        said.next_back().unwrap_or_default().to_owned()
    }

    /// The text of each tool result in the conversation, oldest first.
    pub fn tool_results(&self) -> Vec<String> {
        (self.user_contents().flat_map(items))
            .filter(|block| block["type"] == "tool_result")
            .map(|block| text_of(&block["content"]))
            .collect()
    }

    /// The conversation's blocks of this type, oldest first.
    pub fn blocks(&self, kind: &str) -> Vec<&Value> {
        let blocks = items(&self.body["messages"]).flat_map(|message| items(&message["content"]));
        blocks.filter(|block| block["type"] == kind).collect()
    }

    /// Whether any string in the body contains this text.
    pub fn contains(&self, text: &str) -> bool {
        let quoted = Value::from(text).to_string();
        self.body.to_string().contains(&quoted[1..quoted.len() - 1])
    }

    fn user_contents(&self) -> impl DoubleEndedIterator<Item = &Value> {
        (items(&self.body["messages"]).filter(|message| message["role"] == "user"))
            .map(|message| &message["content"])
    }
}

pub(super) fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Content is a string or a list of blocks.
fn texts(content: &Value) -> impl DoubleEndedIterator<Item = &str> {
    content.as_str().into_iter().chain(items(content).filter_map(|block| block["text"].as_str()))
}

fn text_of(content: &Value) -> String {
    texts(content).collect::<Vec<_>>().join("\n")
}
