//! The sealed calls that make one completion: usually one, and another to mend a reply.

use axum::http::StatusCode;
use futures_util::future::BoxFuture;

use super::functions::{Call, Functions, Tags};
use super::request::Chat;
use super::stops::StopFilter;
use crate::ask::{Answer, Chunk, Chunks, Error, ErrorKind, Message, Prompt, StopReason, Usage};
use crate::server::refusal::Refusal;

const AS_JSON: &str = "Give your answer by calling the StructuredOutput tool, once.";
const AS_JSON_AGAIN: &str = "Give your answer by calling the StructuredOutput tool, once. \
    Its input must fit its schema exactly: every required field, each of the right type.";

#[derive(Default)]
pub struct Completion {
    pub content: String,
    pub calls: Vec<Call>,
    pub stop_reason: StopReason,
    /// Of every call that gave an answer.
    pub usage: Usage,
}

struct Completer<'a> {
    chat: &'a Chat,
    tags: &'a Tags,
    call: &'a (dyn Fn(Prompt) -> BoxFuture<'a, Chunks> + Sync),
    write: &'a mut (dyn FnMut(&str) + Send),
    done: Completion,
}

/// `write` gets the content as it becomes certain.
pub async fn complete<'a>(
    chat: &'a Chat,
    tags: &'a Tags,
    call: &'a (dyn Fn(Prompt) -> BoxFuture<'a, Chunks> + Sync),
    write: &'a mut (dyn FnMut(&str) + Send),
) -> Result<Completion, Refusal> {
    let mut work = Completer { chat, tags, call, write, done: Completion::default() };
    let mut draft = Vec::new();
    if let Some(functions) = &chat.functions {
        let reply = work.with_functions(functions).await?;
        if !work.done.calls.is_empty() || work.done.stop_reason != StopReason::End {
            return Ok(work.done);
        }
        draft = vec![Message::assistant(reply), Message::user(AS_JSON)];
    } else if chat.schema.is_none() {
        work.ask(chat.prompt(None, Vec::new()), true).await?;
    }
    if let Some(schema) = &chat.schema {
        let prompt =
            |told: &str| chat.prompt(Some(told.into()), draft.clone()).json_schema(schema.clone());
        let json = match work.ask(prompt(AS_JSON), false).await {
            Err(error) if error.kind() == ErrorKind::SchemaMismatch => {
                work.ask(prompt(AS_JSON_AGAIN), false).await
            }
            first => first,
        };
        work.show(&json?);
    }
    Ok(work.done)
}

impl Completer<'_> {
    /// Gives the model's first reply.
    async fn with_functions(&mut self, functions: &Functions) -> Result<String, Refusal> {
        let (chat, tags) = (self.chat, self.tags);
        let prompt = |more| chat.prompt(Some(functions.instructions(tags)), more);
        let reply =
            self.ask(prompt(Vec::new()), chat.schema.is_none() && !functions.required).await?;
        let mut calls = functions.calls_in(&reply, tags);
        if let (Err(fault), StopReason::End) = (&calls, self.done.stop_reason) {
            let correction =
                format!("No call was run: {fault}. Write only the calls, as instructed.");
            let more = vec![Message::assistant(&reply), Message::user(correction)];
            let mended = functions.calls_in(&self.ask(prompt(more), false).await?, tags);
            calls =
                mended.and_then(|calls| (!calls.is_empty()).then_some(calls).ok_or(fault.clone()));
        }
        match calls {
            _ if self.done.stop_reason != StopReason::End => {}
            Ok(calls) => self.done.calls = calls,
            Err(fault) => {
                let message = format!("the model failed twice to call a function: {fault}");
                return Err(Refusal::new(
                    StatusCode::UNPROCESSABLE_ENTITY,
                    "invalid_tool_call",
                    message,
                ));
            }
        }
        Ok(reply)
    }

    /// One call. If `shown`, its text is the content, up to a function call or a stop sequence.
    async fn ask(&mut self, prompt: Prompt, shown: bool) -> Result<String, Error> {
        let opening = self.chat.functions.as_ref().map(|_| self.tags.opening());
        let markers = self.chat.stops.iter().cloned().chain(opening.clone());
        let mut filter = StopFilter::new(markers.collect());
        let mut chunks = (self.call)(prompt).await;
        let Answer { content, usage, stop_reason, .. } = loop {
            match chunks.next().await.unwrap_or_else(|| Err(ErrorKind::Cli.error("no answer")))? {
                Chunk::Text(text) if shown => self.show(&filter.push(&text)),
                Chunk::Text(_) => {}
                Chunk::Done(answer) => break answer,
            }
        };
        self.show(&filter.finish());
        let total = &mut self.done.usage;
        total.input_tokens += usage.input_tokens;
        total.output_tokens += usage.output_tokens;
        total.cache_read_tokens += usage.cache_read_tokens;
        total.cache_write_tokens += usage.cache_write_tokens;
        let stopped = filter.cut_at().is_some_and(|marker| Some(marker) != opening.as_deref());
        self.done.stop_reason = if stopped { StopReason::End } else { stop_reason };
        Ok(if stopped { self.done.content.clone() } else { content })
    }

    fn show(&mut self, text: &str) {
        if !text.is_empty() {
            self.done.content += text;
            (self.write)(text);
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let (status, code) = match error.kind() {
            ErrorKind::InvalidPrompt | ErrorKind::UnknownModel => (400, "invalid_value"),
            ErrorKind::PromptRefused => (400, "prompt_refused"),
            ErrorKind::BadRequest => (400, "provider_refused"),
            ErrorKind::SchemaMismatch => (422, "schema_mismatch"),
            ErrorKind::RateLimit => (429, "rate_limit_exceeded"),
            ErrorKind::Provider => (502, "provider_failed"),
            ErrorKind::OutputLimit => (502, "answer_too_large"),
            ErrorKind::LockdownViolation => (502, "lockdown_violation"),
            ErrorKind::Timeout => (504, "timeout"),
            ErrorKind::Cli | ErrorKind::StrayProcess => (500, "claude_failed"),
            ErrorKind::Authentication => return Self::credential(error.to_string()),
            ErrorKind::Config | ErrorKind::SandboxUnavailable | ErrorKind::UntrustedBinary => {
                return Self::unavailable(error.into());
            }
        };
        Self::new(StatusCode::from_u16(status).unwrap_or_default(), code, error.to_string())
    }
}
