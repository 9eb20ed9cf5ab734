//! Both ends of a link in one process, and one end against bytes that mean harm.

use std::time::Duration;

use bytes::BytesMut;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::frame::{Frame, MAX_DATA_BYTES};
use super::link::window::{FIRST_WINDOW as WINDOW, LARGEST_WINDOW, POOL};
use super::link::{MAX_ACCEPTED, MAX_QUEUED};
use super::packet::{Packet, UNTRUSTED_LIMIT};
use super::process::ProcessEvent;
use super::{Incoming, Link, Side, Stream};

/// The caller's end and the answerer's, over a pipe that holds `capacity` bytes.
pub fn linked(capacity: usize) -> [(Link, Incoming); 2] {
    let (near, far) = tokio::io::duplex(capacity);
    [(Side::Caller, near), (Side::Answerer, far)].map(|(side, io)| {
        let (reader, writer) = tokio::io::split(io);
        let (link, incoming, pump) = Link::new(side, reader, writer);
        tokio::spawn(pump);
        (link, incoming)
    })
}

pub async fn stream_pair() -> (Stream, Stream) {
    let [(caller, _), (_, mut incoming)] = linked(1 << 16);
    (caller.open(), incoming.recv().await.unwrap())
}

fn finish<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(Duration::from_secs(60), work).await.unwrap() })
}

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// Feeds `wire` to a host's end that reads no stream. Gives how it ended, and what it held.
fn receive(wire: &[u8]) -> (std::io::Result<()>, Vec<Stream>) {
    finish(async {
        let (_unread, writer) = tokio::io::duplex(1);
        let (link, mut incoming, pump) = Link::new(Side::Caller, wire, writer);
        let _own = link.open();
        let ended = pump.await;
        assert!(link.state().streams.values().all(|stream| stream.unread.len() <= WINDOW));
        (ended, std::iter::from_fn(|| incoming.try_recv().ok()).collect())
    })
}

fn wire<'a>(frames: impl IntoIterator<Item = (u32, Frame<'a>)>) -> BytesMut {
    let mut wire = BytesMut::new();
    frames.into_iter().for_each(|(id, frame)| frame.encode(id, &mut wire));
    wire
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn every_stream_arrives_whole_beside_one_that_is_never_read(
        capacity in 64..100_000usize,
        streams in vec((any::<bool>(), 0..2 * LARGEST_WINDOW, 100..100_000usize), 1..5),
    ) {
        finish(async {
            let mut ends = linked(capacity);
            let (mut stalled, _unread) = (ends[0].0.open(), ends[1].1.recv().await);
            tokio::spawn(async move { stalled.write_all(&vec![0; 2 * WINDOW]).await });
            let mut transfers = Vec::new();
            for (index, (side, length, piece)) in streams.into_iter().enumerate() {
                let mut from = ends[usize::from(side)].0.open();
                let mut to = ends[usize::from(!side)].1.recv().await.unwrap();
                let mut sent = vec![0; length];
                blake3::Hasher::new().update(&[index as u8]).finalize_xof().fill(&mut sent);
                let bytes = sent.clone();
                tokio::spawn(async move {
                    for piece in bytes.chunks(piece) {
                        from.write_all(piece).await.unwrap();
                    }
                });
                transfers.push(async move {
                    let mut read = Vec::new();
                    to.read_to_end(&mut read).await.unwrap();
                    assert!(read == sent);
                });
            }
            futures_util::future::join_all(transfers).await;
        });
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    /// Frames that are nearly right get further into the decoder than noise does.
    #[test]
    fn no_bytes_make_a_link_panic(
        frames in vec((0..8u8, 0..7u32, vec(any::<u8>(), 0..6)), 0..24),
        damage in vec((any::<usize>(), any::<u8>()), 0..3),
    ) {
        let mut bytes = wire(frames.iter().map(|(kind, id, body)| (*id, match kind {
            0 | 1 => Frame::Open,
            2 | 3 => Frame::Data(body),
            4 => Frame::Credit(body.len() as u32),
            5 => Frame::Control(body),
            6 => Frame::End,
            _ => Frame::Close,
        })));
        for (at, byte) in damage {
            let at = at % bytes.len().max(1);
            bytes.get_mut(at).map(|old| *old = byte).unwrap_or_default();
        }
        prop_assert!(receive(&bytes).1.len() <= frames.len());
    }

    #[test]
    fn no_bytes_make_a_packet_larger_than_its_limit(
        tag in prop::sample::select(&b"MOEx"[..]),
        length in prop_oneof![0..20u32, any::<u32>()],
        body in vec(any::<u8>(), 0..20),
    ) {
        let bytes = [&[tag][..], &length.to_be_bytes(), &body].concat();
        let read = finish(Packet::<ProcessEvent>::read(&mut &bytes[..], UNTRUSTED_LIMIT));
        let is_output = b"OE".contains(&tag) && length as usize <= body.len();
        prop_assert_eq!(matches!(read, Ok(Some(Packet::Output(_)))), is_output);
    }
}

#[test]
fn a_side_that_breaks_a_limit_loses_the_link() {
    let full = (2, Frame::Data(&[0; MAX_DATA_BYTES]));
    let flood = (1..=MAX_QUEUED as u32 / 4).map(|number| (2 * number, Frame::Open));
    for (wire, reason) in [
        (wire([(2, Frame::Open), full]), "more data than a stream has room for"),
        (wire([(1, Frame::Credit(LARGEST_WINDOW as u32))]), "more credit than a stream may have"),
        (wire([(3, Frame::Open)]), "a stream's number is out of order"),
        (wire([(2, Frame::Open), (2, Frame::Open)]), "a stream's number is out of order"),
        (wire([(1, Frame::Data(&[0; MAX_DATA_BYTES + 1]))]), "a frame of kind 2 and 65537 bytes"),
        (wire(flood), "the other side writes, but does not read"),
    ] {
        let (ended, streams) = receive(&wire);
        assert_eq!(ended.unwrap_err().to_string(), reason);
        assert!(streams.len() <= MAX_ACCEPTED);
    }
}

#[test]
fn a_control_message_passes_data_that_is_not_being_read() {
    finish(async {
        let (mut near, far) = stream_pair().await;
        near.write_all(&[0; WINDOW]).await.unwrap();
        near.send_control(&7);
        assert_eq!(far.next_control().await, Some(7));
    });
}

#[test]
fn windows_grow_only_as_far_as_the_pool_and_give_it_back() {
    finish(async {
        let [(caller, _), (answerer, mut incoming)] = linked(1 << 16);
        let (bytes, mut read, mut kept) =
            (vec![0; 2 * LARGEST_WINDOW], vec![0; 2 * LARGEST_WINDOW], Vec::new());
        for _ in 0..2 * POOL / LARGEST_WINDOW {
            let (mut from, mut to) = (caller.open(), incoming.recv().await.unwrap());
            tokio::try_join!(from.write_all(&bytes), to.read_exact(&mut read)).unwrap();
            kept.push((from, to));
        }
        assert!((POOL / 2..=POOL + LARGEST_WINDOW).contains(&answerer.state().lent));
        kept.clear();
        assert_eq!(answerer.state().lent, 0);
    });
}
