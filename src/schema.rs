//! JSON schemas: checking a value, and what the model's API takes as a tool's schema.

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::{Value, json};

use crate::text;

const MAX_FAULT_CHARACTERS: usize = 500;
const MAX_FAULT_STEPS: usize = 30_000;
/// A validator keeps the whole path of each value, beside about [`VALUE_BYTES`] of its own.
const MAX_VALIDATOR_BYTES: usize = 16 << 20;
const VALUE_BYTES: usize = 512;
/// For all of a schema's patterns together, since a short one can compile to megabytes.
const PATTERN_BYTES: usize = 32 << 20;
/// A check follows references on the stack. Only what it touches is ever resident.
const STACK_BYTES: usize = 256 << 20;
/// Claude Code's own validator knows draft 7, and refuses a schema that has one of these.
const NEWER_KEYWORDS: &[&str] = &[
    "prefixItems",
    "discriminator",
    "dependentRequired",
    "dependentSchemas",
    "minContains",
    "maxContains",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Whether values can be checked against it.
pub fn verify(schema: &Value) -> Result<(), String> {
    with_validator(schema, |_| Ok(()))
}

/// The first fault, in words for a model.
pub fn check(schema: &Value, value: &Value) -> Result<(), String> {
    with_validator(schema, |validator| {
        if validator.is_valid(value) {
            return Ok(());
        }
        let mut cost = FaultCost { root: schema, steps_left: MAX_FAULT_STEPS };
        let fault = cost.add(schema, value).and_then(|()| validator.validate(value).err());
        Err(match fault {
            None => "the value does not fit the schema".into(),
            Some(fault) if fault.instance_path().as_str().is_empty() => fault.to_string(),
            Some(fault) => format!("at {}, {fault}", fault.instance_path().as_str()),
        })
    })
}

/// To name a fault, the validator keeps one for every way through each `anyOf` and `oneOf`, and a
/// few references can make billions of those.
struct FaultCost<'a> {
    root: &'a Value,
    steps_left: usize,
}

impl FaultCost<'_> {
    /// `None` past the limit, or at a reference that is no plain pointer. It errs on the high side.
    fn add(&mut self, schema: &Value, value: &Value) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        items(schema).try_for_each(|each| self.add(each, value))?;
        let inner_values = || items(value).chain(members(value).map(|(_, inner)| inner));
        members(schema).try_for_each(|(keyword, inner)| match keyword.as_str() {
            "$ref" => {
                let pointer = inner.as_str()?.strip_prefix('#').filter(|to| !to.contains('%'))?;
                self.add(self.root.pointer(pointer)?, value)
            }
            "$dynamicRef" | "$recursiveRef" => None,
            "$id" | "id" => std::ptr::eq(schema, self.root).then_some(()),
            "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" | "required" => {
                self.add(inner, value)
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                members(inner).try_for_each(|(_, each)| self.add(each, value))
            }
            "properties" => {
                members(value).try_for_each(|(name, held)| self.add(&inner[name], held))
            }
            "patternProperties" => members(inner)
                .try_for_each(|(_, each)| inner_values().try_for_each(|held| self.add(each, held))),
            "items"
            | "prefixItems"
            | "additionalItems"
            | "unevaluatedItems"
            | "contains"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "propertyNames" => inner_values().try_for_each(|held| self.add(inner, held)),
            _ => Some(()),
        })
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The validator is not kept, since a request can have hundreds of schemas.
fn with_validator(
    schema: &Value,
    work: impl FnOnce(Validator) -> Result<(), String> + Send,
) -> Result<(), String> {
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let running = thread.spawn_scoped(scope, || work(compile(schema)?));
        let ended = running.map_err(|cause| cause.to_string())?.join();
        ended.unwrap_or_else(|_| Err("the validator failed".into()))
    });
    outcome.map_err(|fault| shortened(&fault))
}

/// By the newest draft that can read it, since few schemas say theirs. It fetches nothing.
fn compile(schema: &Value) -> Result<Validator, String> {
    let mut size = SchemaSize::default();
    size.add(schema, 0);
    if size.bytes > MAX_VALIDATOR_BYTES {
        return Err("it is too large to check; the limit is about 30,000 JSON values".into());
    }
    let build = |draft| {
        let patterns =
            PatternOptions::fancy_regex().size_limit(PATTERN_BYTES / size.patterns.max(4));
        let options = jsonschema::options().offline().should_validate_formats(false);
        options.with_pattern_options(patterns).with_draft(draft).build(schema)
    };
    build(Draft::Draft202012)
        .or_else(|fault| build(Draft::Draft7).or_else(|_| build(Draft::Draft4)).or(Err(fault)))
        .map_err(|fault| fault.to_string())
}

#[derive(Default)]
struct SchemaSize {
    bytes: usize,
    patterns: usize,
}

impl SchemaSize {
    fn add(&mut self, value: &Value, path_bytes: usize) {
        self.bytes += VALUE_BYTES + path_bytes;
        self.patterns += usize::from(value["pattern"].is_string());
        self.patterns += value["patternProperties"].as_object().map_or(0, |all| all.len());
        for (key, inner) in members(value) {
            self.add(inner, path_bytes + key.len());
        }
        items(value).for_each(|inner| self.add(inner, path_bytes));
    }
}

