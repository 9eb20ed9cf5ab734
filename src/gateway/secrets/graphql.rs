//! The two ends of a GraphQL call with a limited token: its request is judged by the ids that are
//! known, and its reply adds to them before the client sees it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hyper::StatusCode;
use hyper::body::Incoming;
use tokio::sync::Semaphore;

use super::limits::graphql::{self, KnownIds, ReplyShape};
use super::reply::{self, SecretReply};
use super::swap::Swapped;
use super::{Origin, ServedSecret};
use crate::gateway::http::{self, DecodedBody};
use crate::json::ValueBudget;

/// A page of a hundred pull requests with long threads has a few megabytes.
const MAX_REPLY_BYTES: usize = 32 << 20;
const MAX_REPLY_VALUES: usize = 1_000_000;
/// Each reply is held whole until the client has taken it.
const MAX_HELD_REPLIES: usize = 4;

pub struct GraphQlCalls {
    /// The key is the origin and the secret's name.
    known: Mutex<HashMap<(Origin, String), KnownIds>>,
    held_replies: Arc<Semaphore>,
}

impl GraphQlCalls {
    pub fn new() -> Self {
        Self { known: Mutex::default(), held_replies: Semaphore::new(MAX_HELD_REPLIES).into() }
    }

    /// See [`graphql::check`].
    pub fn check(
        &self,
        origin: &Origin,
        secret: &ServedSecret,
        body: &[u8],
    ) -> Result<(String, ReplyShape), String> {
        self.with_ids(origin, secret, |known| graphql::check(body, &secret.scope.limits, known))
    }

    /// A reply that cannot be read cannot be screened, so the client gets an error in its place.
    pub async fn screen(
        &self,
        origin: &Origin,
        secret: &ServedSecret,
        shape: &ReplyShape,
        response: hyper::Response<Incoming>,
        swapped: &Swapped,
    ) -> SecretReply {
        let place = self.held_replies.clone().acquire_owned().await.ok();
        let (mut head, body) = response.into_parts();
        let bytes = match DecodedBody::new(&mut head.headers, body) {
            Some(body) => body.collect(MAX_REPLY_BYTES).await,
            None => None,
        };
        let json = bytes.and_then(|bytes| ValueBudget(MAX_REPLY_VALUES).parse(&bytes).ok());
        let Some(mut json) = json else {
            let message = "the GraphQL reply is no JSON, or has over 32 MiB or a million values; \
                ask for less at once";
            return reply::unchanged(http::explain(StatusCode::BAD_GATEWAY, message), None);
        };
        if let Some(data) = json.get_mut("data") {
            self.with_ids(origin, secret, |known| shape.screen(data, &secret.scope.limits, known));
        }
        // GraphQL reports its errors with a 200, and an error may quote the token.
        let screened = swapped.restorer().finish(json.to_string().as_bytes());
        let body = http::whole(head.status, screened).into_body();
        reply::unchanged(hyper::Response::from_parts(head, body), place)
    }

    fn with_ids<T>(
        &self,
        origin: &Origin,
        secret: &ServedSecret,
        work: impl FnOnce(&mut KnownIds) -> T,
    ) -> T {
        let mut known = self.known.lock().unwrap();
        work(known.entry((origin.clone(), secret.name.clone())).or_default())
    }
}
