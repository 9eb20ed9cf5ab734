//! The system calls of a container that holds a Docker engine.

use serde_json::{Value, json};

use super::{ENOSYS, Profile, forbidding_namespace};

/// With a cgroup namespace of its own, a container could mount its cgroup and lift its limits.
const CLONE_NEWCGROUP: u64 = 0x0200_0000;
/// Podman's profile allows these only with capabilities that this container lacks.
const ADDED: [&str; 4] = ["chroot", "setdomainname", "sethostname", "setns"];
/// Keyrings are the user's own, in any namespace. At this error `runc` does without them.
const KEYRINGS: [&str; 3] = ["add_key", "keyctl", "request_key"];
/// The kernel refuses to rename a mount point only to a process whose namespace has that mount, and
/// it locks the mounts that a user namespace inherits. Only these calls lead to a namespace without
/// them, from which a container could move a hidden file or `.git` from under its guard.
const SHEDDING_MOUNTS: [&str; 8] = [
    "pivot_root",
    "open_tree",
    "open_tree_attr",
    "move_mount",
    "fsopen",
    "fsconfig",
    "fspick",
    "fsmount",
];
/// The flags that `unshare` has in Linux 6.12, less that for cgroups. A later one may shed mounts.
const UNSHARE_FLAGS: u64 = 0x7c07_0f80;
/// Unix, IPv4, IPv6, netlink and packet sockets. Others, such as vsock, lead past any network.
const SOCKET_FAMILIES: [u32; 5] = [1, 2, 10, 16, 17];

/// `profile` is Podman's, which allows user namespaces and mounting.
pub fn for_engine(mut profile: Profile) -> Value {
    let absent = [&KEYRINGS[..], &SHEDDING_MOUNTS].concat();
    let is_replaced = |name: &Value| {
        ADDED
            .iter()
            .chain(&absent)
            .chain(&["socket", "socketcall", "unshare"])
            .any(|call| name == call)
    };
    let mut rules = Vec::new();
    for mut rule in profile.get("syscalls").and_then(Value::as_array).cloned().unwrap_or_default() {
        if let Some(names) = rule["names"].as_array_mut() {
            names.retain(|name| !is_replaced(name));
        }
        if rule["names"] != json!([]) {
            rules.push(rule);
        }
    }
    rules.push(json!({ "names": ADDED, "action": "SCMP_ACT_ALLOW" }));
    rules.push(json!({ "names": absent, "action": "SCMP_ACT_ERRNO", "errnoRet": ENOSYS }));
    let args =
        json!([{ "index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": !UNSHARE_FLAGS, "valueTwo": 0 }]);
    rules.push(json!({ "names": ["unshare"], "action": "SCMP_ACT_ALLOW", "args": args }));
    for family in SOCKET_FAMILIES {
        let args = json!([{ "index": 0, "op": "SCMP_CMP_EQ", "value": family }]);
        rules.push(json!({ "names": ["socket"], "action": "SCMP_ACT_ALLOW", "args": args }));
    }
    profile.insert("syscalls".into(), rules.into());
    forbidding_namespace(CLONE_NEWCGROUP, profile)
}
