//! Tells what may be a secret. Pure. A doubt counts as a secret, since what is left out is named.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::claude::{is_among, pattern};
use crate::claude_names;

const SECRET_WORDS: &str = "apikey auth authorization bearer cookie credential credentials creds \
    dsn jwt key keys pass passphrase pat pin pw pwd sig signature webhook";
const SECRET_ENDINGS: [&str; 7] =
    ["token", "secret", "secrets", "password", "passwd", "pgpass", "pwd"];
/// The last word of a variable's name, where any ordinary value is a choice and no secret.
const HARMLESS_ENDINGS: &str = "color editor env environment exporter format host hostname lang \
    level locale mode model pager protocol region style theme timezone toolsets transport tz \
    version visual";
const HARMLESS_HEADERS: [&str; 3] = ["accept", "content-type", "user-agent"];
const SECRET_FILES: &str = ".claude.json .credentials.json .git-credentials .netrc .npmrc .pypirc \
    auth.json cookies.json credentials credentials.json id_dsa id_ecdsa id_ed25519 id_rsa \
    secrets.json token.json tokens.json";

fn byte_pattern(text: &str) -> regex::bytes::Regex {
    regex::bytes::Regex::new(&format!("(?-u){text}")).expect("the pattern is fixed")
}

/// What well-known services give out.
static KEY: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    byte_pattern(concat!(
        r"\b(?:sk-(?:ant|proj|or)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}|[sr]k_live_\w{16,}|AIza[\w-]{35}",
        r"|(?:gh[pousr]|github_pat|npm|hf|ntn|lin_api)_[A-Za-z0-9]{20}\w{10,}|A[KS]IA[0-9A-Z]{16}\b",
        r"|(?:glpat|xox[a-z])-[\w-]{20,}|hooks\.slack\.com/services/[\w/]{30,}",
        r"|discord(?:app)?\.com/api/webhooks/\d+/[\w-]{30,})|\d{8,10}:AA[\w-]{33}",
        r"|PRIVATE KEY-----(?:\s|\\n)+[A-Za-z0-9+/]{40}",
    ))
});

static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"://[^/ @]*:[^/ @$][^/ @]*@|(?:^| )(?:-u|--user) +["']?[A-Za-z][^ :]*:[^ $]"#)
});
static UUID: LazyLock<Regex> =
    LazyLock::new(|| pattern("[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"));
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[A-Za-z]+ )?\$(?:\{[A-Za-z0-9_]+(?::-)?\}|[A-Z_]+)$"));

/// In lower case, from `SNAKE_CASE`, `kebab-case` or `camelCase`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, character) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        if before.is_lowercase() && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(character.to_ascii_lowercase());
    }
    let parts = spaced.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
    parts.map(String::from).collect()
}

pub fn is_secret_name(name: &str) -> bool {
    words(name).iter().any(|word| {
        is_among(SECRET_WORDS, word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
    })
}

pub fn is_secret_file(name: &str) -> bool {
    let is_sample = [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
    let is_variables = name.starts_with(".env.") || name.ends_with(".env") || name == ".envrc";
    is_among(SECRET_FILES, name)
        || (is_variables && !is_sample)
        || [".key", ".p12", ".pfx", ".token"].iter().any(|end| name.ends_with(end))
}

/// Whether a file holds a key of a well-known shape, other than a manual's sample.
pub fn holds_key(contents: &[u8]) -> bool {
    KEY.find_iter(contents).any(|found| {
        let text = String::from_utf8_lossy(found.as_bytes()).to_lowercase();
        text.contains(|c: char| c.is_ascii_digit())
            && !["example", "xxxx", "your"].iter().any(|mark| text.contains(mark))
    })
}

/// With a note in place of each key of a well-known shape. JSON stays JSON.
pub fn without_keys(contents: &[u8]) -> Cow<'_, [u8]> {
    static PEM: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
        byte_pattern(r"PRIVATE KEY-----(?:\s|\\[nrt]|[A-Za-z0-9+/=]|\xE2\x86\x92){40,}")
    });
    const NOTE: &[u8] = b"[a key that clause left out]";
    match PEM.replace_all(contents, NOTE) {
        Cow::Borrowed(contents) => KEY.replace_all(contents, NOTE),
        Cow::Owned(contents) => KEY.replace_all(&contents, NOTE).into_owned().into(),
    }
}

/// Whether a script gives a random-looking value to a name such as `TOKEN`, or holds a password.
pub fn assigns_secret(script: &str) -> bool {
    secret_values(script).any(is_random) || script.lines().any(|line| PASSWORD.is_match(line))
}

/// For a command, an argument, a URL or a permission rule.
pub fn may_hold_secret(text: &str) -> bool {
    let plain: Vec<_> = text.split_whitespace().map(|w| w.trim_matches(['"', '\''])).collect();
    // The hash in a path or an image's name is none.
    let may_be_token = |word: &&&str| {
        !word.starts_with(['/', '~', '$']) && !word.contains("sha256:") && !word.contains(".git")
    };
    holds_key(text.as_bytes())
        || PASSWORD.is_match(text)
        || secret_values(text).next().is_some()
        || plain.windows(2).any(|pair| follows_secret_option(pair[0], pair[1]))
        || plain.iter().filter(may_be_token).any(|word| is_random(word))
}

/// As in `--api-key VALUE`.
pub fn follows_secret_option(before: &str, word: &str) -> bool {
    let is_option = before.starts_with("--") && !before.starts_with("--no-");
    is_option && !before.contains('=') && is_secret_name(before) && is_literal(word)
}

/// No variable, pattern, path or switch.
pub fn is_literal(value: &str) -> bool {
    !value.is_empty() && !value.starts_with(['$', '`', '*', '/', '~', '-']) && !is_switch(value)
}

