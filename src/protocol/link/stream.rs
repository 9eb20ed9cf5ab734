//! One stream of a [`Link`].

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, ReadBuf};

use super::{LinkState, MAX_QUEUED, StreamState, WINDOW};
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
            let (down, stream) = (link.down, own(link, id));
            if stream.unread.is_empty() {
                if stream.ended_there || down {
                    return Poll::Ready(if stream.ended_there { Ok(()) } else { Err(link_down()) });
                }
                stream.reader = Some(context.waker().clone());
                return Poll::Pending;
            }
            let count = stream.unread.len().min(buffer.remaining());
            let (first, second) = stream.unread.as_slices();
            let from_first = first.len().min(count);
            buffer.put_slice(&first[..from_first]);
            buffer.put_slice(&second[..count - from_first]);
            stream.unread.drain(..count);
            if stream.unread.is_empty() && stream.unread.capacity() > MAX_DATA_BYTES {
                stream.unread = VecDeque::new();
            }
            stream.owed += count;
            if stream.owed >= WINDOW / 3 {
                let credit = Frame::Credit(std::mem::take(&mut stream.owed) as u32);
                link.send(id, credit);
            }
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
        self.with(|link, id| {
            let limit = if bytes.len() <= SMALL_WRITE { MAX_QUEUED / 4 } else { BULK_QUEUE };
            let (down, crowded) = (link.down, link.queue.len() >= limit);
            let stream = own(link, id);
            if down || stream.closed_there || stream.ended_here {
                let error = if down { link_down() } else { io::ErrorKind::BrokenPipe.into() };
                return Poll::Ready(Err(error));
            }
            if bytes.is_empty() {
                return Poll::Ready(Ok(0));
            }
            let count = bytes.len().min(WINDOW - stream.in_flight).min(MAX_DATA_BYTES);
            if count == 0 || crowded {
                stream.writer = Some(context.waker().clone());
                if crowded {
                    link.crowded.insert(id, context.waker().clone());
                }
                return Poll::Pending;
            }
            stream.in_flight += count;
            link.send(id, Frame::Data(&bytes[..count]));
            Poll::Ready(Ok(count))
        })
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.end();
        Poll::Ready(Ok(()))
    }
}

/// Copies both ways, passing on the end of each. If the stream's other side stops reading, what it
/// has sent is still delivered.
pub async fn join(stream: Stream, socket: impl AsyncRead + AsyncWrite) {
    async fn copy(from: impl AsyncRead + Unpin, to: &mut (impl AsyncWrite + Unpin)) -> bool {
        let mut from = BufReader::with_capacity(MAX_DATA_BYTES, from);
        tokio::io::copy_buf(&mut from, to).await.is_ok() & to.shutdown().await.is_ok()
    }
    let (from_socket, mut to_socket) = tokio::io::split(socket);
    let mut to_stream = stream.clone();
    let mut sending = std::pin::pin!(copy(from_socket, &mut to_stream));
    let mut receiving = std::pin::pin!(copy(stream.clone(), &mut to_socket));
    tokio::select! {
        _ = &mut sending => drop(receiving.await),
        whole = &mut receiving => if whole {
            tokio::select! { _ = sending => {}, () = stream.closed() => {} }
        },
    }
}
