//! What the Agent SDKs and editors do when they start Claude.

use std::collections::BTreeMap;
use std::path::Path;

use super::command_line::{COMMANDS, SKIP, names};
use crate::error::{Context, Result};
use crate::files::Untrusted;
use crate::host::Host;
use crate::json;

/// With this option, the arguments are a JSON list in the variable.
const PACKED: (&str, &str) = ("--args-from-env", "CLAUDE_CODE_ARGS_FROM_ENV");
const MAX_SETTINGS_BYTES: u64 = 4 << 20;

/// What the SDKs and the ACP adapter set for Claude. None of these is a credential.
pub fn variables(host: &Host) -> BTreeMap<String, String> {
    const NAMES: &[&str] = &[
        "CLAUDE_AGENT_SDK_CLIENT_APP",
        "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS",
        "CLAUDE_AGENT_SDK_MCP_NO_PREFIX",
        "CLAUDE_AGENT_SDK_VERSION",
        "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS",
        "CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_QUESTION_PREVIEW_FORMAT",
        "CLAUDE_CODE_SDK_HAS_HOST_AUTH_REFRESH",
        "CLAUDE_CODE_SDK_HAS_OAUTH_REFRESH",
        "CLAUDE_CODE_SDK_READS_SESSION_STATE",
        "CLAUDE_CODE_SDK_READS_STARTUP_MARKS",
        "TRACEPARENT",
        "TRACESTATE",
    ];
    NAMES.iter().filter_map(|name| Some((name.to_string(), host.var(name)?.into()))).collect()
}

/// Claude's own arguments, from those that a wrapper is given.
pub fn arguments(mut given: Vec<String>, host: &Host) -> Result<Vec<String>> {
    // VS Code puts the program that it would have run first, which was once `node cli.js`.
    let program = match given.as_slice() {
        [node, script, ..] if node.ends_with("node") && is_bundled_program(script) => 2,
        [program, ..] if is_bundled_program(program) => 1,
        _ => 0,
    };
    given.drain(..program);
    match host.var(PACKED.1) {
        Some(packed) if given == [PACKED.0] => serde_json::from_str(packed).context(PACKED.1),
        _ => Ok(given),
    }
}

/// A prompt such as `/review src/claude` is none.
fn is_bundled_program(word: &str) -> bool {
    let path = Path::new(word);
    path.is_absolute()
        && path.iter().count() > 2
        && ["claude", "claude.exe", "cli.js"].iter().any(|name| path.ends_with(name))
        && (!word.contains(char::is_whitespace) || path.is_file())
}

/// Whether it starts no conversation, and so can do without a project.
pub fn is_errand(words: &[String]) -> bool {
    let others = ["--version", "-v", "--help", "-h"];
    words.first().is_some_and(|word| COMMANDS.iter().chain(&others).any(|known| known == word))
}

/// Whether the caller waits for permission questions that the profile's settings would skip, as
/// those of every profile that the Bash clause made do.
pub fn would_skip_questions(words: &[String], claude_dir: &Path) -> bool {
    let skips = || {
        let bytes = Untrusted::open(claude_dir).ok()?.read("settings.json", MAX_SETTINGS_BYTES);
        let settings = json::parse_parts(&bytes.ok()??, &[&["permissions", "defaultMode"]]).ok()?;
        Some(settings["permissions"]["defaultMode"] == "bypassPermissions")
    };
    let named = names(words);
    named.contains(&"--permission-prompt-tool")
        && !named.iter().any(|name| ["--permission-mode", SKIP].contains(name))
        && skips() == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> Vec<String> {
        shell_words::split(line).unwrap()
    }

    #[test]
    fn only_a_bundled_program_is_dropped() {
        let mut host = Host::default();
        host.variables.insert(PACKED.1.into(), r#"["-p", ""]"#.into());
        for (given, wanted) in [
            ("/extension/native-binary/claude plugin list", "plugin list"),
            ("/usr/bin/node /extension/cli.js --debug ''", "--debug ''"),
            ("--args-from-env", "-p ''"),
            ("/claude", "/claude"),
            ("'/review src/claude'", "'/review src/claude'"),
            ("-p /usr/bin/claude", "-p /usr/bin/claude"),
        ] {
            assert_eq!(arguments(split(given), &host).unwrap(), split(wanted));
        }
    }

    #[test]
    fn a_profile_that_skips_permissions_matters_only_to_a_caller_who_names_no_mode() {
        let folder = tempfile::tempdir().unwrap();
        let skips = |line| would_skip_questions(&split(line), folder.path());
        assert!(!skips("--permission-prompt-tool=stdio"));
        let settings = r#"{"permissions":{"defaultMode":"bypassPermissions"}}"#;
        std::fs::write(folder.path().join("settings.json"), settings).unwrap();
        assert!(skips("--permission-prompt-tool=stdio"));
        assert!(!skips("--permission-prompt-tool stdio --permission-mode plan") && !skips("-p hi"));
    }
}
