//! Answers `clause attach`, `shell`, `port`, `ps` and `stop`, at a socket that only the user can open.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::net::UnixListener;
use tokio_util::task::TaskTracker;

use super::foreground;
use super::guest::Guest;
use super::live_settings::LiveSettings;
use super::viewer::Viewer;
use crate::claude::last_words::LastWords;
use crate::control::{ClientRequest, Reply, SessionStatus, connection};
use crate::error::{Error, Result};
use crate::gateway::{Gateway, UserEvent};
use crate::plan::Plan;
use crate::protocol::packet::{self, TRUSTED_LIMIT};
use crate::protocol::process::Size;
use crate::protocol::{Incoming, Stream, accept_patiently};

/// For a shell in another terminal to hear how it ended.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// What only a session with a supervisor process can answer.
pub trait Supervised: Send + Sync {
    fn describe(&self, status: &mut SessionStatus);
    fn attach(&self, stream: Stream, size: Size) -> Result<()>;
    fn answer(&self, request: ClientRequest) -> BoxFuture<'_, Result<String>>;
}

#[derive(Clone)]
pub struct Clients {
    /// That of the session's first container.
    plan: Arc<Plan>,
    pub(super) settings: Arc<LiveSettings>,
    shells: TaskTracker,
    /// It is empty once the session has let go of its folder and kept its receipt.
    pub(super) holders: TaskTracker,
    supervisor: Arc<Mutex<Option<Arc<dyn Supervised>>>>,
    /// Those of the container that runs now.
    served: Arc<Mutex<Weak<(Guest, Gateway)>>>,
}

impl Clients {
    pub(super) fn new(plan: &Plan, settings: LiveSettings) -> Self {
        Self {
            plan: plan.clone().into(),
            settings: settings.into(),
            shells: TaskTracker::new(),
            holders: TaskTracker::new(),
            supervisor: Arc::default(),
            served: Arc::default(),
        }
    }

    pub fn set_supervisor(&self, supervisor: Arc<dyn Supervised>) {
        *self.supervisor.lock().unwrap() = Some(supervisor);
    }

    /// It never ends.
    pub(super) async fn serve(
        &self,
        listener: Option<UnixListener>,
        guest: &Guest,
        gateway: &Gateway,
    ) {
        let served = Arc::new((guest.clone(), gateway.clone()));
        *self.served.lock().unwrap() = Arc::downgrade(&served);
        let Some(listener) = listener else { return std::future::pending().await };
        loop {
            let (socket, _) = accept_patiently(|| listener.accept()).await;
            let clients = self.clone();
            tokio::spawn(async move {
                let (incoming, pump) = connection::greet(socket).await.ok()?;
                tokio::join!(pump, clients.serve_link(incoming)).0.ok()
            });
        }
    }

    /// Until the link ends. While no container runs, each stream is closed unanswered.
    pub async fn serve_link(self, mut incoming: Incoming) {
        while let Some(stream) = incoming.recv().await {
            let served = self.served.lock().unwrap().upgrade();
            if let Some((guest, gateway)) = served.as_deref().cloned() {
                tokio::spawn(self.clone().answer(stream, guest, gateway));
            }
        }
    }

    pub(super) async fn finish(&self) {
        self.shells.close();
        // A shell that has not heard by then sees its connection close.
        tokio::time::timeout(LAST_WORDS, self.shells.wait()).await.ok();
    }

    async fn answer(self, mut stream: Stream, guest: Guest, gateway: Gateway) -> Result<()> {
        let request = packet::receive(&mut stream, TRUSTED_LIMIT).await?;
        let supervisor = self.supervisor.lock().unwrap().clone().ok_or_else(|| {
            Error::new("that session has no terminal of its own, or is still starting")
        });
        let outcome = match request {
            ClientRequest::Status => {
                let (ports, hosts) = (gateway.forwarded_ports(), gateway.questions().list());
                let docker = gateway.docker().state();
                let mut status = SessionStatus { ports, hosts, docker, ..SessionStatus::default() };
                if let Ok(supervisor) = supervisor {
                    supervisor.describe(&mut status);
                }
                return Ok(packet::send(&mut stream, &status).await?);
            }
            ClientRequest::Stop => {
                guest.stopping.cancel();
                self.holders.close();
                self.holders.wait().await;
                return Ok(());
            }
            ClientRequest::PreferEditor(port) => {
                gateway.tell_services(UserEvent::InEditor(port));
                return Ok(());
            }
            ClientRequest::Run(mut command) => {
                if command.argv == ["bash"] {
                    command.argv[0] = self.plan.shell().into();
                }
                let (viewer, _running) = (Viewer::new(stream.clone()), self.shells.token());
                let (mut last_words, on_terminal) =
                    (LastWords::default(), command.terminal.is_some());
                let see = |output: &[u8]| {
                    if on_terminal {
                        last_words.add(output)
                    }
                };
                let outcome = foreground::run(&guest, &gateway, command, &viewer, see).await;
                if let Some(words) = last_words.take_resume() {
                    viewer.draw(format!("{}\r\n", self.plan.how_to_resume(&words)), None);
                }
                viewer.report(outcome);
                viewer.close().await;
                stream.closed().await;
                return Ok(());
            }
            ClientRequest::Attach(size) => {
                if let Err(error) = supervisor.and_then(|it| it.attach(stream.clone(), size)) {
                    let viewer = Viewer::new(stream);
                    viewer.report(Err(error));
                    viewer.close().await;
                }
                return Ok(());
            }
            ClientRequest::Forward(host, container) => gateway.forward(host, container),
            ClientRequest::StopForwarding(host) => gateway.stop_forwarding(host),
            ClientRequest::ReadSettings => {
                self.settings.apply(&gateway).await.map(|()| String::new())
            }
            other => async { supervisor?.answer(other).await }.await,
        };
        let reply: Reply = outcome.map_err(|error| (error.message, error.hints));
        Ok(packet::send(&mut stream, &reply).await?)
    }
}
