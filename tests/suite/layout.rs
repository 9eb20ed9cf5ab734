//! The source keeps the order that docs/architecture.md gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// The text of a module and all below it, less comments and tests.
fn code_of(module: &Path) -> String {
    if module.ends_with("tests") {
        return String::new();
    }
    let own = [module.with_extension("rs"), module.join("mod.rs")].map(std::fs::read_to_string);
    let own = own.into_iter().flatten().next().unwrap();
    let lines = own.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    let mut code = Vec::from_iter(lines.filter(|line| !line.trim().starts_with("//"))).join("\n");
    // In the module's own file, `super` is the folder that it lies in.
    code = code.replace("super::", "sibling::");
    for child in children(module) {
        code += &code_of(&module.join(child)).replace("sibling::", "inner::");
    }
    code
}

fn children(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let modules = entries.filter(|path| {
        path.join("mod.rs").exists() || path.extension().is_some_and(|end| end == "rs")
    });
    let names = modules.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned());
    names.filter(|name| !["mod", "lib", "main", "tests"].contains(&name.as_str())).collect()
}

/// The name that follows each `prefix::`, or each name in the braces there.
fn named_after(prefix: &str, code: &str) -> BTreeSet<String> {
    let paths = Regex::new(&format!(r"{prefix}::([[:word:]]+|\{{[^}}]*)")).unwrap();
    let lists = paths.captures_iter(code).map(|found| found[1].replace('{', ""));
    let lists: Vec<_> = lists.collect();
    lists.iter().flat_map(|list| list.split(',')).map(|name| name.trim().into()).collect()
}

#[test]
fn a_module_uses_only_those_below_it_in_the_table() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let table = include_str!("../../docs/architecture.md").split("| `src/` |").nth(1).unwrap();
    let rows =
        table.lines().take_while(|line| !line.is_empty()).filter_map(|row| row.strip_prefix("| "));
    let names = rows.flat_map(|row| row.split(" | ").next().unwrap().split(", "));
    let listed: Vec<_> =
        names.map(|name| name.trim_matches(['`', '/']).trim_end_matches(".rs")).collect();
    assert_eq!(
        BTreeSet::from_iter(listed.iter().map(|name| name.to_string())),
        children(&source).into_iter().collect()
    );
    for (place, name) in listed.iter().enumerate() {
        for used in named_after("crate", &code_of(&source.join(name))) {
            assert!(!listed[..place].contains(&used.as_str()), "{name} uses {used}");
        }
    }
}

#[test]
fn the_modules_of_a_folder_form_no_circle() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut folders = children(&source);
    while let Some(name) = folders.pop() {
        let (folder, mut uses) = (source.join(&name), BTreeMap::new());
        let own = std::fs::read_to_string(folder.join("mod.rs")).unwrap_or_default();
        let prefix = format!("(?:sibling|crate::{})", name.replace('/', "::"));
        for child in children(&folder) {
            // The folder passes some of a child's names on as its own.
            let mut offered = named_after(&format!("use (?:self::)?{child}"), &own);
            offered.remove("self");
            offered.insert(child.clone());
            uses.insert(
                child.clone(),
                (offered, named_after(&prefix, &code_of(&folder.join(&child)))),
            );
            folders.push(format!("{name}/{child}"));
        }
        while let Some(lowest) = uses.iter().find_map(|(child, (_, used))| {
            let mut others = uses.iter().filter(|(other, _)| *other != child);
            others.all(|(_, (offered, _))| offered.is_disjoint(used)).then(|| child.clone())
        }) {
            uses.remove(&lowest);
        }
        assert!(uses.is_empty(), "in {name}, some of these form a circle: {:?}", uses.keys());
    }
}
