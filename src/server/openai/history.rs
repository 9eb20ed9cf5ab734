//! A client's messages, put in the order that the model's API demands. Pure.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{content, functions};
use crate::ask::{CallResult, EarlierCall, Message};
use crate::json::{JsonFault, ValueBudget};
use crate::server::body::{self, Field};
use crate::server::refusal::Refusal;

pub const MAX_ITEMS: usize = 4000;
const BEGIN: &str = "Reply as the system prompt says.";
const CONTINUE: &str = "Continue from the end of your last message, without repeating it.";
const NO_RESULT: &str = "This call was given no result.";

#[derive(Default)]
pub struct ChatHistory {
    system: String,
    /// The user's at even places, and the assistant's at odd ones. The first may be empty.
    turns: Vec<Message>,
    /// For each id that the client gave, the turn and the place in it of its latest call.
    calls: HashMap<String, (usize, usize)>,
    results: HashMap<(usize, usize), Message>,
}

impl ChatHistory {
    pub fn add_system(&mut self, text: &str) {
        content::add_text(&mut self.system, text);
    }

    /// Any message but a function's result.
    pub fn add_message(&mut self, message: &Field) -> Result<(), Refusal> {
        let (role, field) = (message.get("role"), message.get("content"));
        let said = content::read(&field)?;
        let only_text = said.images.is_empty() && said.documents.is_empty();
        match role.required_text()? {
            "user" | "assistant" if said.is_empty() => {}
            "user" => content::append(self.turn(false), said),
            "system" | "developer" | "assistant" if !only_text => {
                return Err(field.wrong("only a user or a tool sends images and files"));
            }
            "system" | "developer" => self.add_system(&said.text),
            "assistant" => content::append(self.turn(true), said),
            _ => return Err(role.wrong("must be system, developer, user, assistant or tool")),
        }
        Ok(())
    }

    pub fn add_call(
        &mut self,
        id: &Field,
        function: &Field,
        budget: &mut ValueBudget,
    ) -> Result<(), Refusal> {
        let given = id.required_text()?;
        let name = functions::tool_name(function.get("name").required_text()?).into();
        let arguments = arguments(function.get("arguments").value, budget)?;
        let usable = functions::is_plain(given) && !self.calls.contains_key(given);
        let (place, turn) = (self.turn(true).calls.len(), self.turns.len() - 1);
        // Not random, which would spoil the provider's cache of the prompt.
        let id = if usable { given.into() } else { format!("renamed_{turn}_{place}") };
        self.turn(true).calls.push(EarlierCall { id, name, arguments });
        self.calls.insert(given.into(), (turn, place));
        Ok(())
    }

    /// Results may come in any order, and after other messages.
    pub fn add_result(&mut self, id: &Field, output: &Field) -> Result<(), Refusal> {
        let call = self.calls.get(id.required_text()?);
        let call = *call.ok_or_else(|| id.wrong("is the id of no earlier call"))?;
        let result = self.results.entry(call).or_insert_with(|| Message::user(""));
        content::append(result, content::read(output)?);
        if call.0 == self.turns.len() - 1 {
            self.turn(false);
        }
        Ok(())
    }

    /// The last turn if it is this speaker's, and otherwise a new one.
    fn turn(&mut self, from_assistant: bool) -> &mut Message {
        while self.turns.is_empty() || self.turns.len().is_multiple_of(2) != from_assistant {
            let users = self.turns.len().is_multiple_of(2);
            self.turns.push(if users { Message::user("") } else { Message::assistant("") });
        }
        let last = self.turns.len() - 1;
        &mut self.turns[last]
    }

    /// The system prompt, and turns that end with the user's. `source` is what an error names.
    pub fn finish(mut self, source: &Field) -> Result<(String, Vec<Message>), Refusal> {
        let filler = match self.turns.len() {
            0 if self.system.is_empty() => {
                return Err(source.wrong("has no message that is not empty"));
            }
            0 => BEGIN,
            count if count.is_multiple_of(2) => CONTINUE,
            _ => "",
        };
        self.turn(false).text += filler;
        for turn in (1..self.turns.len()).step_by(2) {
            let results = self.turns[turn].calls.iter().enumerate().map(|(place, call)| {
                let given = self.results.remove(&(turn, place));
                let failed = given.is_none();
                let content = given.unwrap_or_else(|| Message::user(NO_RESULT));
                CallResult { id: call.id.clone(), content, failed }
            });
            self.turns[turn + 1].results = results.collect();
        }
        self.turns.retain(|turn| !turn.is_empty());
        Ok((self.system, self.turns))
    }
}

/// The API takes only an object, whatever a client has kept.
fn arguments(sent: &Value, budget: &mut ValueBudget) -> Result<Value, Refusal> {
    let parsed = match sent.as_str().map(|text| budget.parse(text.as_bytes())) {
        Some(Ok(parsed)) => parsed,
        Some(Err(JsonFault::TooManyValues)) => return Err(body::too_many_values()),
        _ => sent.clone(),
    };
    Ok(match parsed {
        Value::Object(_) => parsed,
        _ if parsed.is_null() || parsed == "" => json!({}),
        _ => json!({ "arguments": parsed }),
    })
}
