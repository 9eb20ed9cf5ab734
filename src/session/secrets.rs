//! Gives the gateway its secrets' sources, and the guest the CA that the gateway made.

use std::sync::Arc;

use super::gateway::proxy;
use crate::error::{Error, Result};
use crate::gateway::secrets::{ServedSecret, ServedSecrets};
use crate::gateway::{Gateway, Renewable};
use crate::home::Setup;
use crate::home::commands::HostCommands;
use crate::plan::{Plan, SecretPlan, SecretsPlan};
use crate::protocol::guest::{Preparation, SECRETS_ADDRESS};

pub fn for_gateway(plan: &SecretsPlan, setup: &Setup) -> Result<ServedSecrets> {
    let commands = HostCommands::new(setup, &plan.writable);
    let secret = |SecretPlan { name, scope, .. }: &SecretPlan| -> Result<ServedSecret> {
        let found = setup.settings.secrets.0.get(name).filter(|found| found.scope == *scope);
        let found = found.ok_or_else(|| {
            Error::new(format!("the secret {name} changed during the launch")).hint("try again")
        })?;
        let inputs = Arc::new((found.source.clone(), setup.host.clone(), commands.clone()));
        let value = Renewable::new(move || {
            let inputs = inputs.clone();
            async move {
                let (source, host, commands) = &*inputs;
                source.fetch(host, commands).await
            }
        });
        Ok(ServedSecret { name: name.clone(), scope: scope.clone(), value: value.into() })
    };
    Ok(ServedSecrets {
        all: plan.all.iter().map(secret).collect::<Result<_>>()?,
        rules: proxy(&plan.rules, setup)?,
        project: Some(setup.home.project(plan.rules.project.as_ref())),
    })
}

/// With what a plan cannot know: the CA, and the addresses of the hosts.
pub async fn complete(mut wanted: Preparation, plan: &Plan, gateway: &Gateway) -> Preparation {
    if let Some((planned, server)) = plan.gateway.secrets.as_ref().zip(gateway.secrets()) {
        wanted.authority = Some(server.certificate.clone());
        if planned.in_hosts_file {
            let lines = server.hosts_file(SECRETS_ADDRESS.into()).await;
            wanted.appended.push(("/etc/hosts".into(), format!("\n{lines}")));
        }
    }
    wanted
}
