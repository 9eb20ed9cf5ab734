//! The link's bytes: a kind, a stream's number and a length, then that many bytes.

use std::io;

use bytes::{BufMut, BytesMut};

use super::invalid;

pub const HEADER_BYTES: usize = 9;
pub const MAX_DATA_BYTES: usize = 64 << 10;
pub const MAX_CONTROL_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Frame<'a> {
    Open,
    Data(&'a [u8]),
    /// This many more bytes may follow.
    Credit(u32),
    /// A short message that does not wait behind unread data.
    Control(&'a [u8]),
    /// The sender writes no more.
    End,
    /// The sender neither writes nor reads any more.
    Close,
}

impl<'a> Frame<'a> {
    pub fn encode(self, stream: u32, wire: &mut BytesMut) {
        let (kind, body) = match self {
            Self::Open => (1, &[][..]),
            Self::Data(bytes) => (2, bytes),
            Self::Credit(count) => (3, &count.to_be_bytes()[..]),
            Self::Control(bytes) => (4, bytes),
            Self::End => (5, &[][..]),
            Self::Close => (6, &[][..]),
        };
        wire.put_u8(kind);
        wire.put_u32(stream);
        wire.put_u32(body.len() as u32);
        wire.extend_from_slice(body);
    }

    /// The first frame with its stream and its size on the wire, or `None` until it is whole.
    pub fn decode(wire: &'a [u8]) -> io::Result<Option<(u32, Self, usize)>> {
        let Some((&[kind, a, b, c, d, length @ ..], rest)) =
            wire.split_first_chunk::<HEADER_BYTES>()
        else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(length) as usize;
        match (kind, length) {
            (1 | 5 | 6, 0) | (2, 1..=MAX_DATA_BYTES) | (3, 4) | (4, 1..=MAX_CONTROL_BYTES) => {}
            _ => return Err(invalid(format!("a frame of kind {kind} and {length} bytes"))),
        }
        let Some(body) = rest.get(..length) else { return Ok(None) };
        let frame = match (kind, body) {
            (1, _) => Self::Open,
            (2, _) => Self::Data(body),
            (3, &[a, b, c, d]) => Self::Credit(u32::from_be_bytes([a, b, c, d])),
            (4, _) => Self::Control(body),
            (5, _) => Self::End,
            _ => Self::Close,
        };
        Ok(Some((u32::from_be_bytes([a, b, c, d]), frame, HEADER_BYTES + length)))
    }
}
