//! Takes what `notify-send` inside says to the desktop.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::io::AsyncReadExt;

use super::ServiceServer;
use crate::gateway::notices::Notices;
use crate::notify::Desktop;
use crate::protocol::Stream;
use crate::protocol::guest::MAX_NOTIFICATION_BYTES;

/// Without a desktop it still answers, so that a hook which calls it does not fail.
pub struct Notifications(pub Option<Arc<Desktop>>);

impl ServiceServer for Notifications {
    fn serve<'a>(&'a self, mut stream: Stream, notices: &'a Notices) -> BoxFuture<'a, Option<()>> {
        Box::pin(async move {
            let mut bytes = Vec::new();
            (&mut stream).take(MAX_NOTIFICATION_BYTES).read_to_end(&mut bytes).await.ok()?;
            let [title, body]: [String; 2] = serde_json::from_slice(&bytes).ok()?;
            let notices = notices.clone();
            let warn = move |error| notices.once(format!("cannot notify the desktop: {error}"));
            self.0.clone()?.relay(&title, &body, warn);
            Some(())
        })
    }
}
