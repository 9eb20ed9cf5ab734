use std::path::Path;
use std::time::Duration;

use super::values::Memory;
use super::*;

fn layered(files: &[&str]) -> crate::error::Result<Layers> {
    let mut layers = Layers::default();
    for (index, text) in files.iter().enumerate() {
        layers.add_file(text, format!("{index}.toml").into())?;
    }
    Ok(layers)
}

fn set(text: &str, name: &str, typed: &str) -> String {
    let (key, _) = keys::find(name).unwrap();
    edit::changed(text, Path::new("p"), key, |_| Some(key.value_from(typed))).unwrap()
}

#[test]
fn every_default_parses() {
    let layers = Layers::default();
    for key in KEYS.iter() {
        assert_eq!(layers.get(key).is_some(), !key.default.is_empty(), "{}", key.name);
    }
    assert_eq!(layers.settings().unwrap().network.mode, NetworkMode::Audit);
}

#[test]
fn rules_add_up_tables_merge_and_the_rest_is_replaced() {
    let layers = layered(&[
        "auth='env'\nnetwork.deny=['a.test']\ncontainer={env={A='1',B='1'},pass_env=['X']}",
        "auth='login'\nnetwork.deny=['b.test']\ncontainer={env={B='2'},pass_env=['Y']}",
    ])
    .unwrap();
    let settings = layers.settings().unwrap();
    assert_eq!(settings.auth, Auth::Login);
    assert_eq!(settings.network.deny.len(), 2);
    assert_eq!(settings.container.env.into_values().collect::<Vec<_>>(), ["1", "2", "false"]);
    assert_eq!(settings.container.pass_env, [VariableName("Y".into())]);
    assert_eq!(layers.source("auth"), "1.toml");
    assert_eq!(layers.source("network.deny"), "0.toml, 1.toml");
}

#[test]
fn a_wrong_key_shows_its_line_and_the_nearest_key() {
    for (text, line, nearest) in [
        ("\n[network]\nalow = []", "0.toml:3", "network.allow"),
        ("[netwrk]\nmode = 'open'", "0.toml:2", "network.mode"),
        ("[container]\nauth = 'env'", "0.toml:2", "'auth'"),
    ] {
        let error = layered(&[text]).err().unwrap();
        assert!(error.message.starts_with(line), "{error}");
        assert!(error.spelt_hints()[0].contains(nearest), "{:?}", error.hints);
    }
}

#[test]
fn wrong_values_are_refused() {
    for text in [
        "network.mode = 'closed'",
        "network.allow = ['https://a.test']",
        "network.allow = ['*']",
        "container.mounts = ['data:/data']",
        "container.memory = '8'",
        "container.cpus = 0",
        "host.share = ['.credentials.json']",
        "host.ports = [70000]",
        "workspace.private = ['../x']",
        "standby = '-1s'",
        "network = 1",
    ] {
        assert!(layered(&[text]).is_err(), "{text}");
    }
}

#[test]
fn values_read_as_people_write_them() {
    let text = "standby='1h 30m'\nclaude.timeout=90\ncontainer={memory='1.5GiB',cpus=2}\nhost.ports='auto'";
    let settings = layered(&[text]).unwrap().settings().unwrap();
    assert_eq!(settings.standby.0, Duration::from_secs(5400));
    assert_eq!(settings.claude.timeout.0, Duration::from_secs(90));
    assert_eq!(settings.container.memory, Some(Memory(3 << 29)));
    assert_eq!(settings.container.cpus, Some(2.0));
    assert_eq!(settings.host.ports.0, [PortSpec::Auto]);
}

#[test]
fn setting_a_key_keeps_comments() {
    let text =
        "# top\n[network]\n# why\nmode = \"open\" # note\nallow = [\n  # one\n  \"a.test\",\n]\n";
    let changed = set(&set(text, "network.mode", "audit"), "network.allow", "a.test,b.test");
    assert_eq!(
        changed,
        "# top\n[network]\n# why\nmode = \"audit\" # note\nallow = [\n  # one\n  \"a.test\", \"b.test\",\n]\n"
    );
}

#[test]
fn a_comment_in_config_env_is_no_part_of_the_value() {
    for (line, value) in [
        ("A=opus  # checked", "opus"),
        ("export A = opus\t#it's = checked", "opus"),
        ("A='a # b' # c", "a # b"),
        (r#"A="say 'a'" # "c""#, "say 'a'"),
        ("A=a#b", "a#b"),
        ("A= # nothing", ""),
        (r#"A={"a": "b # c"} # d"#, r#"{"a": "b # c"}"#),
        ("A=opus\n# A=haiku", "opus"),
    ] {
        assert_eq!(file::parse_env(line)["A"], value, "{line}");
    }
}
