//! What a dev container asks for at run time: the file, on top of its image's and its Features' own
//! entries. Only what acts inside is taken.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition::Definition;
use super::folders::WorkspaceFolders;
use super::run_args;
use super::variables::Variables;
use crate::claude_names::{self, API_KEY, AUTH_TOKEN, BASE_URL, OAUTH_TOKEN};
use crate::engine::EngineImage;

/// Features add their entries to it when they are built.
const LABEL: &str = "devcontainer.metadata";

/// Each acts on the host, or widens the boundary. The guest takes an entrypoint's place.
const REFUSED: &[&str] = &[
    "appPort",
    "capAdd",
    "entrypoint",
    "forwardPorts",
    "initializeCommand",
    "mounts",
    "privileged",
    "securityOpt",
    "workspaceMount",
];

/// Claude's login and history are found through these.
const OWN_VARIABLES: &[&str] = &[claude_names::CONFIG_DIR, "HOME"];

/// In their order, each with whether it runs once for a container.
const STAGES: &[(&str, bool)] = &[
    ("onCreateCommand", true),
    ("updateContentCommand", true),
    ("postCreateCommand", true),
    ("postStartCommand", false),
    ("postAttachCommand", false),
];

pub struct Metadata {
    /// A name or a uid.
    pub user: String,
    /// Those that make the user's shell read its start-up files. Empty if it is not to be asked.
    pub shell_flags: &'static str,
    pub env: BTreeMap<String, String>,
    pub commands: Vec<LifecycleCommand>,
    pub folders: WorkspaceFolders,
    pub skipped: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LifecycleCommand {
    /// Such as `postCreateCommand`.
    pub name: String,
    pub once: bool,
    /// They run side by side.
    pub programs: Vec<Vec<String>>,
}

impl Metadata {
    pub(super) fn merge(definition: &Definition, image: &EngineImage, project: &Path) -> Self {
        let mut variables = Variables::new(project);
        variables.skipped = definition.skipped.clone();
        let refused = definition.run_args.refused.iter();
        variables.skipped.extend(refused.map(|option| format!("runArgs {option}")));
        let folders = WorkspaceFolders::read(&definition.json, project);
        variables.working.clone_from(&folders.working);
        let label = image.labels.get(LABEL).map(|text| crate::json::parse(text.as_bytes()));
        let labelled = match label {
            Some(Ok(Value::Array(entries))) => entries,
            Some(Ok(entry)) => vec![entry],
            _ => Vec::new(),
        };
        let origin = |entry: &Value| format!(" of {}", entry["id"].as_str().unwrap_or("the image"));
        let mut entries: Vec<_> = labelled.iter().map(|entry| (entry, origin(entry))).collect();
        entries.push((&definition.json, String::new()));

        for (entry, origin) in &entries {
            let asked = REFUSED.iter().map(|key| (*key, &entry[key]));
            let asked = asked.chain([("hostRequirements.gpu", &entry["hostRequirements"]["gpu"])]);
            let is_empty = |value: &Value| {
                value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty)
            };
            let named = asked.filter(|(_, value)| !is_empty(value));
            variables.skipped.extend(named.map(|(key, _)| format!("{key}{origin}")));
        }

        let mut env = BTreeMap::new();
        variables.container = image.env.clone();
        // From the weakest to the strongest, as the reference CLI and the engine order them.
        for (_, text) in &definition.env_files {
            env.extend(run_args::file_lines(text).filter_map(|line| variables.line(line)));
        }
        // These are the application's own, and Claude would take them for the user's.
        for name in [API_KEY, AUTH_TOKEN, BASE_URL, OAUTH_TOKEN] {
            if env.remove(name).is_some() {
                variables.skipped.insert(format!("{name} of an env file"));
            }
        }
        for (entry, _) in &entries {
            env.extend(variables.entries(&entry["containerEnv"]));
        }
        env.extend(definition.run_args.variables.iter().filter_map(|it| variables.argument(it)));
        variables.container.extend(env.clone());
        for (entry, _) in &entries {
            env.extend(variables.entries(&entry["remoteEnv"]));
        }
        variables.container.extend(env.clone());
        let own = OWN_VARIABLES.iter().filter(|name| env.remove(**name).is_some());
        variables.skipped.extend(own.map(|name| format!("its own {name}")));

        let mut commands = Vec::new();
        for &(stage, once) in STAGES {
            for (entry, origin) in &entries {
                let programs = programs(&entry[stage], &mut variables);
                if !programs.is_empty() {
                    let name = format!("{stage}{origin}");
                    commands.push(LifecycleCommand { name, once, programs });
                }
            }
        }

        let last = |key: &str| entries.iter().rev().find_map(|(entry, _)| entry[key].as_str());
        let user =
            variables.expand(last("remoteUser").or(last("containerUser")).unwrap_or(&image.user));
        Self {
            user: user.split(':').next().filter(|name| !name.is_empty()).unwrap_or("root").into(),
            shell_flags: match last("userEnvProbe") {
                Some("none") => "",
                Some("loginShell") => "-lc",
                Some("interactiveShell") => "-ic",
                _ => "-lic",
            },
            env,
            commands,
            folders,
            skipped: variables.skipped,
        }
    }
}

/// A string is for a shell, an array is one program's words, and an object holds several of either.
fn programs(command: &Value, variables: &mut Variables) -> Vec<Vec<String>> {
    match command {
        Value::String(script) if !script.trim().is_empty() => {
            vec![vec!["/bin/sh".into(), "-c".into(), variables.expand(script)]]
        }
        Value::Array(words) if !words.is_empty() => {
            let text = |word: &Value| word.as_str().map_or_else(|| word.to_string(), String::from);
            vec![words.iter().map(|word| variables.expand(&text(word))).collect()]
        }
        Value::Object(named) => named.values().flat_map(|one| programs(one, variables)).collect(),
        _ => Vec::new(),
    }
}
