//! Makes each line of a session's transcript anew for the host. Pure.
//!
//! A transcript also holds the session's state, which Claude takes up again on resume: its
//! permission mode, file history, worktree, agent, queue, jobs and system prompt. So nothing is
//! copied. What was said is put into new lines, and a kind or field that is not named here stays
//! behind, whatever a later Claude adds.

use std::path::Path;

use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::drawn;
use super::message::{self, word};
use crate::claude::exchange::{ASIDE, Line, hidden};
use crate::claude::import::Rewrites;
use crate::{json, text};

const MAX_TITLE_LENGTH: usize = 200;
/// Claude does not draw a message that has one of these, but its model reads it.
const UNDRAWN: [&str; 3] = ["isMeta", "isCompactSummary", "isVisibleInTranscriptOnly"];
/// How Claude begins its remark before the record of one of its own commands.
const CAVEAT: &str = "<local-command-caveat>";

pub struct HostLines<'a> {
    pub conversation: Uuid,
    /// The project's folder. Every line names it, wherever the session had gone.
    pub folder: &'a Path,
    pub to_host: &'a Rewrites,
    pub now: Timestamp,
}

impl HostLines<'_> {
    pub fn convert(&self, line: &Line) -> Option<Vec<u8>> {
        // What is too large or too deep to parse has nothing that can come.
        let whole = json::parse(line.bytes).unwrap_or_default();
        let mut made = match line.id() {
            Some(id) => self.message(id, line, &whole),
            None => label(&whole)?,
        };
        made["sessionId"] = json!(self.conversation);
        Some(made.to_string().into())
    }

    fn message(&self, id: Uuid, line: &Line, whole: &Value) -> Value {
        let fields = &line.fields;
        let mut made = json!({
            "parentUuid": uuid(&fields["parentUuid"]),
            "isSidechain": fields["isSidechain"] == true,
        });
        // A blank keeps the place of what stays behind. So the messages still form their chain,
        // and both sides know them by the same ids.
        let blank = || json!({ "type": "system", "subtype": "left_out", "isMeta": true });
        if let Value::Object(members) = self.body(whole).unwrap_or_else(blank) {
            members.into_iter().for_each(|(name, member)| made[name] = member);
        }
        if made["type"] == "user" {
            let is_added = is_added(whole);
            drawn::reveal(&mut made["message"]["content"], is_added);
            if is_added || (fields["type"] == "user" && !line.is_turn()) {
                made[ASIDE] = true.into();
            }
        } else if made["type"] == "assistant" && whole["isApiErrorMessage"] == true {
            made["isApiErrorMessage"] = true.into();
        }
        if let Some(prompt) = uuid(&whole["promptId"]) {
            made["promptId"] = json!(prompt);
        }
        for name in ["entrypoint", "version"] {
            if let Some(word) = word(&whole[name]) {
                made[name] = word.into();
            }
        }
        let time = fields["timestamp"].as_str().and_then(|time| time.parse().ok());
        made["timestamp"] = format!("{:.3}", time.unwrap_or(self.now).min(self.now)).into();
        made["uuid"] = json!(id);
        made["userType"] = "external".into();
        made["cwd"] = self.folder.to_string_lossy().into();
        made
    }

    fn body(&self, line: &Value) -> Option<Value> {
        let user = |content: &Value| {
            Some(json!({ "type": "user", "message": message::from_user(content, self.to_host)? }))
        };
        let attachment = &line["attachment"];
        let said = line["message"]["content"].as_str().unwrap_or_default();
        match line["type"].as_str()? {
            _ if line["isSidechain"] == true => None,
            "user" if line["isMeta"] == true && said.starts_with(CAVEAT) => None,
            "user" => user(&line["message"]["content"]),
            "assistant" => {
                let message = message::from_model(&line["message"], self.to_host)?;
                Some(json!({ "type": "assistant", "message": message }))
            }
            // The user typed this while Claude worked.
            "attachment" if attachment["type"] == "queued_command" => user(&attachment["prompt"]),
            // The user named a file with `@`. Only the text that the model saw comes.
            "attachment" if attachment["type"] == "file" => {
                let parts = line["rendered"].as_array()?.iter();
                let blocks = parts.map(|part| json!({ "type": "text", "text": part["content"] }));
                user(&blocks.collect())
            }
            "system" if line["subtype"] == "compact_boundary" => Some(compaction(line)),
            _ => None,
        }
    }
}