/// What follows `NAME=` or `Name: `, where the name is a secret's.
fn secret_values(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(['=', ':']).filter_map(|(at, sign)| {
        let before = text[..at].trim_end_matches(['"', '\'', ' ']);
        let name =
            before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next()?;
        if !is_secret_name(name) {
            return None;
        }
        let mut rest = text[at + 1..].split([' ', '\n', '"', '\'', '\\', '&', ')']);
        let is_scheme = |word: &str| is_among("basic bearer token", &word.to_lowercase());
        let value = rest.find(|word| !word.is_empty() && !is_scheme(word))?;
        // `npm run auth:test` is no header.
        (is_literal(value) && (sign == "=" || value.len() >= 6)).then_some(value)
    })
}

fn is_random(word: &str) -> bool {
    let mixes = |run: &str| {
        let differ = |pair: &&[u8]| pair[0].is_ascii_digit() != pair[1].is_ascii_digit();
        run.len() >= 16 && run.as_bytes().windows(2).filter(differ).count() >= 3
    };
    word.split(|c: char| !c.is_ascii_alphanumeric()).any(mixes) || UUID.is_match(word)
}

fn is_switch(value: &str) -> bool {
    is_among("0 1 true false yes no on off auto", &value.to_lowercase())
}

/// Only what is known to be harmless comes in.
pub fn is_harmless_variable(name: &str, value: &str) -> bool {
    if value.is_empty() || is_switch(value) || REFERENCE.is_match(value) {
        return true;
    }
    let is_ordinary = (value.len() < 10 && value.parse::<f64>().is_ok())
        || value.starts_with(['/', '~'])
        || value.starts_with("./")
        || (value.contains("://") && !value.contains(['?', '@', ';']))
        || claude_names::shapes_requests(name)
        || words(name).last().is_some_and(|last| is_among(HARMLESS_ENDINGS, last));
    is_ordinary && !is_secret_name(name) && !may_hold_secret(value)
}

pub fn is_harmless_header(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    REFERENCE.is_match(value)
        || ((HARMLESS_HEADERS.contains(&name.as_str()) || name.ends_with("-version"))
            && !may_hold_secret(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_seen_in_each_place_that_people_put_one() {
        for text in [
            "TOKEN=abc notify",
            "curl -H \"Authorization: Bearer made-up\" https://example.com",
            "curl -H 'X-Api-Key: madeup' example.com",
            "curl -u me:word example.com",
            "tool --api-key madeup",
            "--password=a",
            "postgres://me:word@db/app",
            "https://example.com/mcp?apiKey=a",
            "https://example.com/s/4f9a8b7c6d5e4f3a2b1c/mcp",
            "https://example.com/0a1b2c3d-0000-4000-8000-0123456789ab",
            r#"{"accessToken":"made-up"}"#,
            "Bash(PGPASSWORD=word psql:*)",
        ] {
            assert!(may_hold_secret(text), "{text}");
        }
        for text in [
            "Bash(gh auth:*)",
            "Bash(npm run auth:test)",
            "curl -H \"Authorization: Bearer $TOKEN\" http://localhost:8080/done",
            "tool --token-file ~/.token --no-auth run",
            "postgres://me:${WORD}@db/app",
            "eu.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "/nix/store/0a1b2c3d4e5f6g7h8i9j0k1l2m3n4o5p-jq/bin/jq -r .tool_input",
            "-y @modelcontextprotocol/server-filesystem@2025.8.21",
        ] {
            assert!(!may_hold_secret(text), "{text}");
        }
    }

    #[test]
    fn a_variable_comes_in_only_if_it_is_known_to_be_harmless() {
        let harmless = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap();
            is_harmless_variable(name, value)
        };
        let kept = "MAX_THINKING_TOKENS=8000 LOG_LEVEL=debug API_KEY=${API_KEY} USE_AUTH=true \
            ANTHROPIC_MODEL=opus DATA=~/notes API_URL=http://localhost:3000/v1";
        kept.split(' ').for_each(|pair| assert!(harmless(pair), "{pair}"));
        let left = "ANYTHING=word PGPASS=1234 PIN=1234 GITHUB_PAT=a DB_URL=mysql://a:b@c KEY=${KEY:-word} \
            SLACK_WEBHOOK_URL=https://example.com/a ACCOUNT=123456789012";
        left.split(' ').for_each(|pair| assert!(!harmless(pair), "{pair}"));
    }

    #[test]
    fn a_file_with_a_key_is_told_from_a_manual_or_a_parser() {
        let key = format!("export T=ghp_{}", "a1B2".repeat(9));
        let pem = format!("-----BEGIN PRIVATE KEY-----\r\n{}", "MII9".repeat(16));
        assert!(holds_key(key.as_bytes()) && holds_key(pem.as_bytes()));
        let line = serde_json::json!([key, pem]).to_string();
        let cleaned: Vec<String> = serde_json::from_slice(&without_keys(line.as_bytes())).unwrap();
        assert_eq!(cleaned[0], "export T=[a key that clause left out]");
        assert_eq!(cleaned[1], "-----BEGIN [a key that clause left out]");
        let sample = format!("ghp_1{} AKIAIOSFODNN7EXAMPLE", "x".repeat(35));
        assert!(!holds_key(sample.as_bytes()));
        assert!(!holds_key(b"if (pem.startsWith('-----BEGIN PRIVATE KEY-----')) npm_config_x1"));
        assert!(assigns_secret("API_TOKEN = \"a1b2c3d4e5f6a7b8c9\""));
        assert!(assigns_secret("set -e\ncurl -u me:word example.com"));
        assert!(!assigns_secret("token = read_token(path)"));
    }
}
