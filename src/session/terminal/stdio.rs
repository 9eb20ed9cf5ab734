//! Standard streams on threads of their own, so that a slow terminal holds up nothing else and an
//! idle one does not keep the process from ending.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};

use crate::engine::Output;
use crate::error::Result;

const CHUNK: usize = 64 * 1024;

/// The channel closes at the end of input.
pub fn read_stdin() -> mpsc::Receiver<Bytes> {
    let (sender, receiver) = mpsc::channel(4);
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK];
        loop {
            match io::stdin().read(&mut buffer) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Ok(length @ 1..)
                    if sender.blocking_send(buffer[..length].to_vec().into()).is_ok() => {}
                _ => return,
            }
        }
    });
    receiver
}

enum Job {
    Write(Output),
    Flush(oneshot::Sender<()>),
}

/// Writes to stdout and stderr, in order and unbuffered.
pub struct Writer(mpsc::Sender<Job>);

impl Writer {
    pub fn new() -> Self {
        let (sender, mut jobs) = mpsc::channel(8);
        std::thread::spawn(move || -> io::Result<()> {
            let mut stdout = std::fs::File::from(io::stdout().as_fd().try_clone_to_owned()?);
            while let Some(job) = jobs.blocking_recv() {
                match job {
                    Job::Write(Output::Stdout(bytes)) => stdout.write_all(&bytes)?,
                    Job::Write(Output::Stderr(bytes)) => io::stderr().write_all(&bytes)?,
                    Job::Flush(done) => drop(done.send(())),
                }
            }
            Ok(())
        });
        Self(sender)
    }

    pub async fn write(&self, chunk: Output) -> Result<()> {
        self.0.send(Job::Write(chunk)).await.map_err(|_| super::reader_left())
    }

    pub async fn flush(&self) -> Result<()> {
        let (done, flushed) = oneshot::channel();
        self.0.send(Job::Flush(done)).await.ok();
        flushed.await.map_err(|_| super::reader_left())
    }
}
