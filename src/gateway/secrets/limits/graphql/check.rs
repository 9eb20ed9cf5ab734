//! Judges a request: each of its fields, and the arguments of those at the top.

use serde_json::{Map, Value};

use super::allowed::{AllowedFields, ObjectKind};
use super::reply::{KnownIds, ReplyShape};
use super::syntax::{self, Document, Field, Input, Inputs, Operation, Selection};
use crate::gateway::secrets::limits::{api, search};
use crate::home::settings::secrets::GitLimits;

/// Fragments and variables can be used many times, so these bound what a document expands to.
/// gh's largest has under 500 fields.
const MAX_SELECTIONS: usize = 10_000;
const MAX_VARIABLE_BYTES: usize = 4 << 20;

/// The keys of a mutation's input that hold an id, or a list of them.
#[rustfmt::skip]
const ID_KEYS: &[&str] = &[
    "actorIds", "assignableId", "assigneeIds", "blockingIssueId", "botIds", "duplicateIssueId",
    "id", "issueId", "issueTypeId", "labelIds", "labelableId", "milestoneId", "parentIssueId",
    "projectIds", "pullRequestId", "repositoryId", "subIssueId", "subjectId", "teamIds", "userIds",
];
/// The other keys that gh gives. Any further one might name a target, as `subIssueUrl` does.
#[rustfmt::skip]
const PLAIN_KEYS: &[&str] = &[
    "actorLogins", "baseRefName", "body", "botLogins", "draft", "event", "headRefName",
    "issueTemplate", "maintainerCanModify", "replaceParent", "stateReason", "teamSlugs", "title",
    "union", "userLogins",
];

const UNREADABLE: &str = "is not for GraphQL that clause cannot read, such as a directive, a block \
    string or a second operation";
const TOO_LARGE: &str = "is not for GraphQL that expands to so much";

/// Returns the body to send on, and the shape that its reply will have. The body is written anew,
/// so that a key given twice is read only one way.
pub fn check(
    body: &[u8],
    limits: &GitLimits,
    known: &KnownIds,
) -> Result<(String, ReplyShape), String> {
    let request = api::json_object(body)?;
    let is_usual = |(key, value): (&String, &Value)| match key.as_str() {
        "query" | "operationName" => true,
        // A server would parse a string of JSON here.
        "variables" => value.is_object() || value.is_null(),
        _ => false,
    };
    let is_plain = request.as_object().is_some_and(|members| members.iter().all(is_usual));
    let (Some(query), true) = (request["query"].as_str(), is_plain) else {
        return Err("needs a query, with only its variables and name".into());
    };
    let document = syntax::parse(query).ok_or(UNREADABLE)?;
    let [operation] = &document.operations[..] else { return Err(UNREADABLE.into()) };
    let mut judge = Judge {
        document: &document,
        operation,
        variables: &request["variables"],
        limits,
        known,
        selections_seen: 0,
        variable_bytes: 0,
    };
    let mut shape = ReplyShape::default();
    let allowed = AllowedFields::at_top(operation.is_mutation);
    judge.selections(&operation.selections, allowed, &mut shape, 0)?;
    Ok((request.to_string(), shape))
}

struct Judge<'a> {
    document: &'a Document<'a>,
    operation: &'a Operation<'a>,
    variables: &'a Value,
    limits: &'a GitLimits,
    known: &'a KnownIds,
    selections_seen: usize,
    variable_bytes: usize,
}

