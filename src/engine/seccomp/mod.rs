//! Forbids user namespaces under Podman, as Docker does by itself.
//!
//! The kernel refuses to rename a mount point only where the caller's own namespace has that mount.
//! From a namespace of its own, a session could move a hidden file or `.git` from under its guard.

mod nested;

use std::path::Path;

use serde_json::{Value, json};

use super::{EngineKind, Facts, podman_config};
use crate::error::{Context, Result};
use crate::files;
use crate::host::Host;

/// For Docker, and for a Podman whose own profile cannot be read, as in a virtual machine. It is the
/// default of containers/common 0.50.1 (Apache-2.0), less the rules for other processors than x86 and ARM.
const USUAL_PROFILE: &str = include_str!("podman.json");
/// Linux's number, which other systems' headers lack.
const CLONE_NEWUSER: u64 = 0x1000_0000;
const EPERM: u32 = 1;
const ENOSYS: u32 = 38;

type Profile = serde_json::Map<String, Value>;

/// The value of a session's `seccomp` option, or `None` if the engine needs none. A file for it is
/// written into `folder`.
pub fn for_session(host: &Host, facts: &Facts, folder: &Path) -> Result<Option<String>> {
    if facts.kind != EngineKind::Podman {
        return Ok(None);
    }
    let profile = forbidding_namespace(CLONE_NEWUSER, podmans_profile(host, facts)?);
    as_option(&profile, facts, folder).map(Some)
}

/// The same, for the container of a session's Docker engine.
pub fn for_docker(host: &Host, facts: &Facts, folder: &Path) -> Result<String> {
    as_option(&nested::for_engine(podmans_profile(host, facts)?), facts, folder)
}

fn podmans_profile(host: &Host, facts: &Facts) -> Result<Profile> {
    let is_local_podman = facts.kind == EngineKind::Podman && facts.shares_kernel;
    let own = if is_local_podman { podman_config::seccomp_profile(host)? } else { None };
    serde_json::from_str(own.as_deref().unwrap_or(USUAL_PROFILE))
        .context("cannot read Podman's seccomp profile")
}

/// Docker takes a profile's text, and Podman its path.
fn as_option(profile: &Value, facts: &Facts, folder: &Path) -> Result<String> {
    let text = profile.to_string();
    if facts.kind == EngineKind::Docker {
        return Ok(text);
    }
    let path = folder.join(format!("{}.json", &blake3::hash(text.as_bytes()).to_hex()[..16]));
    if !path.exists() {
        files::create_private_dir(folder)?;
        files::write(&path, text)?;
    }
    Ok(path.display().to_string())
}

fn forbidding_namespace(namespace: u64, mut profile: Profile) -> Value {
    const FLAGGED: [&str; 2] = ["clone", "unshare"];
    let with_flag = |flag: u64| {
        let (mask, op) = (namespace, "SCMP_CMP_MASKED_EQ");
        json!([{ "index": 0, "op": op, "value": mask, "valueTwo": flag }])
    };
    let mut rules = Vec::new();
    for rule in profile.get("syscalls").and_then(Value::as_array).into_iter().flatten() {
        let mut rule = rule.clone();
        let Some(names) = rule["names"].as_array().cloned() else {
            rules.push(rule);
            continue;
        };
        let (flagged, others): (Vec<_>, Vec<_>) = (names.into_iter())
            .filter(|name| name != "clone3")
            .partition(|name| FLAGGED.iter().any(|call| name == call));
        if !others.is_empty() {
            rule["names"] = others.into();
            rules.push(rule.clone());
        }
        if !flagged.is_empty() {
            rule["names"] = flagged.into();
            // A rule that has conditions already is someone's own choice.
            if rule["args"].as_array().is_none_or(Vec::is_empty) {
                rule["args"] = with_flag(0);
            }
            rules.push(rule);
        }
    }
    let (refuse, args) = ("SCMP_ACT_ERRNO", with_flag(namespace));
    rules.push(json!({ "names": FLAGGED, "action": refuse, "errnoRet": EPERM, "args": args }));
    // No filter can read this call's flags. The C libraries fall back to `clone` at this error.
    rules.push(json!({ "names": ["clone3"], "action": refuse, "errnoRet": ENOSYS }));
    profile.insert("syscalls".into(), rules.into());
    profile.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_without_the_flag_stays_allowed() {
        let profile =
            forbidding_namespace(CLONE_NEWUSER, serde_json::from_str(USUAL_PROFILE).unwrap());
        let allowing = |call: &str| {
            let mut rules = profile["syscalls"].as_array().unwrap().clone();
            rules.retain(|rule| rule["action"] == "SCMP_ACT_ALLOW");
            rules.retain(|rule| rule["names"].as_array().unwrap().contains(&call.into()));
            Vec::from_iter(rules.iter().map(|rule| rule["args"][0]["valueTwo"].as_u64()))
        };
        assert_eq!(["clone", "unshare"].map(allowing), [[Some(0)]; 2]);
        assert_eq!((allowing("clone3"), allowing("read")), (vec![], vec![None]));
    }
}
