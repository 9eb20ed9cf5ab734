//! Lets the pages that `--allow-origin` names read the server's replies.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Server;

const PREFLIGHT: [(&str, &str); 3] = [
    ("access-control-allow-methods", "GET, POST"),
    // Chrome asks before a public page may call a local address.
    ("access-control-allow-private-network", "true"),
    ("access-control-max-age", "600"),
];

pub async fn allow_origins(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let Some(origin) = server.guard.allowed_origin(headers).cloned() else {
        return next.run(request).await;
    };
    // A browser sends no key with a preflight.
    let mut response =
        if request.method() == Method::OPTIONS && server.guard.check_host(headers).is_ok() {
            let wanted = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
            let allowed = wanted.map(|wanted| [(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted)]);
            (StatusCode::NO_CONTENT, PREFLIGHT, allowed, ()).into_response()
        } else {
            next.run(request).await
        };
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    let exposed = HeaderValue::from_static("retry-after, x-should-retry");
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    headers.append(header::VARY, HeaderValue::from_static("origin"));
    response
}
