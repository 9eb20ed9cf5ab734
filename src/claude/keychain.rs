//! Where Claude Code keeps its login on macOS. Pure.

use ring::digest::{SHA256, digest};
use unicode_normalization::UnicodeNormalization;

use crate::host::Host;

/// The arguments of `security` that print the login. Each of Claude's folders has its own item.
pub fn find_login(host: &Host) -> [String; 6] {
    let mut service = "Claude Code-credentials".to_owned();
    // The first wins even when it is empty, which names the usual item.
    let variables = ["CLAUDE_SECURESTORAGE_CONFIG_DIR", "CLAUDE_CONFIG_DIR"];
    let folder = variables.iter().find_map(|name| host.variables.get(*name));
    if let Some(folder) = folder.filter(|folder| !folder.is_empty()) {
        let hash = digest(&SHA256, folder.nfc().collect::<String>().as_bytes());
        service.push('-');
        service.extend(hash.as_ref()[..4].iter().map(|byte| format!("{byte:02x}")));
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let account = match host.var("USER") {
        Some(name) if name.chars().all(is_plain) => name,
        Some(_) => "claude-code-user",
        None => host.home.file_name().and_then(|name| name.to_str()).unwrap_or_default(),
    };
    ["find-generic-password", "-w", "-a", account, "-s", &service].map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(variables: &[(&str, &str)]) -> String {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        let home = "/Users/home".into();
        find_login(&Host { variables: variables.collect(), home, ..Host::default() })[3..].join(" ")
    }

    #[test]
    fn the_item_is_that_of_the_user_and_of_claudes_folder() {
        let (me, work) = (("USER", "me"), ("CLAUDE_CONFIG_DIR", "/Users/me/.claude-work"));
        assert_eq!(item(&[me]), "me -s Claude Code-credentials");
        assert_eq!(item(&[]), "home -s Claude Code-credentials");
        assert_eq!(item(&[me, work]), "me -s Claude Code-credentials-1e91dd84");
        assert_eq!(item(&[me, work, ("CLAUDE_SECURESTORAGE_CONFIG_DIR", "")]), item(&[me]));
        assert_eq!(item(&[(work.0, "/e\u{301}")]), item(&[(work.0, "/\u{e9}")]));
    }
}
