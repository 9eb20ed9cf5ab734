//! `POST /v1/responses`.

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
use reply::ResponseWriter;
use request::ResponseRequest;

pub async fn create(
    State(server): State<Arc<Server>>,
    Extension(entry): Extension<Arc<RequestLog>>,
    body: Body,
) -> Result<Response, Refusal> {
    let models = Models::of(&server)?;
    let store = models.responses.clone();
    let read =
        move |body: Value, budget: &mut _| request::read(&Field::root(&body), &store, budget);
    let (permit, ResponseRequest { request, mut echo, input }) = server.receive(body, read).await?;
    echo["model"] = models.choose(request.model.as_deref())?.into();
    let writer = ResponseWriter::new(echo, input.map(|input| (models.responses.clone(), input)));
    AdmittedRequest { server, entry, permit, request }.respond(writer).await
}
