use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::definition::{Base, Definition};
use super::*;
use crate::engine::EngineImage;
use crate::home::Setup;
use crate::home::containerfile::Containerfile;
use crate::host::Host;

const FILE: &str = ".devcontainer/devcontainer.json";
const PROJECT: &str = "/home/me/app";

fn definition(json: &Value) -> Definition {
    Definition::parse(&json.to_string(), Path::new(FILE), Path::new(PROJECT)).unwrap()
}

struct Project {
    _folder: tempfile::TempDir,
    root: PathBuf,
    setup: Setup,
}

impl Project {
    fn new(settings: &str, files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        std::fs::create_dir(home.join(".clause")).unwrap();
        std::fs::write(home.join(".clause/config.toml"), settings).unwrap();
        let host = Host { home: home.clone(), ..Host::default() };
        let setup = Setup::load(host, &Default::default(), Default::default()).unwrap();
        let project = Self { _folder: folder, root: home.join("app"), setup };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn write(&self, path: &str, text: &str) {
        std::fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        std::fs::write(self.root.join(path), text).unwrap();
    }

    fn store(&self) -> DevContainerStore<'_> {
        DevContainerStore::new(&self.setup, &self.root)
    }

    fn standing(&self) -> String {
        match self.store().standing(Path::new(FILE)) {
            Ok(ApprovalState::Approved) => "approved".into(),
            Ok(ApprovalState::Changed(paths)) => paths.join(" ").replace(".devcontainer/", "@"),
            Ok(ApprovalState::Unusable(reason)) => reason.into(),
            Err(error) => error.message,
        }
    }

    fn approve(&self) {
        self.store().approve(self.store().propose(Path::new(FILE)).unwrap()).unwrap();
    }
}

#[test]
fn a_build_gets_its_arguments_as_words_and_nothing_of_the_host() {
    let Definition { base, skipped, features, .. } = definition(&json!({
        "build": {
            "dockerfile": "Dockerfile", "context": "..", "target": "dev", "options": ["--ssh=default"],
            "args": { "TZ": "${localEnv:TZ:UTC}", "KEY": "${env:KEY}", "LD_PRELOAD": "x.so" },
        },
        "features": { "./tool": { "v": "${localEnv:V}" }, "../../other": {}, "/etc": {}, "a.example/b:1": {} },
    }));
    let args = [("TZ", "UTC"), ("LD_PRELOAD", "x.so")].map(|it| (it.0.into(), it.1.into())).into();
    let (file, target) = (".devcontainer/Dockerfile".into(), Some("dev".into()));
    assert_eq!(base, Base::Dockerfile { file, context: Some("".into()), args, target });
    assert_eq!(Value::Object(features), json!({ "./tool": { "v": "" }, "a.example/b:1": {} }));
    insta::assert_snapshot!(Vec::from_iter(skipped).join("; "), @"build.options; the Feature ../../other, outside .devcontainer; the Feature /etc, outside .devcontainer; the host's $KEY; the host's $TZ; the host's $V");

    let old = definition(&json!({ "dockerFile": "../Dockerfile.dev", "context": "../.." }));
    let file = "Dockerfile.dev".into();
    assert_eq!(old.base, Base::Dockerfile { file, context: None, args: Vec::new(), target: None });
    for outside in ["../../Dockerfile", "/etc/passwd", "${localWorkspaceFolder}/../Dockerfile"] {
        assert!(matches!(definition(&json!({ "dockerFile": outside })).base, Base::Unusable(_)));
    }
}

#[test]
fn the_reference_command_line_is_told_only_of_features_and_users() {
    let file = definition(&json!({
        "image": "a", "initializeCommand": "x", "runArgs": ["-v"], "remoteUser": "${localEnv:USER:dev}",
        "build": { "options": ["x"] }, "features": { "./tool": {} }, "containerEnv": { "A": "b" },
    }));
    assert_eq!(
        features::filtered(&file, "base", Path::new(PROJECT)),
        json!({ "image": "base", "features": { "./tool": {} }, "remoteUser": "dev" })
    );
}

#[test]
fn a_local_feature_cannot_choose_where_the_reference_command_line_writes() {
    let written = json!({ "id": "../a b", "cachePath": "/x", "options": {}, "privileged": true });
    let passed = json!({ "id": "___a_b", "options": {}, "privileged": true });
    assert_eq!(features::filtered_feature(&written), passed);
}

