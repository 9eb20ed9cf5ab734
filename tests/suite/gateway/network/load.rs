//! More connections, flows and look-ups than a session may have at once.

use std::io::Write;
use std::sync::{Arc, Mutex};

use crate::harness::internet::listen;
use crate::harness::{Internet, on_both_engines, wait_until};

const CROWD: &str = r#"
import os, resource, selectors, socket, time
resource.setrlimit(resource.RLIMIT_NOFILE, (8192, 8192))
waiting, open_now = selectors.DefaultSelector(), []
for _ in range(4196):
    peer = socket.socket()
    peer.setblocking(False)
    peer.connect_ex(("11.0.0.2", 81))
    waiting.register(peer, selectors.EVENT_READ)
def greeted_until(count):
    while len(open_now) < count:
        for key, _ in waiting.select():
            assert key.fileobj.recv(1) == b"!"
            open_now.append(waiting.unregister(key.fileobj).fileobj)
greeted_until(4096)
open("full", "w")
while not os.path.exists("go"): time.sleep(0.05)
for peer in open_now[:100]: peer.close()
greeted_until(4196)

flows = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(700)]
for peer in flows + flows[:1]:
    peer.sendto(b"", ("11.0.0.2", 7007))
    assert peer.recv(99) == b"11.0.0.2\n"
for peer in open_now: peer.close()
print("served")
"#;

on_both_engines! {
    fn past_its_limits_a_session_waits_and_loses_nothing(sandbox) {
        let most = rustix::process::getrlimit(rustix::process::Resource::Nofile).maximum;
        let raised = rustix::process::Rlimit { current: most, maximum: most };
        rustix::process::setrlimit(rustix::process::Resource::Nofile, raised).unwrap();
        Internet::around(|internet| {
            let (listener, clients) = (internet.out_there(|| listen(("11.0.0.2", 81))), Arc::new(Mutex::new(Vec::new())));
            let held = clients.clone();
            std::thread::spawn(move || {
                for mut client in listener.incoming().flatten() {
                    let mut held = held.lock().unwrap();
                    client.write_all(b"!").unwrap();
                    client.shutdown(std::net::Shutdown::Write).unwrap();
                    held.push(client);
                }
            });
            sandbox.write("crowd.py", CROWD);
            let session = sandbox.spawn(&["-n", "-t", "--", "-c", "python3 crowd.py; touch full"]);
            wait_until("the session has all that it may", || sandbox.has("full"));
            let at_once = clients.lock().unwrap().len();
            sandbox.write("go", "");
            let ran = sandbox.finish(session);
            assert_eq!((ran.success().as_str(), at_once), ("served", 4096), "{ran}");
        });
    }
}
