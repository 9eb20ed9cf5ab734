//! Passes a session's notices and progress to whichever viewer it has, and keeps the notices for the
//! panel. It keeps all of them: the gateway bounds those that a container can cause.

use std::sync::Mutex;

use tokio::sync::watch;

use super::viewer::{PacketQueue, Viewer};
use crate::control::SessionEvent;
use crate::observer::Observer;
use crate::protocol::packet::Packet;
use crate::text;

pub struct NoticeRelay {
    /// With those that came while there was no viewer.
    viewer: Mutex<(Option<PacketQueue>, Vec<String>)>,
    history: watch::Sender<NoticeHistory>,
}

pub struct NoticeHistory {
    all: Vec<String>,
    /// How many of them the panel has shown.
    read: usize,
}

impl NoticeRelay {
    /// The launch has printed the `earlier` ones already.
    pub fn new(earlier: Vec<String>) -> Self {
        let history = watch::Sender::new(NoticeHistory { all: earlier, read: 0 });
        Self { viewer: Mutex::default(), history }
    }

    pub fn point_at(&self, viewer: Option<&Viewer>) {
        self.viewer.lock().unwrap().0 = viewer.map(|viewer| viewer.queue.clone());
        for line in self.take_missed() {
            self.tell(SessionEvent::Notice(line));
        }
    }

    pub fn take_missed(&self) -> Vec<String> {
        std::mem::take(&mut self.viewer.lock().unwrap().1)
    }

    pub fn unread(&self) -> Vec<String> {
        let history = self.history.borrow();
        history.all[history.read..].into()
    }

    pub fn read_all(&self) -> Vec<String> {
        self.history.send_modify(|history| history.read = history.all.len());
        self.history.borrow().all.clone()
    }

    /// It changes with [`Self::unread`].
    pub fn watch(&self) -> watch::Receiver<NoticeHistory> {
        self.history.subscribe()
    }

    fn tell(&self, event: SessionEvent) {
        match (&mut *self.viewer.lock().unwrap(), event) {
            ((Some(queue), _), event) => drop(queue.send(Some((Packet::Message(event), None)))),
            ((None, missed), SessionEvent::Notice(line)) => missed.push(line),
            _ => {}
        }
    }
}

impl Observer for NoticeRelay {
    fn notice(&self, line: &str) {
        let line = text::printable_lines(line);
        self.history.send_modify(|history| history.all.push(line.clone()));
        self.tell(SessionEvent::Notice(line));
    }

    fn progress(&self, doing: &str) {
        self.tell(SessionEvent::Progress(Some(doing.into())));
    }

    fn done(&self) {
        self.tell(SessionEvent::Progress(None));
    }

    fn output(&self, text: &str) {
        self.tell(SessionEvent::SetupOutput(text.into()));
    }
}
