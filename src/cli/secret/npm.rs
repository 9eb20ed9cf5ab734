//! The secrets that `clause secret add npm` makes.

use toml::Table;

use crate::cli::ui;
use crate::error::{Context, Error, Result};
use crate::home::commands::HostCommands;
use crate::home::settings::secrets::{NPM_METHODS, NpmRegistry, Origin};
use crate::home::{Npmrc, Setup};
use crate::text;

/// One for each registry that the user's own settings name and have a login for. A session can
/// write the project's `.npmrc`, so a registry that only it names has to be among `hosts`.
pub async fn find(
    hosts: &[Origin],
    setup: &Setup,
    commands: &HostCommands,
) -> Result<Vec<(String, Table)>> {
    let configured = configured_registries(commands).await?;
    let npmrc = Npmrc::read(&setup.host, commands)?;
    let (mut found, mut used) = (Vec::new(), Vec::new());
    for registry in &configured {
        let (Some(place), Some(origin)) = (npmrc.place_for(registry), registry.origin()) else {
            continue;
        };
        used.push(place);
        if !hosts.is_empty() && !hosts.contains(&origin) {
            continue;
        }
        if let Err(error) = npmrc.credential(&setup.host, registry) {
            ui::note(format_args!("Warning: {origin} is left out: {error}."));
            continue;
        }
        let mut entry = entry(&origin, registry);
        if let Some(scope) = &registry.scope {
            entry.insert("npm_scope".into(), scope.clone().into());
        }
        found.push((name(registry.scope.as_deref().unwrap_or_default()), entry));
    }

    let mut others = Vec::new();
    for place in npmrc.places().filter(|place| !used.contains(place)) {
        let Ok(registry) = NpmRegistry::new(place, None) else { continue };
        let Some(origin) = registry.origin() else { continue };
        if hosts.contains(&origin) {
            let mut entry = entry(&origin, &registry);
            entry.insert("npm_login_only".into(), true.into());
            found.push((name(place.trim_start_matches("https:/").trim_end_matches('/')), entry));
        } else {
            others.push(format!("--host {origin}"));
        }
    }
    others.dedup();
    let others = text::some_of(&others);
    match (found.is_empty(), others.is_empty()) {
        (true, true) => Err(Error::new("your .npmrc has no login for such an HTTPS registry")
            .hint("run `npm login`, with --scope and --registry for a private one")),
        (true, false) => Err(Error::new("your .npmrc has logins only for other registries")
            .hint(format!("name the one that the project uses: {others}"))),
        (false, false) if hosts.is_empty() => {
            ui::note(format_args!("For your other logins, run this again with {others}."));
            Ok(found)
        }
        (false, _) => Ok(found),
    }
}

/// npm's own and each scope's, as they are outside any project.
async fn configured_registries(commands: &HostCommands) -> Result<Vec<NpmRegistry>> {
    let listed = commands.output(&["npm", "config", "list", "--json"].map(Into::into), b"").await?;
    let listed: serde_json::Map<_, _> =
        serde_json::from_slice(&listed).context("cannot read npm's settings")?;
    let registry = |(key, url): (&String, &serde_json::Value)| {
        let scope = if key == "registry" { None } else { Some(key.strip_suffix(":registry")?) };
        NpmRegistry::new(url.as_str()?, scope.map(Into::into)).ok()
    };
    Ok(listed.iter().filter_map(registry).collect())
}

fn entry(origin: &Origin, registry: &NpmRegistry) -> Table {
    Table::from_iter([
        ("hosts".into(), vec![origin.to_string()].into()),
        ("methods".into(), NPM_METHODS.to_vec().into()),
        ("npm_registry".into(), registry.url.clone().into()),
    ])
}

fn name(suffix: &str) -> String {
    let suffix = suffix.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("NPM_TOKEN{suffix}")
}
