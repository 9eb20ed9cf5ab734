//! Many streams over one pipe. Either side opens them, which HTTP/2 would not allow.
//!
//! The other side is not trusted. Whatever it sends, this side holds at most one [`window`] of unread
//! bytes for each of [`MAX_ACCEPTED`] streams, and [`MAX_QUEUED`] bytes on their way out. The pipe
//! is always read, so a stream whose reader has stalled holds up no other.

pub(super) mod join;
pub(super) mod stream;
pub(super) mod window;

use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use super::frame::{Frame, HEADER_BYTES, MAX_DATA_BYTES};
use super::invalid;
use stream::Stream;
use window::{FIRST_WINDOW, LARGEST_WINDOW, Window};

/// Streams that the other side has opened. More are closed at once. It is above the sum of the
/// limits in [`super::budget`].
pub const MAX_ACCEPTED: usize = 6144;
/// Data waits long before this, so only a side that has stopped reading the pipe reaches it.
pub const MAX_QUEUED: usize = 4 << 20;
/// Past this the oldest is dropped.
const MAX_CONTROLS: usize = 32;
/// How many of the streams that wait for the queue are woken each time that it empties.
const TURNS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    /// Opens the odd streams.
    Caller,
    Answerer,
}

/// The streams that the other side opens. Once this is dropped, they are refused.
pub type Incoming = mpsc::UnboundedReceiver<Stream>;

#[derive(Clone)]
pub struct Link(Arc<Mutex<LinkState>>);

#[derive(Default)]
pub(super) struct LinkState {
    pub streams: HashMap<u32, StreamState>,
    /// Frames on their way out.
    pub queue: BytesMut,
    /// Streams that wait for the queue to shrink, in the order of their turns.
    pub crowded: VecDeque<u32>,
    /// What the streams' windows have borrowed.
    pub lent: usize,
    pub down: bool,
    accepted: usize,
    next_own: u32,
    last_theirs: u32,
    /// The pipe's writer, while it has nothing to write.
    sender: Option<Waker>,
}

#[derive(Default)]
pub(super) struct StreamState {
    pub unread: VecDeque<u8>,
    pub window: Window,
    /// How much more may be written.
    pub credit: usize,
    pub is_crowded: bool,
    pub controls: VecDeque<Vec<u8>>,
    pub ended_here: bool,
    /// The other side has said that it wrote all that it meant to.
    pub ended_there: bool,
    pub closed_there: bool,
    pub reader: Option<Waker>,
    pub writer: Option<Waker>,
    /// Waits for a control message, or for the close.
    pub watcher: Option<Waker>,
}

impl StreamState {
    fn new() -> Self {
        Self { credit: FIRST_WINDOW, ..Self::default() }
    }

    fn wake_all(&mut self) {
        let waiting = [&mut self.reader, &mut self.writer, &mut self.watcher];
        waiting.into_iter().for_each(wake);
    }
}

fn wake(waiting: &mut Option<Waker>) {
    waiting.take().into_iter().for_each(Waker::wake);
}

impl Link {
    /// The future moves the bytes, and ends with the pipe. Dropping it takes the link down.
    pub fn new<R: AsyncRead + Unpin, W: AsyncWrite + Unpin>(
        side: Side,
        reader: R,
        writer: W,
    ) -> (Self, Incoming, impl Future<Output = io::Result<()>> + use<R, W>) {
        let next_own = if side == Side::Caller { 1 } else { 2 };
        let link = Self(Arc::new(Mutex::new(LinkState { next_own, ..LinkState::default() })));
        let (opened, incoming) = mpsc::unbounded_channel();
        let running = RunningLink(link.clone());
        let run = async move {
            let link = &running.0;
            let send = async {
                // What the other side wrote before it went can still be read, and says more.
                link.send_all(writer).await.ok();
                std::future::pending().await
            };
            tokio::select! { biased; ended = link.receive_all(reader, opened) => ended, never = send => never }
        };
        (link, incoming, run)
    }

    /// On a link that is down, the stream fails at its first use.
    pub fn open(&self) -> Stream {
        let mut state = self.state();
        let id = state.next_own;
        state.next_own = id.wrapping_add(2);
        state.streams.insert(id, StreamState::new());
        state.send(id, Frame::Open);
        Stream::new(self.clone(), id)
    }

    pub fn is_up(&self) -> bool {
        !self.state().down
    }

