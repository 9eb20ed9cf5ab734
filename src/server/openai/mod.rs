//! OpenAI's Chat Completions and Responses APIs, answered by sealed calls.
//!
//! Each API reads its body into a [`CompletionRequest`], and words the answer as a [`ReplyWriter`].

pub mod chat;
mod completion;
mod content;
mod functions;
mod history;
mod models;
mod request;
pub mod responses;
mod stops;
mod store;

#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::sync::mpsc;

pub use models::{Models, list_models, show_model};

use super::Server;
use super::log::RequestLog;
use super::queue::QueuePermit;
use super::refusal::Refusal;
use crate::ask::Piece;
use completion::{Completer, CompletionEnd};
use request::CompletionRequest;

trait ReplyWriter: Send + 'static {
    /// Takes more of the answer, and gives the events that tell a stream of it.
    fn add(&mut self, piece: Piece) -> Vec<Event>;
    /// Gives the whole reply, and a stream's last events.
    fn finish(&mut self, ending: CompletionEnd) -> (Value, Vec<Event>);
    /// The last events of a stream that has begun.
    fn fail(&mut self, refusal: &Refusal) -> Vec<Event>;
}

struct AdmittedRequest {
    server: Arc<Server>,
    entry: Arc<RequestLog>,
    permit: QueuePermit,
    request: CompletionRequest,
}

impl AdmittedRequest {
    async fn respond(self, mut writer: impl ReplyWriter) -> Result<Response, Refusal> {
        if !self.request.stream {
            let ending = self.run(&mut |piece| drop(writer.add(piece))).await?;
            return Ok(Json(writer.finish(ending).0).into_response());
        }

        // A task, so that the deadline holds while the client does not read. The cap on an
        // answer's size bounds the channel.
        let (sender, mut steps) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut begun = false;
            let mut write = |piece: Piece| {
                begun = true;
                // A send fails only once the client has gone.
                sender.send(Ok(writer.add(piece))).ok();
            };
            let outcome = tokio::select! {
                outcome = self.run(&mut write) => outcome,
                () = sender.closed() => return,
            };
            drop(self.permit);
            match &outcome {
                Ok(_) => self.entry.ended(StatusCode::OK.as_u16(), None),
                Err(refusal) => self.entry.ended(refusal.status.as_u16(), Some(refusal.code)),
            }
            let last = match outcome {
                Ok(ending) => Ok(writer.finish(ending).1),
                Err(refusal) if begun => Ok(writer.fail(&refusal)),
                // Until something is sent, a failure can still have its own status.
                Err(refusal) => Err(refusal),
            };
            sender.send(last).ok();
        });
        let first = steps.recv().await.unwrap_or(Ok(Vec::new()))?;
        let rest = stream::poll_fn(move |context| steps.poll_recv(context))
            .flat_map(|step| stream::iter(step.unwrap_or_default()));
        let events = stream::iter(first).chain(rest).map(Ok::<_, Infallible>);
        Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
    }

    async fn run(&self, write: &mut (dyn FnMut(Piece) + Send)) -> Result<CompletionEnd, Refusal> {
        let Self { server, entry, permit, request } = self;
        let (models, slot) = (Models::of(server)?, permit.slot().await);
        let completing = Completer { request, models, entry, slot, write }.complete();
        let outcome = tokio::time::timeout(server.timeout, completing).await;
        outcome.unwrap_or_else(|_| Err(Refusal::timeout(server.timeout)))
    }
}
