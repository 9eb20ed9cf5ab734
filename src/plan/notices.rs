//! What the user should know of a plan before it runs.

use super::{Inputs, Plan};
use crate::claude::Credential;
use crate::claude::credential::CredentialSource;
use crate::claude_names::BASE_URL;
use crate::engine::{Facts, Labelling, ResourceLimits};
use crate::home::settings::{Auth, Selinux};

pub(super) fn about(plan: &Plan, Inputs { setup, survey, .. }: &Inputs) -> Vec<String> {
    let mut notices = Vec::new();
    let keyed = Credential::key_in(&setup.host).is_some() && setup.host.var(BASE_URL).is_some();
    if keyed && plan.credential == CredentialSource::Login && setup.settings.auth == Auth::Auto {
        notices.push(format!(
            "The profile's login does not use your {BASE_URL}. `--auth env` uses it, with its key."
        ));
    }
    if let Some(planned) = plan.container() {
        notices.extend(planned.adaptation.iter().flat_map(|other| other.notices.clone()));
        let refused = survey.shared_pieces.refused.iter().take(5);
        notices.extend(refused.map(|why| format!("host.share follows no link here: {why}.")));
        let facts = &planned.engine.facts;
        if planned.spec.limits != ResourceLimits::default() && facts.drops_limits() {
            notices.push(format!("Warning: {} {}.", facts.name(), Facts::NO_LIMITS));
        }
        if planned.spec.labelling == Labelling::Shared
            && setup.settings.container.selinux == Selinux::Auto
        {
            let read_only = survey.mounts.iter().filter(|(mount, _)| mount.read_only);
            notices.extend(read_only.map(|(mount, _)| {
                format!(
                    "SELinux: {} gets the containers' label, and keeps it until `restorecon -RF`. \
                     container.selinux = \"off\" leaves labels alone, and \"label\" hides this line.",
                    mount.source.display()
                )
            }));
        }
        let left_out = survey.host_git.iter().flat_map(|git| &git.left_out);
        notices
            .extend(left_out.map(|why| format!("Some of your git settings are left out: {why}.")));
        notices.extend(survey.filter_guards.notices.iter().cloned());
        if survey.layout.iter().flat_map(|layout| &layout.git).any(|git| !git.plain_hooks) {
            notices.push(
                "Warning: .git/hooks is not a plain folder, so this session can change the hooks \
                 that your own git runs."
                    .into(),
            );
        }
        if survey.layout.as_ref().is_some_and(|layout| layout.unverified) {
            notices.push(
                "The git folder that .git names does not point back here, so it is not mounted. \
                 `git worktree repair` mends a worktree that was moved."
                    .into(),
            );
        }
    }
    let is_host_call = plan.container().is_none() && plan.purpose.is_sealed();
    if !is_host_call
        && matches!(plan.credential, CredentialSource::HostLogin | CredentialSource::ProfileToken)
    {
        notices.push("Warning: this session can read a subscription's access token.".into());
    }
    notices
}
