//! Why a session has no Docker engine, and what to do about it. `docker` inside prints these.

use crate::engine::{EngineKind, Labelling};
use crate::error::{Error, Result};
use crate::files;
use crate::home::Setup;
use crate::home::settings::Selinux;
use crate::plan::{ContainerPlan, Guard, GuardKind, Plan, Purpose, moved_since_launch};
use crate::protocol::docker::EngineFailure;

pub fn how_to_allow(setup: &Setup, plan: &Plan) -> Error {
    let mut error = Error::new("this session has no Docker engine yet");
    if plan.purpose == Purpose::Terminal {
        error = error
            .hint("on a terminal, the user can allow it in clause's panel, and it works at once");
    }
    let lasting = setup.command("config set --project container.docker true");
    error.suggest("launch with `--docker`, or keep it on with {}", lasting)
}

pub fn store_in_use(others: &[&str]) -> Error {
    let named =
        if others.is_empty() { String::new() } else { format!(" ({})", others.join(" or ")) };
    Error::new(format!("another session in this folder{named} has its Docker engine running"))
        .hint("try again once that has ended, or work in it with `clause shell`")
        .hint("a session started with `--task` or `--worktree` has an engine of its own")
}

/// What can be known before a container is started.
pub fn check(setup: &Setup, session: &ContainerPlan) -> Result<()> {
    if session.account.uid == 0 && !session.engine.facts.rootless {
        return Err(explain(EngineFailure::Root, session));
    }
    // It would have to run outside the stronger wall that the user has asked for.
    if let Some(runtime) = &session.spec.runtime {
        return Err(Error::new(format!(
            "container.runtime is {runtime}, but a Docker engine needs the usual runtime"
        ))
        .hint("unset it for this project"));
    }
    // With a container's help, a session can replace a guarded path before the watch ends it.
    let state = files::nearly_real(setup.home.root());
    let is_clauses =
        |guard: &&Guard| guard.kind == GuardKind::Settings || guard.cover.host_path() == state;
    if let Some(guard) = session.mounts.guards.iter().find(is_clauses) {
        return Err(Error::new(format!(
            "the session can write the folder around {}, which holds clause's own settings",
            guard.cover.host_path().display()
        ))
        .hint("use Docker in a project that does not hold them"));
    }
    let is_confined = session.spec.labelling == Labelling::Shared;
    if is_confined && setup.settings.container.selinux == Selinux::Label {
        return Err(Error::new(
            "container.selinux is \"label\", but that label lets no container hold a Docker engine",
        )
        .hint("\"auto\" runs the engine without the label, and still confines the session"));
    }
    Ok(())
}

pub fn explain(failure: EngineFailure, session: &ContainerPlan) -> Error {
    match failure {
        EngineFailure::TooFewIds => {
            let restart = match session.engine.facts.kind {
                EngineKind::Podman => "run `podman system migrate`",
                EngineKind::Docker => "restart Docker",
            };
            Error::new("your account has too few ids to lend to containers, which need 65,536")
                .hint(format!(
                    "give it a range of that size in /etc/subuid and /etc/subgid, and {restart}"
                ))
        }
        EngineFailure::Namespace(cause) => {
            Error::new(format!("the kernel refuses it a user namespace to mount in ({cause})"))
                .hint("on the engine's machine, `sysctl user.max_user_namespaces` must be above 0")
                .hint("so must `kernel.unprivileged_userns_clone`, where there is such a setting")
                .hint("Ubuntu's AppArmor must have its profile `rootlesskit`: install `apparmor`")
        }
        EngineFailure::Root => Error::new(
            "containers would run as the root of the engine's machine, and could take it over",
        )
        .hint("run clause as an ordinary user, with Docker Engine or Podman"),
        EngineFailure::Network(cause) => Error::new(format!("it cannot make a network ({cause})"))
            .hint("the kernel needs its `veth` module and packet sockets"),
        EngineFailure::Mount(path) => moved_since_launch(&path),
        EngineFailure::StoreInUse => store_in_use(&[]),
        EngineFailure::Other(cause) => Error::new(cause),
    }
}
