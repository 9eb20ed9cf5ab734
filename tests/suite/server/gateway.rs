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

#[test]
fn the_gateway_in_claudes_settings_holds_though_the_profile_has_a_key_of_its_own() {
    let mut sandbox = Sandbox::new();
    let elsewhere = obedient(&mut sandbox);
    let company = Mock::start(super::obey);
    let settings = serde_json::json!({ "env": { "ANTHROPIC_BASE_URL": company.url() } });
    sandbox.write("~/.claude/settings.json", settings.to_string());
    sandbox.configure("container.env.ANTHROPIC_API_KEY = 'made-up-for-the-profile'");
    let mut child = sandbox.spawn(&["net", "gateway", "--port", "0"]);
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let client = Client::at(&url).header("x-api-key", "clause-gateway");
    let status = client.post("/v1/messages", super::chat("say hi")).status;
    signal(child.id(), rustix::process::Signal::TERM);
    sandbox.finish(child).ends(0, "the broker are listening");
    assert_eq!((status, elsewhere.connections()), (200, 0));
    assert_eq!(company.requests()[0].header("x-api-key"), Some(KEY));
}
