//! Reads a request for a response.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::ask::MAX_PROMPT_BYTES;
use crate::json::ValueBudget;
use crate::server::body::{self, Field};
use crate::server::openai::functions::{Functions, ToolShape};
use crate::server::openai::history::{ChatHistory, MAX_ITEMS};
use crate::server::openai::request::{self, CompletionRequest};
use crate::server::openai::store::{LIMITS, ResponseStore};
use crate::server::refusal::Refusal;

/// A stream repeats each echoed field three times, so a larger one keeps its default.
const MAX_ECHO_BYTES: usize = 1 << 20;

pub struct ResponseRequest {
    pub request: CompletionRequest,
    /// The fields that a response repeats.
    pub echo: Value,
    /// The whole conversation's items as JSON, unless the response is not to be stored.
    pub input: Option<String>,
}

struct ItemReader<'a> {
    store: &'a ResponseStore,
    budget: &'a mut ValueBudget,
    history: ChatHistory,
    /// A short request could otherwise name the same large item thousands of times.
    recalled_bytes: usize,
}

pub fn read(
    body: &Field,
    store: &ResponseStore,
    budget: &mut ValueBudget,
) -> Result<ResponseRequest, Refusal> {
    let unsupported = [
        ("background", json!(false), "is not supported"),
        ("conversation", Value::Null, "is not supported; use previous_response_id"),
        ("prompt", Value::Null, "is not supported; use instructions"),
        ("top_logprobs", json!(0), "is not supported"),
    ];
    request::refuse_unsupported(body, &unsupported)?;
    let mut reader =
        ItemReader { store, budget, history: ChatHistory::default(), recalled_bytes: 0 };
    reader.history.add_system(body.get("instructions").text()?.unwrap_or_default());
    let items = reader.read(body)?;
    let (system, turns) = reader.history.finish(&body.get("input"))?;
    let request = CompletionRequest {
        model: body.get("model").text_if_any()?,
        stream: body.get("stream").flag()? == Some(true),
        system,
        turns,
        functions: Functions::read(body, ToolShape::Flat, body.get("text").get("format"))?.into(),
        stops: Vec::new(),
        max_tokens: request::tokens(&body.get("max_output_tokens"))?,
        effort: request::effort(&body.get("reasoning").get("effort"))?,
    };
    let stored = body.get("store").flag()? != Some(false);
    let input = stored.then(|| serde_json::to_string(&items).unwrap_or_default());
    Ok(ResponseRequest { request, echo: echo(body.value), input })
}

fn echo(body: &Value) -> Value {
    let mut fields = json!({
        "instructions": null,
        "max_output_tokens": null,
        "metadata": {},
        "parallel_tool_calls": true,
        "previous_response_id": null,
        "reasoning": null,
        "store": true,
        "temperature": null,
        "text": { "format": { "type": "text" } },
        "tool_choice": "auto",
        "tools": [],
        "top_p": null,
    });
    for (name, value) in fields.as_object_mut().into_iter().flatten() {
        if !body[name].is_null() && body[name].to_string().len() <= MAX_ECHO_BYTES {
            *value = body[name].clone();
        }
    }
    fields
}

impl ItemReader<'_> {
    /// Gives every item that it added to the history.
    fn read<'a>(&mut self, body: &Field<'a>) -> Result<Vec<Cow<'a, Value>>, Refusal> {
        let (previous, input) = (body.get("previous_response_id"), body.get("input"));
        let mut items = Vec::new();
        if let Some(id) = previous.text()? {
            let stored = if id.starts_with("resp_") { self.store.find(id) } else { None };
            let Some(stored) = stored else {
                return Err(Refusal { code: "previous_response_not_found", ..unknown(&previous) });
            };
            items.extend(self.recall(&stored.input, &previous)?.into_iter().map(Cow::Owned));
            items.extend(self.recall(&stored.output, &previous)?.into_iter().map(Cow::Owned));
        }
        if let Some(text) = input.value.as_str() {
            items.push(Cow::Owned(json!({ "role": "user", "content": text })));
        }
        items.iter().try_for_each(|item: &Cow<Value>| self.add(&Field::root(item)))?;
        if input.value.is_string() {
            return Ok(items);
        }
        for item in input.items_up_to(MAX_ITEMS)? {
            let item = item.object()?;
            let is_reference = match item.get("type").text()? {
                Some(kind) => kind == "item_reference",
                None => item.get("id").is_given() && !item.get("role").is_given(),
            };
            if is_reference {
                let found = self.referenced(&item.get("id"))?;
                self.add(&Field::root(&found))?;
                items.push(Cow::Owned(found));
            } else {
                self.add(&item)?;
                items.push(Cow::Borrowed(item.value));
            }
        }
        Ok(items)
    }

    fn referenced(&mut self, field: &Field) -> Result<Value, Refusal> {
        let id = field.required_text()?;
        let stored = self.store.find(id).ok_or_else(|| unknown(field))?;
        let mut items = self.recall(&stored.output, field)?.into_iter();
        items.find(|item| item["id"] == id).ok_or_else(|| unknown(field))
    }

    fn recall(&mut self, items: &str, field: &Field) -> Result<Vec<Value>, Refusal> {
        self.recalled_bytes += items.len();
        if self.recalled_bytes > MAX_PROMPT_BYTES {
            let fault = format!("brings the conversation over {} MiB", MAX_PROMPT_BYTES >> 20);
            return Err(field.wrong(fault));
        }
        match self.budget.parse(items.as_bytes()) {
            Ok(Value::Array(items)) => Ok(items),
            _ => Err(body::too_many_values()),
        }
    }

    fn add(&mut self, item: &Field) -> Result<(), Refusal> {
        match item.get("type").text()?.unwrap_or("message") {
            "message" => self.history.add_message(item),
            "function_call" => self.history.add_call(&item.get("call_id"), item, self.budget),
            "function_call_output" => {
                self.history.add_result(&item.get("call_id"), &item.get("output"))
            }
            // Another model's, which Claude could not read.
            "reasoning" => Ok(()),
            _ => Err(item
                .get("type")
                .wrong("must be message, function_call, function_call_output or item_reference")),
        }
    }
}

fn unknown(id: &Field) -> Refusal {
    id.wrong(format_args!("is not stored: {LIMITS}; send the whole conversation in input"))
}
