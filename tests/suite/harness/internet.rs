//! A host and an internet of a test's own, in two network namespaces that nothing can leave.
//!
//! | Name | Address | Is |
//! |---|---|---|
//! | `*.public.test` | 11.0.0.2, 2600:c1::2 | Public, with SRV, TXT and MX records |
//! | `other.test` | 11.0.0.3 | Public, and the name server |
//! | `*.corp.test` | 10.9.0.2, fd09::2 | Private |
//! | Any name not below `test` | 10.9.0.3 | A private front for the internet |
//! | `vpn.test` | 198.18.0.9 | A VPN's stand-in |
//! | `host.test` | 11.0.0.1, 2600:c1::1 | The host, which also has 10.9.0.1 |
//! | `loop.test` | 127.0.0.1 | Loopback |
//! | `mixed.test` | 11.0.0.3, 127.0.0.1 | Both public and loopback |

use std::fs::File;
use std::io::{Read, Write};
use std::net::{IpAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, AsRawFd};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::{scope, spawn};

use rustix::thread::UnshareFlags;

const FAR: [&str; 7] =
    ["11.0.0.2", "11.0.0.3", "10.9.0.2", "10.9.0.3", "198.18.0.9", "2600:c1::2", "fd09::2"];
const NEAR: [&str; 5] = ["11.0.0.1", "10.9.0.1", "198.18.0.1", "2600:c1::1", "fd09::1"];
/// Every machine has a TCP and a UDP echo here, which first says its address.
pub const ECHO_PORT: u16 = 7007;

type Lines = Arc<Mutex<Vec<String>>>;

pub struct Internet {
    namespace: File,
    queries: Lines,
    reached: Lines,
}

impl Internet {
    /// Runs `test` as the host. Every thread and program that it starts is there too.
    pub fn around(test: impl FnOnce(&Self) + Send) {
        let as_host = || {
            let resolver = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&resolver, "nameserver 11.0.0.3\n").unwrap();
            unshare(UnshareFlags::NEWNET | UnshareFlags::NEWNS);
            let path = resolver.path().display();
            shell(&format!(
                "chmod a+r {path}; mount --make-rslave /; mount --bind {path} /etc/resolv.conf"
            ));
            test(&Self::start());
        };
        scope(|threads| threads.spawn(as_host).join())
            .unwrap_or_else(|it| std::panic::resume_unwind(it));
    }

    fn start() -> Self {
        let make = || {
            unshare(UnshareFlags::NEWNET);
            File::open("/proc/thread-self/ns/net").unwrap()
        };
        let namespace = spawn(make).join().unwrap();
        let far = format!("/proc/{}/fd/{}", std::process::id(), namespace.as_raw_fd());
        shell(&format!("ip link add near type veth peer name far netns {far}"));
        let internet = Self { namespace, queries: Lines::default(), reached: Lines::default() };
        give_addresses("near", &NEAR);
        internet.serve_echoes(&[&NEAR[..], &["127.0.0.1"]].concat(), ECHO_PORT);
        internet.out_there(|| {
            give_addresses("far", &FAR);
            internet.serve_echoes(&FAR, ECHO_PORT);
            serve_names(internet.queries.clone());
        });
        internet
    }

    /// Runs `work` in the namespace of the other machines.
    pub fn out_there<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let moved = || {
            rustix::thread::move_into_link_name_space(self.namespace.as_fd(), None).unwrap();
            work()
        };
        scope(|threads| threads.spawn(moved).join().unwrap())
    }

    /// The names that the name server was asked for.
    pub fn queries(&self) -> Vec<String> {
        distinct(&self.queries)
    }

    /// The addresses at which an echo was reached.
    pub fn reached(&self) -> Vec<String> {
        distinct(&self.reached)
    }

    pub fn serve_echoes(&self, addresses: &[&'static str], port: u16) {
        for &address in addresses {
            let (listener, reached) = (listen((address, port)), self.reached.clone());
            spawn(move || {
                for mut client in listener.incoming().flatten() {
                    reached.lock().unwrap().push(address.into());
                    spawn(move || {
                        writeln!(client, "{address}")?;
                        std::io::copy(&mut &client, &mut &client)
                    });
                }
            });
            let (socket, reached) =
                (UdpSocket::bind((address, port)).unwrap(), self.reached.clone());
            spawn(move || {
                let mut datagram = vec![0; 1 << 16];
                while let Ok((length, from)) = socket.recv_from(&mut datagram) {
                    reached.lock().unwrap().push(address.into());
                    socket
                        .send_to(&[address.as_bytes(), b"\n", &datagram[..length]].concat(), from)
                        .ok();
                }
            });
        }
    }
}

