//! The planner, as tables. Engines that the tests cannot run are described as their makers document.

use serde_json::{Value, json};

use super::*;
use crate::claude::Credential;
use crate::engine::{Facts, Labelling, Mount};
use crate::gateway::Api;
use crate::home::settings::{Layers, Overrides};
use crate::home::{Home, ProfileName};
use crate::host::Host;
use crate::image::guest::{GuestFolder, GuestSource};
use crate::workspace::Layout;

fn facts(info: &Value) -> Facts {
    Facts::from_info(info, info["TestHost"].as_str().unwrap_or("Linux"), "6.1.0")
}

/// What a plan is made from, for a user with a login and a project.
struct Case {
    setup: Setup,
    request: Request,
    survey: Survey,
}

impl Case {
    fn new(purpose: Purpose, settings: &str, variables: &[(&str, &str)]) -> Self {
        let variables =
            variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let host =
            Host { home: "/home/me".into(), uid: 501, gid: 20, variables, ..Host::default() };
        let (home, mut layers) = (Home::locate(&host), Layers::default());
        layers.add_file(settings, "profile.toml".into()).unwrap();
        let settings = layers.settings().unwrap();
        let survey = Survey {
            state_root: "/home/me/.clause".into(),
            image: "clause".into(),
            is_profiles_image: true,
            credential: Credential::key_in(&host).unwrap_or(Credential::Login),
            secrets: vec![HostPath { path: "/home/me/.clause".into(), is_folder: true }],
            ..Survey::default()
        };
        let profile = home.profile(&ProfileName::default());
        let setup =
            Setup { host, home, profile, overrides: Overrides::default(), settings, layers };
        Self { setup, request: Request::new("test", purpose), survey }.on(&json!({}))
    }

    fn on(mut self, info: &Value) -> Self {
        let path = "/home/me/.clause/run/guests/1".into();
        let guest = GuestFolder { path, source: GuestSource::Running };
        self.survey.engine = Some(EngineSurvey { endpoint: None, facts: facts(info), guest });
        self
    }

    fn in_folder(mut self, root: &str) -> Self {
        self.request.workspace = Workspace::Folder { path: root.into(), explicit: true };
        self.survey.layout = Some(Layout { root: root.into(), ..Layout::default() });
        self
    }

    fn isolated(mut self, isolation: Isolation) -> Self {
        self.request.isolation = isolation;
        self.survey.engine.take_if(|_| isolation != Isolation::Container);
        self
    }

    fn plan(&self) -> Result<Plan> {
        let settings = Grants::of(&self.request).settings(&self.setup.settings)?;
        Plan::new(&Setup { settings, ..self.setup.clone() }, &self.request, &self.survey)
    }
}

fn plan(info: &Value, root: &str) -> Result<Plan> {
    Case::new(Purpose::Terminal, "", &[]).on(info).in_folder(root).plan()
}

const KEY: (&str, &str) = ("ANTHROPIC_API_KEY", "secret-key");
const SEALED: Purpose = Purpose::Sealed { api: Some(Api::AnthropicKey), turns: Turns::Reported };

/// The network that the container gets, and what its gateway carries.
fn ways_out(plan: &Plan) -> String {
    let gateway = &plan.gateway;
    let network = plan.container().map(|planned| planned.spec.network.as_deref().unwrap_or("own"));
    let rules = gateway.proxy.as_ref().map(|proxy| {
        let lasts = if proxy.follows_settings { "live" } else { "fixed" };
        format!("{lasts} proxy({})", proxy.policy.allow.last().unwrap())
    });
    let mut parts = vec![network.unwrap_or("host").to_owned()];
    parts.extend(rules);
    parts.extend(gateway.broker.map(|_| "broker".into()));
    parts.extend(gateway.host_ports().iter().map(|port| format!("service {port}")));
    parts.extend(gateway.ports.iter().map(|_| "port".into()));
    parts.join(", ")
}

