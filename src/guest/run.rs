//! Runs one command, on pipes or on a terminal, and joins it to its stream.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::time::Duration;

use bytes::BytesMut;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::time::{Instant, sleep_until};

use super::children::{Child, Children};
use super::pty;
use crate::protocol::Stream;
use crate::protocol::guest::Account;
use crate::protocol::packet::{Output, Packet};
use crate::protocol::process::{Command, NOT_FOUND, NOT_RUNNABLE, ProcessControl, ProcessEvent};

const CHUNK: usize = 32 << 10;
/// How long what a command left behind may go on writing to its pipes.
const LINGER: Duration = Duration::from_secs(2);
/// More than a pipe or a terminal holds.
const MAX_LAST_CHUNKS: usize = 64;

struct Started {
    child: Child,
    input: Sender,
    /// Stdout and stderr, each until its end.
    outputs: [Option<Receiver>; 2],
    terminal: Option<OwnedFd>,
}

pub async fn run(
    command: Command,
    account: Account,
    children: &Children,
    mut stream: Stream,
) -> io::Result<()> {
    let Started { child, mut input, outputs, terminal } = match start(&command, account, children) {
        Ok(started) => started,
        Err(cause) => return report_failure(&command, &cause, &mut stream).await,
    };
    let (pid, mut typed, controls) = (child.pid, stream.clone(), stream.clone());
    let feed = async move {
        tokio::io::copy(&mut typed, &mut input).await.ok();
        drop(input);
        // So that a writer is not left waiting for a command that has stopped reading.
        tokio::io::copy(&mut typed, &mut tokio::io::sink()).await.ok();
        std::future::pending().await
    };
    // A signal fails only if the command has just ended, which `report` sees.
    let obey = async {
        while let Some(control) = controls.next_control().await {
            match (control, &terminal) {
                (ProcessControl::Resize(size), Some(terminal)) => pty::resize(terminal, size),
                (ProcessControl::Resume, _) if children.is_running(pid) => {
                    kill_process(pid, Signal::CONT).ok();
                }
                (ProcessControl::Signal(number), _) if children.is_running(pid) => {
                    if let Some(signal) = Signal::from_named_raw(number.into()) {
                        kill_process(pid, signal).ok();
                    }
                }
                _ => {}
            }
        }
    };
    let ended = tokio::select! {
        biased;
        never = feed => never,
        ended = report(child, outputs, terminal.is_some(), &mut stream) => ended,
        () = obey => Ok(()),
    };
    if children.is_running(pid) {
        end(pid);
    }
    ended
}

fn end(group: Pid) {
    for signal in [Signal::TERM, Signal::CONT] {
        // It fails only if the group has ended.
        kill_process_group(group, signal).ok();
    }
}

fn start(wanted: &Command, account: Account, children: &Children) -> io::Result<Started> {
    let (program, args) = wanted.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let account @ Account { uid, .. } =
        if wanted.root { Account { uid: 0, gid: 0 } } else { account };
    let mut command = std::process::Command::new(program);
    command.args(args).envs(&wanted.env);
    super::account::assume(&mut command, account);
    if let Some(folder) = &wanted.workdir {
        command.current_dir(folder);
    }
    // The command can open /dev/stdout only if the pipe is its own. It runs either way.
    let give = |end: OwnedFd| {
        std::os::unix::fs::fchown(&end, Some(uid), None).ok();
        end
    };
    let unblocked = |end: OwnedFd| rustix::io::ioctl_fionbio(&end, true).map(|()| end);
    let reader = |end| Receiver::from_owned_fd_unchecked(unblocked(end)?).map(Some);

    let (input, outputs, terminal) = if let Some(size) = wanted.terminal {
        let (own, other) = pty::open(size)?;
        let other = give(other);
        command.stdin(other.try_clone()?).stdout(other.try_clone()?).stderr(other);
        if let Some(text) = wanted.piped.clone() {
            let (stdin, writer) = io::pipe()?;
            command.stdin(give(stdin.into()));
            let mut writer = Sender::from_owned_fd_unchecked(unblocked(writer.into())?)?;
            tokio::spawn(async move { tokio::io::copy(&mut text.as_bytes(), &mut writer).await });
        }
        command.env("TERM", pty::known_kind(wanted.env.get("TERM")));
        let ends = (own.try_clone()?, [reader(own.try_clone()?)?, None], Some(own));
        pty::run_as_job(&mut command)?;
        ends
    } else {
        let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
        command.stdin(give(stdin.0.into())).process_group(0);
        command.stdout(give(stdout.1.into())).stderr(give(stderr.1.into()));
        (stdin.1.into(), [reader(stdout.0.into())?, reader(stderr.0.into())?], None)
    };
    let input = Sender::from_owned_fd_unchecked(unblocked(input)?)?;
    Ok(Started { child: children.spawn(command)?, input, outputs, terminal })
}

