//! Signs requests with AWS's Signature Version 4, with no I/O.

use hyper::header::{AUTHORIZATION, HOST, HeaderMap, HeaderValue};
use hyper::http::request::Parts;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use ring::{digest, hmac};
use secrecy::ExposeSecret;

use crate::claude::provider::AwsKeys;
use crate::error::{Error, Result};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const DATE: &str = "x-amz-date";

/// Adds the headers that sign a request for Bedrock. Its URI is absolute.
pub fn sign(head: &mut Parts, body: &[u8], keys: &AwsKeys, now: Timestamp) -> Result<()> {
    let value = |text: &str| {
        HeaderValue::try_from(text).map_err(|_| Error::new("the AWS keys hold a control character"))
    };
    let mut signed = HeaderMap::new();
    signed.insert(HOST, value(head.uri.authority().map_or("", |name| name.as_str()))?);
    signed.insert(DATE, value(&now.strftime("%Y%m%dT%H%M%SZ").to_string())?);
    if let Some(token) = &keys.session {
        signed.insert("x-amz-security-token", value(token.expose_secret())?);
    }
    let authorization = value(&authorization(head, &signed, body, keys, "bedrock"))?;
    head.headers.extend(signed);
    head.headers.insert(AUTHORIZATION, authorization);
    Ok(())
}

fn authorization(
    head: &Parts,
    signed: &HeaderMap,
    body: &[u8],
    keys: &AwsKeys,
    service: &str,
) -> String {
    let text = |name: &str| signed.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let mut names: Vec<_> = signed.keys().map(|name| name.as_str()).collect();
    names.sort_unstable();
    let lines: String = names.iter().map(|name| format!("{name}:{}\n", text(name))).collect();
    let names = names.join(";");
    // AWS signs the path escaped once more than it is on the wire.
    let path: Vec<_> = head.uri.path().split('/').map(|part| escaped(part.as_bytes())).collect();
    let (path, query) = (path.join("/"), sorted_query(head.uri.query().unwrap_or_default()));
    let request = format!("{}\n{path}\n{query}\n{lines}\n{names}\n{}", head.method, hash(body));

    let time = text(DATE);
    let scope = [time.get(..8).unwrap_or_default(), &keys.region, service, "aws4_request"];
    let scope_text = scope.join("/");
    let statement = format!("AWS4-HMAC-SHA256\n{time}\n{scope_text}\n{}", hash(request.as_bytes()));
    let first = format!("AWS4{}", keys.secret.expose_secret()).into_bytes();
    let signature = scope.into_iter().chain([&*statement]).fold(first, |key, part| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().into()
    });
    let (id, signature) = (&keys.id, hex(&signature));
    format!(
        "AWS4-HMAC-SHA256 Credential={id}/{scope_text}, SignedHeaders={names}, Signature={signature}"
    )
}

fn sorted_query(query: &str) -> String {
    let plain = |text: &str| escaped(&percent_decode_str(text).collect::<Vec<_>>());
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    let pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let mut pairs: Vec<_> = pairs.map(|(name, value)| [plain(name), plain(value)]).collect();
    pairs.sort();
    pairs.iter().map(|pair| pair.join("=")).collect::<Vec<_>>().join("&")
}

fn escaped(bytes: &[u8]) -> String {
    percent_encode(bytes, ESCAPED).to_string()
}

fn hash(bytes: &[u8]) -> String {
    hex(digest::digest(&digest::SHA256, bytes).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `request` is a method and a path, and then one header a line.
    fn signature(request: &str, [secret, region, service]: [&str; 3]) -> String {
        let (first, lines) = request.split_once('\n').unwrap();
        let (method, path) = first.split_once(' ').unwrap();
        let mut built = hyper::Request::builder().method(method).uri(path);
        for (name, value) in lines.lines().filter_map(|line| line.trim().split_once(':')) {
            built = built.header(name, value);
        }
        let (head, ()) = built.body(()).unwrap().into_parts();
        let (region, id) = (region.into(), "AKIDEXAMPLE".into());
        let keys = AwsKeys { region, id, secret: secret.into(), session: None };
        authorization(&head, &head.headers, b"", &keys, service).rsplit('=').next().unwrap().into()
    }

    /// The cases are get-vanilla, get-vanilla-query-order-key-case and post-vanilla.
    #[test]
    fn it_signs_as_the_published_test_suite_does() {
        let suite = ["wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY", "us-east-1", "service"];
        for (first, wanted) in [
            ("GET /", "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"),
            (
                "GET /?Param2=value2&Param1=value1",
                "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500",
            ),
            ("POST /", "5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b"),
        ] {
            let request =
                format!("{first}\nx-amz-date:20150830T123600Z\nhost:example.amazonaws.com");
            assert_eq!(signature(&request, suite), wanted, "{first}");
        }
    }

    /// The request was recorded from Claude Code 2.1.358, with made-up keys.
    #[test]
    fn it_escapes_a_models_arn_as_claude_does() {
        let request = "GET /inference-profiles/arn%3Aaws%3Abedrock%3Aeu-west-1%3A123%3Aapplication-inference-profile%2Fabc
            amz-sdk-invocation-id:72149e4b-6283-46c1-bdd1-272127f984db
            amz-sdk-request:attempt=1; max=3
            host:127.0.0.1:9000
            x-amz-content-sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
            x-amz-date:20261226T210714Z
            x-amz-security-token:made-up-session
            x-amz-user-agent:aws-sdk-js/3.936.0";
        let wanted = "4c8547b07dd444dc70fd425754234870481d7ffd64d94a4ce2b3e229eaf9bdf6";
        assert_eq!(signature(request, ["made-up", "eu-west-1", "bedrock"]), wanted);
    }
}