/// With a queue long enough for a crowd.
pub fn listen(address: (&str, u16)) -> TcpListener {
    let listener = TcpListener::bind(address).unwrap();
    rustix::net::listen(&listener, 4096).unwrap();
    listener
}

fn distinct(lines: &Lines) -> Vec<String> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(lines.lock().unwrap().clone()))
}

#[allow(unsafe_code)]
fn unshare(namespaces: UnshareFlags) {
    // SAFETY: only the table of descriptors would be unsafe to unshare.
    unsafe { rustix::thread::unshare_unsafe(namespaces) }.unwrap();
}

fn shell(script: &str) {
    assert!(Command::new("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}

fn give_addresses(device: &str, addresses: &[&str]) {
    let mut script = format!("ip link set lo up; ip link set {device} up");
    for address in addresses {
        let prefix = if address.contains(':') { "64 nodad" } else { "24" };
        script += &format!("; ip address add {address}/{prefix} dev {device}");
    }
    shell(&script);
}

fn serve_names(queries: Lines) {
    let (socket, noted) = (UdpSocket::bind("11.0.0.3:53").unwrap(), queries.clone());
    spawn(move || {
        let mut query = [0; 512];
        while let Ok((length, from)) = socket.recv_from(&mut query) {
            socket.send_to(&answer(&query[..length], 512, &noted), from).ok();
        }
    });
    let listener = listen(("11.0.0.3", 53));
    let serve = move |mut client: TcpStream| {
        let mut length = [0; 2];
        client.read_exact(&mut length)?;
        let mut query = vec![0; u16::from_be_bytes(length).into()];
        client.read_exact(&mut query)?;
        let reply = answer(&query, usize::MAX, &queries);
        client.write_all(&[&(reply.len() as u16).to_be_bytes(), &reply[..]].concat())
    };
    spawn(move || listener.incoming().flatten().for_each(|client| drop(serve(client))));
}

fn answer(query: &[u8], limit: usize, queries: &Lines) -> Vec<u8> {
    let (mut labels, mut at) = (Vec::new(), 12);
    while query[at] != 0 {
        labels.push(String::from_utf8_lossy(&query[at + 1..][..query[at].into()]));
        at += 1 + usize::from(query[at]);
    }
    let (name, kind, mut reply) = (labels.join("."), query[at + 2], query[..at + 5].to_vec());
    let records = records_of(&name);
    queries.lock().unwrap().push(name);
    reply[2..4].copy_from_slice(&[0x81, if records.is_empty() { 0x83 } else { 0x80 }]);
    reply[6..12].fill(0);
    for (_, data) in records.iter().filter(|(own, _)| *own == kind) {
        if reply.len() + 12 + data.len() > limit {
            reply[2] |= 2;
            break;
        }
        reply[7] += 1;
        reply.extend([0xc0, 12, 0, kind, 0, 1, 0, 0, 0, 60]);
        reply.extend((data.len() as u16).to_be_bytes().iter().chain(data));
    }
    reply
}

/// Each has its type and its data.
fn records_of(name: &str) -> Vec<(u8, Vec<u8>)> {
    let addresses: &[&str] = match name {
        "other.test" => &["11.0.0.3"],
        "vpn.test" => &["198.18.0.9"],
        "host.test" => &["11.0.0.1", "2600:c1::1"],
        "loop.test" => &["127.0.0.1"],
        "mixed.test" => &["11.0.0.3", "127.0.0.1"],
        _ if name.ends_with(".public.test") => &["11.0.0.2", "2600:c1::2"],
        _ if name.ends_with(".corp.test") => &["10.9.0.2", "fd09::2"],
        _ if name.ends_with(".test") => &[],
        _ => &["10.9.0.3"],
    };
    let record = |address: &&str| match address.parse().unwrap() {
        IpAddr::V4(address) => (1, address.octets().to_vec()),
        IpAddr::V6(address) => (28, address.octets().to_vec()),
    };
    let mut records: Vec<_> = addresses.iter().map(record).collect();
    if name.ends_with(".public.test") {
        let target = b"\x02db\x06public\x04test\0";
        if name.starts_with("_db._tcp.") {
            records.push((33, [&[0, 1, 0, 2, 0x15, 0x38], &target[..]].concat()));
        }
        records.push((15, [&[0, 10], &target[..]].concat()));
        // It is too long for UDP.
        records.push((16, [&[200][..], &[b'x'; 200]].concat().repeat(4)));
    }
    records
}
