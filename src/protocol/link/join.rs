//! Joins a stream to a socket, with no buffer of its own, so that an idle connection costs little.

use std::future::poll_fn;
use std::io;
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};
use std::task::ready;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};

use super::stream::Stream;
use crate::protocol::frame::MAX_DATA_BYTES;

/// A peer that has stopped reading may first have said why, as with HTTP's 413.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Copies both ways, passing on the end of each. If the stream's other side stops reading, what it
/// has sent is still delivered. Gives false if that side broke off, and did not end its writing.
pub async fn join(stream: Stream, socket: impl AsyncRead + AsyncWrite) -> bool {
    let (from_socket, to_socket) = tokio::io::split(socket);
    let mut sending = pin!(send(from_socket, &stream));
    let mut receiving = pin!(receive(&stream, to_socket));
    tokio::select! {
        socket_is_sound = &mut sending => if socket_is_sound {
            receiving.await.ok();
        },
        received = &mut receiving => if received.is_ok() {
            tokio::select! { _ = sending => {}, () = stream.closed() => {} }
        } else {
            tokio::time::timeout(LAST_WORDS, sending).await.ok();
        },
    }
    stream.is_whole()
}

/// Gives false if the socket broke. The socket is read only when the link has room for the bytes.
async fn send(mut socket: impl AsyncRead + Unpin, stream: &Stream) -> bool {
    poll_fn(|context| {
        let mut space = [MaybeUninit::uninit(); MAX_DATA_BYTES];
        while let Ok(room) = ready!(stream.poll_room(context, MAX_DATA_BYTES)) {
            let mut buffer = ReadBuf::uninit(&mut space[..room]);
            if ready!(Pin::new(&mut socket).poll_read(context, &mut buffer)).is_err() {
                return false.into();
            }
            if buffer.filled().is_empty() {
                stream.end();
                break;
            }
            stream.write_now(buffer.filled());
        }
        true.into()
    })
    .await
}

async fn receive(stream: &Stream, mut socket: impl AsyncWrite + Unpin) -> io::Result<()> {
    loop {
        let mut bytes = stream.take_unread().await?;
        let count = bytes.len();
        if count == 0 {
            return if stream.is_whole() { socket.shutdown().await } else { Ok(()) };
        }
        socket.write_all_buf(&mut bytes).await?;
        socket.flush().await?;
        stream.mark_read(count);
    }
}