fn shortened(fault: &str) -> String {
    text::printable(fault).chars().take(MAX_FAULT_CHARACTERS).collect()
}

/// The schema of an object, without the name of its draft.
pub fn of_object(schema: &Value) -> Value {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.shift_remove("$schema");
    schema.insert("type".into(), "object".into());
    schema.into()
}

/// The schema itself if the API takes it for a tool, and otherwise [`described`].
pub fn for_tool(schema: &Value) -> Value {
    let schema = of_object(schema);
    let plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let mut names = schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
    let taken = ["anyOf", "oneOf", "allOf"].iter().all(|keyword| schema.get(keyword).is_none())
        && names.all(|name| (1..=64).contains(&name.len()) && name.chars().all(plain))
        && jsonschema::draft202012::meta::is_valid(&schema);
    if taken { schema } else { described(&schema) }
}

/// Allows any object, and shows the model the real schema as text.
pub fn described(schema: &Value) -> Value {
    let description = format!("It must fit this JSON schema: {schema}");
    json!({ "type": "object", "additionalProperties": true, "description": description })
}

pub fn is_newer_than_draft_7(schema: &Value) -> bool {
    match schema {
        Value::Object(all) => (all.iter()).any(|(key, inner)| {
            NEWER_KEYWORDS.contains(&key.as_str()) || is_newer_than_draft_7(inner)
        }),
        Value::Array(all) => all.iter().any(is_newer_than_draft_7),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_drafts_tuples_are_checked() {
        let pair = json!([{ "type": "string" }, { "type": "integer" }]);
        for keyword in ["prefixItems", "items"] {
            let schema = json!({ keyword: pair, "discriminator": {} });
            assert_eq!(check(&schema, &json!(["a", 1])), Ok(()));
            assert!(check(&schema, &json!(["a", "b"])).unwrap_err().starts_with("at /1, "));
        }
    }

    #[test]
    fn a_long_chain_of_references_is_followed_and_a_circle_ends() {
        let link = |n: usize| json!({ "$ref": format!("#/$defs/{n}") });
        let mut chain = link(0);
        (0..10_000).for_each(|n| chain["$defs"][n.to_string()] = link(n + 1));
        chain["$defs"]["10000"] = json!({ "required": ["a"] });
        assert!(check(&chain, &json!({})).unwrap_err().contains("required"));
        assert_eq!(check(&json!({ "allOf": [{ "$ref": "#" }] }), &json!({})), Ok(()));
    }

    #[test]
    fn references_that_double_at_each_step_are_not_followed_one_by_one() {
        let link = |n: usize| json!({ "$ref": format!("#/$defs/{n}") });
        for keyword in ["allOf", "anyOf", "oneOf"] {
            let mut chain = link(0);
            (0..60).for_each(|n| {
                chain["$defs"][n.to_string()] = json!({ keyword: vec![link(n + 1); 2] })
            });
            chain["$defs"]["60"] = json!({ "required": ["a"] });
            assert!(check(&chain, &json!({})).is_err());
            assert_eq!(check(&chain, &json!({ "a": 1 })).is_ok(), keyword != "oneOf");
        }
    }

    #[test]
    fn a_fault_in_a_tree_of_choices_has_its_place_unless_that_is_costly() {
        let node = json!({ "type": "array", "items": { "$ref": "#" } });
        let schema = json!({ "items": { "anyOf": [node, node] } , "type": "array" });
        let fault = |depth| check(&schema, &(0..depth).fold(json!(0), |inner, _| json!([inner])));
        assert!(fault(3).unwrap_err().starts_with("at /0, "));
        assert_eq!(fault(100).unwrap_err(), "the value does not fit the schema");
    }

    #[test]
    fn a_schema_that_would_take_much_memory_is_refused() {
        let all = |count, each: Value| json!({ "allOf": vec![each; count] });
        let long_paths = json!({ "properties": { "k".repeat(100_000): all(1000, json!({})) } });
        for large in [all(40_000, json!({})), long_paths] {
            assert!(verify(&large).unwrap_err().contains("too large"));
        }
        let name = json!({ "pattern": "^(ab|c.){1,200}x[yz]$" });
        assert!(verify(&all(2, name.clone())).is_ok() && verify(&all(2000, name)).is_err());
    }

    #[test]
    fn references_stay_inside_the_schema() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "{}").unwrap();
        for reference in ["#/missing".into(), format!("file://{}", file.path().display())] {
            assert!(verify(&json!({ "$ref": reference })).is_err(), "{reference}");
        }
    }

    #[test]
    fn what_the_api_would_refuse_is_shown_as_text() {
        let usual = json!({ "type": "object", "properties": { "a": { "prefixItems": [{}] } } });
        assert_eq!(for_tool(&usual), usual);
        for odd in [
            json!({ "anyOf": [{ "required": ["a"] }] }),
            json!({ "properties": { "first name": {} } }),
            json!({ "properties": { "a": { "items": [{}] } } }),
        ] {
            assert_eq!(for_tool(&odd), described(&of_object(&odd)));
        }
    }
}
