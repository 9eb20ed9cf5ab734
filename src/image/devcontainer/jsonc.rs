//! JSON with comments and trailing commas, and none of the parser's other liberties.

use jsonc_parser::ParseOptions;
use serde_json::Value;

use crate::error::{Error, Result};

const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn parse(text: &str) -> Result<Value> {
    let parsed = jsonc_parser::parse_to_serde_value(text, &OPTIONS).map_err(|fault| {
        let (line, column) = (fault.line_display(), fault.column_display());
        Error::new(format!("{} at line {line} column {column}", fault.kind()))
    });
    match parsed? {
        Value::Null => Err(Error::new("it holds no JSON object")),
        value => Ok(value),
    }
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