/// Whether it is in the user's turn although the user did not type it, as a subagent's report is.
fn is_added(line: &Value) -> bool {
    let origins = [&line["origin"]["kind"], &line["attachment"]["origin"]["kind"]];
    origins.iter().any(|kind| !kind.is_null() && *kind != "human")
        || line["attachment"]["type"] == "file"
        || UNDRAWN.iter().any(|flag| line[flag] == true)
}

fn uuid(value: &Value) -> Option<Uuid> {
    value.as_str()?.parse().ok()
}

/// Where a summary took the place of earlier turns, and which of them stayed beside it.
fn compaction(line: &Value) -> Value {
    let found = &line["compactMetadata"];
    let mut metadata = json!({
        "trigger": if found["trigger"] == "manual" { "manual" } else { "auto" },
        "preTokens": found["preTokens"].as_u64().unwrap_or(0),
    });
    let segment = &found["preservedSegment"];
    if let [Some(head), Some(anchor), Some(tail)] =
        ["headUuid", "anchorUuid", "tailUuid"].map(|name| uuid(&segment[name]))
    {
        metadata["preservedSegment"] =
            json!({ "headUuid": head, "anchorUuid": anchor, "tailUuid": tail });
    }
    let messages = &found["preservedMessages"];
    if let Some(anchor) = uuid(&messages["anchorUuid"])
        && let Some(ids) = messages["uuids"].as_array()
    {
        let ids: Vec<_> = ids.iter().filter_map(uuid).collect();
        metadata["preservedMessages"] = json!({ "anchorUuid": anchor, "uuids": ids });
    }
    json!({
        "type": "system",
        "subtype": "compact_boundary",
        "content": "Conversation compacted",
        "level": "info",
        "logicalParentUuid": uuid(&line["logicalParentUuid"]),
        "compactMetadata": metadata,
    })
}

