//! Turns each TCP connection back to a listener of the guest's, once the host has dialled for it.
//!
//! A connection's first packet is held until then, so that a refusal fails at `connect`. After it,
//! the connection's packets are rewritten to come from the peer's address, at a port that is its
//! key, and the listener's replies are rewritten back.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::timeout;

use super::device::Device;
use super::packets::{self, Flow, IpPacket, Segment};
use crate::guest::ports;
use crate::guest::uplink::Uplink;
use crate::protocol::budget::MAX_CONNECTIONS;
use crate::protocol::guest::{Channel, OWN_V4, OWN_V6, PEER_V4, PEER_V6};
use crate::protocol::packet::{self, TRUSTED_LIMIT};
use crate::protocol::{Stream, accept_patiently, join};

/// Those that are open or wait. Past it a first packet is dropped, and the kernel sends it again.
const MAX_HELD: usize = 4 * MAX_CONNECTIONS;
/// The kernel waits less than this for `connect`, and between two packets of a closing connection.
const KERNEL_PATIENCE: Duration = Duration::from_secs(150);
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);

pub struct TcpFlows {
    device: Arc<Device>,
    uplink: Uplink,
    /// One for each family that the container has.
    listeners: Vec<SocketAddr>,
    held: Arc<Semaphore>,
    table: Mutex<FlowTable>,
}

struct FlowTable {
    by_key: HashMap<u16, TcpFlow>,
    /// The latest connection between each pair of ends.
    keys: HashMap<Flow, u16>,
    last_key: u16,
    last_sweep: Instant,
}

struct TcpFlow {
    flow: Flow,
    first_sequence: u32,
    stage: FlowStage,
    last_packet: Instant,
}

enum FlowStage {
    Dialling,
    Accepting(oneshot::Sender<TcpStream>),
    Open,
    /// The guest has closed its socket, but the kernel may still have packets to exchange.
    Closing,
}

impl TcpFlows {
    pub fn start(device: Arc<Device>, uplink: Uplink) -> io::Result<Arc<Self>> {
        // The kernel picks the ports, so that none is taken from a server.
        let mut listeners = vec![ports::bind((OWN_V4, 0).into())?];
        listeners.extend(ports::bind((OWN_V6, 0).into()));
        let (by_key, keys) = Default::default();
        let flows = Arc::new(Self {
            device,
            uplink,
            listeners: listeners.iter().map(TcpListener::local_addr).collect::<Result<_, _>>()?,
            held: Arc::new(Semaphore::new(MAX_HELD)),
            table: Mutex::new(FlowTable { by_key, keys, last_key: 0, last_sweep: Instant::now() }),
        });
        for listener in listeners {
            tokio::spawn(flows.clone().accept(listener));
        }
        Ok(flows)
    }

    pub fn handle(self: &Arc<Self>, mut packet: IpPacket, segment: Segment) {
        let (flow, mut table) = (packet.flow, self.table.lock().unwrap());
        let onward = if self.listeners.contains(&flow.from) {
            table.current(flow.to.port()).map(|known| known.flow.reversed())
        } else if let Some((key, known)) = table.of_segment(flow, segment) {
            known.last_packet = Instant::now();
            match known.stage {
                FlowStage::Dialling => return,
                // The program gave up while the host dialled.
                FlowStage::Accepting(_) if segment.resets() => known.stage = FlowStage::Open,
                _ => {}
            }
            self.towards_listener(flow, key)
        } else if segment.opens() {
            if let Ok(held) = self.held.clone().try_acquire_owned() {
                let key = table.add(flow, segment);
                tokio::spawn(self.clone().carry(key, flow, segment, packet.bytes.to_vec(), held));
            }
            return;
        } else {
            None
        };
        match onward {
            Some(onward) => {
                packet.redirect(onward);
                self.device.send_segment(packet);
            }
            None if segment.resets() => {}
            None => self.device.send(&packets::reset(flow, segment)),
        }
    }

