//! Finds the paths that a script may load or a prompt may include. Pure. Most guesses name no
//! file, and so come to nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::claude::pattern;

const SCRIPT_ENDINGS: &str = "bash cjs js mjs pl py rb sh ts zsh";
const MAX_PATH_CHARACTERS: usize = 400;

/// The ways to write Claude's folder, the home folder and the folder above a script's, each with
/// the plain one. Pieces such as `'..', 'lib'` are joined before these apply.
static SPELLINGS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
    let call = r"(?:os\.)?homedir\(\)|process\.env\.HOME|(?:pathlib\.)?Path\.home\(\)";
    let home = format!("HOME|{call}");
    [
        (pattern(r#"\$(?:CLAUDE_CONFIG_DIR|\{CLAUDE_CONFIG_DIR\})"?/"#), "~/.claude/"),
        (pattern(&format!(r#"(?:\$\{{?(?:{home})\}}?"?|{call})/"#)), "~/"),
        (pattern(r#"/\.claude\}?"?/"#), "/.claude/"),
        (
            pattern(r"(?:\.parent\.parent|\.parents\[1\]|dirname\([a-z.]*dirname\([^,/\n]*\))/"),
            " ../",
        ),
    ]
});
static JOINT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"["']? *[,/] *["']"#));
/// Where a path begins: at a root, at dots, or after something that may give a script's folder.
static START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:^|[^A-Za-z0-9_./~)}])(?<whole>~?/|(?:\.\.?/)+)",
        r#"|(?:[)}]|\$[A-Za-z_]+|__dirname|\.parent)"?/(?<beside>(?:\.\.?/)*)"#,
    ))
});
static INCLUDE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[^A-Za-z0-9_])@"));
static PYTHON_IMPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^ *(?:from|import) +([A-Za-z_][A-Za-z0-9_.]*)"));
static PACKAGE_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:require\(|import\(|from |import )["']((?:@[a-z0-9_.-]+/)?[a-z][a-z0-9_.-]*)["'/]"#,
    )
});

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    /// Absolute, below `~`, or relative to the file that has it.
    pub path: PathBuf,
    pub kind: ReferenceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReferenceKind {
    /// `@PATH`, which Claude reads.
    Include,
    Mention,
    /// Node looks for it in each `node_modules` above the script.
    Package,
}

pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|ending| SCRIPT_ENDINGS.split(' ').any(|known| ending == known))
}

pub fn in_script(text: &str) -> BTreeSet<Reference> {
    let mut found = mentions(text);
    found.extend(mentions(&JOINT.replace_all(text, "/")));
    for import in PYTHON_IMPORT.captures_iter(text) {
        let path = import[1].replace('.', "/").into();
        found.insert(Reference { path, kind: ReferenceKind::Mention });
    }
    for import in PACKAGE_IMPORT.captures_iter(text) {
        found.insert(Reference { path: import[1].into(), kind: ReferenceKind::Package });
    }
    found
}

pub fn in_prompt(text: &str) -> BTreeSet<Reference> {
    let mut found = mentions(text);
    let plain = plainly_spelt(text);
    for include in INCLUDE.find_iter(&plain) {
        found.extend(paths_at(&plain[include.end()..], ReferenceKind::Include));
    }
    found
}

fn plainly_spelt(text: &str) -> String {
    let respell = |text: String, (spelling, plain): &(Regex, &str)| {
        spelling.replace_all(&text, *plain).into_owned()
    };
    SPELLINGS.iter().fold(text.into(), respell)
}

fn mentions(text: &str) -> BTreeSet<Reference> {
    let plain = plainly_spelt(text);
    let starts =
        START.captures_iter(&plain).filter_map(|it| it.name("whole").or(it.name("beside")));
    starts.flat_map(|start| paths_at(&plain[start.start()..], ReferenceKind::Mention)).collect()
}

/// The paths that the text may begin with.
fn paths_at(text: &str, kind: ReferenceKind) -> impl Iterator<Item = Reference> + use<> {
    // In quotes, a name may have spaces.
    let is_in_quoted = |character: &char| !['"', '\'', '`', '\n', '\r'].contains(character);
    let quoted: String = text.chars().take(MAX_PATH_CHARACTERS).take_while(is_in_quoted).collect();
    // No path has a NUL, so it can stand in for a space that a backslash escapes.
    let escaped = quoted.replace("\\ ", "\0");
    let bare = escaped.split([' ', '\t', ';', '|', '&', ')', '<', '>', '#']).next();
    let bare = bare.unwrap_or_default().replace('\0', " ");
    let in_sentence = bare.trim_end_matches(['.', ',', ':', '!', '?', '*', ']']).to_owned();
    let paths = [quoted, bare, in_sentence].into_iter().filter(|path| !path.is_empty());
    paths.map(move |path| Reference { path: path.into(), kind })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_load_a_file_is_seen() {
        for (script, wanted) in [
            ("const x = require('../lib/x');", "../lib/x"),
            ("import x from \"../../a b/x.js\"", "../../a b/x.js"),
            ("require(path.join(__dirname, '..', 'lib', 'x.js'))", "../lib/x.js"),
            ("require(`${__dirname}/lib/x.js`)", "lib/x.js"),
            ("require(path.join(os.homedir(), '.claude', 'x.js'))", "~/.claude/x.js"),
            ("source \"$(dirname \"$0\")/../lib/x.sh\"", "../lib/x.sh"),
            (". \"$HERE\"/x.sh; true", "x.sh"),
            (". \"$HOME\"/.claude/x.sh", "~/.claude/x.sh"),
            (". \"$HOME/.claude\"/x.sh", "~/.claude/x.sh"),
            (". ${CLAUDE_CONFIG_DIR:-$HOME/.claude}/x.sh", "~/.claude/x.sh"),
            (". ${CLAUDE_CONFIG_DIR:-~/.claude}/x.sh", "~/.claude/x.sh"),
            (". $CLAUDE_CONFIG_DIR/x.sh", "~/.claude/x.sh"),
            ("A=/home/me/x.sh", "/home/me/x.sh"),
            ("sys.path.insert(0, str(Path(__file__).parent.parent / 'lib'))", "../lib"),
            ("join(os.path.dirname(os.path.dirname(__file__)), 'lib')", "../lib"),
            ("from lib.x import y", "lib/x"),
            ("import { z } from '@scope/zod/v4'", "@scope/zod"),
        ] {
            let found = in_script(script);
            assert!(found.iter().any(|it| it.path == Path::new(wanted)), "{script}: {found:?}");
        }
    }

    #[test]
    fn an_include_ends_before_punctuation_and_an_address_is_none() {
        let found = in_prompt("See @~/a\\ b.md, (@c.md) and @$HOME/d.md. Ask me@e.md @ f.md");
        let includes = |path: &str| {
            found.contains(&Reference { path: path.into(), kind: ReferenceKind::Include })
        };
        assert!(["~/a b.md", "c.md", "~/d.md"].into_iter().all(includes), "{found:?}");
        assert!(!includes("e.md") && !includes("f.md"));
    }
}
