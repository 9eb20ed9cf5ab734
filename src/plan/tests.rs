//! Plans for engines that the tests cannot run, from the replies that their makers document.

use serde_json::{Value, json};

use super::*;
use crate::home::settings::{Layers, Overrides};
use crate::home::{Home, ProfileName};
use crate::host::Host;
use crate::workspace::Layout;

fn facts(info: &Value) -> Facts {
    Facts::from_info(info, info["TestHost"].as_str().unwrap_or("Linux"), "6.1.0")
}

fn plan(info: &Value, root: &str) -> Result<Plan> {
    let host = Host { home: "/home/me".into(), uid: 501, gid: 20, ..Host::default() };
    let (home, layers) = (Home::locate(&host), Layers::default());
    let facts = facts(info);
    let profile = home.profile(&ProfileName::default());
    let setup = Setup {
        host,
        home,
        profile,
        overrides: Overrides::default(),
        settings: layers.settings()?,
        layers,
    };
    let workspace = Workspace::Folder { path: root.into(), explicit: true };
    let survey = Survey {
        state_root: "/home/me/.clause".into(),
        image: "clause".into(),
        credential: Credential::Login,
        placeholder: String::new(),
        layout: Some(Layout { root: root.into(), ..Layout::default() }),
        hidden: Vec::new(),
        mounts: Vec::new(),
        shared: Vec::new(),
        secrets: vec![Entry { path: "/home/me/.clause".into(), is_folder: true }],
        linked_files: Vec::new(),
        certificates: String::new(),
        ssh_agent: None,
        clipboard: None,
    };
    Plan::new(&setup, &Request { workspace, ..Request::new("launch") }, &survey, Some(&facts))
}

#[test]
fn every_kind_of_engine_leaves_the_files_to_the_user() {
    let info = |options: &[&str], more: Value| {
        let mut info = json!({"KernelVersion": "6.1.0", "SecurityOptions": options});
        info.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        info
    };
    let podman = || json!({"BuildahVersion": "1.38.0"});
    let engines = [
        ("docker", info(&["name=seccomp,profile=builtin"], json!({}))),
        ("rootless docker", info(&["name=rootless"], json!({}))),
        ("userns-remap", info(&["name=userns"], json!({}))),
        (
            "desktop on macos",
            info(&[], json!({"OperatingSystem": "Docker Desktop", "TestHost": "Darwin"})),
        ),
        ("desktop on linux", info(&[], json!({"OperatingSystem": "Docker Desktop"}))),
        ("rootful podman", info(&["name=selinux"], podman())),
        (
            "podman machine",
            info(
                &["name=rootless", "name=selinux"],
                json!({"BuildahVersion": "1", "KernelVersion": "6.12"}),
            ),
        ),
    ];
    let describe = |(name, info): (&str, Value)| {
        let plan = plan(&info, "/home/me/app").unwrap();
        let Container { spec, user, .. } = plan.container.unwrap();
        let root_flag = plan.env.values.contains_key("IS_SANDBOX");
        let inodes = facts(&info).shares_kernel;
        format!(
            "{name}: {user} {:?} {:?} root={root_flag} inodes={inodes}",
            spec.user_namespace, spec.labelling
        )
    };
    insta::assert_snapshot!(engines.map(describe).join("\n"), @r#"
    docker: 501:20 None Unneeded root=false inodes=true
    rootless docker: 0:0 None Unneeded root=true inodes=true
    userns-remap: 501:20 Some("host") Unneeded root=false inodes=true
    desktop on macos: 501:20 None Unneeded root=false inodes=false
    desktop on linux: 0:0 None Unneeded root=true inodes=false
    rootful podman: 501:20 None Shared root=false inodes=true
    podman machine: 1000:1000 Some("keep-id:uid=1000,gid=1000") Disabled root=false inodes=false
    "#);
}

#[test]
fn the_whole_disk_hides_clauses_files_pins_their_parents_and_is_not_relabelled() {
    let spec =
        plan(&json!({"SecurityOptions": ["name=selinux"]}), "/").unwrap().container.unwrap().spec;
    let inside = spec.mounts.iter().filter(|mount| mount.target.starts_with(WORKSPACE));
    let targets: Vec<_> =
        inside.map(|mount| (mount.target.to_str().unwrap(), mount.read_only)).collect();
    let expected = [
        ("/workspace", false),
        ("/workspace/home", false),
        ("/workspace/home/me", false),
        ("/workspace/home/me/.clause", true),
    ];
    assert_eq!((targets, spec.labelling), (expected.into(), Labelling::Disabled));
}
