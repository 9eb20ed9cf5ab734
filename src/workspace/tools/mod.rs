//! The versions of tools that a project's files ask for.

mod version;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub use version::VersionWish;

use crate::files::Untrusted;
use crate::{json, text};

/// Above any real manifest.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Each tool's name for mise, and a script that prints the versions which a session has of it.
const TOOLS: &[(&str, &str)] = &[
    ("bun", "bun --version"),
    ("deno", "deno --version"),
    ("go", "go version"),
    ("java", "java --version"),
    ("node", "node --version"),
    ("python", "python3 --version; uv python find --show-version"),
    ("ruby", "ruby --version"),
    ("rust", "rustc --version"),
];

/// How to read a file. The earlier of two that name one tool is the one that counts.
const FILES: &[(&str, Format)] = &[
    ("mise.toml", Format::Mise),
    (".mise.toml", Format::Mise),
    (".tool-versions", Format::ToolVersions),
    (".bun-version", Format::Alone("bun")),
    (".deno-version", Format::Alone("deno")),
    (".go-version", Format::Alone("go")),
    (".java-version", Format::Alone("java")),
    (".nvmrc", Format::Alone("node")),
    (".node-version", Format::Alone("node")),
    (".python-version", Format::Alone("python")),
    (".ruby-version", Format::Alone("ruby")),
    ("rust-toolchain.toml", Format::Toml("rust", ["toolchain", "channel"], "")),
    ("go.mod", Format::GoModule),
    ("package.json", Format::NodePackage),
    ("pyproject.toml", Format::Toml("python", ["project", "requires-python"], "")),
    ("Cargo.toml", Format::Toml("rust", ["package", "rust-version"], ">=")),
];

#[derive(Clone, Copy)]
enum Format {
    /// Its first word is this tool's version.
    Alone(&'static str),
    ToolVersions,
    Mise,
    /// The tool, the table and key with its version, and the comparison that goes before that.
    Toml(&'static str, [&'static str; 2], &'static str),
    GoModule,
    NodePackage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WantedTool {
    pub name: String,
    pub version: VersionWish,
    pub file: String,
}

impl WantedTool {
    /// A script that prints the versions that are there, each on a line of its own.
    pub fn probe(&self) -> &'static str {
        TOOLS.iter().find(|(name, _)| *name == self.name).map_or("", |(_, probe)| probe)
    }

    /// It works in the default image, and lasts in the project's home folder.
    pub fn install_command(&self) -> String {
        match self.version.for_install() {
            Some(version) => format!("mise use -g {}@{version}", self.name),
            None => format!("mise use -g {}", self.name),
        }
    }
}

impl std::fmt::Display for WantedTool {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {} ({})", self.name, self.version, self.file)
    }
}

/// From the folder where the session starts up to the top. A file that cannot be read asks for nothing.
pub fn find(root: &Path, subfolder: &Path, is_hidden: &dyn Fn(&Path) -> bool) -> Vec<WantedTool> {
    let mut wanted: Vec<WantedTool> = Vec::new();
    let Ok(top) = Untrusted::open(root) else { return wanted };
    for path in subfolder.ancestors() {
        let Some(folder) = top.below(path) else { continue };
        for (file, format) in FILES.iter().filter(|(file, _)| !is_hidden(&path.join(file))) {
            let Ok(Some(bytes)) = folder.read(file, MAX_FILE_BYTES) else { continue };
            for (name, version) in format.read(&text::decode(&bytes)).unwrap_or_default() {
                let name = usual_name(&name);
                if TOOLS.iter().any(|(known, _)| *known == name)
                    && wanted.iter().all(|earlier| earlier.name != name)
                    && let Some(version) = VersionWish::parse(&version)
                {
                    wanted.push(WantedTool { name: name.into(), version, file: (*file).into() });
                }
            }
        }
    }
    wanted
}

/// asdf has other names for two of them.
fn usual_name(name: &str) -> &str {
    match name {
        "nodejs" => "node",
        "golang" => "go",
        other => other,
    }
}

impl Format {
    /// Each tool's name, and its version as it is written.
    fn read(self, text: &str) -> Option<Vec<(String, String)>> {
        let mut lines = text.lines().map(|line| {
            Vec::from_iter(line.split('#').next().unwrap_or_default().split_whitespace())
        });
        let one = |name: &str, version: String| Some(vec![(name.into(), version)]);
        match self {
            Self::Alone(name) => one(name, lines.flatten().next()?.into()),
            Self::ToolVersions => {
                let entry = |words: Vec<&str>| {
                    Some((words.first()?.to_string(), words.get(1)?.to_string()))
                };
                Some(lines.filter_map(entry).collect())
            }
            Self::GoModule => {
                let line = lines.find(|words| words.first() == Some(&"go"))?;
                one("go", format!(">={}", line.get(1)?))
            }
            Self::NodePackage => {
                let parts = json::parse_parts(text.as_bytes(), &[&["engines", "node"]]).ok()?;
                one("node", parts["engines"]["node"].as_str()?.into())
            }
            Self::Toml(name, [table, key], comparison) => {
                let whole: toml::Table = text.parse().ok()?;
                one(name, format!("{comparison}{}", whole.get(table)?.get(key)?.as_str()?))
            }
            Self::Mise => {
                let whole: toml::Table = text.parse().ok()?;
                let entry = |(name, value): (&String, &toml::Value)| {
                    let first = value.get(0).unwrap_or(value);
                    Some((name.clone(), first.get("version").unwrap_or(first).as_str()?.into()))
                };
                Some(whole.get("tools")?.as_table()?.iter().filter_map(entry).collect())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(files: &[(&str, &str)]) -> String {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("web")).unwrap();
        for (name, text) in files {
            let saved = format!("\u{feff}\n{text}\n").replace('\n', "\r\n");
            std::fs::write(root.path().join(name), saved).unwrap();
        }
        Vec::from_iter(
            find(root.path(), "web".as_ref(), &|_| false).iter().map(ToString::to_string),
        )
        .join(", ")
    }

    #[test]
    fn each_kind_of_file_is_read_as_people_save_it() {
        for (file, text, wanted) in [
            (".nvmrc", "# ours\nv22.3 # why", "node 22.3"),
            (".ruby-version", "ruby-3.3.1", "ruby 3.3.1"),
            (".tool-versions", "terraform 1\ngolang 1.24.1 1.23", "go 1.24.1"),
            ("mise.toml", "[tools]\npython = [{ version = '3.12' }]", "python 3.12"),
            ("rust-toolchain.toml", "[toolchain]\nchannel = 'stable'", "rust stable"),
            ("go.mod", "module a\n\ngo 1.24 // why", "go >=1.24"),
            ("package.json", r#"{"engines": {"node": "^20 || >=22"}}"#, "node ^20 || >=22"),
            ("pyproject.toml", "[project]\nrequires-python = '>=3.9,<3.12'", "python >=3.9,<3.12"),
            ("Cargo.toml", "[package]\nrust-version = '1.89'", "rust >=1.89"),
        ] {
            assert_eq!(found(&[(file, text)]), format!("{wanted} ({file})"));
        }
    }

    #[test]
    fn the_nearest_file_counts_and_no_other_text_gets_through() {
        assert_eq!(
            found(&[(".nvmrc", "20"), ("web/.node-version", "22")]),
            "node 22 (.node-version)"
        );
        let unusable =
            [(".nvmrc", "22;reboot"), ("mise.toml", "[tools"), (".python-version", "my-env")];
        assert_eq!(found(&unusable), "");
    }
}
