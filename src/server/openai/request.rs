//! Reads a chat request. Pure.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Value, json};

use super::functions::{Call, Functions, Tags};
use crate::ask::{Image, Message, Prompt};
use crate::home::settings::Effort;
use crate::json::ValueBudget;
use crate::server::body::Field;
use crate::server::refusal::Refusal;

const MAX_MESSAGES: usize = 4000;
const MAX_STOPS: usize = 16;
const MAX_STOP_BYTES: usize = 256;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Debug)]
pub struct Chat {
    pub model: Option<String>,
    pub stream: bool,
    pub wants_usage: bool,
    pub schema: Option<Value>,
    /// `None` if none may be called.
    pub functions: Option<Functions>,
    pub stops: Vec<String>,
    system: Vec<String>,
    turns: Vec<ChatTurn>,
    max_tokens: Option<u64>,
    effort: Option<Effort>,
}

#[derive(Debug, Default)]
struct ChatTurn {
    from_assistant: bool,
    texts: Vec<String>,
    images: Vec<Image>,
}

impl Chat {
    pub fn read(body: &Value, tags: &Tags, budget: &mut ValueBudget) -> Result<Self, Refusal> {
        let body = Field::root(body);
        refuse_other_shapes(&body)?;
        let tokens = |name| {
            let positive = |value: &Value| value.as_u64().filter(|tokens| *tokens > 0);
            body.get(name).optional("a whole number above 0", positive)
        };
        let mut chat = Self {
            model: body.get("model").text()?.filter(|name| !name.is_empty()).map(Into::into),
            stream: body.get("stream").flag()? == Some(true),
            wants_usage: body.get("stream_options").get("include_usage").flag()? == Some(true),
            schema: schema(body.get("response_format").object()?)?,
            functions: Functions::read(&body)?,
            stops: stops(&body.get("stop"))?,
            system: Vec::new(),
            turns: Vec::new(),
            max_tokens: tokens("max_completion_tokens")?.or(tokens("max_tokens")?),
            effort: effort(&body.get("reasoning_effort"))?,
        };
        let messages = body.get("messages");
        if messages.items()?.nth(MAX_MESSAGES).is_some() {
            return Err(messages.wrong(format_args!("has over {MAX_MESSAGES} items")));
        }
        let mut calls = Vec::new();
        for message in messages.items()? {
            chat.add(&message.object()?, tags, &mut calls, budget)?;
        }
        match chat.turns.last() {
            Some(last) if !last.from_assistant => Ok(chat),
            _ => Err(messages.wrong("must end with a user or tool message that is not empty")),
        }
    }

    /// `calls` has the id of each call so far.
    fn add<'a>(
        &mut self,
        message: &Field<'a>,
        tags: &Tags,
        calls: &mut Vec<&'a str>,
        budget: &mut ValueBudget,
    ) -> Result<(), Refusal> {
        let role = message.get("role");
        let mut turn = content(&message.get("content"))?;
        match role.required_text()? {
            "user" => {}
            "system" | "developer" | "assistant" if !turn.images.is_empty() => {
                return Err(message.get("content").wrong("only a user or a tool sends images"));
            }
            "system" | "developer" => self.system.append(&mut turn.texts),
            "assistant" => {
                turn.from_assistant = true;
                for call in message.get("tool_calls").items()? {
                    calls.push(call.get("id").required_text()?);
                    let written = Call::read(&call.get("function"), budget)?;
                    turn.texts.push(tags.call(&written));
                }
            }
            "tool" => {
                let field = message.get("tool_call_id");
                let id = field.required_text()?;
                // Results may come in any order, and the model sees no ids.
                let index = calls.iter().rposition(|known| *known == id);
                let index = index.ok_or_else(|| field.wrong("is the id of no earlier call"))?;
                turn.texts = vec![tags.result(index + 1, &turn.texts.join("\n"))];
            }
            _ => return Err(role.wrong("must be system, developer, user, assistant or tool")),
        }
        turn.texts.retain(|text| !text.trim().is_empty());
        match self.turns.last_mut() {
            _ if turn.texts.is_empty() && turn.images.is_empty() => {}
            Some(last) if last.from_assistant == turn.from_assistant => {
                last.texts.append(&mut turn.texts);
                last.images.append(&mut turn.images);
            }
            _ => self.turns.push(turn),
        }
        Ok(())
    }

    /// The conversation, then `more`, with `instructions` after the client's own.
    pub fn prompt(&self, instructions: Option<String>, more: Vec<Message>) -> Prompt {
        let message = |turn: &ChatTurn| {
            let from = if turn.from_assistant { Message::assistant } else { Message::user };
            turn.images.iter().cloned().fold(from(turn.texts.join("\n\n")), Message::image)
        };
        let system: Vec<_> = self.system.iter().cloned().chain(instructions).collect();
        let mut prompt = Prompt::conversation(self.turns.iter().map(message).chain(more));
        (prompt.max_tokens, prompt.effort) = (self.max_tokens, self.effort);
        self.model.iter().fold(prompt.system(system.join("\n\n")), Prompt::model)
    }
}

