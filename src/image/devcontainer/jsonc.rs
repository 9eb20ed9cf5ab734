//! JSON with comments and trailing commas.

use serde_json::Value;

use crate::json::{self, JsonFault};

/// They become spaces, so that an error's line and column are the file's.
pub fn parse(text: &str) -> Result<Value, JsonFault> {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut comma) = (0, None);
    while let Some(&byte) = bytes.get(at) {
        let rest = &text.as_bytes()[at..];
        let comment = match rest {
            [b'/', b'/', ..] => Some(memchr::memchr(b'\n', rest).unwrap_or(rest.len())),
            [b'/', b'*', inner @ ..] => match memchr::memmem::find(inner, b"*/") {
                Some(length) => Some(length + 4),
                None => break,
            },
            _ => None,
        };
        if let Some(length) = comment {
            let blanked = bytes[at..at + length].iter_mut().filter(|byte| **byte != b'\n');
            blanked.for_each(|byte| *byte = b' ');
            at += length;
            continue;
        }
        if let (b']' | b'}', Some(comma)) = (byte, comma) {
            bytes[comma] = b' ';
        }
        if !byte.is_ascii_whitespace() {
            comma = (byte == b',').then_some(at);
        }
        at += 1;
        if byte == b'"' {
            while bytes.get(at).is_some_and(|byte| *byte != b'"') {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            at += 1;
        }
    }
    json::parse(&bytes)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn comments_and_last_commas_go_and_strings_stay() {
        let text = "// é \"\n{\"a\": [1, /* ] */], \"b//\": \"\\\", ] /*\\\\\", // x\n}//";
        assert_eq!(parse(text).unwrap(), json!({ "a": [1], "b//": "\", ] /*\\" }));
        assert!(parse("/*\n*/\n{a}").unwrap_err().to_string().contains("at line 3"));
        for broken in ["", "[1,,]", "{} /*", "\"\\", &"[".repeat(100_000)] {
            assert!(parse(broken).is_err());
        }
    }
}
