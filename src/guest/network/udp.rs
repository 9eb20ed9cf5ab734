//! Carries UDP: a stream to the host for each pair of ends, and one for each look-up.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::AbortHandle;

use super::device::Device;
use super::packets::{self, Flow, IpPacket, Unreachable};
use crate::guest::uplink::Uplink;
use crate::protocol::budget::MAX_UDP_FLOWS;
use crate::protocol::guest::{Channel, RESOLVER};
use crate::protocol::packet::{receive_datagram, send_datagram};

/// Past either limit on what waits for the host, datagrams are dropped, as on any network.
const MAX_WAITING_BYTES: usize = 8 << 20;
const MAX_WAITING_PER_FLOW: usize = 1024;
/// What a datagram is taken to cost beside its payload.
const OVERHEAD_BYTES: usize = 512;

/// Counts datagrams, which tells which flow was used last.
static CLOCK: AtomicU64 = AtomicU64::new(0);

pub struct UdpFlows {
    device: Arc<Device>,
    uplink: Uplink,
    open: HashMap<Flow, UdpFlow>,
    room: Arc<Semaphore>,
}

struct UdpFlow {
    outgoing: mpsc::Sender<WaitingDatagram>,
    last_used: Arc<AtomicU64>,
    task: AbortHandle,
}

struct WaitingDatagram {
    payload: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl UdpFlows {
    pub fn new(device: Arc<Device>, uplink: Uplink) -> Self {
        let room = Arc::new(Semaphore::new(MAX_WAITING_BYTES));
        Self { device, uplink, open: HashMap::new(), room }
    }

    pub fn handle(&mut self, packet: &IpPacket) {
        let (flow, payload) = (packet.flow, packet.udp_payload());
        let cost = (payload.len() + OVERHEAD_BYTES) as u32;
        let Ok(_room) = self.room.clone().try_acquire_many_owned(cost) else { return };
        let datagram = WaitingDatagram { payload: payload.into(), _room };
        if flow.to == RESOLVER {
            tokio::spawn(look_up(self.device.clone(), self.uplink.clone(), flow, datagram));
            return;
        }
        if self.open.get(&flow).is_none_or(|known| known.outgoing.is_closed()) {
            self.make_room();
            self.open.insert(flow, self.start(packet));
        }
        let known = &self.open[&flow];
        touch(&known.last_used);
        known.outgoing.try_send(datagram).ok();
    }

    /// Nothing says when a UDP flow is over, so at the limit the one that was idle longest goes.
    fn make_room(&mut self) {
        self.open.retain(|_, known| !known.outgoing.is_closed());
        if self.open.len() == MAX_UDP_FLOWS
            && let Some((&flow, idlest)) =
                self.open.iter().min_by_key(|(_, known)| known.last_used.load(Ordering::Relaxed))
        {
            idlest.task.abort();
            self.open.remove(&flow);
        }
    }

    fn start(&self, first: &IpPacket) -> UdpFlow {
        let (outgoing, waiting) = mpsc::channel(MAX_WAITING_PER_FLOW);
        let (device, uplink, flow) = (self.device.clone(), self.uplink.clone(), first.flow);
        let refusal = packets::unreachable(flow, first.quote(), Unreachable::Port);
        let last_used = Arc::new(AtomicU64::new(0));
        let used = last_used.clone();
        let task = tokio::spawn(async move {
            // It ends only when the host or the other end refuses.
            carry(&device, &uplink, flow, waiting, &used).await.ok();
            device.send(&refusal);
        });
        UdpFlow { outgoing, last_used, task: task.abort_handle() }
    }
}

fn touch(last_used: &AtomicU64) {
    last_used.store(CLOCK.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
}

async fn carry(
    device: &Device,
    uplink: &Uplink,
    flow: Flow,
    mut waiting: mpsc::Receiver<WaitingDatagram>,
    last_used: &AtomicU64,
) -> io::Result<()> {
    let (mut to_host, _place) = uplink.open(&Channel::Udp(flow.to)).await?;
    let mut from_host = to_host.clone();
    let send = async {
        while let Some(datagram) = waiting.recv().await {
            send_datagram(&mut to_host, &datagram.payload).await?;
        }
        Ok(())
    };
    let receive = async {
        loop {
            deliver(device, flow, &receive_datagram(&mut from_host).await?);
            touch(last_used);
        }
    };
    tokio::select! { biased; received = receive => received, sent = send => sent }
}

async fn look_up(
    device: Arc<Device>,
    uplink: Uplink,
    flow: Flow,
    query: WaitingDatagram,
) -> io::Result<()> {
    let (mut stream, _place) = uplink.open(&Channel::Lookup).await?;
    send_datagram(&mut stream, &query.payload).await?;
    deliver(&device, flow, &receive_datagram(&mut stream).await?);
    Ok(())
}

fn deliver(device: &Device, flow: Flow, reply: &[u8]) {
    if let Some(packet) = packets::datagram(flow.reversed(), reply) {
        device.send(&packet);
    }
}
