//! Joins a command in a container to the caller's terminal or pipes.

mod modes;
mod raw;
mod stdio;

use std::io::{IsTerminal, stdin, stdout};
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

pub use super::container::Door;
pub use stdio::{Writer, read_stdin};

use super::container::exit_code;
use super::{Command, Output, Process};
use crate::claude;
use crate::engine::Attached;
use crate::error::Result;
use crate::plan::KIT;
use raw::RawTerminal;

pub fn is_interactive() -> bool {
    stdin().is_terminal() && stdout().is_terminal()
}

/// `on_paste_key` is called before the key reaches the command.
pub async fn attach(door: &Door, command: Command, on_paste_key: impl Fn()) -> Result<u8> {
    if is_interactive() {
        return with_terminal(door, command, on_paste_key).await;
    }
    // Claude reads no prompt from a terminal, but would wait for one from the pipe between.
    let wants_input = !(stdin().is_terminal() && command.argv[0] == claude::PROGRAM);
    let Process { stdin: mut input, mut output, exit } = door.spawn(command).await?;
    let feed = async move {
        let mut typed = wants_input.then(read_stdin);
        while let Some(typed) = &mut typed
            && let Some(bytes) = typed.recv().await
            && input.write_all(&bytes).await.is_ok()
        {}
        drop(input);
        std::future::pending().await
    };
    let show = async {
        let writer = Writer::new();
        while let Some(chunk) = next(&mut output).await? {
            writer.write(chunk).await?;
        }
        writer.flush().await?;
        exit.await
    };
    tokio::select! { code = show => code, never = feed => never }
}

async fn next(output: &mut crate::engine::OutputStream) -> Result<Option<Output>> {
    match output.next().await.transpose() {
        // The engine closes this way when the command has left some of its input unread.
        Err(cause) if cause.kind() == std::io::ErrorKind::ConnectionReset => Ok(None),
        other => Ok(other?),
    }
}

async fn with_terminal(door: &Door, mut command: Command, on_paste_key: impl Fn()) -> Result<u8> {
    let mut resizes = signal(SignalKind::window_change())?;
    let (rows, columns) = raw::size();
    let wrapper =
        ["/bin/sh".into(), format!("{KIT}/terminal.sh"), rows.to_string(), columns.to_string()];
    command.argv.splice(..0, wrapper);
    let mut terminal = RawTerminal::enter()?;
    let (exec, Attached { mut input, mut output }) = door.exec(command, true).await?;
    let (resume, stop_key_pressed) = (Notify::new(), AtomicBool::new(false));

    let feed = async {
        let mut typed = read_stdin();
        loop {
            let bytes = tokio::select! {
                Some(bytes) = typed.recv() => bytes,
                () = resume.notified() => "\n".into(),
            };
            if modes::has_control_key(&bytes, b'v') {
                on_paste_key();
            }
            stop_key_pressed.fetch_or(modes::has_control_key(&bytes, b'z'), Ordering::Relaxed);
            input.write_all(&bytes).await.ok();
        }
    };
    let resize = || async {
        let (rows, columns) = raw::size();
        exec.resize(rows, columns).await;
    };
    let follow_size = async {
        loop {
            resizes.recv().await;
            resize().await;
        }
    };
    let show = async {
        let writer = Writer::new();
        while let Some(Output::Stdout(bytes) | Output::Stderr(bytes)) = next(&mut output).await? {
            let stopped = terminal.modes.scan(&bytes);
            writer.write(Output::Stdout(bytes)).await?;
            if stopped {
                // Only the user's own key may stop the launcher; anything else just resumes.
                if stop_key_pressed.swap(false, Ordering::Relaxed) {
                    writer.flush().await?;
                    terminal.suspend()?;
                    resize().await;
                }
                resume.notify_one();
            }
        }
        writer.flush().await?;
        exit_code(&exec).await
    };
    tokio::select! { code = show => code, never = feed => never, never = follow_size => never }
}
