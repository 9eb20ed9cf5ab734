//! A reply on its way to the client.

use std::io;

use bytes::Bytes;
use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Either, Full, StreamBody};
use hyper::StatusCode;
use hyper::body::{Frame, Incoming};
use hyper::header::{self, HeaderValue};
use tokio::sync::OwnedSemaphorePermit;

use super::swap::Swapped;
use crate::gateway::http::{self, DecodedBody, HttpResponse};

pub type SecretReply = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

/// A body that keeps its request's place until it has gone, since a client need not read it.
struct Unsent {
    bytes: Bytes,
    _place: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Passes the body on as it is. A body that is held whole keeps `place` until it has been sent.
pub fn unchanged(response: HttpResponse, place: Option<OwnedSemaphorePermit>) -> SecretReply {
    response.map(|body| match body {
        Either::Left(streaming) => streaming.map_err(io::Error::other).boxed_unsync(),
        Either::Right(whole) => {
            let unsent = Unsent { bytes: whole.into_inner().unwrap_or_default(), _place: place };
            Full::new(Bytes::from_owner(unsent)).map_err(|never| match never {}).boxed_unsync()
        }
    })
}

/// Some servers quote the token that they refuse, and some LFS servers hand it back to be used. A
/// redirect counts, since it may say why it sends the client to sign in.
pub fn may_quote_value(path: &str, response: &hyper::Response<Incoming>) -> bool {
    let status = response.status();
    let kind = response.headers().get(header::CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    let is_lfs = kind.starts_with(b"application/vnd.git-lfs") || path.ends_with("/objects/batch");
    status != StatusCode::NOT_MODIFIED && (status.as_u16() >= 300 || is_lfs)
}

/// Streams the body with the placeholders in the values' places. If the origin's body breaks off,
/// so does this one.
pub fn without_values(response: hyper::Response<Incoming>, swapped: &Swapped) -> SecretReply {
    let (mut head, body) = response.into_parts();
    let Some(body) = DecodedBody::new(&mut head.headers, body) else {
        let message = "the reply has an encoding that clause did not ask for and cannot read";
        let (own, body) = http::explain(StatusCode::BAD_GATEWAY, message).into_parts();
        if head.status.is_success() {
            head = own;
        } else {
            head.headers.extend(own.headers);
        }
        return unchanged(HttpResponse::from_parts(head, body), None);
    };
    let frames = stream::try_unfold(Some((body, swapped.restorer())), async |state| {
        let Some((mut body, mut restorer)) = state else { return Ok(None) };
        let (restored, state) = match body.next().await? {
            Some(piece) => (restorer.feed(&piece), Some((body, restorer))),
            None => (restorer.finish(b""), None),
        };
        Ok(Some((Frame::data(restored.into()), state)))
    });
    SecretReply::from_parts(head, StreamBody::new(frames).boxed_unsync())
}