/// Ignoring any of these would give a reply that the client cannot read as it means to.
fn refuse_other_shapes(body: &Field) -> Result<(), Refusal> {
    for (name, harmless, fault) in [
        ("n", json!(1), "only 1 is supported; send the request again for another choice"),
        ("logprobs", json!(false), "is not supported"),
        ("top_logprobs", json!(0), "is not supported"),
        ("modalities", json!(["text"]), "only text is supported"),
        ("audio", Value::Null, "is not supported"),
        ("web_search_options", Value::Null, "is not supported"),
        ("functions", json!([]), "is not supported; use tools"),
        ("function_call", json!("none"), "is not supported; use tool_choice"),
    ] {
        let field = body.get(name);
        if field.is_given() && *field.value != harmless {
            return Err(Refusal { code: "unsupported_parameter", ..field.wrong(fault) });
        }
    }
    Ok(())
}

fn content(content: &Field) -> Result<ChatTurn, Refusal> {
    let mut turn = ChatTurn::default();
    if let Some(text) = content.value.as_str() {
        turn.texts.push(text.into());
        return Ok(turn);
    }
    for part in content.items().map_err(|_| content.wrong("must be a string or a list"))? {
        match part.get("type").required_text()? {
            kind @ ("text" | "refusal") => {
                let field = part.get(kind);
                turn.texts.push(field.text()?.ok_or_else(|| field.wrong("is missing"))?.into());
            }
            "image_url" => turn.images.push(image(part.get("image_url"))?),
            _ => return Err(part.get("type").wrong("must be text or image_url")),
        }
    }
    Ok(turn)
}

fn image(image: Field) -> Result<Image, Refusal> {
    let url = if image.value.is_string() { image } else { image.get("url") };
    let inline = url.required_text()?.strip_prefix("data:");
    let (_, data) = inline.and_then(|rest| rest.split_once(";base64,")).ok_or_else(|| {
        url.wrong("the server fetches nothing; send data:image/png;base64,DATA instead")
    })?;
    let data: Vec<_> = data.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let bytes = BASE64.decode(data).map_err(|_| url.wrong("is not valid base64"))?;
    Image::new(bytes).map_err(|error| url.wrong(error))
}

fn schema(format: Field) -> Result<Option<Value>, Refusal> {
    if !format.is_given() {
        return Ok(None);
    }
    match format.get("type").required_text()? {
        "text" => Ok(None),
        "json_object" => Ok(Some(json!({ "type": "object", "additionalProperties": true }))),
        "json_schema" => {
            // claudebox took it at either place.
            let own = Some(format.get("schema")).filter(Field::is_given);
            let field = own.unwrap_or_else(|| format.get("json_schema").get("schema"));
            let kind = &field.value["type"];
            if field.value.is_object() && (kind.is_null() || kind == "object") {
                return Ok(Some(field.value.clone()));
            }
            Err(field.wrong(r#"must be a JSON schema of "type": "object""#))
        }
        _ => Err(format.get("type").wrong("must be text, json_object or json_schema")),
    }
}

fn stops(field: &Field) -> Result<Vec<String>, Refusal> {
    let stops = field.texts()?;
    if stops.len() > MAX_STOPS || stops.iter().any(|stop| stop.len() > MAX_STOP_BYTES) {
        let fault = format!("takes up to {MAX_STOPS} strings of up to {MAX_STOP_BYTES} bytes");
        return Err(field.wrong(fault));
    }
    Ok(stops.into_iter().filter(|stop| !stop.is_empty()).map(Into::into).collect())
}

fn effort(field: &Field) -> Result<Option<Effort>, Refusal> {
    field.optional("none, minimal, low, medium, high, xhigh or max", |value| {
        match value.as_str()? {
            "none" | "minimal" => Some(Effort::Low),
            name => clap::ValueEnum::from_str(name, false).ok(),
        }
    })
}
