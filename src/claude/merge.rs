//! Merges one of Claude's JSON files into a copy of it, knowing what it held the last time. Pure.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

/// What changed on the host since `before` wins, and all else in `current` stays.
pub fn merge(current: &Value, before: Option<&Value>, host: &Value) -> Value {
    member(Some(current), before, Some(host), ["", ""]).unwrap_or_else(|| current.clone())
}

/// `keys` are the two that lead here.
fn member(
    current: Option<&Value>,
    before: Option<&Value>,
    host: Option<&Value>,
    keys: [&str; 2],
) -> Option<Value> {
    // Half of one server and half of another is no server.
    let is_whole = keys[0] == "mcpServers" || matches!(keys[1], "statusLine" | "source");
    let merged = match (current, host.or(before)) {
        // It was removed inside.
        (None, _) if host == before => return None,
        (None, _) | (_, None) => return current.or(host).cloned(),
        (Some(Value::Object(members)), Some(Value::Object(_))) if !is_whole => {
            let added = host.and_then(Value::as_object).into_iter().flat_map(Map::keys);
            let names = members.keys().chain(added.filter(|name| !members.contains_key(*name)));
            let merged = names.filter_map(|name| {
                let [before, host] = [before, host].map(|side| side?.get(name));
                Some((name.clone(), member(members.get(name), before, host, [keys[1], name])?))
            });
            Value::Object(merged.collect())
        }
        (Some(Value::Array(items)), Some(Value::Array(_))) if !is_whole => {
            Value::Array(list(items, items_of(before), items_of(host)))
        }
        _ if host == before || (host.is_none() && current != before) => return current.cloned(),
        _ => return host.cloned(),
    };
    let is_empty = merged == Value::Array(Vec::new()) || merged == Value::Object(Map::new());
    (host.is_some() || !is_empty).then_some(merged)
}

fn items_of(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// What makes two items of a list the same one.
#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    /// A plugin has one installation in each scope.
    Installation {
        scope: &'a Value,
        project: &'a Value,
    },
    Whole(&'a Value),
}

fn identity(item: &Value) -> Identity<'_> {
    match item.get("installPath") {
        Some(_) => Identity::Installation { scope: &item["scope"], project: &item["projectPath"] },
        None => Identity::Whole(item),
    }
}

fn list(current: &[Value], before: &[Value], host: &[Value]) -> Vec<Value> {
    let before: HashSet<_> = before.iter().collect();
    let on_host: HashSet<_> = host.iter().map(identity).collect();
    let stays = |item: &&Value| !before.contains(item) || on_host.contains(&identity(item));
    let mut merged: Vec<_> = current.iter().filter(stays).collect();
    let mut places = HashMap::new();
    for (place, item) in merged.iter().enumerate() {
        places.entry(identity(item)).or_insert(place);
    }
    for item in host.iter().filter(|item| !before.contains(item)) {
        let place = *places.entry(identity(item)).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(other) => *other = item,
            None => merged.push(item),
        }
    }
    merged.into_iter().cloned().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_hosts_changes_win_and_the_profiles_own_stay() {
        let profile =
            json!({ "deny": ["push"], "model": "a", "mcpServers": { "s": { "url": 1 } } });
        let first = json!({
            "deny": ["rm"], "model": "b", "theme": "dark", "hooks": { "Stop": ["old"] },
            "mcpServers": { "s": { "args": ["x", "x"] } },
        });
        let mut merged = merge(&profile, None, &first);
        assert_eq!(merged["deny"], json!(["push", "rm"]));
        assert_eq!((&merged["model"], &merged["mcpServers"]), (&json!("b"), &first["mcpServers"]));
        assert_eq!(merge(&merged, Some(&first), &first), merged);

        let removed = json!({ "deny": [], "mcpServers": {} });
        assert_eq!(merge(&removed, Some(&first), &first), removed);

        merged["model"] = "chosen inside".into();
        merged["mcpServers"]["own"] = json!({});
        let second = json!({ "model": "b", "theme": "light", "hooks": { "Stop": ["new"] } });
        let wanted = json!({
            "deny": ["push"], "model": "chosen inside", "mcpServers": { "own": {} },
            "theme": "light", "hooks": { "Stop": ["new"] },
        });
        assert_eq!(merge(&merged, Some(&first), &second), wanted);
    }

    #[test]
    fn long_lists_keep_their_order_and_gain_only_what_is_new() {
        let rules =
            |numbers: std::ops::Range<u32>| Value::from_iter(numbers.map(|n| format!("Bash({n})")));
        let merged = merge(&rules(0..100_000), Some(&rules(0..100_000)), &rules(1..100_001));
        assert!(merged == rules(1..100_001));
    }

    #[test]
    fn a_plugin_keeps_one_installation_in_each_scope() {
        let at = |scope: &str, path: &str| json!({ "scope": scope, "installPath": path });
        let current = json!({ "p": [at("user", "2"), at("project", "1")] });
        let (old, new) = (json!({ "p": [at("user", "1")] }), json!({ "p": [at("user", "3")] }));
        assert_eq!(merge(&current, Some(&old), &old), current);
        let wanted = json!({ "p": [at("user", "3"), at("project", "1")] });
        assert_eq!(merge(&current, Some(&old), &new), wanted);
    }
}