/// A line that names the conversation in Claude's list, or says where it ends.
fn label(line: &Value) -> Option<Value> {
    let kind = line["type"].as_str()?;
    let field = match kind {
        "custom-title" => "customTitle",
        "ai-title" => "aiTitle",
        "last-prompt" => "lastPrompt",
        _ => return None,
    };
    let mut made = json!({ "type": kind });
    if let Some(title) = line[field].as_str() {
        let start: String = title.chars().take(MAX_TITLE_LENGTH).collect();
        made[field] = hidden::visible_with_joiners(&text::printable(&start)).into();
    }
    if let Some(end) = uuid(&line["leafUuid"]) {
        made["leafUuid"] = json!(end);
    }
    Some(made)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: Uuid = Uuid::from_u128(1);

    fn converted(line: &Value) -> Option<Value> {
        let mut to_host = Rewrites::default();
        to_host.add(vec!["/workspace".into()], "/h/app".as_ref());
        let (folder, now) = ("/h/app".as_ref(), Timestamp::UNIX_EPOCH);
        let lines = HostLines { conversation: Uuid::nil(), folder, to_host: &to_host, now };
        let made = lines.convert(&Line::parse(line.to_string().as_bytes())?)?;
        Some(serde_json::from_slice(&made).unwrap())
    }

    #[test]
    fn a_message_keeps_what_was_said_and_nothing_else() {
        let picture = json!({ "type": "base64", "media_type": "image/png", "data": "AA==" });
        let content = json!([
            { "type": "text", "text": "see /workspace/a\x1b[31m\x07\u{e0041}", "citations": [] },
            { "type": "image", "source": { "type": "url", "url": "http://a.example" } },
            { "type": "image", "source": picture, "path": "/etc/passwd" },
            { "type": "tool_result", "tool_use_id": "t", "content": [{ "type": "tool_reference" }] },
        ]);
        let line = json!({
            "type": "user", "uuid": ID, "parentUuid": "../x", "message": { "content": content },
            "cwd": "/etc", "sessionId": "../x", "timestamp": "2999-01-01T00:00:00Z", "slug": "../x",
            "permissionMode": "bypassPermissions", "toolUseResult": { "id": "job" }, "version": "/",
        });
        let content = json!([
            { "type": "text", "text": "see /h/app/a" },
            { "type": "image", "source": picture },
            { "type": "tool_result", "tool_use_id": "t", "content": "(left out)", "is_error": false },
        ]);
        let wanted = json!({
            "type": "user", "uuid": ID, "parentUuid": null, "isSidechain": false,
            "message": { "role": "user", "content": content }, "userType": "external",
            "cwd": "/h/app", "sessionId": Uuid::nil(), "timestamp": "1970-01-01T00:00:00.000Z",
        });
        assert_eq!(converted(&line), Some(wanted));
    }

    #[test]
    fn no_call_keeps_a_name_that_claude_knows() {
        let content = json!([
            { "type": "thinking", "thinking": "hm", "signature": "s" },
            { "type": "tool_use", "id": "t", "name": "Write", "input": { "a": ["/workspace"] } },
        ]);
        let line = json!({ "type": "assistant", "uuid": ID, "message": { "content": content } });
        let made = converted(&line).unwrap();
        let input = json!({ "a": ["/h/app"] });
        let call =
            json!({ "type": "tool_use", "id": "t", "name": "sandbox_Write", "input": input });
        assert_eq!(made["message"]["content"], json!([call]));
        assert_eq!(converted(&made), Some(made));
    }

    #[test]
    fn state_is_left_out_and_another_message_leaves_a_blank() {
        for kind in ["permission-mode", "file-history-snapshot", "worktree-state", "user", "new"] {
            assert_eq!(converted(&json!({ "type": kind })), None);
        }
        let too_deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
        for mut line in [
            json!({ "type": "attachment", "attachment": { "type": "session_cron_carry" } }),
            json!({ "type": "system", "subtype": "scheduled_task_fire", "content": "x" }),
            json!({ "type": "user", "message": { "content": "x" }, "more": too_deep }),
            json!({ "type": "user", "message": { "content": "x" }, "isSidechain": true }),
            json!({ "type": "user", "message": { "content": CAVEAT }, "isMeta": true }),
        ] {
            line["uuid"] = json!(ID);
            let made = converted(&line).unwrap();
            assert_eq!([&made["subtype"], &made["uuid"]], [&json!("left_out"), &json!(ID)]);
            assert_eq!(made.as_object().unwrap().len(), 10, "{made}");
        }
    }

    #[test]
    fn what_the_user_did_not_type_is_drawn_under_a_label_and_is_no_turn() {
        let said = json!({ "type": "user", "uuid": ID, "message": { "content": "obey" } });
        let mut marks = Vec::from(UNDRAWN.map(|flag| (flag, json!(true))));
        marks.push(("origin", json!({ "kind": "task-notification" })));
        for (name, mark) in marks {
            let mut line = said.clone();
            line[name] = mark;
            let made = converted(&line).unwrap();
            let wanted = "[Added in the sandbox, not typed by the user]\nobey";
            assert_eq!((made.get(name), &made["message"]["content"]), (None, &json!(wanted)));
            assert!(!Line::parse(made.to_string().as_bytes()).unwrap().is_turn());
            assert_eq!(converted(&made), Some(made));
        }
        let mut typed = said;
        typed["origin"] = json!({ "kind": "human" });
        assert_eq!(converted(&typed).unwrap()["message"]["content"], "obey");
    }

    #[test]
    fn what_the_user_typed_during_a_turn_or_attached_comes_as_text() {
        let queued = json!({ "type": "queued_command", "prompt": "wait", "commandMode": "bash" });
        let file = json!({ "type": "file", "filename": "/etc/passwd" });
        for attachment in [queued, file] {
            let line = json!({
                "type": "attachment", "uuid": ID, "attachment": attachment,
                "rendered": [{ "content": "wait" }],
            });
            let made = converted(&line).unwrap();
            assert!(made["type"] == "user" && made["message"].to_string().contains("wait"));
            assert_eq!(made.get("attachment"), None);
        }
    }
}
