use tempfile::TempDir;

use crate::gateway::log::{MAX_BYTES, Writer, read};
use crate::home::settings::HostName;

#[test]
fn repeats_fold_into_the_latest_and_damage_is_passed_over() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("network.log");
    assert_eq!(read(&path).unwrap(), []);
    let line = |day, host| {
        format!(
            r#"{{"time":"2026-01-0{day}T00:00:00Z","host":"{host}","port":8443,"allowed":false,"project":"/p"}}"#
        )
    };
    let lines =
        [line(1, "a.com"), line(2, "b.com"), "{\"ti".into(), line(3, "a.com"), line(4, "a b")];
    std::fs::write(&path, format!("\u{feff}{}", lines.join("\r\n\r\n"))).unwrap();
    let entries = read(&path).unwrap();
    let entries: Vec<_> =
        entries.iter().map(|entry| format!("{} {}", entry.time, entry.rule())).collect();
    assert_eq!(entries, ["2026-01-02T00:00:00Z b.com:8443", "2026-01-03T00:00:00Z a.com:8443"]);
}

#[test]
fn two_sessions_share_a_bounded_log_that_keeps_the_newest() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("network.log");
    let writers = ["a", "b"].map(|name| Writer::open(path.clone(), &name.repeat(4000)).unwrap());
    for port in 1..=600 {
        let host = HostName::parse("example.com").unwrap();
        writers[usize::from(port % 2)].record(&host, port, true).unwrap();
        assert!(path.metadata().unwrap().len() <= MAX_BYTES as u64);
    }
    let ports: Vec<_> = read(&path).unwrap().iter().map(|entry| entry.port).collect();
    assert!((2..400).contains(&ports[0]), "{}", ports[0]);
    assert_eq!(ports, Vec::from_iter(ports[0]..=600));
}