    fn towards_listener(&self, flow: Flow, key: u16) -> Option<Flow> {
        let to = *self.listeners.iter().find(|at| at.is_ipv4() == flow.to.is_ipv4())?;
        Some(Flow { from: (peer_of(to), key).into(), to })
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            let (socket, from) = accept_patiently(|| listener.accept()).await;
            if from.ip() == peer_of(from)
                && let Some(known) = self.table.lock().unwrap().current(from.port())
                && matches!(known.stage, FlowStage::Accepting(_))
                && let FlowStage::Accepting(task) =
                    std::mem::replace(&mut known.stage, FlowStage::Open)
            {
                task.send(socket).ok();
            }
        }
    }

    /// One connection, from its first packet to its end.
    async fn carry(
        self: Arc<Self>,
        key: u16,
        flow: Flow,
        first: Segment,
        first_packet: Vec<u8>,
        _held: OwnedSemaphorePermit,
    ) {
        let connect = async {
            let (stream, place) = self.dial(flow.to).await?;
            Some((stream, self.release(key, first_packet)?.await.ok()?, place))
        };
        match timeout(KERNEL_PATIENCE, connect).await {
            Ok(Some((stream, mut socket, _place))) => {
                socket.set_nodelay(true).ok();
                if !join(stream, &mut socket).await {
                    // A reset, so that a transfer that broke off does not look complete.
                    rustix::net::sockopt::set_socket_linger(&socket, Some(Duration::ZERO)).ok();
                }
            }
            _ => self.device.send(&packets::reset(flow, first)),
        }
        if let Some(known) = self.table.lock().unwrap().by_key.get_mut(&key) {
            (known.stage, known.last_packet) = (FlowStage::Closing, Instant::now());
        }
    }

    async fn dial(&self, to: SocketAddr) -> Option<(Stream, OwnedSemaphorePermit)> {
        let (mut stream, place) = self.uplink.open(&Channel::Tcp(to)).await.ok()?;
        let is_connected: bool = packet::receive(&mut stream, TRUSTED_LIMIT).await.ok()?;
        is_connected.then_some((stream, place))
    }

    /// Sends the first packet on. The listener's end of the connection then arrives.
    fn release(&self, key: u16, mut first_packet: Vec<u8>) -> Option<oneshot::Receiver<TcpStream>> {
        let mut packet = IpPacket::parse(&mut first_packet)?;
        let (sender, accepted) = oneshot::channel();
        self.table.lock().unwrap().current(key)?.stage = FlowStage::Accepting(sender);
        packet.redirect(self.towards_listener(packet.flow, key)?);
        self.device.send_segment(packet);
        Some(accepted)
    }
}

impl FlowTable {
    /// `None` also if a later connection has the same ends.
    fn current(&mut self, key: u16) -> Option<&mut TcpFlow> {
        let known = self.by_key.get_mut(&key)?;
        (self.keys.get(&known.flow) == Some(&key)).then_some(known)
    }

    /// `None` if the segment belongs to no connection yet.
    fn of_segment(&mut self, flow: Flow, segment: Segment) -> Option<(u16, &mut TcpFlow)> {
        let key = *self.keys.get(&flow)?;
        let known = self.by_key.get_mut(&key)?;
        let is_repeat = segment.sequence == known.first_sequence && !known.is_closing();
        (is_repeat || !segment.opens()).then_some((key, known))
    }

    /// Keys go round, so that one is long out of use before it is given again.
    fn add(&mut self, flow: Flow, first: Segment) -> u16 {
        if self.last_sweep.elapsed() > SWEEP_INTERVAL {
            self.last_sweep = Instant::now();
            self.by_key
                .retain(|_, it| !it.is_closing() || it.last_packet.elapsed() < KERNEL_PATIENCE);
            self.keys.retain(|_, key| self.by_key.contains_key(key));
        }
        // This ends, since far fewer connections are held than there are keys.
        loop {
            self.last_key = self.last_key.checked_add(1).unwrap_or(1);
            if self.by_key.get(&self.last_key).is_none_or(TcpFlow::is_closing) {
                break;
            }
        }
        let key = self.last_key;
        if let Some(old) = self.current(key).map(|old| old.flow) {
            self.keys.remove(&old);
        }
        let (stage, last_packet) = (FlowStage::Dialling, Instant::now());
        self.by_key
            .insert(key, TcpFlow { flow, first_sequence: first.sequence, stage, last_packet });
        self.keys.insert(flow, key);
        key
    }
}

impl TcpFlow {
    fn is_closing(&self) -> bool {
        matches!(self.stage, FlowStage::Closing)
    }
}

fn peer_of(address: SocketAddr) -> IpAddr {
    if address.is_ipv4() { PEER_V4.into() } else { PEER_V6.into() }
}
