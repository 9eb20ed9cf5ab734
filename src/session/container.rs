//! A session's container, and the way into it.

use serde::{Deserialize, Serialize};

use super::lifeline::Lifeline;
use super::registry::{Record, Registry};
use super::standby::Order;
use super::{Command, Process};
use crate::engine::{Attached, ContainerSpec, Engine, Exec, ExecSpec, Image};
use crate::error::{Error, Result};
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::plan::{Environment, Plan, Request};

/// What a command killed by SIGTERM exits with.
const STOPPED: u8 = 143;

pub struct Container {
    pub door: Door,
    lifeline: Lifeline,
    successor: Option<Order>,
}

/// All that it takes to run a command in a container, also from another terminal.
#[derive(Clone)]
pub struct Door {
    pub engine: Engine,
    pub name: String,
    pub entrance: Entrance,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entrance {
    pub user: String,
    pub workdir: String,
    pub env: Environment,
}

pub fn new_name() -> String {
    format!("clause-{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}

impl Container {
    pub async fn open(
        setup: &Setup,
        request: &Request,
        plan: &Plan,
        engine: Engine,
        spec: ContainerSpec,
        image: &Image,
        gateway: &Gateway,
    ) -> Result<Self> {
        let planned =
            plan.container.as_ref().ok_or_else(|| Error::new("the plan has no container"))?;
        let entrance = Entrance {
            user: planned.user.clone(),
            workdir: plan.workdir.display().to_string(),
            env: plan.env.clone(),
        };
        let registry = Registry::new(&setup.home);
        registry.sweep(&engine).await;
        let register =
            |name: &str| registry.add(&Record::new(name, setup, request, plan, &engine, &entrance));

        let order = planned
            .standby
            .map(|time| Order::new(setup, request, plan, &engine, &spec, image, time));
        let mut opened = None;
        if let Some(order) = &order
            && let Some(name) = order.claim(&engine).await
        {
            // One that has just ended by itself is replaced by a fresh one.
            let claimed =
                Lifeline::open(engine.clone(), register(&name)?, None, gateway.clone()).await;
            opened = claimed.ok().map(|lifeline| (name, lifeline));
        }
        let (name, lifeline) = match opened {
            Some(opened) => opened,
            None => {
                let name = new_name();
                let lifeline =
                    Lifeline::open(engine.clone(), register(&name)?, Some(spec), gateway.clone());
                (name, lifeline.await?)
            }
        };
        if let Some(feature) = planned.needs_relay_for.filter(|_| !lifeline.has_relay) {
            lifeline.close().await;
            return Err(Error::new(format!(
                "{feature} needs Node in the image, and '{}' has none",
                planned.spec.image
            ))
            .hint("add nodejs to its Containerfile, or do without that feature"));
        }
        Ok(Self { door: Door { engine, name, entrance }, lifeline, successor: order })
    }

    pub fn is_alive(&self) -> bool {
        self.lifeline.is_alive()
    }

    /// Returns the standby container to start in its place.
    pub async fn close(self) -> Option<Order> {
        self.lifeline.close().await;
        self.successor
    }
}

impl Door {
    pub(super) async fn exec(&self, command: Command, tty: bool) -> Result<(Exec, Attached)> {
        let Entrance { user, workdir, env } = self.entrance.clone();
        let spec = ExecSpec {
            argv: command.argv,
            env: env.values.into_iter().chain(command.env).collect(),
            user: if command.root { "0:0".into() } else { user },
            workdir: command.workdir.map_or(workdir, |path| path.display().to_string()),
            tty,
        };
        self.engine.exec(&self.name, spec).await
    }

    pub(super) async fn spawn(&self, command: Command) -> Result<Process> {
        let (exec, Attached { input, output }) = self.exec(command, false).await?;
        Ok(Process { stdin: input, output, exit: Box::pin(async move { exit_code(&exec).await }) })
    }
}

pub(super) async fn exit_code(exec: &Exec) -> Result<u8> {
    Ok(exec.exit_code().await?.unwrap_or(STOPPED))
}
