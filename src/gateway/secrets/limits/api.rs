//! The calls of GitHub's and GitLab's APIs that carry a limited token. None merges, approves or
//! moves a ref, and none reads a repository's keys, hooks or variables.

use serde_json::Value;

use super::{Check, Route, graphql};

#[rustfmt::skip]
const GITHUB_READS: &[&str] = &[
    "assignees", "branches", "check-runs", "check-suites", "comments", "commits", "compare",
    "contents", "contributors", "git", "issues", "labels", "languages", "milestones", "pulls",
    "readme", "releases", "statuses", "tags", "tarball", "zipball",
];
#[rustfmt::skip]
const GITLAB_READS: &[&str] = &[
    "issues", "jobs", "labels", "merge_requests", "milestones", "releases", "repository",
];

/// A write, by what its JSON could do beside its purpose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Plain,
    /// Its `event` could approve.
    Review,
    GraphQl,
    /// GitLab obeys lines such as `/merge` in any text.
    GitLab,
}

pub(super) fn github(method: &str, segments: &[&str]) -> Option<Route> {
    let (owner, name, route) = match (method, segments) {
        ("GET", [] | ["user" | "meta" | "rate_limit"]) => return Some(unscoped(None)),
        ("POST", ["graphql"]) => return Some(unscoped(Some(Call::GraphQl))),
        (_, ["repos", owner, name, route @ ..]) => (owner, name, numbered(route)),
        _ => return None,
    };
    let call = match (method, &route[..]) {
        ("GET", [] | ["actions", "runs" | "jobs" | "workflows", ..]) => None,
        ("GET", [part, ..]) if GITHUB_READS.contains(part) => None,
        ("POST", ["pulls" | "issues"] | ["pulls" | "issues", "#", "comments"])
        | ("POST", ["pulls", "#", "comments", "#", "replies"])
        | (
            "POST",
            ["pulls", "#", "requested_reviewers"] | ["issues", "#", "labels" | "assignees"],
        )
        | ("PATCH", ["pulls" | "issues", "#"] | ["pulls" | "issues", "comments", "#"]) => {
            Some(Call::Plain)
        }
        ("POST", ["pulls", "#", "reviews"]) => Some(Call::Review),
        _ => return None,
    };
    let is_whole = !owner.contains('/') && !name.contains('/');
    Route::in_repository(&format!("{owner}/{name}"), call.map(Check::Json)).filter(|_| is_whole)
}

pub(super) fn gitlab(method: &str, segments: &[&str]) -> Option<Route> {
    let (project, route) = match (method, segments) {
        ("GET", ["user" | "version"]) => return Some(unscoped(None)),
        (_, ["projects", project, route @ ..]) => (project, numbered(route)),
        _ => return None,
    };
    let call = match (method, &route[..]) {
        (
            "GET",
            [] | ["pipelines"] | ["pipelines", "#" | "latest"] | ["pipelines", "#", "jobs"],
        ) => None,
        ("GET", [part, ..]) if GITLAB_READS.contains(part) => None,
        (_, ["merge_requests" | "issues", rest @ ..]) => match (method, rest) {
            ("POST", [] | ["#", "notes" | "discussions"] | ["#", "discussions", _, "notes"])
            | ("PUT", ["#"] | ["#", "notes", "#"]) => Some(Call::GitLab),
            _ => return None,
        },
        _ => return None,
    };
    Route::in_repository(project, call.map(Check::Json))
}

fn unscoped(call: Option<Call>) -> Route {
    Route { repository: None, check: call.map(Check::Json) }
}

/// With `#` for each number. No segment is that by itself.
fn numbered<'a>(route: &[&'a str]) -> Vec<&'a str> {
    let is_number = |part: &str| part.bytes().all(|digit| digit.is_ascii_digit());
    route.iter().map(|part| if is_number(part) { "#" } else { part }).collect()
}

impl Call {
    /// The body to send on. It is written anew, so that a key given twice is read only one way.
    pub fn check(self, body: &[u8]) -> Result<String, String> {
        let json = crate::json::parse(body).ok().filter(Value::is_object);
        let json = json.ok_or("needs a JSON object as the body")?;
        match self {
            Self::Plain => {}
            Self::Review if json["event"] == "COMMENT" => {}
            Self::Review => return Err("is not for a review whose event is not COMMENT".into()),
            Self::GraphQl => {
                let is_known =
                    |key: &String| ["query", "variables", "operationName"].contains(&key.as_str());
                let is_plain = json.as_object().is_some_and(|object| object.keys().all(is_known));
                let query = json["query"].as_str().filter(|_| is_plain);
                graphql::check(query.ok_or("needs a query, with only its variables and name")?)?;
            }
            Self::GitLab if has_quick_action(&json) => {
                return Err(
                    "is not for text with a line that starts with a slash, as /merge does".into()
                );
            }
            Self::GitLab => {}
        }
        Ok(json.to_string())
    }
}

fn has_quick_action(json: &Value) -> bool {
    // GitLab drops carriage returns before it looks.
    let is_action = |line: &str| {
        let word =
            line.trim_start().strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
        word.is_some_and(|word| !word.contains(['/', '*']))
    };
    match json {
        Value::String(text) => {
            text.replace('\r', "").lines().chain(text.split('\r')).any(is_action)
        }
        Value::Array(items) => items.iter().any(has_quick_action),
        Value::Object(entries) => entries.values().any(has_quick_action),
        _ => false,
    }
}
