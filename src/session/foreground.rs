//! Joins a command in the container to one client, with which it ends.

use std::time::Instant;

use futures_util::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};

use super::guest::Guest;
use super::viewer::{Viewer, hung_up};
use crate::control::connection::packets;
use crate::control::{ClientControl, SessionEvent};
use crate::error::Result;
use crate::gateway::{Gateway, UserEvent};
use crate::protocol::Stream;
use crate::protocol::packet::{Packet, UNTRUSTED_LIMIT};
use crate::protocol::process::{Command, ProcessControl, ProcessEvent};
use crate::tty::decoder::{self, Decoder, InputPiece, Key};

const READ_BYTES: usize = 32 << 10;

/// Reads what a terminal's user types, and tells the gateway of the paste key.
pub struct TypedKeys {
    typed: Stream,
    gateway: Gateway,
    decoder: Decoder,
    buffer: Vec<u8>,
}

impl TypedKeys {
    pub fn new(typed: Stream, gateway: Gateway) -> Self {
        Self { typed, gateway, decoder: Decoder::default(), buffer: vec![0; READ_BYTES] }
    }

    /// `None` at the end of input.
    pub async fn next(&mut self) -> Option<Vec<InputPiece>> {
        let began = Instant::now();
        let Ok(length @ 1..) = self.typed.read(&mut self.buffer).await else { return None };
        let pieces = self.decoder.decode_at_once(&self.buffer[..length], began.elapsed());
        if decoder::was_pressed(&pieces, Key::Control('v')) {
            self.gateway.tell_services(UserEvent::PasteKey);
        }
        Some(pieces)
    }
}

/// Gives the command's exit code. The command ends if the client leaves first. `see` gets its output.
pub async fn run(
    guest: &Guest,
    gateway: &Gateway,
    command: Command,
    viewer: &Viewer,
    mut see: impl FnMut(&[u8]),
) -> Result<u8> {
    let on_terminal = command.terminal.is_some();
    let process = guest.run(command).await?;
    viewer.tell(SessionEvent::Started);
    tracing::debug!("the command has started");
    let feed = async {
        let (typed, mut input) = (viewer.stream.clone(), process.clone());
        // A write fails only once the command has ended, which `show` reports.
        if on_terminal {
            let mut keys = TypedKeys::new(typed, gateway.clone());
            while let Some(pieces) = keys.next().await {
                input.write_all(&decoder::joined(&pieces)).await.ok();
            }
        } else {
            tokio::io::copy_buf(&mut BufReader::with_capacity(READ_BYTES, typed), &mut input)
                .await
                .ok();
        }
        process.end();
        std::future::pending().await
    };
    let show = async {
        let mut packets = packets(process.clone(), UNTRUSTED_LIMIT);
        loop {
            let packet = match packets.next().await {
                Some(Ok(Packet::Output(output))) => {
                    see(output.bytes());
                    Packet::Output(output)
                }
                Some(Ok(Packet::Message(ProcessEvent::Stopped))) => {
                    Packet::Message(SessionEvent::Stopped)
                }
                Some(Ok(Packet::Message(ProcessEvent::Exited(code)))) => return Ok(code),
                None | Some(Err(_)) => return guest.exit_without_code(),
            };
            viewer.send(packet, viewer.place().await);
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