#[test]
fn no_image_comes_from_the_hosts_files() {
    let file = r#"{"build": {"dockerfile": "Dockerfile", "args": {"GIVEN": "oci-archive"}}}"#;
    let project = Project::new("", &[(FILE, file)]);
    for (steps, is_refused) in [
        ("FROM --platform=$P docker-archive:a.tar AS one", true),
        ("FROM a\nCOPY --from=dir:/a b /", true),
        ("FROM a\nRUN --mount=type=bind,from=\"oci:/a\",target=/b true", true),
        ("ARG GIVEN=plain\nfrom ${GIVEN}:a.tar", true),
        ("ARG A=docker\nARG B=$A-\nFROM $B${C:-archive}:a.tar", true),
        ("ARG V=28\nFROM docker:$V\nCOPY --from=a.example/oci:1 b /\nRUN copy oci:a dir:b", false),
    ] {
        project.write(".devcontainer/Dockerfile", steps);
        assert_eq!(project.standing() == steps::NOT_A_NAME, is_refused, "{steps}");
    }
    project.write(FILE, r#"{"image": "docker-archive:a.tar"}"#);
    assert_eq!(project.standing(), steps::NOT_A_NAME);
}

#[test]
fn a_step_gets_no_more_than_the_builds_own_network() {
    let kept = "FROM a\nRUN --network=none echo --network=host\n";
    let written = format!("{kept}run --mount=type=cache \\\n  --network=\"host\" x\n");
    let (steps, skipped) = steps::confined(&Containerfile::parse(&written));
    assert_eq!(steps.text(), format!("{kept}run --mount=type=cache \\\n   x\n"));
    assert_eq!(Vec::from_iter(skipped), ["RUN --network=host"]);
}

#[test]
fn the_dockerfile_is_shown_next_to_the_question_however_much_else_changed() {
    let file = r#"{"dockerFile": "Dockerfile", "features": {"./tool": {}}}"#;
    let project = Project::new("", &[(FILE, file), (".devcontainer/Dockerfile", "FROM a\n")]);
    project.approve();
    project.write(".devcontainer/Dockerfile", &format!("FROM a\nRUN x{}y\n", " ".repeat(9000)));
    (0..9).for_each(|name| project.write(&format!(".devcontainer/{name}"), &"1\n".repeat(900)));
    std::os::unix::fs::symlink("/", project.root.join(".devcontainer/.containerignore")).unwrap();
    let store = project.store();
    let shown = store.show(&store.propose(Path::new(FILE)).unwrap()).unwrap();
    let last: Vec<_> = shown.lines().rev().take(2).collect();
    assert!(last[0].starts_with("Not all of it is shown. Of the 10 changed paths"), "{last:?}");
    assert!(last[1].starts_with("  +RUN x") && last[1].len() < 1100, "{last:?}");
    assert!(shown.lines().count() < 2100);
}

#[test]
fn the_file_is_merged_over_the_label_and_both_are_judged() {
    let label = json!([
        { "id": "docker", "privileged": true, "mounts": ["x"], "postStartCommand": "b" },
        { "remoteUser": "vscode", "capAdd": [], "containerEnv": { "A": "1", "T": "${localEnv:TOKEN}" } },
    ]);
    let image = EngineImage {
        labels: [("devcontainer.metadata".into(), label.to_string())].into(),
        env: [("PATH".into(), "/bin".into())].into(),
        user: "node:node".into(),
        ..EngineImage::default()
    };
    let file = definition(&json!({
        "image": "a", "runArgs": ["--cap-add=NET_ADMIN"], "privileged": false,
        "containerEnv": { "A": "2", "CLAUDE_CONFIG_DIR": "/x" },
        "remoteEnv": { "PATH": "${containerEnv:PATH}:${containerWorkspaceFolder}/${containerEnv:A}", "N": null },
        "postStartCommand": ["c", "${HOME}"],
        "postCreateCommand": { "one": "a1", "two": ["a2"] },
    }));
    let merged = Metadata::merge(&file, &image, Path::new(PROJECT));
    assert_eq!(json!(merged.env), json!({ "A": "2", "PATH": "/bin:/workspace/2" }));
    assert_eq!((&*merged.user, &*merged.folders.alias), ("vscode", Path::new("/workspaces/app")));
    assert_eq!(
        json!(merged.commands),
        json!([
            { "name": "postCreateCommand", "once": true, "programs": [["/bin/sh", "-c", "a1"], ["a2"]] },
            { "name": "postStartCommand of docker", "once": false, "programs": [["/bin/sh", "-c", "b"]] },
            { "name": "postStartCommand", "once": false, "programs": [["c", "${HOME}"]] },
        ])
    );
    insta::assert_snapshot!(Vec::from_iter(merged.skipped).join("; "), @"its own CLAUDE_CONFIG_DIR; mounts of docker; privileged of docker; runArgs --cap-add; the host's $TOKEN");
    let bare = EngineImage { labels: Default::default(), ..image };
    assert_eq!(Metadata::merge(&file, &bare, Path::new(PROJECT)).user, "node");
}

#[test]
fn run_args_set_variables_from_the_approved_files_and_nothing_else() {
    let file = json!({
        "image": "a", "containerEnv": { "A": "weak", "F": "container" }, "remoteEnv": { "E": "${containerEnv:B}" },
        "runArgs": [
            "-e", "A=1", "--env", "B=2=2", "--env=C=${localWorkspaceFolderBasename}", "-eD=", "-e", "E=weak",
            "-e", "TOKEN", "-e", "KEY=${localEnv:KEY}", "-e", "HOME=/x", "--network", "host", "--privileged",
            "--env-file", "${localWorkspaceFolder}/dev.env", "--env-file=.env", "--env-file=../other.env", "-e",
        ],
    });
    let lines = "\u{feff}# mine\r\nF=weak\r\n\r\n G=\"${localEnv:X}\"\r\n";
    let files = [(FILE, &*file.to_string()), ("dev.env", lines), (".env", "H=hidden")];
    let project = Project::new("workspace.hide = ['.env']", &files);
    assert_eq!(project.standing(), "@devcontainer.json dev.env");
    project.approve();
    project.write("dev.env", "G=later");
    assert_eq!(project.standing(), "dev.env");
    let merged = project.store().in_use().unwrap().unwrap().metadata(&EngineImage::default());
    assert_eq!(
        json!(merged.env),
        json!({ "A": "1", "B": "2=2", "C": "app", "D": "", "E": "2=2", "F": "container", "G": "\"${localEnv:X}\"" })
    );
    insta::assert_snapshot!(Vec::from_iter(merged.skipped).join("; "), @"an env file outside the project; its own HOME; runArgs --network; runArgs --privileged; the env file .env, which is missing or hidden; the host's $KEY; the host's $TOKEN");
}

#[test]
fn the_workspace_folder_is_found_below_the_mount() {
    let bind =
        |source: &str| format!("source=${{localWorkspaceFolder}}{source},target=/code,type=bind");
    for (mount, folder, expected) in [
        (None, "/workspaces/${localWorkspaceFolderBasename}/web", ["/workspaces/app", "", "web"]),
        (None, "/elsewhere", ["/elsewhere", "", ""]),
        (None, "/workspaces/app/../../etc", ["/workspaces/app/../../etc", "", ""]),
        (Some(bind("")), "/code/a/b", ["/code", "", "a/b"]),
        (Some(bind("/a")), "/code/b", ["/code", "a", "a/b"]),
        (Some(bind("/..")), "/code/app", ["/code/app", "", ""]),
        (Some("src=volume,dst=/code".into()), "/code/app", ["/code/app", "", ""]),
    ] {
        let file = definition(&json!({
            "image": "a", "workspaceMount": mount, "workspaceFolder": folder,
            "containerEnv": { "A": "${containerWorkspaceFolder}" },
        }));
        let Metadata { folders, env, .. } =
            Metadata::merge(&file, &EngineImage::default(), Path::new(PROJECT));
        assert_eq!([folders.alias, folders.mounted, folders.working], expected.map(PathBuf::from));
        assert_eq!(env["A"], format!("/workspace/{}", expected[2]).trim_end_matches('/'));
    }
}

#[test]
fn only_what_the_build_reads_needs_approval() {
    let steps = "FROM a\nCOPY --chown=1 package*.json /x/\nCOPY [\"a b\", \"/y\"]\nCOPY --from=z src /\n\
                 RUN --mount=type=bind,source=conf/$NAME.ini,target=/c --mount=type=cache,target=/d x\n";
    let project = Project::new(
        "workspace.hide = ['*.key']",
        &[
            (
                FILE,
                "\u{feff}// mine\r\n{\"build\": {\"dockerfile\": \"Dockerfile\", \"context\": \"..\"},}\r\n",
            ),
            (".devcontainer/Dockerfile", steps),
            (".dockerignore", "# junk\nconf/old\n!conf/old/kept\n"),
        ],
    );
    let others = ["package.json", "a b", "src/main.rs", "src/package.json", ".git/config"];
    let conf = ["conf/a.ini", "conf/a.key", "conf/old/gone", "conf/old/kept"];
    others.iter().chain(&conf).for_each(|path| project.write(path, "1\n"));
    std::os::unix::fs::symlink(project.setup.home.root(), project.root.join("conf/link")).unwrap();
    assert_eq!(
        project.standing(),
        "@Dockerfile @devcontainer.json a b conf conf/a.ini conf/link conf/old/kept package.json"
    );
    project.approve();
    project.write("src/main.rs", "2\n");
    assert_eq!(project.standing(), "approved");

    project.write("conf/a.ini", "2\x1b[2J\n");
    std::fs::remove_file(project.root.join("a b")).unwrap();
    let (store, before) = (project.store(), project.store().in_use().unwrap().unwrap());
    let proposal = store.propose(Path::new(FILE)).unwrap();
    project.write("conf/a.ini", "after the question\n");
    let shown = "a b (removed)\nconf/a.ini (changed)\n  @@ -1 +1 @@\n  -1\n  +2\\u{1b}[2J";
    assert_eq!(store.show(&proposal).unwrap(), shown);
    assert_eq!(store.in_use().unwrap().unwrap().image(), before.image());
    store.approve(proposal).unwrap();
    assert_ne!(store.in_use().unwrap().unwrap().image(), before.image());
    assert_eq!(project.standing(), "conf/a.ini");

    project.write(".devcontainer/Dockerfile", "FROM a\nCOPY . .\n");
    let all = project.standing();
    assert!(all.contains("src/main.rs") && !all.contains(".git") && !all.contains(".key"), "{all}");
}

#[test]
fn a_file_that_cannot_be_used_says_why() {
    let project = Project::new("", &[(".devcontainer/Dockerfile", "FROM a\nCOPY x /\n")]);
    for (text, said) in [
        (r#"{"dockerComposeFile": "compose.yaml"}"#, "network.name"),
        (r#"{"dockerFile": "Dockerfile", "context": "../.."}"#, "copies from outside"),
        (r#"{"dockerFile": "Other"}"#, ".devcontainer/Other is missing"),
        ("{\n\"image\" 1}", "line 2"),
        ("[]", "neither an image nor"),
        (&" ".repeat(2 << 20), "is over 1024 KiB"),
    ] {
        project.write(FILE, text);
        assert!(project.standing().contains(said), "{}", project.standing());
    }
    std::fs::remove_file(project.root.join(FILE)).unwrap();
    std::os::unix::fs::symlink("Dockerfile", project.root.join(FILE)).unwrap();
    assert!(project.standing().contains("not a regular file"));
}

#[test]
fn the_approved_one_of_several_stays_chosen() {
    let [go, rust] = ["go", "rust"].map(|name| format!(".devcontainer/{name}/devcontainer.json"));
    let project = Project::new("", &[(&go, r#"{"image":"go"}"#), (&rust, r#"{"image":"rust"}"#)]);
    let store = project.store();
    assert_eq!(store.find(None).unwrap().unwrap(), Path::new(&go));
    assert!(store.find(Some("../x")).is_err());
    store.approve(store.propose(&store.find(Some("rust")).unwrap().unwrap()).unwrap()).unwrap();
    assert_eq!(store.find(None).unwrap().unwrap(), Path::new(&rust));
    assert_eq!(store.in_use().unwrap().unwrap().image(), "rust");
    std::fs::remove_dir_all(project.root.join(".devcontainer")).unwrap();
    assert!(store.in_use().unwrap().is_none());
}

#[test]
fn a_worktree_has_its_repositorys_answer_until_it_is_given_other_files() {
    let project = Project::new("", &[(".git/HEAD", ""), (".git/objects/x", "")]);
    let worktree = project.root.with_file_name("task");
    project.write(".git/worktrees/task/gitdir", &format!("{}/.git", worktree.display()));
    project.write(".git/worktrees/task/commondir", "../..");
    project.write("../task/.git", "gitdir: ../app/.git/worktrees/task");
    for below in ["", "/api"] {
        let roots = [&project.root, &worktree].map(|it| format!("{}{below}", it.display()));
        for root in &roots {
            project.write(&format!("{root}/{FILE}"), r#"{"dockerFile": "D"}"#);
            project.write(&format!("{root}/.devcontainer/D"), "FROM a");
        }
        let [main, task] =
            roots.each_ref().map(|it| DevContainerStore::new(&project.setup, it.as_ref()));
        let image = |store: &DevContainerStore| store.in_use().unwrap().unwrap().image();
        let approve = || task.approve(task.propose(Path::new(FILE)).unwrap()).unwrap();
        assert!(!task.has_approved() && !task.was_declined());
        main.decline().unwrap();
        assert!(task.was_declined());

        approve();
        assert!(matches!(main.standing(Path::new(FILE)), Ok(ApprovalState::Approved)));
        let shared = image(&main);
        project.write(&format!("{}/.devcontainer/D", roots[1]), "FROM b");
        assert!(matches!(task.standing(Path::new(FILE)), Ok(ApprovalState::Changed(_))));
        assert_eq!(image(&task), shared);
        approve();
        assert!(image(&task) != shared && image(&main) == shared);
        assert_eq!(task.in_use().unwrap().unwrap().replaces, None);
    }
}
