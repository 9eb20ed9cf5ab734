//! Tells the routes that installing and auditing need from the rest of a registry's host.
//!
//! The same token often opens much more there: on GitLab a whole API, and on Artifactory a route
//! that answers with the login itself.

use super::segments;

/// Below a registry, npm, pnpm and yarn post a list of packages to these. That changes nothing.
const AUDITS: [&str; 3] = [
    "/-/npm/v1/security/advisories/bulk",
    "/-/npm/v1/security/audits",
    "/-/npm/v1/security/audits/quick",
];

/// `root` is the registry's path, and ends in a slash.
pub fn is_audit(root: &str, path: &str) -> bool {
    let Some(registry) = AUDITS.iter().find_map(|audit| path.strip_suffix(audit)) else {
        return false;
    };
    // One login can serve several registries below it. A `-` would begin another of npm's routes.
    format!("{registry}/").starts_with(root)
        && segments(registry).is_some_and(|names| names.iter().all(|name| name != "-"))
}

/// Whether a GET of this path reads packages, and nothing of the account's.
pub fn reads_packages(root: &str, path: &str) -> bool {
    let Some(decoded) = segments(path) else { return false };
    let names = Vec::from_iter(decoded.iter().flat_map(|segment| segment.split('/')));
    let is_below = format!("{path}/").starts_with(root);
    let Some(dash) = names.iter().position(|name| *name == "-") else {
        return is_below && !is_artifactory_login(&names);
    };
    match names[dash + 1..] {
        // GitLab and Azure keep a package's archive outside the registry's path.
        [file] if file.ends_with(".tgz") => true,
        [scope, file] if scope.starts_with('@') && file.ends_with(".tgz") => true,
        ["ping" | "whoami"]
        | ["v1", "search"]
        | ["npm", "v1", "keys"]
        | ["npm", "v1", "attestations", ..]
        | ["package", .., "dist-tags"] => is_below,
        _ => false,
    }
}

fn is_artifactory_login(names: &[&str]) -> bool {
    matches!(names, [.., "api", "npm", "auth"] | [.., "api", "npm", _, "auth", _])
}
