//! Reads a reply's body as plain bytes, whether or not the server compressed it.

use std::io::{self, Write};

use bytes::{Buf, Bytes};
use flate2::write::MultiGzDecoder;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderValue};

/// Leaves a request only those of its encodings that [`DecodedBody`] reads.
pub fn accept_readable_only(headers: &mut HeaderMap) {
    let accepts_gzip = listed(headers, header::ACCEPT_ENCODING).any(|name| name == "gzip");
    let accepted = if accepts_gzip { "gzip" } else { "identity" };
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static(accepted));
}

fn listed(headers: &HeaderMap, name: header::HeaderName) -> impl Iterator<Item = String> {
    let items =
        headers.get_all(name).iter().flat_map(|value| value.as_bytes().split(|c| *c == b','));
    items.map(|item| String::from_utf8_lossy(item).trim().to_ascii_lowercase())
}

/// It holds one piece at a time, however much the whole expands.
pub struct DecodedBody {
    body: Incoming,
    gzip: Option<MultiGzDecoder<Vec<u8>>>,
    /// The bytes that have been received but not yet decoded.
    pending: Bytes,
    has_begun: bool,
}

impl DecodedBody {
    /// Removes the headers that describe the body as it was sent. Returns `None` if its encoding is
    /// unknown.
    pub fn new(headers: &mut HeaderMap, body: Incoming) -> Option<Self> {
        let mut encodings: Vec<_> = listed(headers, header::CONTENT_ENCODING).collect();
        encodings.retain(|name| !name.is_empty() && name != "identity");
        headers.remove(header::CONTENT_ENCODING);
        headers.remove(header::CONTENT_LENGTH);
        let gzip = match &encodings[..] {
            [] => None,
            [name] if name == "gzip" || name == "x-gzip" => Some(MultiGzDecoder::new(Vec::new())),
            _ => return None,
        };
        Some(Self { body, gzip, pending: Bytes::new(), has_begun: false })
    }

    /// The next piece, which may be empty. A body that is damaged or cut short is an error.
    pub async fn next(&mut self) -> io::Result<Option<Bytes>> {
        while self.pending.is_empty() {
            let Some(frame) = self.body.frame().await else { return self.finish() };
            self.pending = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
        }
        self.has_begun = true;
        let Some(gzip) = &mut self.gzip else { return Ok(Some(std::mem::take(&mut self.pending))) };
        // One call stops when the decoder's own buffer of 32 KiB is full.
        match gzip.write(&self.pending)? {
            0 => return Err(io::ErrorKind::InvalidData.into()),
            taken => self.pending.advance(taken),
        }
        Ok(Some(std::mem::take(gzip.get_mut()).into()))
    }

    /// An empty body is no error, since some servers call that gzipped too.
    fn finish(&mut self) -> io::Result<Option<Bytes>> {
        match self.gzip.take() {
            Some(gzip) if self.has_begun => Ok(Some(gzip.finish()?.into())),
            _ => Ok(None),
        }
    }

    /// Returns `None` if the body is damaged, cut short or over `limit`.
    pub async fn collect(mut self, limit: usize) -> Option<Vec<u8>> {
        let mut whole = Vec::new();
        while let Some(piece) = self.next().await.ok()? {
            if whole.len() + piece.len() > limit {
                return None;
            }
            whole.extend_from_slice(&piece);
        }
        Some(whole)
    }
}
