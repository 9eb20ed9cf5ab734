//! A request's JSON, within limits, and its fields with errors that name them.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde_json::Value;

use super::refusal::Refusal;

/// Anthropic's API takes no larger request.
const MAX_BYTES: usize = crate::ask::MAX_PROMPT_BYTES;
const BODY_TIME: Duration = Duration::from_secs(60);

pub async fn read(body: Body) -> Result<Value, Refusal> {
    let too_large = || {
        let message = format!("the body is over {} MiB", MAX_BYTES >> 20);
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
    };
    if body.size_hint().lower() > MAX_BYTES as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIME, Limited::new(body, MAX_BYTES).collect()).await {
        Ok(Ok(whole)) => parse(&whole.to_bytes()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err(invalid("the body broke off".into())),
        Err(_) => {
            let message = format!("the body took over {BODY_TIME:?} to arrive");
            Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "body_too_slow", message))
        }
    }
}

fn parse(bytes: &[u8]) -> Result<Value, Refusal> {
    match serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err(invalid("the body is not a JSON object".into())),
        Err(cause) if cause.to_string().starts_with("recursion limit") => {
            Err(invalid("the body is nested 128 levels deep or more".into()))
        }
        Err(cause) => Err(invalid(format!("the body is not JSON: {cause}"))),
    }
}

fn invalid(message: String) -> Refusal {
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
        assert_eq!(parse("\u{feff}{\r\n}\r\n".as_bytes()), Ok(serde_json::json!({})));
        let nested = |levels| format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
        assert!(parse(nested(127).as_bytes()).is_ok());
        assert!(parse(nested(128).as_bytes()).unwrap_err().message.contains("128 levels"));
    }
}