impl Judge<'_> {
    /// Adds each field that passes to `shape`.
    fn selections(
        &mut self,
        selections: &[Selection],
        allowed: AllowedFields,
        shape: &mut ReplyShape,
        depth: usize,
    ) -> Result<(), String> {
        self.selections_seen += selections.len();
        if self.selections_seen > MAX_SELECTIONS || depth > syntax::MAX_DEPTH {
            return Err(TOO_LARGE.into());
        }
        for selection in selections {
            match selection {
                Selection::Field(field) => self.field(field, allowed, shape, depth)?,
                Selection::Fragment(name) => {
                    let fragment = self.document.fragments.get(name).ok_or(UNREADABLE)?;
                    self.selections(fragment, allowed, shape, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn field(
        &mut self,
        field: &Field,
        allowed: AllowedFields,
        parent: &mut ReplyShape,
        depth: usize,
    ) -> Result<(), String> {
        let Field { key, name, .. } = *field;
        let is_at_top = parent.field.is_empty();
        let is_mutation = is_at_top && self.operation.is_mutation;
        let Some(allowed) = allowed.below(name) else {
            if is_mutation {
                return Err(format!("is not for the mutation {name}"));
            }
            return Err(format!(
                "is not for the GraphQL field {name}, which gh's everyday commands do not ask for \
                 there; use one of them, or `gh api repos/OWNER/NAME/...`"
            ));
        };
        if is_at_top && name != "__typename" {
            let arguments = self.resolve_all(&field.arguments)?;
            if is_mutation {
                self.check_mutation(name, &arguments["input"])?;
            } else {
                self.check_query(name, &arguments)?;
            }
        }
        let shape = parent.members.entry(key.into()).or_insert_with(|| ReplyShape {
            field: name.into(),
            kind: allowed.kind(),
            ..ReplyShape::default()
        });
        if shape.field != name {
            return Err(format!("is not for GraphQL that calls two fields {key}"));
        }
        self.selections(&field.selections, allowed, shape, depth + 1)
    }

    fn check_query(&self, name: &str, arguments: &Value) -> Result<(), String> {
        let text = |argument: &str| arguments[argument].as_str().unwrap_or_default();
        match name {
            "viewer" | "user" | "__type" => Ok(()),
            "organization" if self.limits.lists_owner(text("login")) => Ok(()),
            "organization" => Err(format!("is not for the organization {}", text("login"))),
            "repository" => self.check_repository(&format!("{}/{}", text("owner"), text("name"))),
            "node" if self.known.kind(&arguments["id"]) == Some(ObjectKind::Issue) => Ok(()),
            "node" => Err(unknown_id(&arguments["id"])),
            "search" if ["ISSUE", "ISSUE_ADVANCED"].contains(&text("type")) => {
                let names = search::repositories(text("query"))
                    .ok_or("is not for a search that could reach beyond its repositories")?;
                names.iter().try_for_each(|name| self.check_repository(name))
            }
            _ => Err(format!("is not for this use of the GraphQL field {name}")),
        }
    }

    fn check_repository(&self, name: &str) -> Result<(), String> {
        if self.limits.lists(name) {
            return Ok(());
        }
        Err(format!("is not for the repository {name}"))
    }

    fn check_mutation(&self, name: &str, input: &Value) -> Result<(), String> {
        if name == "addPullRequestReview" && input["event"] != "COMMENT" {
            return Err(api::NO_COMMENT.into());
        }
        for (key, value) in input.as_object().ok_or(format!("needs an input for {name}"))? {
            if ID_KEYS.contains(&key.as_str()) {
                let ids = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                let is_unknown = |id: &&Value| !id.is_null() && self.known.kind(id).is_none();
                if let Some(id) = ids.iter().find(is_unknown) {
                    return Err(unknown_id(id));
                }
            } else if !PLAIN_KEYS.contains(&key.as_str()) {
                return Err(format!("is not for {key} in the mutation {name}"));
            }
        }
        Ok(())
    }

    fn resolve_all(&mut self, inputs: &Inputs) -> Result<Value, String> {
        let mut members = Map::new();
        for (name, input) in inputs {
            members.insert((*name).into(), self.resolve(input)?);
        }
        Ok(members.into())
    }

    /// The value that the server will take it for.
    fn resolve(&mut self, input: &Input) -> Result<Value, String> {
        match input {
            Input::Literal(value) => Ok(value.clone()),
            Input::List(items) => items.iter().map(|item| self.resolve(item)).collect(),
            Input::Object(members) => self.resolve_all(members),
            Input::Variable(name) => {
                let value = match (self.variables.get(name), self.operation.defaults.get(name)) {
                    (None, Some(Input::Literal(default))) => default,
                    // Servers differ on whether a null gives way to a default.
                    (Some(Value::Null), Some(Input::Literal(Value::Null))) => &Value::Null,
                    (Some(given), _) if !given.is_null() => given,
                    _ => return Err(UNREADABLE.into()),
                };
                self.variable_bytes += value.to_string().len();
                if self.variable_bytes > MAX_VARIABLE_BYTES {
                    return Err(TOO_LARGE.into());
                }
                Ok(value.clone())
            }
        }
    }
}

fn unknown_id(id: &Value) -> String {
    format!(
        "is not for the id {id}, which no GraphQL reply about its repositories has held in this \
         session; look it up first, as with `gh issue view NUMBER --json id`"
    )
}
