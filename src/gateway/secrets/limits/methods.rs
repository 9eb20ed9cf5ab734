//! Holds a secret to its `methods`.

use hyper::Method;
use hyper::header::UPGRADE;
use hyper::http::request::Parts;

use super::segments;
use crate::home::settings::secrets::SecretScope;

/// Below a registry, npm, pnpm and yarn post a list of packages to these. That changes nothing.
const AUDITS: [&str; 3] = [
    "/-/npm/v1/security/advisories/bulk",
    "/-/npm/v1/security/audits",
    "/-/npm/v1/security/audits/quick",
];

/// Says why the request may not carry the secret, if it may not.
pub fn refusal(scope: &SecretScope, head: &Parts) -> Option<String> {
    let methods = scope.methods.as_ref()?;
    // A WebSocket opens with a GET, and then carries anything.
    let is_upgrade = head.headers.contains_key(UPGRADE);
    let is_listed = methods.iter().any(|method| method == head.method.as_str());
    if !is_upgrade && (is_listed || is_audit(scope, head)) {
        return None;
    }
    let what = if is_upgrade { "a WebSocket at" } else { head.method.as_str() };
    Some(format!("is not for {what} {}, which its methods leave out", head.uri.path()))
}

fn is_audit(scope: &SecretScope, head: &Parts) -> bool {
    let (Some(root), path) = (&scope.npm_path, head.uri.path()) else { return false };
    let Some(registry) = AUDITS.iter().find_map(|audit| path.strip_suffix(audit)) else {
        return false;
    };
    // One login can serve several registries below it. A `-` would begin another of npm's routes.
    let is_registry = format!("{registry}/").starts_with(root)
        && segments(registry).is_some_and(|names| names.iter().all(|name| name != "-"));
    head.method == Method::POST && head.uri.query().is_none() && is_registry
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home::settings::Layers;

    fn passes(keys: &str, request: &str) -> bool {
        let mut layers = Layers::default();
        let text = format!("[secrets.T]\nenv = 'T'\nhosts = ['a.test']\n{keys}");
        layers.add_file(&text, "p".into()).unwrap();
        let (method, path) = request.split_once(' ').unwrap();
        let mut request = hyper::Request::builder().method(method).uri(path);
        if path == "/socket" {
            request = request.header(UPGRADE, "websocket");
        }
        let head = request.body(()).unwrap().into_parts().0;
        refusal(&layers.settings().unwrap().secrets.0["T"].scope, &head).is_none()
    }

    #[test]
    fn only_listed_methods_and_npms_audit_pass() {
        let (reads, npm) = ("methods = ['get', 'HEAD']", "npm_registry = 'https://a.test/npm'");
        let (publishes, all) =
            (format!("{npm}\nmethods = ['GET', 'PUT']"), format!("{npm}\nmethods = ['*']"));
        for (keys, request, expected) in [
            ("", "DELETE /a", true),
            ("", "GET /socket", true),
            (reads, "GET /a", true),
            (reads, "POST /a", false),
            (reads, "GET /socket", false),
            (reads, "POST /-/npm/v1/security/audits", false),
            ("methods = []", "GET /a", false),
            (npm, "GET /npm/a", true),
            (npm, "HEAD /files/a.tgz", true),
            (npm, "PUT /npm/a", false),
            (npm, "DELETE /npm/a/-rev/1", false),
            (npm, "POST /npm/-/npm/v1/tokens", false),
            (npm, "POST /npm/-/npm/v1/security/advisories/bulk", true),
            (npm, "POST /npm/team/-/npm/v1/security/audits/quick", true),
            (npm, "PUT /npm/-/npm/v1/security/audits", false),
            (npm, "POST /npm/-/npm/v1/security/audits?_method=PUT", false),
            (npm, "POST /npm2/-/npm/v1/security/audits", false),
            (npm, "POST /npm/%2e%2e/admin/-/npm/v1/security/audits", false),
            (npm, "POST /npm/a;/-/npm/v1/security/audits", false),
            (npm, "POST /npm/-/package/a/-/npm/v1/security/audits", false),
            (&publishes, "PUT /npm/a", true),
            (&publishes, "POST /npm/-/npm/v1/security/audits", true),
            (&all, "POST /npm/-/npm/v1/tokens", true),
        ] {
            assert_eq!(passes(keys, request), expected, "{keys}: {request}");
        }
    }
}
