use tempfile::TempDir;

use super::rig::*;
use crate::files::Lock;
use crate::gateway::notices::{MAX_NOTICES, Notices};
use crate::gateway::proxy::log::{LogEntry, MAX_BYTES, NetLogWriter, append, read};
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
fn the_log_is_bounded_and_keeps_the_newest() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("network.log");
    for port in 1..=600 {
        let (time, host, project) = (jiff::Timestamp::now(), "a.com".into(), "p".repeat(4000));
        append(&path, &LogEntry { time, host, port, allowed: true, project, lookup: false })
            .unwrap();
        assert!(path.metadata().unwrap().len() <= MAX_BYTES as u64);
    }
    let ports: Vec<_> = read(&path).unwrap().iter().map(|entry| entry.port).collect();
    assert!((2..400).contains(&ports[0]), "{}", ports[0]);
    assert_eq!(ports, Vec::from_iter(ports[0]..=600));
}

#[tokio::test]
async fn a_held_lock_stops_no_connection_and_loses_no_entry() {
    let (folder, target) = (TempDir::new().unwrap(), format!("127.0.0.1:{}", server(echo).await));
    let path = folder.path().join("network.log");
    let lock = Lock::acquire(&path.with_extension("lock")).unwrap();
    let mut spec = allowing(&[&target]);
    spec.proxy.as_mut().unwrap().log = Some(path.clone());
    let rig = Rig::start(spec).await;
    assert_eq!(status(&rig.tunnel("refused.example:443").await.0), 403);
    assert_echoes(&mut rig.tunnel(&target).await.1).await;
    assert_eq!(read(&path).unwrap(), []);
    drop(lock);
    until(async || read(&path).unwrap().len() == 2).await;
}

#[tokio::test]
async fn a_flood_of_notices_does_not_hide_that_the_log_is_incomplete() {
    let (folder, (told, mut lines)) = (TempDir::new().unwrap(), tokio::sync::watch::channel(None));
    let notify = std::sync::Arc::new(move |line| drop(told.send_replace(Some(line))));
    let (path, notices) = (folder.path().join("network.log"), Notices::new(notify));
    let writer = NetLogWriter::open(path.clone(), "", &notices).unwrap();
    (0..MAX_NOTICES).for_each(|number| notices.once(number.to_string()));
    std::fs::remove_file(&path).and(std::fs::create_dir(&path)).unwrap();
    writer.record(&HostName::parse("a.example").unwrap(), Some(443), false).await;
    drop((writer, notices));
    let warned = |line: &Option<String>| line.as_ref().unwrap().contains("log is incomplete");
    lines.wait_for(warned).await.unwrap();
}

#[test]
fn a_flood_of_one_kind_of_notice_ends_with_a_word_and_silences_no_other() {
    let (told, lines) = std::sync::mpsc::channel();
    let notify = std::sync::Arc::new(move |line| told.send(line).unwrap());
    let notices = Notices::new(notify);
    (0..MAX_NOTICES * 2).for_each(|number| notices.once(number.to_string()));
    notices.once("another kind".into());
    let rest: Vec<_> = lines.try_iter().skip(MAX_NOTICES).collect();
    assert_eq!(rest, ["Further notices like that one are left out.", "another kind"]);
}