    pub(super) fn state(&self) -> MutexGuard<'_, LinkState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn send_all(&self, mut writer: impl AsyncWrite + Unpin) -> io::Result<()> {
        let mut batch = BytesMut::new();
        loop {
            poll_fn(|context| self.state().take_queue(context, &mut batch)).await;
            writer.write_all(&batch).await?;
            writer.flush().await?;
            batch.clear();
        }
    }

    async fn receive_all(
        &self,
        mut reader: impl AsyncRead + Unpin,
        opened: mpsc::UnboundedSender<Stream>,
    ) -> io::Result<()> {
        let mut wire = BytesMut::new();
        loop {
            wire.reserve(HEADER_BYTES + MAX_DATA_BYTES);
            if reader.read_buf(&mut wire).await? == 0 {
                return Ok(());
            }
            while let Some((id, frame, size)) = Frame::decode(&wire)? {
                let is_new = self.state().receive(id, frame)?;
                if is_new {
                    // If nobody accepts streams, dropping this one closes it.
                    opened.send(Stream::new(self.clone(), id)).ok();
                }
                wire.advance(size);
            }
        }
    }
}

struct RunningLink(Link);

impl Drop for RunningLink {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.down = true;
        state.queue = BytesMut::new();
        state.streams.values_mut().for_each(StreamState::wake_all);
    }
}

impl LinkState {
    fn send(&mut self, id: u32, frame: Frame) {
        if !self.down {
            frame.encode(id, &mut self.queue);
            wake(&mut self.sender);
        }
    }

    fn forget(&mut self, id: u32) {
        self.accepted -= usize::from(self.is_theirs(id));
        let Some(stream) = self.streams.remove(&id) else { return };
        stream.window.close(&mut self.lent);
        if stream.is_crowded {
            self.crowded.retain(|waiting| *waiting != id);
        }
        if !stream.closed_there {
            self.send(id, Frame::Close);
        }
    }

    fn is_theirs(&self, id: u32) -> bool {
        id % 2 != self.next_own % 2
    }

    fn take_queue(&mut self, context: &Context, batch: &mut BytesMut) -> Poll<()> {
        for id in self.crowded.drain(..self.crowded.len().min(TURNS)) {
            if let Some(stream) = self.streams.get_mut(&id) {
                stream.is_crowded = false;
                wake(&mut stream.writer);
            }
        }
        if !self.queue.is_empty() {
            std::mem::swap(&mut self.queue, batch);
            return Poll::Ready(());
        }
        self.sender = Some(context.waker().clone());
        if !self.crowded.is_empty() {
            // Those just woken may have nothing to write, and the others must still get a turn.
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }

    /// Whether the frame opened a stream.
    fn receive(&mut self, id: u32, frame: Frame) -> io::Result<bool> {
        if self.queue.len() > MAX_QUEUED {
            return Err(invalid("the other side writes, but does not read"));
        }
        if frame == Frame::Open {
            return self.accept(id);
        }
        // It was closed here while the frame was on its way.
        let Some(stream) = self.streams.get_mut(&id) else { return Ok(false) };
        match frame {
            Frame::Data(bytes) => {
                if stream.ended_there || stream.closed_there || !stream.window.receive(bytes.len())
                {
                    return Err(invalid("more data than a stream has room for"));
                }
                stream.unread.extend(bytes);
                wake(&mut stream.reader);
            }
            Frame::Credit(count) => {
                stream.credit = stream.credit.saturating_add(count as usize);
                if stream.credit > LARGEST_WINDOW {
                    return Err(invalid("more credit than a stream may have"));
                }
                wake(&mut stream.writer);
            }
            Frame::Control(bytes) => {
                if stream.controls.len() == MAX_CONTROLS {
                    stream.controls.pop_front();
                }
                stream.controls.push_back(bytes.into());
                wake(&mut stream.watcher);
            }
            Frame::Open | Frame::End | Frame::Close => {
                stream.ended_there |= frame == Frame::End;
                stream.closed_there |= frame == Frame::Close;
                stream.wake_all();
            }
        }
        Ok(false)
    }

    fn accept(&mut self, id: u32) -> io::Result<bool> {
        if !self.is_theirs(id) || id <= self.last_theirs {
            return Err(invalid("a stream's number is out of order"));
        }
        self.last_theirs = id;
        if self.accepted == MAX_ACCEPTED {
            self.send(id, Frame::Close);
            return Ok(false);
        }
        self.accepted += 1;
        self.streams.insert(id, StreamState::new());
        Ok(true)
    }
}
