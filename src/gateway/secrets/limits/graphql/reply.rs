//! Learns the ids in a reply, and takes out what it says of unlisted repositories' issues.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::allowed::ObjectKind;
use crate::home::settings::secrets::GitLimits;

/// A list of a thousand pull requests with all their comments has a tenth as many.
const MAX_IDS: usize = 200_000;
/// GitHub's have under 100 bytes.
const MAX_ID_BYTES: usize = 256;

/// The ids that one host's replies have held.
#[derive(Default)]
pub struct KnownIds(HashMap<String, ObjectKind>);

/// What a request asked for. An alias can call any field `id`, so a reply's own keys say nothing.
#[derive(Debug, Default)]
pub struct ReplyShape {
    /// The name of the field that it answers.
    pub(super) field: String,
    pub(super) kind: ObjectKind,
    /// By their keys in the reply.
    pub(super) members: BTreeMap<String, ReplyShape>,
}

impl KnownIds {
    pub(super) fn kind(&self, id: &Value) -> Option<ObjectKind> {
        self.0.get(id.as_str()?).copied()
    }

    fn add(&mut self, id: &str, kind: ObjectKind) {
        // gh reads a thing again before each change, so little is lost by starting afresh.
        if self.0.len() >= MAX_IDS {
            self.0.clear();
        }
        if id.len() <= MAX_ID_BYTES {
            self.0.insert(id.into(), kind);
        }
    }
}

impl ReplyShape {
    /// `value` is a reply's `data`, or a part of that.
    pub fn screen(&self, value: &mut Value, limits: &GitLimits, known: &mut KnownIds) {
        if let Value::Array(items) = value {
            items.retain(|item| !self.is_unlisted(item, limits));
            items.iter_mut().for_each(|item| self.screen(item, limits, known));
            return;
        }
        if self.is_unlisted(value, limits) {
            *value = Value::Null;
        }
        let kind = match self.kind {
            ObjectKind::OtherRepository => return,
            ObjectKind::Issue | ObjectKind::Linked => ObjectKind::Issue,
            ObjectKind::Plain => ObjectKind::Plain,
        };
        if let Some(id) = self.text_of("id", value) {
            known.add(id, kind);
        }
        for (key, member) in value.as_object_mut().into_iter().flatten() {
            if let Some(shape) = self.members.get(key) {
                shape.screen(member, limits, known);
            }
        }
    }

    fn is_unlisted(&self, object: &Value, limits: &GitLimits) -> bool {
        if self.kind != ObjectKind::Linked {
            return false;
        }
        let url = self.text_of("url", object).unwrap_or_default();
        match url.split('/').collect::<Vec<_>>()[..] {
            [_scheme, "", _host, owner, name, "issues" | "pull", _number] => {
                !limits.lists(&format!("{owner}/{name}"))
            }
            _ => true,
        }
    }

    fn text_of<'a>(&self, field: &str, object: &'a Value) -> Option<&'a str> {
        let mut members = object.as_object()?.iter();
        let is_field = |key: &String| self.members.get(key).is_some_and(|it| it.field == field);
        members.find(|(key, _)| is_field(key))?.1.as_str()
    }
}
