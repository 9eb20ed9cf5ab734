//! Standard streams on threads of their own, so that a slow terminal holds up nothing else and an
//! idle one does not keep the process from ending.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use tokio::sync::{mpsc, oneshot};

use crate::error::{Context, Error, Kind, Result};
use crate::home::Home;
use crate::protocol::packet::Output;
use crate::storage::clipboard;
use crate::tty::filter::StringFilter;

const CHUNK: usize = 64 * 1024;
/// What a shell reports for a command whose reader has gone.
const SIGPIPE: u8 = 13;

/// The caller may have left a stream non-blocking, as Node does.
fn patiently(
    stream: BorrowedFd,
    ready: PollFlags,
    mut attempt: impl FnMut() -> rustix::io::Result<usize>,
) -> rustix::io::Result<usize> {
    loop {
        match attempt() {
            Err(Errno::AGAIN | Errno::INTR) => drop(poll(&mut [PollFd::new(&stream, ready)], None)),
            outcome => return outcome,
        }
    }
}

fn write_all(stream: impl AsFd, mut bytes: &[u8]) -> rustix::io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes
            [patiently(stream.as_fd(), PollFlags::OUT, || rustix::io::write(&stream, bytes))?..];
    }
    Ok(())
}

/// The channel closes at the end of input.
pub fn read_stdin() -> mpsc::Receiver<Bytes> {
    let (sender, receiver) = mpsc::channel(4);
    std::thread::spawn(move || {
        let (stdin, mut buffer) = (io::stdin(), vec![0; CHUNK]);
        // What is typed after the receiver has gone is for a later question, so it must stay unread.
        let is_wanted = || {
            while poll(&mut [PollFd::new(&stdin, PollFlags::IN)], None) == Err(Errno::INTR) {}
            !sender.is_closed()
        };
        while is_wanted()
            && let Ok(length @ 1..) = patiently(stdin.as_fd(), PollFlags::IN, || {
                rustix::io::read(&stdin, &mut buffer[..])
            })
            && sender.blocking_send(buffer[..length].to_vec().into()).is_ok()
        {}
    });
    receiver
}

enum WriteJob {
    Write(Output),
    Flush(oneshot::Sender<()>),
}

/// Writes to stdout and stderr, in order and unbuffered. A terminal gets no request for the host's
/// clipboard or files. A file or a pipe gets every byte.
pub struct OutputWriter {
    jobs: mpsc::Sender<WriteJob>,
    failure: Arc<OnceLock<Errno>>,
}

impl OutputWriter {
    pub fn new(home: &Home) -> Self {
        let home = home.clone();
        let ((sender, mut jobs), failure) = (mpsc::channel(8), Arc::new(OnceLock::new()));
        let writer = Self { jobs: sender, failure: failure.clone() };
        std::thread::spawn(move || {
            // The streams share a filter, since a request could begin on one and end on the other.
            let mut filter = StringFilter::default();
            let mut write = |stream: BorrowedFd, bytes: &[u8]| {
                if !stream.is_terminal() {
                    return write_all(stream, bytes);
                }
                let mut passed = filter.pass(bytes);
                // A copy that cannot be noted, as on a full disk, must not reach the clipboard.
                if filter.take_copied().iter().any(|copied| clipboard::note(&home, copied).is_err())
                {
                    passed = StringFilter::dropping_all().pass(passed.as_bytes());
                }
                write_all(stream, passed.as_bytes())
            };
            while let Some(job) = jobs.blocking_recv() {
                let written = match job {
                    WriteJob::Write(Output::Stdout(bytes)) => write(io::stdout().as_fd(), &bytes),
                    WriteJob::Write(Output::Stderr(bytes)) => write(io::stderr().as_fd(), &bytes),
                    WriteJob::Flush(done) => done.send(()).or(Ok(())),
                };
                if let Err(cause) = written {
                    failure.get_or_init(|| cause);
                    return;
                }
            }
        });
        writer
    }

    pub async fn write(&self, chunk: Output) -> Result<()> {
        self.jobs.send(WriteJob::Write(chunk)).await.or_else(|_| self.failed())
    }

    pub async fn flush(&self) -> Result<()> {
        let (done, flushed) = oneshot::channel();
        // If the writer has ended, the wait below reports why.
        self.jobs.send(WriteJob::Flush(done)).await.ok();
        flushed.await.or_else(|_| self.failed())
    }

    fn failed(&self) -> Result<()> {
        match self.failure.get().copied() {
            None | Some(Errno::PIPE) => {
                Err(Error::new("the output was closed").kind(Kind::Signal(SIGPIPE)))
            }
            Some(cause) => Err(io::Error::from(cause)).context("cannot write the output"),
        }
    }
}
