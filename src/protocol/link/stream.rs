//! One stream of a [`Link`].

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{LinkState, MAX_QUEUED, StreamState};
use crate::protocol::Link;
use crate::protocol::frame::{Frame, MAX_CONTROL_BYTES, MAX_DATA_BYTES};

/// Larger writes wait while this much is queued, so that a key never has much ahead of it.
const BULK_QUEUE: usize = MAX_DATA_BYTES;
const SMALL_WRITE: usize = 1024;

/// Clones are the same stream: one may read, one write, and one wait for control messages.
/// It is closed when the last is dropped, and what was written before that still arrives.
#[derive(Clone)]
pub struct Stream(Arc<Handle>);

struct Handle {
    link: Link,
    id: u32,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.link.state().forget(self.id);
    }
}

impl Stream {
    pub(super) fn new(link: Link, id: u32) -> Self {
        Self(Arc::new(Handle { link, id }))
    }

    pub fn link(&self) -> &Link {
        &self.0.link
    }

    fn with<T>(&self, work: impl FnOnce(&mut LinkState, u32) -> T) -> T {
        work(&mut self.0.link.state(), self.0.id)
    }

    /// Tells the other side that nothing more is written.
    pub fn end(&self) {
        self.with(|link, id| {
            if !std::mem::replace(&mut own(link, id).ended_here, true) {
                link.send(id, Frame::End);
            }
        });
    }

    /// A short message, which arrives even if the stream's data is not being read.
    pub fn send_control(&self, message: &impl Serialize) {
        let bytes = serde_json::to_vec(message).expect("a message is plain data");
        assert!(bytes.len() <= MAX_CONTROL_BYTES, "a control message is short");
        self.with(|link, id| {
            if link.queue.len() < MAX_QUEUED {
                link.send(id, Frame::Control(&bytes));
            }
        });
    }

    /// `None` once the other side has closed the stream. What cannot be read is passed over.
    pub async fn next_control<T: DeserializeOwned>(&self) -> Option<T> {
        let poll = |link: &mut LinkState, id, context: &Context| {
            let (down, stream) = (link.down, own(link, id));
            while let Some(bytes) = stream.controls.pop_front() {
                if let Ok(message) = serde_json::from_slice(&bytes) {
                    return Poll::Ready(Some(message));
                }
            }
            if down || stream.closed_there {
                return Poll::Ready(None);
            }
            stream.watcher = Some(context.waker().clone());
            Poll::Pending
        };
        poll_fn(|context| self.with(|link, id| poll(link, id, context))).await
    }

    pub async fn closed(&self) {
        while self.next_control::<()>().await.is_some() {}
    }

    /// Whether the other side ended its writing, and did not just go away.
    pub(super) fn is_whole(&self) -> bool {
        self.with(|link, id| own(link, id).ended_there)
    }

    /// Takes all that is unread, which is nothing only at the end. No more comes in its place
    /// until [`Self::mark_read`].
    pub(super) async fn take_unread(&self) -> io::Result<VecDeque<u8>> {
        poll_fn(|context| {
            self.with(|link, id| poll_unread(link, id, context).map_ok(std::mem::take))
        })
        .await
    }

    pub(super) fn mark_read(&self, count: usize) {
        self.with(|link, id| mark_read(link, id, count));
    }

    /// How much [`Self::write_now`] takes. `wanted` decides how much it may have ahead of it.
    pub(super) fn poll_room(&self, context: &Context, wanted: usize) -> Poll<io::Result<usize>> {
        self.with(|link, id| {
            let limit = if wanted <= SMALL_WRITE { MAX_QUEUED / 4 } else { BULK_QUEUE };
            let (down, crowded) = (link.down, link.queue.len() >= limit);
            let stream = own(link, id);
            if down || stream.closed_there || stream.ended_here {
                let error = if down { link_down() } else { io::ErrorKind::BrokenPipe.into() };
                return Poll::Ready(Err(error));
            }
            if wanted == 0 || (stream.credit > 0 && !crowded) {
                return Poll::Ready(Ok(wanted.min(stream.credit).min(MAX_DATA_BYTES)));
            }
            stream.writer = Some(context.waker().clone());
            if stream.credit > 0 && !std::mem::replace(&mut stream.is_crowded, true) {
                link.crowded.push_back(id);
            }
            Poll::Pending
        })
    }

    pub(super) fn write_now(&self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.with(|link, id| {
                own(link, id).credit -= bytes.len();
                link.send(id, Frame::Data(bytes));
            });
        }
    }
}

/// Waits until there is something to read, or nothing more will come.
fn poll_unread<'a>(
    link: &'a mut LinkState,
    id: u32,
    context: &Context,
) -> Poll<io::Result<&'a mut VecDeque<u8>>> {
    let (down, stream) = (link.down, own(link, id));
    if !stream.unread.is_empty() || stream.ended_there || stream.closed_there {
        return Poll::Ready(Ok(&mut stream.unread));
    }
    if down {
        return Poll::Ready(Err(link_down()));
    }
    stream.reader = Some(context.waker().clone());
    Poll::Pending
}

fn mark_read(link: &mut LinkState, id: u32, count: usize) {
    let Some(stream) = link.streams.get_mut(&id) else { return };
    let credit = stream.window.read(count, &mut link.lent);
    if credit > 0 {
        link.send(id, Frame::Credit(credit as u32));
    }
}

fn own(link: &mut LinkState, id: u32) -> &mut StreamState {
    link.streams.get_mut(&id).expect("a stream's state lasts as long as its handle")
}

fn link_down() -> io::Error {
    io::Error::new(io::ErrorKind::ConnectionAborted, "the link is down")
}

impl AsyncRead for Stream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.with(|link, id| {
            let unread = ready!(poll_unread(link, id, context))?;
            let count = unread.len().min(buffer.remaining());
            let (first, second) = unread.as_slices();
            let from_first = first.len().min(count);
            buffer.put_slice(&first[..from_first]);
            buffer.put_slice(&second[..count - from_first]);
            unread.drain(..count);
            if unread.is_empty() {
                // An idle stream must hold no memory.
                *unread = VecDeque::new();
            }
            mark_read(link, id, count);
            Poll::Ready(Ok(()))
        })
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(self.poll_room(context, bytes.len()))?;
        self.write_now(&bytes[..count]);
        Poll::Ready(Ok(count))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.end();
        Poll::Ready(Ok(()))
    }
}
