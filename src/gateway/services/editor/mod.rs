//! The `/ide` bridge: an editor to Claude inside, and a Claude to the editor on the host.

mod messages;
mod paths;

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{SinkExt, StreamExt};
use hyper::header::{HeaderValue, SEC_WEBSOCKET_PROTOCOL};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::handshake::server::{Request, Response};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

pub use paths::SharedFiles;

use super::ServiceServer;
use crate::claude::ide::{self, Editor};
use crate::files;
use crate::gateway::address::LOOPBACK;
use crate::gateway::http::Io;
use crate::gateway::notices::Notices;
use crate::gateway::{UserEvent, upstream};
use crate::host::Host;
use crate::json::ValueBudget;
use crate::protocol::Stream;
use messages::{Delivery, MessageFilter};
use paths::Paths;

/// Each Claude in the container makes one connection.
const MAX_CONNECTIONS: usize = 8;
/// A diff holds a whole file.
const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Files and diagnostics travel as text, so a real message has few.
const MAX_MESSAGE_VALUES: usize = 50_000;
/// How long a connection waits for an editor. Claude gives up after 30 seconds.
const HOLD: Duration = Duration::from_secs(20);
const LOOK_INTERVAL: Duration = Duration::from_millis(500);
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(5);
/// How long Claude is given to note that it is connected.
const SETTLE: Duration = Duration::from_millis(200);
const MCP: HeaderValue = HeaderValue::from_static("mcp");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EditorSpec {
    /// The name of the editor that has the workspace open at the launch.
    pub name: Option<String>,
    pub lock_folders: Vec<PathBuf>,
    /// The port of the editor in whose terminal the session starts.
    pub preferred_port: Option<u16>,
    pub files: SharedFiles,
}

impl EditorSpec {
    /// The planner completes it, once it knows what the container sees.
    pub(super) fn find(host: &Host, root: &Path) -> Self {
        let lock_folders: Vec<_> =
            ide::lock_folders(host).iter().map(|path| files::nearly_real(path)).collect();
        let preferred_port = ide::terminals_port(host);
        let editor = ide::editors(&lock_folders, root, preferred_port).into_iter().next();
        let files = SharedFiles { root: root.into(), ..SharedFiles::default() };
        Self { name: editor.map(|editor| editor.name), lock_folders, preferred_port, files }
    }
}

pub struct Bridge {
    spec: EditorSpec,
    preferred: watch::Sender<Option<u16>>,
    connections: Semaphore,
}

impl ServiceServer for Bridge {
    fn serve<'a>(&'a self, stream: Stream, _: &'a Notices) -> BoxFuture<'a, Option<()>> {
        Box::pin(self.answer(stream))
    }

    fn hear(&self, event: UserEvent) {
        if let UserEvent::InEditor(port) = event {
            self.preferred.send_replace(Some(port));
        }
    }
}

impl Bridge {
    pub fn new(spec: EditorSpec) -> Self {
        let preferred = watch::Sender::new(spec.preferred_port);
        Self { spec, preferred, connections: Semaphore::new(MAX_CONNECTIONS) }
    }

    /// Claude looks for a lock only in its first half minute, and gives up after five failed
    /// attempts, but it always calls again when a connection ends. So a call waits here for an
    /// editor, and if none comes it is answered and then ended. A connection that was kept open
    /// instead would make Claude send its diffs to nobody.
    pub async fn answer(&self, io: impl Io) -> Option<()> {
        let _permit = self.connections.try_acquire().ok()?;
        let mut io = BufReader::new(io);
        // Claude also connects just to see that the port is open.
        timeout(HOLD, io.fill_buf()).await.ok()?.ok()?.first()?;
        let mut preferred = self.preferred.subscribe();
        let found = timeout(HOLD, self.wait_for_editor()).await;
        let mut claude = timeout(HANDSHAKE_LIMIT, accept(io)).await.ok()??;
        match found {
            Ok((editor, mut socket)) => {
                let paths = Paths::new(&self.spec.files, &editor.root, editor.folder.as_deref());
                let filter = MessageFilter::new(paths.ok()?);
                tokio::select! {
                    _ = relay(&mut claude, &mut socket, filter) => {}
                    _ = self.another_is_chosen(&mut preferred, editor.port) => {}
                }
                // The socket is dropped next, which ends the connection even if this fails.
                timeout(SETTLE, socket.close(None)).await.ok();
            }
            // Claude calls again whether or not the greeting is completed.
            Err(_) => drop(timeout(HOLD, greet_alone(&mut claude)).await),
        }
        timeout(SETTLE, claude.close(None)).await.ok()?.ok()
    }

