//! The calls of GitHub's and GitLab's APIs that carry a limited token. None merges, approves or
//! moves a ref, and none reads a repository's keys, hooks or variables.

use serde_json::Value;

use super::{BodyCheck, ListedRoute, RepositoryPath, search};
use crate::json::{JsonFault, ValueBudget};

/// A review with a thousand comments has half as many JSON values as this.
const MAX_VALUES: usize = 10_000;
pub(super) const NO_COMMENT: &str = "is not for a review whose event is not COMMENT";

#[rustfmt::skip]
const GITHUB_READS: &[&str] = &[
    "assignees", "branches", "check-runs", "check-suites", "comments", "commits", "compare",
    "contents", "contributors", "git", "labels", "languages", "milestones", "pulls",
    "readme", "releases", "statuses", "tags", "tarball", "zipball",
];
const GITLAB_READS: &[&str] = &["jobs", "labels", "milestones", "releases", "repository"];
/// What may be read of an issue or a merge request. The rest, such as its timeline, its parent and
/// its links, holds the text of other repositories' issues.
#[rustfmt::skip]
const ISSUE_READS: &[&str] = &[
    "approval_rules", "approval_state", "approvals", "assignees", "award_emoji", "changes",
    "comments", "commits", "diffs", "discussions", "labels", "notes", "participants", "pipelines",
    "raw_diffs", "reactions", "reviewers", "time_stats", "versions",
];

/// The kinds of write, told apart by what their JSON could do beyond their purpose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Plain,
    /// Its `event` could approve.
    Review,
    /// GitLab obeys lines such as `/merge` in any text.
    GitLab,
}

pub(super) fn github(method: &str, segments: &[&str], query: Option<&str>) -> Option<ListedRoute> {
    let (repository, route) = match (method, segments) {
        ("GET", [] | ["user" | "meta" | "rate_limit"]) => return Some(unscoped(None)),
        ("POST", ["graphql"]) => return Some(unscoped(Some(BodyCheck::GraphQl))),
        ("GET", ["search", "issues" | "code" | "commits"]) => {
            let names = search::repositories(&search::text_in(query?)?)?;
            let repositories = names.iter().map(|name| RepositoryPath::named(name));
            let repositories = repositories.collect::<Option<_>>()?;
            return Some(ListedRoute { repositories, check: None });
        }
        (_, ["repos", owner, name, route @ ..]) if !owner.contains('/') && !name.contains('/') => {
            (RepositoryPath::named(&format!("{owner}/{name}"))?, route)
        }
        (_, ["repositories", id, route @ ..]) if is_number(id) => {
            (RepositoryPath::Numbered { path: format!("repositories/{id}"), name: None }, route)
        }
        _ => return None,
    };
    let call = match (method, &numbered(route)[..]) {
        ("GET", [] | ["actions", "artifacts" | "runs" | "jobs" | "workflows", ..]) => None,
        ("DELETE", ["issues", "#", "labels", _]) => None,
        // For a fork, these are its parent's.
        ("GET", ["commits", .., "pulls"]) => return None,
        ("GET", ["issues", "comments", ..]) => None,
        ("GET", ["issues", rest @ ..]) if is_of_the_issue_alone(rest) => None,
        ("GET", [part, ..]) if GITHUB_READS.contains(part) => None,
        ("POST", ["pulls" | "issues"] | ["pulls" | "issues", "#", "comments"])
        | ("POST", ["pulls", "#", "comments", "#", "replies"])
        | (
            "POST" | "DELETE",
            ["pulls", "#", "requested_reviewers"] | ["issues", "#", "labels" | "assignees"],
        )
        | ("PATCH", ["pulls" | "issues", "#"] | ["pulls" | "issues", "comments", "#"]) => {
            Some(Call::Plain)
        }
        ("POST", ["pulls", "#", "reviews"]) => Some(Call::Review),
        _ => return None,
    };
    Some(ListedRoute { repositories: vec![repository], check: call.map(BodyCheck::Json) })
}

pub(super) fn gitlab(method: &str, segments: &[&str], query: Option<&str>) -> Option<ListedRoute> {
    let (repository, route) = match (method, segments) {
        ("GET", ["user" | "version"]) => return Some(unscoped(None)),
        // glab finds an assignee's or a reviewer's id in this way.
        ("GET", ["users"]) if query?.split('&').any(names_one_user) => return Some(unscoped(None)),
        (_, ["projects", id, route @ ..]) if is_number(id) => {
            (RepositoryPath::Numbered { path: format!("projects/{id}"), name: None }, route)
        }
        (_, ["projects", name, route @ ..]) => (RepositoryPath::named(name)?, route),
        _ => return None,
    };
    let call = match (method, &numbered(route)[..]) {
        ("GET", [] | ["pipelines"] | ["pipelines", "#" | "latest"]) => None,
        ("GET", ["pipelines", "#", "jobs" | "bridges" | "test_report"]) => None,
        ("GET", ["repository", "commits", _, part, ..]) if part.starts_with("merge_requests") => {
            return None;
        }
        ("GET", [part, ..]) if GITLAB_READS.contains(part) => None,
        (_, ["merge_requests" | "issues", rest @ ..]) => match (method, rest) {
            ("GET", _) if is_of_the_issue_alone(rest) => None,
            ("POST", [] | ["#", "notes" | "discussions"] | ["#", "discussions", _, "notes"])
            | ("PUT", ["#"] | ["#", "notes", "#"]) => Some(Call::GitLab),
            _ => return None,
        },
        _ => return None,
    };
    Some(ListedRoute { repositories: vec![repository], check: call.map(BodyCheck::Json) })
}

fn is_of_the_issue_alone(route: &[&str]) -> bool {
    match route {
        [] | ["#"] => true,
        ["#", part, ..] => ISSUE_READS.contains(part),
        _ => false,
    }
}

fn names_one_user(parameter: &str) -> bool {
    parameter.strip_prefix("username=").is_some_and(|name| !name.is_empty())
}

fn unscoped(check: Option<BodyCheck>) -> ListedRoute {
    ListedRoute { repositories: Vec::new(), check }
}

/// Puts `#` in the place of each number. No real segment can hold that character.
fn numbered<'a>(route: &[&'a str]) -> Vec<&'a str> {
    route.iter().map(|part| if is_number(part) { "#" } else { part }).collect()
}

fn is_number(segment: &str) -> bool {
    segment.len() <= 20 && segment.bytes().all(|digit| digit.is_ascii_digit())
}

impl Call {
    /// The body to send on. It is written anew, so that a key given twice is read only one way.
    pub fn check(self, body: &[u8]) -> Result<String, String> {
        let json = json_object(body)?;
        match self {
            Self::Plain => {}
            Self::Review if json["event"] == "COMMENT" => {}
            Self::Review => return Err(NO_COMMENT.into()),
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

pub(super) fn json_object(body: &[u8]) -> Result<Value, String> {
    match ValueBudget(MAX_VALUES).parse(body) {
        Ok(json) if json.is_object() => Ok(json),
        Err(JsonFault::TooManyValues) => {
            Err(format!("is not for a body of over {MAX_VALUES} JSON values"))
        }
        _ => Err("needs a JSON object as the body".into()),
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
