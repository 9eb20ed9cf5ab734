//! `clause net gateway`.

use std::io::{BufRead, BufReader};

use super::client::Client;
use super::obedient;
use crate::harness::{KEY, Sandbox, signal};
use crate::mock::{Mock, Reply};

#[test]
fn one_port_brokers_the_key_and_follows_the_file_of_domains() {
    let mut sandbox = Sandbox::new();
    let api = obedient(&mut sandbox);
    let site = Mock::start(|_| Reply::raw("text/plain", "reached"));
    sandbox.write("domains", "");
    let mut child =
        sandbox.spawn(&["net", "gateway", "--port", "0", "--allowed-domains", "domains"]);
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let client = Client::at(&url);

    let call =
        |key| client.header("x-api-key", key).post("/v1/messages", super::chat("say hi")).status;
    let fetch = || client.get(&format!("{}/page", site.url())).status;
    let mut statuses = vec![call("wrong"), call("clause-gateway"), fetch()];
    sandbox.write("domains", format!("127.0.0.1:{} # ours\n", site.port()));
    statuses.push(fetch());
    signal(child.id(), rustix::process::Signal::TERM);
    sandbox.finish(child).ends(0, "the broker are listening");
    assert_eq!(statuses, [401, 200, 403, 200]);
    assert_eq!(api.requests()[0].header("x-api-key"), Some(KEY));
    assert_eq!((api.requests().len(), site.connections()), (1, 1));
}
