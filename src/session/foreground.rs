//! Joins a command in the container to one client, with which it ends.

use std::sync::Arc;

use futures_util::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::claude_terminal::ClaudeTerminal;
use super::guest::Guest;
use super::viewer::{Viewer, hung_up};
use super::{keys, packets};
use crate::error::Result;
use crate::gateway::Gateway;
use crate::protocol::Stream;
use crate::protocol::client::{ClientControl, SessionEvent};
use crate::protocol::packet::{Packet, UNTRUSTED_LIMIT};
use crate::protocol::process::{Command, ProcessControl, ProcessEvent};

/// Passes on what is typed, until there is no more. `terminal` hears of the paste key.
pub async fn feed(
    mut typed: Stream,
    mut process: Stream,
    terminal: Option<Gateway>,
    claude: Option<Arc<ClaudeTerminal>>,
) {
    let mut buffer = vec![0; 32 << 10];
    while let Ok(length @ 1..) = typed.read(&mut buffer).await {
        if let Some(gateway) = &terminal
            && keys::has_control_key(&buffer[..length], b'v')
        {
            gateway.paste_key_pressed();
        }
        match &claude {
            Some(claude) => process.write_all(&claude.typed(&buffer[..length]).await).await,
            None => process.write_all(&buffer[..length]).await,
        }
        .ok();
    }
}

/// Gives the command's exit code. The command ends if the client leaves first.
pub async fn run(
    guest: &Guest,
    gateway: &Gateway,
    command: Command,
    viewer: &Viewer,
) -> Result<u8> {
    let terminal = command.terminal.map(|_| gateway.clone());
    let process = guest.run(command).await?;
    viewer.tell(SessionEvent::Started);
    tracing::debug!("the command has started");
    let feed = async {
        feed(viewer.stream.clone(), process.clone(), terminal, None).await;
        process.end();
        std::future::pending().await
    };
    let show = async {
        let mut packets = packets(process.clone(), UNTRUSTED_LIMIT);
        loop {
            let packet = match packets.next().await {
                Some(Ok(Packet::Output(output))) => Packet::Output(output),
                Some(Ok(Packet::Message(ProcessEvent::Stopped))) => {
                    Packet::Message(SessionEvent::Stopped)
                }
                Some(Ok(Packet::Message(ProcessEvent::Exited(code)))) => return Ok(code),
                None | Some(Err(_)) => return guest.exit_without_code(),
            };
            viewer.send(packet, viewer.room().await);
        }
    };
    let obey = async {
        loop {
            match viewer.stream.next_control().await {
                Some(ClientControl::Resize(size)) => {
                    process.send_control(&ProcessControl::Resize(size))
                }
                Some(ClientControl::Resume) => process.send_control(&ProcessControl::Resume),
                Some(ClientControl::End) | None => return Err(hung_up()),
                Some(_) => {}
            }
        }
    };
    tokio::select! { biased; never = feed => never, ended = show => ended, left = obey => left }
}
