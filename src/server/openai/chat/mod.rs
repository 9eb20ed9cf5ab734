//! `POST /v1/chat/completions`.

mod reply;
pub(super) mod request;

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use serde_json::Value;

use super::{AdmittedRequest, Models};
use crate::server::Server;
use crate::server::body::Field;
use crate::server::log::RequestLog;
use crate::server::refusal::Refusal;
use reply::ChatWriter;

pub async fn create(
    State(server): State<Arc<Server>>,
    Extension(entry): Extension<Arc<RequestLog>>,
    body: Body,
) -> Result<Response, Refusal> {
    let models = Models::of(&server)?;
    let read = |body: Value, budget: &mut _| {
        let body = Field::root(&body);
        let wants_usage = body.get("stream_options").get("include_usage").flag()? == Some(true);
        Ok((request::read(&body, budget)?, wants_usage))
    };
    let (permit, (request, wants_usage)) = server.receive(body, read).await?;
    let writer = ChatWriter::new(models.choose(request.model.as_deref())?, wants_usage);
    AdmittedRequest { server, entry, permit, request }.respond(writer).await
}