#[test]
fn each_purpose_gets_its_own_ways_out() {
    use Isolation::{Container, OsSandbox};
    let open = "network.mode = 'open'";
    let wide = "network.mode = 'open'\nhost = { ports = [3000], services = [5432] }";
    let list = "network = { mode = 'allowlist', allow = ['a.example'] }";
    let local = [("ANTHROPIC_BASE_URL", "http://localhost:4000")];
    let company = [("ANTHROPIC_BASE_URL", "https://api.example")];
    let proxied = [("HTTPS_PROXY", "http://127.0.0.1:3128")];
    let login = Purpose::Sealed { api: None, turns: Turns::Reported };
    let cases: [(Purpose, Isolation, &str, &[_], &str); 17] = [
        (
            Purpose::Terminal,
            Container,
            "network.allow = ['a.example']",
            &proxied,
            "none, live proxy(a.example)",
        ),
        (Purpose::Terminal, Container, "", &company, "none, live proxy(api.example:443)"),
        (Purpose::Headless, Isolation::None, "", &[], "host"),
        (Purpose::Terminal, Container, open, &[], "own"),
        (Purpose::Headless, Container, wide, &[KEY], "own, broker, service 5432, port"),
        // With no folder, it is one of Claude's own commands, which takes no port from a session.
        (Purpose::Terminal, Container, wide, &[KEY], "own, broker, service 5432"),
        (Purpose::Terminal, Container, list, &[KEY], "none, live proxy(a.example), broker"),
        (Purpose::Terminal, Container, list, &company, "none, live proxy(api.example:443)"),
        (Purpose::Terminal, Container, open, &local, "own, service 4000"),
        (Purpose::Headless, Container, open, &proxied, "own, service 3128"),
        (Purpose::Headless, Isolation::None, wide, &[KEY], "host, broker"),
        (Purpose::Server, Container, wide, &[KEY], "own, broker"),
        (SEALED, Container, wide, &[KEY], "none, broker"),
        (SEALED, Container, list, &[KEY], "none, broker"),
        (SEALED, OsSandbox, wide, &[KEY], "host, broker"),
        (login, OsSandbox, list, &company, "host, fixed proxy(api.example:443)"),
        (SEALED, Isolation::None, list, &[KEY], "host, broker"),
    ];
    for (purpose, isolation, settings, variables, expected) in cases {
        let plan = Case::new(purpose, settings, variables).isolated(isolation).plan().unwrap();
        assert_eq!(ways_out(&plan), expected, "{purpose:?} {isolation:?} {settings} {variables:?}");
    }
}

#[test]
fn only_audit_keeps_claudes_optional_features_and_a_proxy_that_the_user_set_inside() {
    let own = "container.env = { HTTP_PROXY = 'http://mine:1', NO_PROXY = 'corp' }";
    for (mode, expected) in [
        (
            "audit",
            [
                "(hidden)",
                "http://127.0.0.1:18731",
                "localhost,127.0.0.1,::1,0.0.0.0,192.0.0.2,corp",
                "",
            ],
        ),
        (
            "ask",
            [
                "http://127.0.0.1:18731",
                "http://127.0.0.1:18731",
                "localhost,127.0.0.1,::1,0.0.0.0,192.0.0.2",
                "1",
            ],
        ),
    ] {
        let plan = Case::new(Purpose::Terminal, &format!("network.mode = '{mode}'\n{own}"), &[])
            .plan()
            .unwrap();
        let names = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", claude_names::QUIET_NETWORK[0]];
        assert_eq!(names.map(|name| plan.env.0.get(name).map_or("", |it| it.shown())), expected);
    }
}

#[test]
fn only_a_container_with_no_way_out_gets_the_capabilities_to_make_a_network() {
    for (purpose, settings, expected) in [
        (Purpose::Terminal, "", true),
        (Purpose::Server, "network = { mode = 'allowlist', name = 'host' }", true),
        (Purpose::Terminal, "network = { mode = 'open', name = 'host' }", false),
        (SEALED, "", false),
    ] {
        let plan = Case::new(purpose, settings, &[KEY]).plan().unwrap();
        let spec = &plan.container().unwrap().spec;
        assert_eq!(spec.own_network.is_some(), expected, "{purpose:?} {settings}");
        assert!(!expected || spec.network.as_deref() == Some("none"));
    }
}

#[test]
fn the_users_own_browser_stays_and_can_still_reach_the_sign_in() {
    use environment::Value::{Setting, Text};
    for (settings, browser) in [
        ("", Text("/opt/clause/bin/browser".into())),
        ("container.env.BROWSER = 'mine'", Setting("BROWSER".into())),
    ] {
        let plan =
            Case::new(Purpose::Terminal, settings, &[]).in_folder("/home/me/app").plan().unwrap();
        assert!(matches!(plan.gateway.services[..], [HostService::Browser]));
        assert_eq!(plan.env.0["BROWSER"], browser);
    }
}

