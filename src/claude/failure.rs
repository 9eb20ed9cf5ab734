//! Why a run of Claude failed. Each caller words the cause for its own users.

use super::stream::{Outcome, Retry};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// There is no credential, or the API does not know it.
    Credential,
    /// The credential may not do this.
    Forbidden,
    RateLimit,
    /// For a model call, the API has no such model.
    NotFound,
    /// The request is malformed or too large.
    BadRequest,
    /// The API refused it for another lasting reason, such as billing.
    Declined,
    /// Claude saw by itself that the API would refuse the prompt.
    Unsendable,
    /// The API failed or did not answer.
    Unavailable,
    OutOfTurns,
    OutOfBudget,
    /// No answer fitted the JSON schema.
    Schema,
    Other,
}

#[derive(Debug, PartialEq)]
pub struct RunFailure {
    pub cause: Cause,
    /// The API's, or the one that it would have given.
    pub status: Option<u16>,
    /// In Claude's words.
    pub reason: String,
}

impl Cause {
    /// Of a failed call to a model's API. `None` is no answer at all.
    pub fn of_status(status: Option<u16>) -> Self {
        match status {
            Some(401) => Self::Credential,
            Some(403) => Self::Forbidden,
            Some(404) => Self::NotFound,
            Some(429) => Self::RateLimit,
            Some(400 | 413) => Self::BadRequest,
            Some(status @ 400..500) if status != 408 => Self::Declined,
            _ => Self::Unavailable,
        }
    }
}

impl Retry {
    /// Claude would go on trying a rejected key for three minutes.
    pub fn is_authentication(&self) -> bool {
        Cause::of_status(self.status) == Cause::Credential || self.error == "authentication_failed"
    }
}

impl Outcome {
    pub fn failure(&self) -> Option<RunFailure> {
        if !self.is_error {
            return None;
        }
        let status = self.api_error_status;
        let (cause, status) = match (self.subtype.as_str(), self.terminal_reason.as_deref()) {
            _ if status == Some(401) || self.api_error.as_deref() == Some("no_credential") => {
                (Cause::Credential, Some(401))
            }
            ("error_max_turns", _) => (Cause::OutOfTurns, None),
            ("error_max_budget_usd", _) => (Cause::OutOfBudget, None),
            ("error_max_structured_output_retries", _) => (Cause::Schema, None),
            (_, Some("prompt_too_long" | "blocking_limit" | "image_error")) => {
                (Cause::Unsendable, Some(400))
            }
            (_, Some("api_error")) => (Cause::of_status(status), status),
            _ => (Cause::Other, status),
        };
        let reasons = [self.errors.join("; "), self.result.clone().unwrap_or_default()];
        let reason = reasons.into_iter().find(|reason| !reason.is_empty());
        Some(RunFailure { cause, status, reason: reason.unwrap_or_else(|| self.subtype.clone()) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn each_result_has_one_cause() {
        let api = |status| json!({ "terminal_reason": "api_error", "api_error_status": status });
        for (mut line, cause) in [
            (api(400), Cause::BadRequest),
            (api(401), Cause::Credential),
            (api(402), Cause::Declined),
            (api(403), Cause::Forbidden),
            (api(404), Cause::NotFound),
            (api(408), Cause::Unavailable),
            (api(429), Cause::RateLimit),
            (api(529), Cause::Unavailable),
            (json!({ "terminal_reason": "api_error" }), Cause::Unavailable),
            (json!({ "api_error": "no_credential" }), Cause::Credential),
            (json!({ "terminal_reason": "prompt_too_long" }), Cause::Unsendable),
            (json!({ "subtype": "error_max_turns" }), Cause::OutOfTurns),
            (json!({ "subtype": "error_max_budget_usd" }), Cause::OutOfBudget),
            (json!({ "subtype": "error_max_structured_output_retries" }), Cause::Schema),
            (json!({ "subtype": "error_during_execution" }), Cause::Other),
        ] {
            assert_eq!(from_value::<Outcome>(line.clone()).unwrap().failure(), None);
            line["is_error"] = true.into();
            let outcome: Outcome = from_value(line.clone()).unwrap();
            assert_eq!(outcome.failure().unwrap().cause, cause, "{line}");
        }
    }
}
