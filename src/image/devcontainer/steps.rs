//! What a project's Dockerfile may not ask of the host. It is read as text here, so this keeps
//! honest files from reaching further than they seem to; approval is the guard against the rest.

use std::collections::{BTreeMap, BTreeSet};

use crate::home::containerfile::Containerfile;

/// Podman reads such an image from the host's files, and gives it the names that it brings. So an
/// archive in the workspace could replace any profile's image.
const TRANSPORTS: &[&str] = &[
    "containers-storage",
    "dir",
    "docker-archive",
    "docker-daemon",
    "oci",
    "oci-archive",
    "ostree",
    "sif",
    "tarball",
];

/// Podman grants these to any `RUN` that asks.
const WIDENING: &[&str] = &["--network=host", "--security=insecure"];

pub const NOT_A_NAME: &str =
    "it takes an image from this machine's files. Load that image yourself, and use its name";

pub fn is_on_host(reference: &str) -> bool {
    reference.split_once(':').is_some_and(|(start, _)| TRANSPORTS.contains(&start))
}

/// The images that it starts or copies from.
pub fn images(steps: &Containerfile, args: &[(String, String)]) -> Vec<String> {
    let (mut values, mut images) = (BTreeMap::new(), Vec::new());
    for (keyword, arguments, _) in steps.instructions() {
        let arguments = arguments.replace(['"', '\'', '\\'], "");
        let words = arguments.split_whitespace();
        match keyword {
            "ARG" | "ENV" => {
                for (name, value) in words.map(|word| word.split_once('=').unwrap_or((word, ""))) {
                    let given = args.iter().find(|given| given.0 == name && keyword == "ARG");
                    let value = given.map_or_else(|| expand(value, &values), |it| it.1.clone());
                    if !value.is_empty() {
                        values.insert(name.to_owned(), value);
                    }
                }
            }
            "FROM" => images.extend(words.map(|word| expand(word, &values))),
            _ => {
                let flags = words.take_while(|word| word.starts_with("--"));
                let options = flags.flat_map(|flag| flag.split(','));
                let named = options.filter_map(|option| Some(option.split_once("from=")?.1));
                images.extend(named.map(|word| expand(word, &values)));
            }
        }
    }
    images
}

/// `$NAME`, `${NAME}` and `${NAME:-default}`, as far as an image's name goes.
fn expand(word: &str, values: &BTreeMap<String, String>) -> String {
    const MAX_NAME_CHARACTERS: usize = 512;
    let mut parts = word.split('$');
    let start = parts.next().unwrap_or_default();
    let expanded = parts.flat_map(|part| {
        let is_end = |character: char| !character.is_ascii_alphanumeric() && character != '_';
        let (inner, rest) = match part.strip_prefix('{') {
            Some(braced) => braced.split_once('}').unwrap_or((braced, "")),
            None => part.split_at(part.find(is_end).unwrap_or(part.len())),
        };
        let (name, default) = inner.split_once(":-").unwrap_or((inner, ""));
        values.get(name).map_or(default, String::as_str).chars().chain(rest.chars())
    });
    start.chars().chain(expanded).take(MAX_NAME_CHARACTERS).collect()
}

/// Without the flags that would widen the build's boundary, and what was taken out.
pub fn confined(steps: &Containerfile) -> (Containerfile, BTreeSet<String>) {
    let (mut whole, mut skipped) = (String::new(), BTreeSet::new());
    for (keyword, arguments, text) in steps.instructions() {
        let mut text = text.to_owned();
        let flags = arguments.split_whitespace().take_while(|word| word.starts_with("--"));
        for flag in flags {
            let plain = flag.replace(['"', '\'', '\\'], "");
            if keyword == "RUN" && WIDENING.contains(&plain.as_str()) {
                text = text.replace(flag, "");
                skipped.insert(format!("RUN {plain}"));
            }
        }
        whole += &text;
    }
    (Containerfile::parse(&whole), skipped)
}
