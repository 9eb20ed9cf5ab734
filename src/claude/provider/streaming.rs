//! A tool's input, streamed as the model writes it. Pure.
//!
//! Claude asks for that only at a vendor's own address, and on a cloud only for the models that
//! take it. So a session with a broker is told to ask always, and the broker takes the request back
//! for the other models.

use bytes::Bytes;

use super::is_vendors_own;
use crate::claude::switches::Cloud;

const FIELD: &[u8] = br#","eager_input_streaming":true"#;

/// `url` is where the broker leads.
pub fn is_usual(cloud: Option<Cloud>, url: &str) -> bool {
    cloud != Some(Cloud::Foundry) && is_vendors_own(cloud, url)
}

/// The body for a request to this URL. Its length stays the same.
pub fn fit_to_model(url: &str, body: Bytes) -> Bytes {
    let mut clouds = [Cloud::Bedrock, Cloud::Vertex].into_iter();
    match clouds.find(|cloud| is_vendors_own(Some(*cloud), url)) {
        Some(cloud) if !takes_field(cloud, url) => {
            let mut fitted = body.to_vec();
            for start in memchr::memmem::find_iter(&body, FIELD) {
                fitted[start..][..FIELD.len()].fill(b' ');
            }
            fitted.into()
        }
        _ => body,
    }
}

/// An inference profile's ARN does not say which model it is, so that gets no field.
fn takes_field(cloud: Cloud, url: &str) -> bool {
    let Some((_, model)) = url.rsplit_once("claude-") else { return false };
    let mut words = model.split(|c: char| !c.is_ascii_alphanumeric());
    let family = words.next().unwrap_or_default();
    // A date is too large for a part of a version.
    let mut number = || words.next().and_then(|word| word.parse::<u8>().ok()).unwrap_or_default();
    let first_version = match (cloud, family) {
        (Cloud::Vertex, "sonnet") => (4, 5),
        (Cloud::Vertex, "opus") | (_, "sonnet") => (4, 6),
        _ => (4, 7),
    };
    // The oldest names have the version before the family.
    family != "3" && (number(), number()) >= first_version
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_a_model_that_takes_the_field_is_sent_it() {
        let bedrock = "https://bedrock-runtime.us-east-1.amazonaws.com/model";
        let vertex = "https://aiplatform.googleapis.com/v1/projects/claude-opus-9/models";
        let body = json!({ "tools": [{ "name": "Write", "eager_input_streaming": true }] });
        for (place, model, is_sent) in [
            (bedrock, "us.anthropic.claude-opus-5-6/invoke", true),
            (bedrock, "us.anthropic.claude-sonnet-4-6/invoke", true),
            (bedrock, "us.anthropic.claude-opus-4-6-v1/invoke", false),
            (bedrock, "us.anthropic.claude-haiku-4-5-20251001-v1:0/invoke", false),
            (bedrock, "us.anthropic.claude-sonnet-4-20250514-v1:0/invoke", false),
            (bedrock, "us.anthropic.claude-3-7-sonnet-20250219-v1:0/invoke", false),
            (bedrock, "arn:aws:bedrock:a:1:application-inference-profile%2Fabc/invoke", false),
            (vertex, "claude-sonnet-4-5@20250929:streamRawPredict", true),
            (vertex, "claude-haiku-4-5@20251001:streamRawPredict", false),
            ("https://gateway.example/model", "claude-haiku-4-5/invoke", true),
        ] {
            let fitted = fit_to_model(&format!("{place}/{model}"), body.to_string().into());
            assert_eq!(fitted.len(), body.to_string().len());
            let plain = json!({ "tools": [{ "name": "Write" }] });
            let expected = if is_sent { &body } else { &plain };
            assert_eq!(&serde_json::from_slice::<Value>(&fitted).unwrap(), expected, "{model}");
        }
    }
}