    async fn editors(&self) -> Vec<Editor> {
        let (folders, root) = (self.spec.lock_folders.clone(), self.spec.files.root.clone());
        let preferred = *self.preferred.borrow();
        let found = files::off_thread(move || Ok(ide::editors(&folders, &root, preferred)));
        found.await.unwrap_or_default()
    }

    async fn wait_for_editor(&self) -> (Editor, WebSocketStream<TcpStream>) {
        loop {
            for editor in self.editors().await {
                if let Ok(Some(socket)) = timeout(HANDSHAKE_LIMIT, connect(&editor)).await {
                    tracing::debug!(editor.name, editor.port, "connected to an editor");
                    return (editor, socket);
                }
            }
            sleep(LOOK_INTERVAL).await;
        }
    }

    async fn another_is_chosen(&self, preferred: &mut watch::Receiver<Option<u16>>, current: u16) {
        while preferred.changed().await.is_ok() {
            let chosen = preferred.borrow().filter(|port| *port != current);
            if self.editors().await.iter().any(|editor| Some(editor.port) == chosen) {
                return;
            }
        }
    }
}

fn limits() -> Option<WebSocketConfig> {
    let most = Some(MAX_MESSAGE_BYTES);
    Some(WebSocketConfig::default().max_message_size(most).max_frame_size(most))
}

/// Only this container can reach the bridge, so it asks for no token.
async fn accept<Socket: Io>(io: Socket) -> Option<WebSocketStream<Socket>> {
    #[allow(clippy::result_large_err, reason = "the library sets the type")]
    let agree = |request: &Request, mut response: Response| {
        if request.headers().contains_key(SEC_WEBSOCKET_PROTOCOL) {
            response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, MCP);
        }
        Ok(response)
    };
    tokio_tungstenite::accept_hdr_async_with_config(io, agree, limits()).await.ok()
}

async fn connect(editor: &Editor) -> Option<WebSocketStream<TcpStream>> {
    let mut plain = format!("ws://127.0.0.1:{}/", editor.port).into_client_request().ok()?;
    if let Some(token) = &editor.token {
        plain.headers_mut().insert(ide::TOKEN_HEADER, token.parse().ok()?);
    }
    let mut usual = plain.clone();
    usual.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, MCP);
    // Unlike Claude, the library refuses an editor that does not repeat the protocol's name.
    for request in [usual, plain] {
        let socket = upstream::dial(&LOOPBACK, editor.port).await.ok()?;
        match tokio_tungstenite::client_async_with_config(request, socket, limits()).await {
            Ok((socket, _)) => return Some(socket),
            Err(cause) => tracing::debug!(editor.name, %cause, "no handshake"),
        }
    }
    None
}

/// Returns `None` once the connection has ended. The library answers pings itself.
async fn receive(socket: &mut WebSocketStream<impl Io>) -> Option<Value> {
    loop {
        if let Message::Text(text) = socket.next().await?.ok()? {
            return Some(parse(&text));
        }
    }
}

/// Returns null, which nothing answers, if the text is not JSON or has too many values.
fn parse(text: &str) -> Value {
    ValueBudget(MAX_MESSAGE_VALUES).parse(text.as_bytes()).unwrap_or_default()
}

async fn send(socket: &mut WebSocketStream<impl Io>, message: Value) -> Option<()> {
    socket.send(Message::text(message.to_string())).await.ok()
}

async fn relay(
    claude: &mut WebSocketStream<impl Io>,
    editor: &mut WebSocketStream<impl Io>,
    mut filter: MessageFilter,
) -> Option<()> {
    type Judge = fn(&mut MessageFilter, &Value) -> Option<Delivery>;
    loop {
        let (judge, message) = tokio::select! {
            message = receive(claude) => (MessageFilter::claude_sent as Judge, message?),
            message = receive(editor) => (MessageFilter::editor_sent as Judge, message?),
        };
        // The filter looks at the disk for each path, which must not hold up the runtime.
        let judging = files::off_thread(move || Ok((judge(&mut filter, &message), filter)));
        let delivery;
        (delivery, filter) = judging.await.ok()?;
        match delivery {
            Some(Delivery::ToClaude(message)) => send(claude, message).await?,
            Some(Delivery::ToEditor(message)) => send(editor, message).await?,
            None => {}
        }
    }
}

/// Answers as far as the list of tools, which completes Claude's connection.
async fn greet_alone(claude: &mut WebSocketStream<impl Io>) -> Option<()> {
    loop {
        let message = receive(claude).await?;
        if let Some(answer) = messages::answer_alone(&message) {
            send(claude, answer).await?;
        }
        if message["method"] == "tools/list" {
            sleep(SETTLE).await;
            return Some(());
        }
    }
}