#[test]
fn each_workspace_has_its_place_and_its_checkpoint() {
    let worktree = Purpose::Maintenance(Maintenance::AddWorktree);
    for (purpose, settings, expected) in [
        (Purpose::Terminal, "", ("/home/me/app", true)),
        (Purpose::Terminal, "workspace = { path = '/workspace' }", ("/workspace", true)),
        (Purpose::Headless, "workspace = { checkpoint = false }", ("/home/me/app", false)),
        (Purpose::Server, "workspace = { path = 'host' }", ("/workspace", true)),
        (worktree, "", ("/home/me/app", false)),
    ] {
        let plan = Case::new(purpose, settings, &[]).in_folder("/home/me/app").plan().unwrap();
        assert_eq!(
            (plan.workdir.to_str().unwrap(), plan.checkpoint),
            expected,
            "{purpose:?} {settings}"
        );
    }
    let sealed = Case::new(SEALED, "", &[KEY]).plan().unwrap().container().unwrap().spec.clone();
    assert!(sealed.confined && sealed.mounts.iter().all(|mount| mount.read_only));
}

#[test]
fn only_the_users_own_sessions_in_a_folder_get_the_lasting_home() {
    let has_home = |case: Case| case.plan().unwrap().container().unwrap().home.is_some();
    let case = |purpose| Case::new(purpose, "container.home = 'project'", &[KEY]);
    let maintenance = Purpose::Maintenance(Maintenance::AddWorktree);
    let purposes = [Purpose::Terminal, Purpose::Headless, Purpose::Server, maintenance];
    let in_folder = purposes.map(|purpose| has_home(case(purpose).in_folder("/app")));
    assert_eq!(in_folder, [true, true, false, false]);
    assert!(!has_home(case(Purpose::Headless)) && !has_home(case(SEALED)));
}

#[test]
fn the_hosts_path_and_time_zone_yield_where_they_must() {
    let in_folder =
        |root| Case::new(Purpose::Terminal, "workspace.path = 'host'", &[]).in_folder(root);
    let place = |root| in_folder(root).plan().unwrap().workdir;
    for root in ["/etc", "/etc/ssh", "/tmp", "/usr/local", "/opt", "/home/claude"] {
        assert_eq!(place(root), Path::new(WORKSPACE), "{root}");
    }
    for root in ["/etc/nginx", "/tmp/app", "/usr/local/src/app", "/opt/app", "/home/claude/app"] {
        assert_eq!(place(root), Path::new(root));
    }
    for (variables, expected) in [(&[][..], "Asia/Tokyo"), (&[("TZ", "UTC")], "UTC")] {
        let mut case = Case::new(Purpose::Terminal, "", variables);
        case.survey.time_zone = Some("Asia/Tokyo".into());
        assert_eq!(case.plan().unwrap().env.0["TZ"].shown(), expected);
    }
}

#[test]
fn processes_are_limited_by_default_only_where_the_engine_can() {
    let podman = |version: &str, driver: &str| {
        json!({ "BuildahVersion": "1", "Rootless": true, "PidsLimit": true,
                "CgroupVersion": version, "CgroupDriver": driver })
    };
    let docker = json!({ "PidsLimit": true, "CgroupVersion": "1", "CgroupDriver": "cgroupfs" });
    for (purpose, info, settings, limit) in [
        (Purpose::Terminal, docker.clone(), "", Some(8192)),
        (Purpose::Server, docker.clone(), "", Some(8192)),
        (Purpose::Terminal, json!({ "PidsLimit": false }), "", None),
        (Purpose::Terminal, podman("2", "systemd"), "", Some(8192)),
        (Purpose::Terminal, podman("2", "cgroupfs"), "", None),
        (Purpose::Terminal, podman("1", "systemd"), "", None),
        (Purpose::Terminal, podman("1", "systemd"), "container.pids = 8192", Some(8192)),
        (SEALED, docker.clone(), "", Some(512)),
        (SEALED, docker, "container.pids = 99", Some(99)),
    ] {
        let plan = Case::new(purpose, settings, &[KEY]).on(&info).plan().unwrap();
        assert_eq!(plan.container().unwrap().spec.limits.pids, limit, "{info} {settings}");
    }
}

