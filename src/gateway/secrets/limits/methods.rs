//! Holds a secret to its `methods`.

use hyper::Method;
use hyper::header::UPGRADE;
use hyper::http::request::Parts;

use super::npm;
use crate::home::settings::secrets::{NPM_METHODS, SecretScope};

/// Says why the request may not carry the secret, if it may not.
pub fn refusal(scope: &SecretScope, head: &Parts) -> Option<String> {
    let (methods, path) = (scope.methods.as_ref()?, head.uri.path());
    // A WebSocket opens with a GET, and then carries anything.
    if head.headers.contains_key(UPGRADE) {
        return Some(format!(
            "is not for a WebSocket at {path}, since its `methods` do not allow that"
        ));
    }
    let is_listed = methods.iter().any(|method| method == head.method.as_str());
    if let Some(root) = &scope.npm_path {
        if head.method == Method::POST && head.uri.query().is_none() && npm::is_audit(root, path) {
            return None;
        }
        let only_installs = methods.iter().all(|method| NPM_METHODS.contains(&method.as_str()));
        if is_listed && only_installs && !npm::reads_packages(root, path) {
            return Some(format!("is not for {path}, which installing packages does not need"));
        }
    }
    if is_listed {
        return None;
    }
    Some(format!("is not for {} {path}, since its `methods` do not allow that", head.method))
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
        let artifactory = "npm_registry = 'https://a.test/api/npm/all'";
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
            (npm, "GET /npm/@team%2fa", true),
            (npm, "GET /npm/auth", true),
            (npm, "GET /npm/download/@team/a/1.0.0/abc", true),
            (npm, "HEAD /files/a/-/a-1.0.0.tgz", true),
            (npm, "GET /projects/7/npm/@team/a/-/@team/a-1.0.0.tgz", true),
            (npm, "GET /npm/-/npm/v1/keys", true),
            (npm, "GET /npm/-/package/@team%2fa/dist-tags", true),
            (npm, "GET /npm/-/npm/v1/tokens", false),
            (npm, "GET /npm/%2d%2fnpm/v1/user", false),
            (npm, "GET /npm/../projects/7/variables", false),
            (npm, "GET /projects/7/variables", false),
            (npm, "GET /projects/7/repository/archive.tgz", false),
            (artifactory, "GET /api/npm/all/auth/team", false),
            (artifactory, "GET /api/npm/auth", false),
            (artifactory, "GET /api/npm/all/auth", true),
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
