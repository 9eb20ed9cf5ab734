use serde_json::json;

use super::*;

/// About 3 MB, which as a tree would take 200 MB.
fn dense() -> String {
    format!("[{}0]", r#"{"":0},"#.repeat(400_000))
}

#[test]
fn every_value_is_counted_and_texts_share_a_budget() {
    let text = br#"{"a": [1, -1, 0.5, true, null, "[,,,]", {}]}"#;
    assert!(matches!(ValueBudget(8).parse(text), Err(JsonFault::TooManyValues)));
    let mut budget = ValueBudget(9);
    assert_eq!(budget.parse(text).unwrap(), serde_json::from_slice::<Value>(text).unwrap());
    assert!(matches!(budget.parse(b"0"), Err(JsonFault::TooManyValues)));
    assert!(matches!(ValueBudget(9).parse(b"{} x"), Err(JsonFault::Invalid(_))));
    assert!(matches!(parse("[".repeat(200).as_bytes()), Err(JsonFault::TooDeep)));
}

#[test]
fn a_string_never_expands_into_uncounted_values() {
    let text = br#"{"$serde_json::private::RawValue": "[0, 0, 0]"}"#;
    let parsed = ValueBudget(2).parse(text).unwrap();
    assert_eq!(parsed["$serde_json::private::RawValue"], "[0, 0, 0]");
}

#[test]
fn dense_values_are_refused_unless_they_are_passed_over() {
    let text = format!(r#"{{"x": {}, "scripts": {{"a": "b"}}}}"#, dense());
    assert!(matches!(parse(text.as_bytes()), Err(JsonFault::TooManyValues)));
    let scripts = parse_parts(text.as_bytes(), &[&["scripts"]]).unwrap();
    assert_eq!(scripts, json!({ "scripts": { "a": "b" } }));
    assert!(matches!(parse_parts(br#"{"x": [}"#, &[&["a"]]), Err(JsonFault::Invalid(_))));
}

#[test]
fn parts_are_found_as_javascript_would_find_them() {
    let text = br#"{"p": {"a": {"k": 1, "x": 1}, "b": [{"k": 2}], "c": {"k": 3, "\u006b": 4}}}"#;
    let wanted = json!({ "p": { "a": { "k": 1 }, "b": null, "c": { "k": 4 } } });
    assert_eq!(parse_parts(text, &[&["p", ANY, "k"]]).unwrap(), wanted);
}

#[test]
fn a_mark_and_half_a_surrogate_pair_are_no_damage() {
    let text = "\u{feff}".to_owned() + r#"["\ud83d", "\ud83d\uD83D\uDE00\ude00", "\\ud83d"]"#;
    assert_eq!(
        parse(text.as_bytes()).unwrap(),
        json!(["\u{fffd}", "\u{fffd}😀\u{fffd}", r"\ud83d"])
    );
    assert!(parse(br#""\"#).is_err());
}

#[test]
fn a_change_keeps_the_text_of_all_other_parts() {
    let parts: &[JsonPath] =
        &[&["gone"], &["p", "a", "k"], &["p", "b", "k"], &["q", "k"], &["r", "k"]];
    let old = r#" {"p": 0, "\ud83d": [1e999,"\ud83d"], "gone": 1, "q": [1], "r": {"k": 1, "x": 2},
        "p": {"a": {"k": 0, "x": 1.50}}}"#;
    let mut value = parse_parts(old.as_bytes(), parts).unwrap();
    value["p"] = json!({ "a": { "k": [true] }, "b": { "k": null } });
    value.as_object_mut().unwrap().retain(|name, _| name == "p" || name == "q");
    insta::assert_snapshot!(replace_parts(old.as_bytes(), parts, &value).unwrap(), @r#"
    {
      "\ud83d": [1e999,"\ud83d"],
      "q": [1],
      "r": {
        "x": 2
      },
      "p": {
        "a": {
          "x": 1.50,
          "k": [
            true
          ]
        },
        "b": {
          "k": null
        }
      }
    }
    "#);
}

#[test]
fn what_would_grow_by_its_indents_is_refused() {
    let nested =
        |depth| format!("{}{}0{}", "[".repeat(depth), "0,".repeat(100_000), "]".repeat(depth));
    assert!(parse(nested(5).as_bytes()).is_ok());
    assert!(matches!(parse(nested(120).as_bytes()), Err(JsonFault::TooManyValues)));
}