#[test]
fn a_guard_that_needs_a_container_stops_a_session_without_one() {
    for (settings, key) in [
        ("network = { mode = 'allowlist' }", "network.mode"),
        ("container = { pids = 99 }", "container.pids"),
        ("workspace = { hide = ['.env'] }", "workspace.hide"),
    ] {
        let refused = Case::new(Purpose::Headless, settings, &[]).isolated(Isolation::None).plan();
        assert!(refused.unwrap_err().message.starts_with(key), "{key}");
    }
    let comforts = "workspace.private = ['@builds']\ncontainer.home = 'project'";
    let local = Case::new(Purpose::Headless, comforts, &[]).isolated(Isolation::None);
    assert!(!local.in_folder("/app").plan().unwrap().env.0.contains_key("UV_LINK_MODE"));
}

#[test]
fn a_plan_holds_no_secret_and_survives_being_written_out() {
    let settings = "container = { env = { OWN = 'secret-setting' }, pass_env = ['PASSED'] }";
    let variables = [
        KEY,
        ("PASSED", "secret-variable"),
        ("ANTHROPIC_CUSTOM_HEADERS", "a: secret-header"),
        ("ANTHROPIC_BASE_URL", "https://me:secret-password@api.example"),
        ("https_proxy", "http://me:secret-password@proxy.example"),
    ];
    for isolation in [Isolation::Container, Isolation::None] {
        for variables in [&variables[..], &variables[1..]] {
            let case = Case::new(Purpose::Terminal, settings, variables).isolated(isolation);
            let json = serde_json::to_string(&case.plan().unwrap()).unwrap();
            assert!(!json.contains("secret-"), "{json}");
            let plan: Plan = serde_json::from_str(&json).unwrap();
            assert_eq!(serde_json::to_string(&plan).unwrap(), json);
            let env = plan.env.resolve(&case.setup, &case.survey.credential, PLACEHOLDER);
            assert_eq!([&env["OWN"], &env["PASSED"]], ["secret-setting", "secret-variable"]);
            assert!(env.values().all(|value| value != KEY.1));
        }
    }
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
        let ContainerPlan { spec, account, .. } = plan.container().unwrap();
        let user = format!("{}:{}", account.uid, account.gid);
        let root_flag = plan.env.0.contains_key("IS_SANDBOX");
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
    let spec = plan(&json!({"SecurityOptions": ["name=selinux"]}), "/")
        .unwrap()
        .container()
        .unwrap()
        .spec
        .clone();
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

#[test]
fn selinux_labels_the_mounts_unless_it_is_told_not_to_or_cannot() {
    let labelling = |value: &str, root: &str| {
        let case = Case::new(Purpose::Terminal, &format!("container.selinux = '{value}'"), &[]);
        let plan = case.on(&json!({"SecurityOptions": ["name=selinux"], "KernelVersion": "6.1.0"}));
        plan.in_folder(root).plan().ok().map(|plan| plan.container().unwrap().spec.labelling)
    };
    let (shared, disabled) = (Some(Labelling::Shared), Some(Labelling::Disabled));
    let values = ["auto", "label", "off"];
    assert_eq!(values.map(|value| labelling(value, "/home/me/app")), [shared, shared, disabled]);
    assert_eq!(values.map(|value| labelling(value, "/")), [disabled, None, disabled]);
}

#[test]
fn only_the_users_own_sessions_in_a_folder_get_a_secret() {
    let settings =
        "container.pass_env = ['T', 'FROM']\nsecrets.T = { env = 'FROM', hosts = ['a.test'] }";
    let case = |purpose| Case::new(purpose, settings, &[("T", "made-up"), ("FROM", "made-up")]);
    for (case, gets_it) in [
        (case(Purpose::Terminal).in_folder("/app"), true),
        (case(Purpose::Headless).in_folder("/app"), true),
        (case(Purpose::Headless), false),
        (case(Purpose::Server).in_folder("/app"), false),
        (case(Purpose::Maintenance(Maintenance::Check)).in_folder("/app"), false),
        (case(SEALED), false),
    ] {
        let plan = case.plan().unwrap();
        assert_eq!(plan.gateway.secrets.is_some(), gets_it, "{:?}", plan.purpose);
        let env = plan.env.resolve(&case.setup, &Credential::Login, "");
        assert!(!format!("{}{env:?}", json!(plan)).contains("made-up"), "{:?}", plan.purpose);
    }
    let bare = case(Purpose::Headless).in_folder("/app").isolated(Isolation::None).plan();
    assert!(bare.unwrap_err().message.starts_with("secrets (profile.toml) cannot be enforced"));
    let shared = Case::new(
        Purpose::Terminal,
        &format!("network = {{ mode = 'open', name = 'host' }}\n{settings}"),
        &[],
    );
    assert!(shared.in_folder("/app").plan().unwrap_err().message.contains("others could use"));
}

#[test]
fn only_the_users_own_sessions_can_have_docker() {
    let has_docker = |purpose, mount: Option<&str>| {
        let mut case = Case::new(purpose, "container.docker = true", &[KEY]);
        if purpose == Purpose::Terminal {
            case = case.in_folder("/p");
        }
        if let Some(path) = mount {
            let mount = Mount { source: path.into(), target: path.into(), read_only: false };
            case.survey.mounts.push((mount, false));
        }
        let plan = case.plan().unwrap();
        let has_socket = plan.container().unwrap().preparation.docker_socket;
        assert_eq!(plan.env.0.contains_key("TESTCONTAINERS_HOST_OVERRIDE"), has_socket);
        assert_eq!(plan.container().unwrap().docker, has_socket);
        assert_eq!(plan.widened.contains(&"runs its own Docker".into()), has_socket);
        has_socket
    };
    let purposes = [Purpose::Terminal, Purpose::Headless, Purpose::Server, SEALED];
    assert_eq!(purposes.map(|purpose| has_docker(purpose, None)), [true, true, false, false]);
    assert!(!has_docker(Purpose::Terminal, Some("/var/run/docker.sock")));
}

/// The target of one extra mount in the engine's container, or why there is no engine.
fn in_docker(
    settings: &str,
    info: &Value,
    mount: [&str; 2],
    changed: &[&str],
    gone: &[&str],
) -> String {
    let mut case = Case::new(Purpose::Terminal, settings, &[]).on(info).in_folder("/p");
    let [source, target] = mount.map(PathBuf::from);
    case.survey.mounts.push((Mount { source, target: target.clone(), read_only: true }, true));
    let plan = case.plan().unwrap();
    let planned = plan.container().unwrap();
    let at_launch = Inodes::from_iter(planned.paths_of_mounts().into_iter().map(|path| (path, 1)));
    let mut now = at_launch.clone();
    now.extend(changed.iter().map(|path| (path.into(), 2)));
    now.retain(|path, _| !gone.iter().any(|gone| path.starts_with(gone)));
    match planned.docker_mounts(&at_launch, &now) {
        Ok(mounts) if mounts.iter().any(|mount| mount.target == target) => "repeated".into(),
        Ok(_) => "left out".into(),
        Err(error) => error.message,
    }
}

#[test]
fn the_docker_engine_repeats_a_mount_or_sees_no_more_without_it() {
    let (on, local, remote) =
        ("container.docker = true", json!({ "KernelVersion": "6.1.0" }), json!({}));
    let (beside, covering, deep) = (["/data", "/data"], ["/other", "/p/a"], ["/other", "/p/a/b"]);
    for (found, wanted) in [
        (in_docker(on, &local, beside, &[], &[]), "repeated"),
        (in_docker(on, &local, beside, &["/data"], &[]), "left out"),
        (in_docker(on, &local, beside, &[], &["/p"]), "/p has been moved"),
        (in_docker(on, &local, covering, &[], &["/p/a"]), "left out"),
        (in_docker(on, &local, covering, &["/other"], &[]), "/p/a has been moved"),
        (in_docker(on, &local, deep, &[], &[]), "repeated"),
        (in_docker(on, &local, deep, &[], &["/p/a"]), "left out"),
        (in_docker("", &local, deep, &[], &[]), "containers could get beneath /p/a/b"),
        (in_docker(on, &local, ["/p/data", "/data"], &[], &[]), "repeated"),
        (in_docker(on, &remote, ["/p/data", "/data"], &[], &[]), "the session could put"),
        (in_docker(on, &remote, deep, &[], &[]), "repeated"),
    ] {
        assert!(found.starts_with(wanted), "{found}, and not {wanted}");
    }
}

#[test]
fn the_launch_line_names_connectors_and_a_shared_history() {
    let widened = |settings| {
        Case::new(Purpose::Terminal, settings, &[]).in_folder("/p").plan().unwrap().widened
    };
    assert_eq!(widened(""), [""; 0]);
    assert_eq!(widened("container.env.ENABLE_CLAUDEAI_MCP_SERVERS = 'true'"), ["connectors on"]);
    assert_eq!(widened("workspace.history = 'shared'"), ["history of all projects"]);
}
