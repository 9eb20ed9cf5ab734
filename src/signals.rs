//! The signals that end a command, as ordinary events.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::{Error, Kind, Result};

pub struct Signals(Vec<(SignalKind, Signal)>);

impl Signals {
    pub fn listen() -> Result<Self> {
        Self::of([SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()])
    }

    pub fn of(kinds: impl IntoIterator<Item = SignalKind>) -> Result<Self> {
        let listen = |kind| Ok((kind, signal(kind)?));
        kinds.into_iter().map(listen).collect::<Result<_>>().map(Self)
    }

    pub async fn next(&mut self) -> Error {
        let waits = self.0.iter_mut().map(|(kind, signal)| {
            Box::pin(async move { signal.recv().await.map_or(0, |()| kind.as_raw_value() as u8) })
        });
        let (number, ..) = futures_util::future::select_all(waits).await;
        Error::new("interrupted").kind(Kind::Signal(number))
    }

    /// Drops `work` if a signal comes first.
    pub async fn unless_interrupted<T>(
        &mut self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            outcome = work => outcome,
            error = self.next() => Err(error),
        }
    }
}

/// Holds back, on this thread, the signals that end nothing. The library that reads a key takes any
/// signal for Ctrl-C, such as the one that comes when Podman's idle service ends.
#[allow(unsafe_code)]
pub fn holding_harmless<T>(read: impl FnOnce() -> T) -> T {
    // SAFETY: a set is plain data, and each call gets valid pointers and signal numbers.
    let before = unsafe {
        let (mut held, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigemptyset(&mut held);
        for signal in [libc::SIGCHLD, libc::SIGWINCH, libc::SIGCONT] {
            libc::sigaddset(&mut held, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before);
        before
    };
    let outcome = read();
    // SAFETY: as above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    outcome
}