async fn report_failure(
    command: &Command,
    cause: &io::Error,
    stream: &mut Stream,
) -> io::Result<()> {
    let program = command.argv.first().map_or("", String::as_str);
    let (reason, code) = match &command.workdir {
        Some(folder) if !folder.is_dir() => {
            (format!("{} is not a folder", folder.display()), NOT_RUNNABLE)
        }
        _ if cause.kind() == io::ErrorKind::NotFound => ("it was not found".into(), NOT_FOUND),
        _ => (cause.to_string(), NOT_RUNNABLE),
    };
    let ending = if command.terminal.is_some() { "\r\n" } else { "\n" };
    let line = format!("clause: cannot run {program} in the container: {reason}{ending}");
    Packet::<()>::Output(Output::Stderr(line.into())).write(stream).await?;
    Packet::Message(ProcessEvent::Exited(code)).write(stream).await
}

/// Sends the output and the events, and last the exit code.
async fn report(
    mut child: Child,
    mut outputs: [Option<Receiver>; 2],
    on_terminal: bool,
    stream: &mut Stream,
) -> io::Result<()> {
    let mut exited: Option<(u8, Instant)> = None;
    let mut buffers = [BytesMut::new(), BytesMut::new()];
    let code = loop {
        let deadline = exited.map_or_else(Instant::now, |(_, deadline)| deadline);
        match exited {
            Some((code, _)) if outputs.iter().all(Option::is_none) => break code,
            Some((code, _)) if Instant::now() >= deadline => break code,
            _ => {}
        }
        let ([stdout, stderr], [out, err]) = (&mut outputs, &mut buffers);
        tokio::select! {
            () = read(stdout, out) => send(0, out.split().freeze(), stream).await?,
            () = read(stderr, err) => send(1, err.split().freeze(), stream).await?,
            Some(event) = child.events.recv() => match event {
                ProcessEvent::Exited(code) => {
                    let linger = if on_terminal { Duration::ZERO } else { LINGER };
                    exited = Some((code, Instant::now() + linger));
                }
                ProcessEvent::Stopped if on_terminal => {
                    send_waiting(&outputs, stream).await?;
                    Packet::Message(event).write(stream).await?;
                }
                ProcessEvent::Stopped => {}
            },
            () = sleep_until(deadline), if exited.is_some() => {}
        }
    };
    send_waiting(&outputs, stream).await?;
    Packet::Message(ProcessEvent::Exited(code)).write(stream).await
}

async fn read(output: &mut Option<Receiver>, buffer: &mut BytesMut) {
    let Some(pipe) = output else { return std::future::pending().await };
    buffer.reserve(CHUNK);
    // A terminal ends with an error.
    if !matches!(pipe.take(CHUNK as u64).read_buf(buffer).await, Ok(1..)) {
        *output = None;
    }
}

async fn send(index: usize, bytes: bytes::Bytes, stream: &mut Stream) -> io::Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    Packet::<()>::Output([Output::Stdout, Output::Stderr][index](bytes)).write(stream).await
}

/// What has been written already. It asks the kernel, since the runtime may not have heard yet.
async fn send_waiting(outputs: &[Option<Receiver>; 2], stream: &mut Stream) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK];
    for (index, pipe) in outputs.iter().enumerate() {
        let Some(pipe) = pipe else { continue };
        for _ in 0..MAX_LAST_CHUNKS {
            let Ok(length @ 1..) = rustix::io::read(pipe.as_fd(), &mut buffer[..]) else { break };
            send(index, buffer[..length].to_vec().into(), stream).await?;
        }
    }
    Ok(())
}
