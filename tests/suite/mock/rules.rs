//! What the real API refuses with a 400, where clause has a say in the request.

use std::collections::HashSet;

use serde_json::Value;

use super::request::{Request, items};
use super::thinking;

pub fn broken_by(request: &Request) -> Option<&'static str> {
    if !request.path.ends_with("/v1/messages") {
        return None;
    }
    let (body, names) = (&request.body, request.tool_names());
    let budget = body["thinking"]["budget_tokens"].as_u64();
    let turns: Vec<_> = items(&body["messages"]).filter(|turn| turn["role"] != "system").collect();
    let call_ids: Vec<_> = turns.iter().flat_map(|turn| ids(turn, "tool_use", "id")).collect();
    let answered = |pair: &[&Value]| {
        let set = |turn, kind, key| ids(turn, kind, key).collect::<HashSet<_>>();
        set(pair[0], "tool_use", "id") == set(pair[1], "tool_result", "tool_use_id")
    };
    let combined = |tool: &Value| {
        ["oneOf", "allOf", "anyOf"].iter().any(|key| tool["input_schema"].get(key).is_some())
    };
    let rules = [
        (
            budget.is_some() && budget >= body["max_tokens"].as_u64(),
            "`max_tokens` must be greater than `thinking.budget_tokens`",
        ),
        (budget.is_some_and(|tokens| tokens < 1024), "`budget_tokens` must be at least 1024"),
        (!plain_and_unique(&names), "tool names must be unique and match ^[a-zA-Z0-9_-]{1,128}$"),
        (!plain_and_unique(&call_ids), "`tool_use` ids must be unique and match ^[a-zA-Z0-9_-]+$"),
        (
            !turns.windows(2).all(answered),
            "each `tool_use` needs a `tool_result` in the next message",
        ),
        (
            items(&body["tools"]).any(combined),
            "input_schema does not support oneOf, allOf, or anyOf at the top level",
        ),
        (
            body.get("tool_choice").is_some_and(|choice| choice["type"] != "none")
                && names.is_empty(),
            "`tool_choice` may only be specified while providing tools",
        ),
        (
            !thinking::are_signatures_valid(body),
            "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
        ),
    ];
    rules.into_iter().find_map(|(broken, rule)| broken.then_some(rule))
}

fn ids<'a>(turn: &'a Value, kind: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let blocks = items(&turn["content"]).filter(move |block| block["type"] == kind);
    blocks.filter_map(move |block| block[key].as_str())
}

fn plain_and_unique(names: &[&str]) -> bool {
    let plain = |name: &&str| {
        (1..=128).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    names.iter().all(plain) && names.iter().collect::<HashSet<_>>().len() == names.len()
}
