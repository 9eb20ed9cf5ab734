//! Each measure beside its baseline, taken in turn in one run. `benches/run` starts it.

// The tests use more of these than the benchmarks do.
#[allow(unused)]
#[path = "../../tests/suite/server/client.rs"]
mod client;
#[allow(unused)]
#[path = "../../tests/suite/harness/mod.rs"]
mod harness;
#[allow(unused)]
#[path = "../../tests/suite/mock/mod.rs"]
mod mock;

mod docker;
mod git;
mod host;
mod launch;
mod measure;
mod network;
mod sdk;
mod server;
mod streams;
mod task;
mod turns;

use harness::Engine;

fn main() {
    let named: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let wanted = |row: &str| named.is_empty() || named.iter().any(|name| name == row);
    println!("| Measure | clause | Baseline | Ratio | Target |\n|---|---|---|---|---|");
    let on_engines = [
        ("prompt", launch::prompt as fn(Engine)),
        ("version", launch::version),
        ("defaults", launch::defaults),
        ("git", git::copy),
        ("turns", turns::record),
        ("task", task::start),
        ("server", server::first_token),
        ("sdk", sdk::first_message),
        ("download", streams::download),
        ("secret", streams::download_with_secret),
        ("output", streams::output),
        ("echo", streams::echo),
        ("memory", streams::memory),
        ("install", network::install),
        ("busy", network::busy_memory),
        ("docker", docker::own_engine),
    ];
    for (_, row) in on_engines.into_iter().filter(|(name, _)| wanted(name)) {
        [Engine::Docker, Engine::Podman].into_iter().for_each(row);
    }
    let on_host = [("list", host::list as fn()), ("checkpoint", host::checkpoint)];
    on_host.into_iter().filter(|(name, _)| wanted(name)).for_each(|(_, row)| row());
}
