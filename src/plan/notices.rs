//! What the user should know of a plan before it runs.

use std::path::Path;

use super::{Inputs, Plan, Survey};
use crate::claude::credential::CredentialSource;
use crate::engine::{Facts, Labelling, Mount, ResourceLimits};
use crate::home::settings::Selinux;
use crate::text;

pub(super) fn about(plan: &Plan, Inputs { setup, survey, .. }: &Inputs) -> Vec<String> {
    let mut notices = Vec::new();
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
        notices.extend(about_git(survey, &planned.spec.mounts));
    }
    let is_host_call = plan.container().is_none() && plan.purpose.is_sealed();
    if !is_host_call
        && matches!(plan.credential, CredentialSource::HostLogin | CredentialSource::ProfileToken)
    {
        notices.push("Warning: this session can read a subscription's access token.".into());
    }
    notices
}

/// Why git will not work inside as it does on the host, and what mends that.
fn about_git(survey: &Survey, mounts: &[Mount]) -> Vec<String> {
    let quoted = |path: &Path| text::printable(&shell_words::quote(&path.to_string_lossy()));
    let mut notices = Vec::new();
    if let Some(layout) = &survey.layout
        && let Some(target) = &layout.unverified
    {
        let remedy = if target.parent().is_some_and(|parent| parent.ends_with("worktrees")) {
            "git worktree repair".to_owned()
        } else {
            format!("git config core.worktree {}", quoted(&layout.root))
        };
        notices.push(format!(
            "The git folder {} does not point back here, so it is not mounted. If it is this \
             project's, run `{remedy}`.",
            quoted(target)
        ));
    }
    for folder in &survey.repositories.folders {
        // A session could have named any folder there, so none is mounted on that word alone.
        let is_seen = |path: &Path| {
            mounts.iter().any(|it| it.source == it.target && path.starts_with(&it.target))
        };
        if let Some(path) = folder.alternates.iter().find(|path| !is_seen(path)) {
            let own = quoted(&folder.path);
            notices.push(format!(
                "{own} borrows objects from {}, which is not mounted, so git fails inside. To give it \
                 its own, run `git -C {own} repack -a -d && rm {own}/objects/info/alternates`.",
                quoted(path)
            ));
        }
    }
    for folder in &survey.repositories.irregular {
        notices.push(format!(
            "{} is made of links, so it is read-only inside. `git clone` and `git worktree add` make \
             checkouts that a session can commit in.",
            quoted(folder)
        ));
    }
    notices
}
