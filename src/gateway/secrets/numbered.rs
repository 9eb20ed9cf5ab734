//! Learns which repository a number stands for, by asking the code host.
//!
//! GitHub's links to further pages and many of glab's calls name a repository in that way. The
//! answer stays on the host, since it may be about a repository that the session is not to know.

use std::collections::HashMap;
use std::sync::Mutex;

use bytes::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::{Method, StatusCode};
use serde::Deserialize;

use super::exchange::{Answered, Content, OutgoingRequest};
use super::{Origin, SecretsServer};
use crate::gateway::http::{self, DecodedBody};

const MAX_REMEMBERED: usize = 1000;
const MAX_REPLY_BYTES: usize = 1 << 20;

/// The key is the origin and the path that were asked.
pub type RepositoryNames = Mutex<HashMap<(Origin, String), String>>;

#[derive(Deserialize)]
struct Described {
    #[serde(alias = "path_with_namespace")]
    full_name: String,
}

impl SecretsServer {
    /// Asks with the credential of `request`. Returns `None` if the code host shows it no such
    /// repository.
    pub(super) async fn repository_at(
        &self,
        path: &str,
        request: &OutgoingRequest<'_>,
    ) -> Answered<Option<String>> {
        let key = (request.origin.clone(), path.to_owned());
        if let Some(name) = self.repository_names.lock().unwrap().get(&key) {
            return Ok(Some(name.clone()));
        }
        let failed = |why: &str| {
            let message = format!("cannot learn which repository {path} is: {why}");
            Box::new(http::explain(StatusCode::BAD_GATEWAY, &message))
        };
        let mut question = request.clone();
        let uri = format!("https://{}{path}", request.origin).parse();
        question.head.uri = uri.map_err(|_| failed("bad path"))?;
        question.head.method = Method::GET;
        question.head.headers.clear();
        question.head.headers.insert(header::USER_AGENT, HeaderValue::from_static("clause"));
        for (name, value) in &request.head.headers {
            if request.secrets.iter().any(|it| it.scope.headers.contains(&name.to_string())) {
                question.head.headers.append(name, value.clone());
            }
        }

        let sent = self.send_until_settled(&mut question, Content::Whole(Bytes::new())).await?;
        let (mut head, body) = sent.0.into_parts();
        match head.status {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND => return Ok(None),
            status => return Err(failed(&format!("the server said {status}"))),
        }
        let unreadable = || failed("its reply cannot be read");
        let body = DecodedBody::new(&mut head.headers, body).ok_or_else(unreadable)?;
        let body = body.collect(MAX_REPLY_BYTES).await.ok_or_else(unreadable)?;
        let Described { full_name } = serde_json::from_slice(&body).map_err(|_| unreadable())?;
        let mut names = self.repository_names.lock().unwrap();
        if names.len() < MAX_REMEMBERED {
            names.insert(key, full_name.clone());
        }
        Ok(Some(full_name))
    }
}
