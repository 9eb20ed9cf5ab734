//! What an image holds. A shell in it is asked once, with no network and no mount.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::{ContainerSpec, Engine, Image};
use crate::error::{Context, Result};
use crate::files;
use crate::home::Setup;

const MAX_REPORT_BYTES: u64 = 1 << 20;

/// `$1` is a user's name or uid, and `$2` the flags that make their shell read its start-up files.
const SURVEY: &str = r#"
echo "machine $(uname -m)"
for file in /lib/ld-musl-*.so.1; do [ -e "$file" ] && echo libc musl; done
for file in /lib/*-linux-gnu/libc.so.6 /lib64/libc.so.6 /usr/lib64/libc.so.6 /usr/lib/libc.so.6; do
    [ -e "$file" ] && echo libc glibc
done
for name in bash claude npm sudo zsh; do command -v $name >/dev/null && echo "program $name"; done
[ -n "$1" ] && while IFS=: read -r name _ uid _ _ home shell; do
    [ "$1" = "$name" ] || [ "$1" = "$uid" ] || continue
    echo "user $name:$uid:$(id -G "$name"):$home"
    command -v timeout >/dev/null && limit='timeout -s KILL 30'
    [ -z "$2" ] || HOME=$home $limit "$shell" "$2" 'printf "\npath %s\n" "$PATH"' </dev/null
    break
done </etc/passwd
echo end
"#;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// As Claude Code's packages spell it, such as `linux-x64-musl`. `None` if it has none for it.
    pub platform: Option<String>,
    /// Those on its PATH, of the few that clause cares about.
    pub programs: Vec<String>,
    pub user: Option<User>,
    /// As that user's shell sets it.
    pub shell_path: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub uid: u32,
    pub groups: Vec<u32>,
    pub home: PathBuf,
}

/// What to ask beside the image's programs.
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub user: String,
    pub shell_flags: &'static str,
}

impl Contents {
    pub fn has(&self, program: &str) -> bool {
        self.programs.iter().any(|name| name == program)
    }

    /// From an earlier [`Self::find`].
    pub fn known(setup: &Setup, image: &Image, question: &Question) -> Option<Self> {
        let file = record(setup, image, question);
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    pub async fn find(
        setup: &Setup,
        engine: &Engine,
        image: &Image,
        question: &Question,
    ) -> Result<Self> {
        if let Some(known) = Self::known(setup, image, question) {
            return Ok(known);
        }
        let words = [SURVEY, "sh", &question.user, question.shell_flags];
        let report = run_script(setup, engine, image, &words, MAX_REPORT_BYTES, Vec::new()).await;
        let contents = report.and_then(|report| Self::parse(&String::from_utf8_lossy(&report)));
        let contents = contents.context("cannot look inside the image").map_err(|error| {
            error.hint("it needs `sh`, and must be for this machine's processor")
        })?;
        let file = record(setup, image, question);
        file.parent().map_or(Ok(()), files::create_private_dir)?;
        files::write(&file, serde_json::to_vec(&contents)?)?;
        Ok(contents)
    }

    fn parse(report: &str) -> Result<Self> {
        if !report.ends_with("end\n") {
            return Err(crate::error::Error::new("its shell ended early"));
        }
        let all = |key: &'static str| report.lines().filter_map(move |line| line.strip_prefix(key));
        let machine = all("machine ").next().and_then(|name| match name {
            "x86_64" => Some("x64"),
            "aarch64" | "arm64" => Some("arm64"),
            _ => None,
        });
        // glibc comes last, and wins: Debian can have musl too.
        let libc = all("libc ").next_back().map(|name| if name == "musl" { "-musl" } else { "" });
        let user = |line: &str| {
            let [name, uid, groups, home] = *line.split(':').collect::<Vec<_>>() else {
                return None;
            };
            let groups = groups.split(' ').filter_map(|group| group.parse().ok()).collect();
            Some(User { name: name.into(), uid: uid.parse().ok()?, groups, home: home.into() })
        };
        Ok(Self {
            platform: machine.zip(libc).map(|(machine, libc)| format!("linux-{machine}{libc}")),
            programs: all("program ").map(String::from).collect(),
            user: all("user ").next().and_then(user),
            shell_path: all("path ").next_back().map(String::from),
        })
    }
}

fn record(setup: &Setup, image: &Image, question: &Question) -> PathBuf {
    let hash = blake3::hash(format!("{SURVEY}{}{question:?}", image.id).as_bytes()).to_hex();
    setup.home.run_dir().join("images").join(format!("{}.json", &hash[..24]))
}

/// Those of these programs and absolute paths that the image does not have.
pub async fn lacking(
    setup: &Setup,
    engine: &Engine,
    image: &Image,
    names: &[String],
) -> Result<Vec<String>> {
    const SCRIPT: &str = r#"for name; do
        [ -e "$name" ] && [ -z "${name##/*}" ] || command -v "$name" >/dev/null || printf '%s\n' "$name"
    done"#;
    let words: Vec<_> = [SCRIPT, "sh"].into_iter().chain(names.iter().map(|it| &**it)).collect();
    let report = run_script(setup, engine, image, &words, MAX_REPORT_BYTES, Vec::new()).await?;
    Ok(String::from_utf8_lossy(&report).lines().map(String::from).collect())
}

/// `words` follow `sh -c`.
pub(super) async fn run_script<W: Write + Send + 'static>(
    setup: &Setup,
    engine: &Engine,
    image: &Image,
    words: &[&str],
    limit: u64,
    sink: W,
) -> Result<W> {
    let main = [&["sh", "-c"], words].concat();
    let bare = ContainerSpec::bare(setup.profile.name.to_string(), &image.id, &main);
    let spec =
        ContainerSpec { confined: true, runtime: setup.settings.container.runtime.clone(), ..bare };
    engine.copy_output(&spec, limit, sink).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_gives_the_platform_and_the_user() {
        let platform = |lines: &str| Contents::parse(&format!("{lines}\nend\n")).unwrap().platform;
        assert_eq!(platform("machine aarch64\nlibc musl").unwrap(), "linux-arm64-musl");
        assert_eq!(platform("machine x86_64\nlibc musl\nlibc glibc").unwrap(), "linux-x64");
        assert_eq!(platform("machine x86_64"), None);
        assert_eq!(platform("machine riscv64\nlibc glibc"), None);
        assert!(Contents::parse("machine x86_64\n").is_err());

        let report = "user dev:1000:1000 998:/home/dev\nWelcome!\npath /a:/bin\nend\n";
        let Contents { user, shell_path, .. } = Contents::parse(report).unwrap();
        assert_eq!(
            (user.unwrap().groups, shell_path.unwrap()),
            (vec![1000, 998], "/a:/bin".into())
        );
    }
}
