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
    let client = Client::at(&url).as_user(sandbox.user.map(|(uid, _)| uid));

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

    let client = Client::at(&url).as_user(sandbox.user.map(|(uid, _)| uid));
    let client = client.header("x-api-key", "clause-gateway");
    let status = client.post("/v1/messages", super::chat("say hi")).status;
    signal(child.id(), rustix::process::Signal::TERM);
    sandbox.finish(child).ends(0, "the broker are listening");
    assert_eq!((status, elsewhere.connections()), (200, 0));
    assert_eq!(company.requests()[0].header("x-api-key"), Some(KEY));
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn only_a_key_opens_the_broker_to_another_user_or_address() {
    const NOBODY: u32 = 65534;
    let mut sandbox = super::local_sandbox();
    let api = obedient(&mut sandbox);
    let everywhere = ["net", "gateway", "--port", "0", "--bind", "0.0.0.0"];
    sandbox.run(&everywhere).ends(1, "set CLAUSE_GATEWAY_KEY");
    for (variable, sent, expected) in [
        (" ", "clause-gateway", [200, 403]),
        ("invented", "invented", [200, 200]),
        ("invented", "clause-gateway", [401, 401]),
    ] {
        sandbox.set("CLAUSE_GATEWAY_KEY", variable);
        let mut child = sandbox.spawn(&["net", "gateway", "--port", "0"]);
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let client = Client::at(&url).header("x-api-key", sent);
        let call = |uid| client.as_user(Some(uid)).post("/v1/messages", super::chat("say hi"));
        let statuses = [sandbox.user.unwrap().0, NOBODY].map(|uid| call(uid).status);
        signal(child.id(), rustix::process::Signal::TERM);
        sandbox.finish(child).ends(0, "the broker are listening");
        assert_eq!(statuses, expected, "{variable}");
    }
    assert_eq!(api.requests().len(), 3);
}
