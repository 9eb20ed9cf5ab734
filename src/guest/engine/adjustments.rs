//! What clause changes in the OCI description of each container and build step. Pure.
//!
//! None of it guards anything: it only makes containers work as they do on the host's engine.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::state::SessionFacts;
use crate::protocol::guest::CERTIFICATE_VARIABLES;

/// Where a container has the files below. `/dev` is in memory, so no image that is built keeps it.
pub const TRUST_FOLDER: &str = "/dev/clause";
pub const ALL_ROOTS: &str = "roots.crt";
pub const EXTRA_ROOTS: &str = "extra.crt";
pub const JAVA_ROOTS: &str = "roots.jks";
pub const APT_SETTINGS: &str = "apt.conf";

/// With these, a process can use the user's files as their owner could.
const AS_OWNER: [&str; 2] = ["CAP_DAC_OVERRIDE", "CAP_FOWNER"];

fn items(list: &mut Value) -> &mut Vec<Value> {
    if !list.is_array() {
        *list = json!([]);
    }
    list.as_array_mut().expect("it was just made one")
}

/// Takes out what the engine's own container refuses, so that even `--privileged` starts.
pub fn fit_engine(spec: &mut Value) {
    items(&mut spec["linux"]["namespaces"]).retain(|namespace| namespace["type"] != "cgroup");
    for mount in items(&mut spec["mounts"]) {
        if mount["type"] == "sysfs" || mount["type"] == "cgroup" {
            let options = items(&mut mount["options"]);
            options.retain(|option| option != "rw");
            options.push("ro".into());
        }
    }
}

pub fn mount_trust(spec: &mut Value, folder: &Path) {
    let options = ["bind", "ro", "nosuid", "nodev"];
    let mount = json!({ "type": "bind", "source": folder, "destination": TRUST_FOLDER, "options": options });
    items(&mut spec["mounts"]).push(mount);
}

/// A variable that the image or the user has set stays.
pub fn name_trust(process: &mut Value) {
    let path = |name: &str| format!("{TRUST_FOLDER}/{name}");
    let mut wanted = Vec::from(CERTIFICATE_VARIABLES.map(|name| (name, path(ALL_ROOTS))));
    wanted.push(("NODE_EXTRA_CA_CERTS", path(EXTRA_ROOTS)));
    wanted.push(("APT_CONFIG", path(APT_SETTINGS)));
    wanted.push(("JAVA_TOOL_OPTIONS", format!("-Djavax.net.ssl.trustStore={}", path(JAVA_ROOTS))));
    let variables = items(&mut process["env"]);
    for (name, value) in wanted {
        let start = format!("{name}=");
        if !variables.iter().filter_map(Value::as_str).any(|it| it.starts_with(&start)) {
            variables.push((start + &value).into());
        }
    }
}

/// The session's folders that the container can write.
pub fn writable_folders(spec: &Value, session: &SessionFacts) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for mount in spec["mounts"].as_array().into_iter().flatten() {
        let source = Path::new(mount["source"].as_str().unwrap_or_default());
        let is_read_only = mount["options"].as_array().is_some_and(|it| it.contains(&"ro".into()));
        if !is_read_only && session.folders.iter().any(|folder| source.starts_with(folder)) {
            folders.push(source.into());
        }
    }
    folders
}

/// The user's files are root's in a container. One that runs under the user's own number, as with
/// `--user $(id -u)`, expects to own them. Gives whether this process is such a one.
pub fn let_act_as_owner(process: &mut Value, session: &SessionFacts) -> bool {
    if session.account.uid == 0 || process["user"]["uid"] != session.account.uid {
        return false;
    }
    let sets = &mut process["capabilities"];
    for capability in AS_OWNER.map(Value::from) {
        // `--cap-drop` has the last word.
        if items(&mut sets["bounding"]).contains(&capability) {
            for set in ["effective", "permitted", "inheritable", "ambient"] {
                items(&mut sets[set]).push(capability.clone());
            }
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::guest::Account;

    fn session() -> SessionFacts {
        let account = Account { uid: 1000, gid: 1000 };
        SessionFacts { account, folders: vec!["/work".into()], certificates: String::new() }
    }

    #[test]
    fn a_variable_of_the_images_own_stays() {
        let mut process = json!({ "env": ["SSL_CERT_FILE=/own", "PIP_CERTAIN=1"] });
        name_trust(&mut process);
        let named = |name: &str| {
            let all = process["env"].as_array().unwrap().iter().filter_map(Value::as_str);
            Vec::from_iter(all.filter_map(|it| it.strip_prefix(name)))
        };
        assert_eq!(named("SSL_CERT_FILE="), ["/own"]);
        assert_eq!(named("PIP_CERT="), ["/dev/clause/roots.crt"]);
    }

    #[test]
    fn only_the_users_number_acts_as_owner_and_never_past_a_dropped_capability() {
        let process = |uid: u32| json!({ "user": { "uid": uid }, "capabilities": { "bounding": ["CAP_FOWNER"] } });
        let (mut own, mut other) = (process(1000), process(999));
        assert!(let_act_as_owner(&mut own, &session()));
        assert_eq!(own["capabilities"]["ambient"], json!(["CAP_FOWNER"]));
        assert!(!let_act_as_owner(&mut other, &session()) && other == process(999));
    }

    #[test]
    fn only_writable_mounts_of_the_sessions_folders_count() {
        let spec = json!({ "mounts": [
            { "source": "/work/out", "options": ["rbind"] },
            { "source": "/work/in", "options": ["rbind", "ro"] },
            { "source": "/workshop" },
            { "source": "proc" },
        ] });
        assert_eq!(writable_folders(&spec, &session()), [Path::new("/work/out")]);
    }
}
