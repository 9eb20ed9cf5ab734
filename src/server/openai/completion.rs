//! The sealed calls that make one completion: usually one, and another to mend a reply.

use axum::http::StatusCode;

use super::functions::{Functions, ReplyFault};
use super::models::{self, Models};
use super::request::CompletionRequest;
use super::stops::StopFilter;
use crate::ask::{
    Answer, CallResult, EarlierCall, Error, ErrorKind, FunctionCall, Message, Piece, StopReason,
    Usage,
};
use crate::claude::failure::Cause;
use crate::claude::stream::STRUCTURED_OUTPUT_TOOL;
use crate::server::log::RequestLog;
use crate::server::queue::RunSlot;
use crate::server::refusal::Refusal;

#[derive(Clone, Copy)]
pub struct CompletionEnd {
    pub stop_reason: StopReason,
    /// Of every call.
    pub usage: Usage,
}

pub struct Completer<'a> {
    pub request: &'a CompletionRequest,
    pub models: &'a Models,
    pub entry: &'a RequestLog,
    pub slot: RunSlot,
    /// Gets the answer as it becomes certain.
    pub write: &'a mut (dyn FnMut(Piece) + Send),
}

impl CompletionEnd {
    pub fn input_tokens(&self) -> u64 {
        self.usage.input_tokens + self.usage.cache_read_tokens + self.usage.cache_write_tokens
    }
}

impl Completer<'_> {
    pub async fn complete(mut self) -> Result<CompletionEnd, Refusal> {
        let functions = &self.request.functions;
        let (mut answer, calls_sent) = self.first_answer().await?;
        if calls_sent {
            return Ok(CompletionEnd { stop_reason: answer.stop_reason, usage: answer.usage });
        }
        if let Err(fault) = self.check(&answer).await {
            let (earlier, standby) = (answer.usage, self.standby().await);
            let prompt = self.request.prompt(correction(answer, &fault));
            answer = self.models.ask.run_on(standby, prompt).await?;
            answer.usage.input_tokens += earlier.input_tokens;
            answer.usage.output_tokens += earlier.output_tokens;
            answer.usage.cache_read_tokens += earlier.cache_read_tokens;
            answer.usage.cache_write_tokens += earlier.cache_write_tokens;
            let uncalled = answer.calls.is_empty() && answer.stop_reason == StopReason::End;
            let checked = self.check(&answer).await;
            checked.and(if uncalled { Err(fault) } else { Ok(()) }).map_err(second_failure)?;
        }
        match functions.final_answer(&answer.calls) {
            Some(json) => (self.write)(Piece::Text(&json)),
            // A call that was cut short is of no use.
            None if answer.stop_reason != StopReason::End => {}
            None => {
                for FunctionCall { name, arguments } in functions.for_client(&answer.calls) {
                    (self.write)(Piece::Call { name: functions.client_name(name), arguments });
                }
            }
        }
        Ok(CompletionEnd { stop_reason: answer.stop_reason, usage: answer.usage })
    }

    async fn standby(&mut self) -> Option<crate::ask::Standby> {
        let permit = self.slot.container().await;
        Some(self.entry.started(self.models.pool.take()).unwrap_or_default().keeping(permit))
    }

    /// Writes its text, and in a stream the calls that need no check. Says whether it wrote one.
    async fn first_answer(&mut self) -> Result<(Answer, bool), Error> {
        let (request, ask) = (self.request, &self.models.ask);
        let (standby, prompt) = (self.standby().await, request.prompt(Vec::new()));
        let functions = &request.functions;
        let (shows_text, live_calls) =
            (!functions.must_call(), request.stream && functions.stream_unchecked());
        let (mut filter, mut calls) = (StopFilter::new(request.stops.clone()), 0);
        let write = &mut *self.write;
        let mut pass = |piece: Piece| match piece {
            Piece::Text(text) if shows_text => write_text(write, &filter.push(text)),
            _ if !live_calls || filter.has_cut() => {}
            Piece::Call { name, arguments } => {
                calls += 1;
                if calls <= functions.most_calls() {
                    write(Piece::Call { name: functions.client_name(name), arguments });
                }
            }
            Piece::Arguments(_) if calls <= functions.most_calls() => write(piece),
            _ => {}
        };
        // Unless it is being passed on, an answer can start again after a failure of the API.
        let mut answer = if request.stream && (shows_text || live_calls) {
            ask.watch_on(standby, prompt, Box::new(&mut pass)).await?
        } else {
            let answer = ask.run_on(standby, prompt).await?;
            pass(Piece::Text(&answer.content));
            answer
        };
        write_text(write, &filter.finish());
        if filter.has_cut() {
            (answer.stop_reason, answer.calls) = (StopReason::End, Vec::new());
        }
        Ok((answer, calls > 0))
    }

    /// Off the runtime's thread, since the client's schema can be slow.
    async fn check(&mut self, answer: &Answer) -> Result<(), ReplyFault> {
        let functions = self.request.functions.clone();
        if answer.stop_reason != StopReason::End
            || (answer.calls.is_empty() && !functions.must_call())
        {
            return Ok(());
        }
        let calls = answer.calls.clone();
        let checking = tokio::task::spawn_blocking(move || Functions::check(&functions, &calls));
        let unchecked = |_| ReplyFault::Call("the calls could not be checked".into());
        checking.await.map_err(unchecked)?
    }
}

fn write_text(write: &mut dyn FnMut(Piece), text: &str) {
    if !text.is_empty() {
        write(Piece::Text(text));
    }
}

/// The wrong reply, and what is wrong with it.
fn correction(answer: Answer, fault: &ReplyFault) -> Vec<Message> {
    let complaint = match fault {
        ReplyFault::Call(fault) => {
            format!("No call was run: {fault}. Make the calls as instructed.")
        }
        ReplyFault::Format(fault) => {
            format!("That was not accepted: {fault}. Call {STRUCTURED_OUTPUT_TOOL} as instructed.")
        }
    };
    let mut reply = Message::assistant(answer.content);
    let mut next = Message::user(if answer.calls.is_empty() { &complaint } else { "" });
    for FunctionCall { name, arguments } in answer.calls {
        let id = super::functions::new_call_id();
        let arguments =
            serde_json::from_str::<serde_json::Map<_, _>>(&arguments).unwrap_or_default();
        reply.calls.push(EarlierCall { id: id.clone(), name, arguments: arguments.into() });
        next.results.push(CallResult { id, content: Message::user(&complaint), failed: true });
    }
    vec![reply, next]
}

fn second_failure(fault: ReplyFault) -> Refusal {
    let (code, message) = match fault {
        ReplyFault::Call(fault) => {
            ("invalid_tool_call", format!("the model failed twice to call a function: {fault}"))
        }
        ReplyFault::Format(fault) => {
            ("schema_mismatch", format!("the model's answer does not fit the JSON schema: {fault}"))
        }
    };
    Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, code, message)
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let (status, code) = match error.kind() {
            _ if error.cause == Some(Cause::NotFound) => return models::not_found(error),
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
