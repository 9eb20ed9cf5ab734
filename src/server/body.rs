//! A request's JSON, within limits, and its fields with errors that name them.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::refusal::Refusal;
use crate::json::{JsonFault, ValueBudget};

/// Anthropic's API takes no larger request.
const MAX_BYTES: usize = crate::ask::MAX_PROMPT_BYTES;
/// The most messages and functions that a request may have come to about half of this.
const MAX_VALUES: usize = 200_000;
/// For all bodies that are arriving, together.
const SHARED_BYTES: usize = 8 * MAX_BYTES;
/// Each body has this much to itself, so that stalled large ones keep no usual one out.
const OWN_BYTES: usize = 512 << 10;
const BODY_TIME: Duration = Duration::from_secs(60);

/// Bounds the memory of bodies that are still arriving, which have no place in the queue yet.
pub struct BodyReader(Arc<Semaphore>);

pub struct WholeBody {
    bytes: Vec<u8>,
    shared: Option<OwnedSemaphorePermit>,
}

impl BodyReader {
    pub fn new() -> Self {
        Self(Semaphore::new(SHARED_BYTES).into())
    }

    pub async fn read(&self, body: Body) -> Result<WholeBody, Refusal> {
        tokio::time::timeout(BODY_TIME, self.collect(body)).await.unwrap_or_else(|_| {
            let message = format!("the body took over {BODY_TIME:?} to arrive");
            Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "body_too_slow", message))
        })
    }

    async fn collect(&self, mut body: Body) -> Result<WholeBody, Refusal> {
        let mut whole = WholeBody { bytes: Vec::new(), shared: None };
        loop {
            let known_bytes = body.size_hint().lower().saturating_add(whole.bytes.len() as u64);
            if known_bytes > MAX_BYTES as u64 {
                return Err(too_large(format!("the body is over {} MiB", MAX_BYTES >> 20)));
            }
            let Some(frame) = body.frame().await else { return Ok(whole) };
            let frame = frame.map_err(|_| invalid("the body broke off"))?;
            let Ok(data) = frame.into_data() else { continue };
            whole.bytes.extend_from_slice(&data);
            if whole.bytes.len() > OWN_BYTES {
                let more =
                    self.0.clone().try_acquire_many_owned(data.len() as u32).map_err(|_| {
                        let message = "too many large requests are arriving at once: try again";
                        Refusal::new(StatusCode::TOO_MANY_REQUESTS, "server_full", message)
                    })?;
                match &mut whole.shared {
                    Some(held) => held.merge(more),
                    none => *none = Some(more),
                }
            }
        }
    }
}

impl WholeBody {
    /// Off the runtime's thread, which serves every client. `read` gets what is left of the limit
    /// on values, for JSON inside the body's strings.
    pub async fn parse<T: Send + 'static>(
        self,
        read: impl FnOnce(Value, &mut ValueBudget) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let parsing = tokio::task::spawn_blocking(move || {
            let (Self { bytes, shared: _shared }, mut budget) = (self, ValueBudget(MAX_VALUES));
            let body = parse(&bytes, &mut budget)?;
            drop(bytes);
            read(body, &mut budget)
        });
        parsing.await.map_err(|cause| Refusal::unavailable(std::io::Error::from(cause).into()))?
    }
}

fn parse(bytes: &[u8], budget: &mut ValueBudget) -> Result<Value, Refusal> {
    match budget.parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err(invalid("the body is not a JSON object")),
        Err(JsonFault::TooManyValues) => Err(too_many_values()),
        Err(JsonFault::TooDeep) => Err(invalid("the body is nested 128 levels deep or more")),
        Err(JsonFault::Invalid(cause)) => Err(invalid(format!("the body is not JSON: {cause}"))),
    }
}

pub fn too_many_values() -> Refusal {
    too_large(format!("the body has over {MAX_VALUES} JSON values; send bulk data as text"))
}

fn too_large(message: String) -> Refusal {
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
}

fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, "invalid_json", message)
}

/// A part of the body, and its path. Null counts as absent.
#[derive(Clone)]
pub struct Field<'a> {
    pub value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: String::new() }
    }

    pub fn get(&self, name: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { value: &self.value[name], path: format!("{}{dot}{name}", self.path) }
    }

    pub fn is_given(&self) -> bool {
        !self.value.is_null()
    }

    pub fn wrong(&self, fault: impl std::fmt::Display) -> Refusal {
        Refusal::field(&self.path, fault)
    }

    /// `kind` completes "must be".
    pub fn optional<T>(
        &self,
        kind: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Refusal> {
        let read = || read(self.value).ok_or_else(|| self.wrong(format_args!("must be {kind}")));
        self.is_given().then(read).transpose()
    }

    pub fn text(&self) -> Result<Option<&'a str>, Refusal> {
        self.optional("a string", Value::as_str)
    }

    /// An empty string counts as absent.
    pub fn text_if_any(&self) -> Result<Option<String>, Refusal> {
        Ok(self.text()?.filter(|text| !text.is_empty()).map(Into::into))
    }

    pub fn required_text(&self) -> Result<&'a str, Refusal> {
        let text = self.text()?.filter(|text| !text.trim().is_empty());
        text.ok_or_else(|| self.wrong("is missing or empty"))
    }

    pub fn flag(&self) -> Result<Option<bool>, Refusal> {
        self.optional("true or false", Value::as_bool)
    }

    pub fn object(self) -> Result<Self, Refusal> {
        self.optional("an object", Value::as_object).map(|_| self)
    }

    pub fn items(&self) -> Result<impl Iterator<Item = Self> + use<'a>, Refusal> {
        let (items, path) = (self.optional("a list", Value::as_array)?, self.path.clone());
        let item = move |(index, value)| Self { value, path: format!("{path}[{index}]") };
        Ok(items.into_iter().flatten().enumerate().map(item))
    }

    pub fn items_up_to(&self, max: usize) -> Result<impl Iterator<Item = Self> + use<'a>, Refusal> {
        if self.items()?.nth(max).is_some() {
            return Err(self.wrong(format_args!("has over {max} items")));
        }
        self.items()
    }

    /// One string, or a list of them.
    pub fn texts(&self) -> Result<Vec<&'a str>, Refusal> {
        match self.value.as_str() {
            Some(only) => Ok(vec![only]),
            None => self.items()?.filter_map(|item| item.text().transpose()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_file_reads_as_the_clean_one_and_nesting_is_bounded() {
        let parse = |bytes: &[u8]| parse(bytes, &mut ValueBudget(MAX_VALUES));
        assert_eq!(parse("\u{feff}{\r\n}\r\n".as_bytes()), Ok(serde_json::json!({})));
        let nested = |levels| format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
        assert!(parse(nested(127).as_bytes()).is_ok());
        assert!(parse(nested(128).as_bytes()).unwrap_err().message.contains("128 levels"));
    }

    #[tokio::test]
    async fn large_bodies_share_a_limit_that_usual_ones_are_outside() {
        let reader = BodyReader(Semaphore::new(3 * OWN_BYTES).into());
        let read = async |bytes| reader.read(vec![b' '; bytes].into()).await.map_err(|no| no.code);
        let first = read(3 * OWN_BYTES).await.unwrap();
        assert_eq!(read(2 * OWN_BYTES).await.err(), Some("server_full"));
        assert!(read(OWN_BYTES).await.is_ok());
        drop(first);
        assert!(read(2 * OWN_BYTES).await.is_ok());
    }
}
