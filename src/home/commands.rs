//! Runs the user's own commands on the host, such as one that prints a token.
//!
//! A session can cause such a run, so nothing that a container can write takes part in it: not the
//! program, its interpreter, a file that an argument names, the current folder, or a path in a
//! variable. All of that is checked again at each run.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Signal, kill_process_group};
use secrecy::SecretString;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::Exposure;
use crate::error::{Context, Error, Result};
use crate::host::Host;
use crate::{files, text};

/// Long enough to unlock a password manager.
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// An agent that the command started may keep its stderr open for good.
const LAST_WORDS: Duration = Duration::from_millis(200);
const QUICK_FAILURE: Duration = Duration::from_secs(1);
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const MAX_QUOTED_BYTES: usize = 600;

#[derive(Clone)]
pub struct HostCommands {
    pub exposure: Exposure,
}

impl HostCommands {
    /// `writable` is what this session mounts to write, as real paths.
    pub fn new(host: &Host, writable: &[PathBuf]) -> Self {
        Self { exposure: Exposure::new(host, writable) }
    }

    /// The one line that the command prints.
    pub async fn secret(&self, argv: &[String]) -> Result<SecretString> {
        let output = text::decode(&self.output(argv, b"").await?);
        let problem = match output.trim() {
            "" => "printed nothing",
            lines if lines.contains('\n') => "printed more than one line",
            line => return Ok(line.into()),
        };
        Err(Error::new(format!("{} {problem}", argv[0])).hint("it must print the value alone"))
    }

    /// Its stdout. An error quotes its stderr, so it is for the user and never for a container.
    /// The arguments are not quoted, since they may hold a secret.
    pub async fn output(&self, argv: &[String], input: &[u8]) -> Result<Vec<u8>> {
        self.output_with_texts(argv, Vec::new(), input).await
    }

    /// `texts` are last arguments that the program only shows, so a path in them is not checked.
    pub async fn output_with_texts(
        &self,
        argv: &[String],
        texts: Vec<String>,
        input: &[u8],
    ) -> Result<Vec<u8>> {
        let (this, words) = (self.clone(), argv.to_vec());
        let mut command = files::off_thread(move || this.command(&words)).await?;
        command.args(texts);
        let name = &argv[0];
        let child = command.spawn().context(format_args!("cannot run {name}"))?;
        let group = child.id().and_then(|id| rustix::process::Pid::from_raw(id as i32));
        timeout(TIME_LIMIT, finish(child, name, input)).await.map_err(|_| {
            group.map(|group| kill_process_group(group, Signal::KILL));
            Error::new(format!("{name} did not end within {} seconds", TIME_LIMIT.as_secs()))
                .hint("it has no terminal to ask on: sign in or unlock it first")
        })?
    }

    /// Starts a program that may run on, such as a browser. Only a quick failure is reported.
    pub async fn start(&self, program: &str, text: String) -> Result<()> {
        let (this, words) = (self.clone(), [program.to_owned()]);
        let mut command = files::off_thread(move || this.command(&words)).await?;
        command.arg(text).kill_on_drop(false);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn().context(format_args!("cannot run {program}"))?;
        match timeout(QUICK_FAILURE, child.wait()).await {
            Ok(Ok(status)) if !status.success() => Err(Error::new(format!("{program} failed"))),
            _ => Ok(()),
        }
    }

    /// Fails if the command would be refused now.
    pub fn check(&self, argv: &[String]) -> Result<()> {
        self.command(argv).map(drop)
    }

    fn command(&self, argv: &[String]) -> Result<Command> {
        let (name, args) = argv.split_first().ok_or_else(|| Error::new("the command is empty"))?;
        let search = Host { variables: self.variables(), ..Host::default() };
        let mut command = Command::new(self.program(name, &search)?);
        for arg in args {
            let arg =
                if arg.starts_with("~/") { self.exposure.host.resolve(arg) } else { arg.into() };
            // The current folder is the root, and a shell's script may name several files.
            let text = arg.to_string_lossy();
            let spelt = text.replace(['"', '\''], "").replace("${HOME}", "~").replace("$HOME", "~");
            let quoted = text.split(['"', '\'']).filter(|part| part.contains(' '));
            let parts = spelt.split(|c: char| c.is_whitespace() || "=;|&<>()`,".contains(c));
            for word in parts.clone().filter(|word| !word.is_empty() && !word.contains('/')) {
                search.which(word).map(|found| self.check_program(&found)).transpose()?;
            }
            let mut paths =
                parts.chain(quoted).chain([&*text]).filter(|part| part.starts_with(['/', '~']));
            paths.try_for_each(|path| self.exposure.check(&self.exposure.host.resolve(path)))?;
            command.arg(&arg);
        }
        command.env_clear().envs(search.variables).current_dir("/").kill_on_drop(true);
        // With no terminal, or a session could raise a prompt that takes the user's keys.
        // SAFETY: `setsid` is safe between fork and exec.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(command)
    }

    fn program(&self, name: &str, search: &Host) -> Result<PathBuf> {
        let program = if name.starts_with(['/', '~']) {
            self.exposure.host.resolve(name)
        } else if name.contains('/') {
            return Err(Error::new(format!("{name} is a relative path"))
                .hint("name a program on PATH, or give its whole path outside the workspace"));
        } else {
            search.which(name).ok_or_else(|| {
                Error::new(format!("{name} is not on PATH"))
                    .hint("folders that a container can write are not searched")
            })?
        };
        self.check_program(&program).map(|()| program)
    }

    fn check_program(&self, program: &Path) -> Result<()> {
        self.exposure.check(program)?;
        interpreter(program).iter().try_for_each(|path| self.exposure.check(path))
    }

    /// The host's, less each path in them that a container can write, as direnv or a venv sets.
    fn variables(&self) -> BTreeMap<String, String> {
        let narrowed = |(name, value): (&String, &String)| {
            // As in `NODE_OPTIONS=--require /project/hook.cjs`.
            let names_exposed = |part: &str| {
                let words = part.split(|c: char| c.is_whitespace() || "=\"',".contains(c));
                let mut paths = words.chain([part]).filter(|word| word.starts_with(['/', '~']));
                paths.any(|path| self.exposure.is_exposed(&self.exposure.host.resolve(path)))
            };
            let kept = |part: &&str| {
                name == "HOME"
                    || ((name != "PATH" || part.starts_with('/')) && !names_exposed(part))
            };
            let parts: Vec<_> = value.split(':').filter(kept).collect();
            (!parts.is_empty()).then(|| (name.clone(), parts.join(":")))
        };
        self.exposure.host.variables.iter().filter_map(narrowed).collect()
    }
}

/// The paths in a script's first line.
fn interpreter(program: &Path) -> Vec<PathBuf> {
    let mut start = Vec::new();
    if program.is_file() {
        // A program that cannot be read cannot be run as a script either.
        std::fs::File::open(program).and_then(|file| file.take(512).read_to_end(&mut start)).ok();
    }
    let start = String::from_utf8_lossy(&start);
    let line = start.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
    line.split_whitespace().filter(|word| word.starts_with('/')).map(Into::into).collect()
}

async fn finish(mut child: Child, name: &str, input: &[u8]) -> Result<Vec<u8>> {
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
        return Err(Error::new(format!("{name} has no pipes")));
    };
    let (mut output, mut said) = (Vec::new(), Vec::new());
    let status = {
        let mut stderr = stderr.take(MAX_OUTPUT_BYTES as u64);
        let mut stdout = stdout.take(MAX_OUTPUT_BYTES as u64 + 1);
        let mut listening = std::pin::pin!(futures_util::future::maybe_done(async {
            while let Ok(1..) = stderr.read_buf(&mut said).await {}
        }));
        let running = async {
            // It need not read its input.
            let feeding = async move { stdin.write_all(input).await.ok() };
            if tokio::join!(stdout.read_to_end(&mut output), feeding).0? > MAX_OUTPUT_BYTES {
                return Err(Error::new(format!("{name} printed over 1 MiB")));
            }
            Ok(child.wait().await?)
        };
        let status = tokio::select! {
            status = running => status?,
            never = async {
                listening.as_mut().await;
                std::future::pending().await
            } => never,
        };
        if !status.success() {
            timeout(LAST_WORDS, listening).await.ok();
        }
        status
    };
    if status.success() {
        return Ok(output);
    }
    let said = text::tail(&said, MAX_QUOTED_BYTES).split_whitespace().collect::<Vec<_>>().join(" ");
    let said = if said.is_empty() { said } else { format!(": {said}") };
    Err(Error::new(format!("{name} failed ({status}){said}")))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use secrecy::ExposeSecret;

    use super::*;
    use crate::home::Home;

    /// A home folder with a workspace `now`, a former one `before`, and scripts that print "ran".
    fn scene() -> (tempfile::TempDir, HostCommands) {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        // Written by another process: a file that this one had open for writing could not be run.
        let script = "mkdir -p now before bin .clause/profiles/a/.claude
            for name in now/tool now/planted before/tool bin/tool .clause/profiles/a/.claude/tool
            do printf '#!/bin/sh\\necho ran' >$name; chmod +x $name; done
            printf '#!%s/now/tool' $PWD >bin/interpreted; chmod +x bin/interpreted";
        let mut make = std::process::Command::new("/bin/sh");
        assert!(make.args(["-ec", script]).current_dir(&home).status().unwrap().success());
        symlink("../now/tool", home.join("bin/inward")).unwrap();
        symlink("../bin/tool", home.join("now/outward")).unwrap();
        symlink("../now/outward", home.join("bin/through")).unwrap();
        let at = home.display();
        let variables = [
            ("PATH".into(), format!("{at}/now:.:{at}/bin:/usr/bin:/bin")),
            ("NODE_PATH".into(), format!("{at}/before/lib")),
            ("NODE_OPTIONS".into(), format!("--require {at}/now/tool")),
            ("OTHER".into(), "https://example.com:1/a".into()),
        ];
        let (cwd, variables) = (home.join("now"), variables.into());
        let host = Host { cwd, home, variables, ..Host::default() };
        let home = Home::locate(&host);
        std::fs::create_dir_all(home.project_dir(&host.home.join("before"))).unwrap();
        home.remember_writable(&host.home.join("mounted")).unwrap();
        (scratch, HostCommands::new(&host, std::slice::from_ref(&host.cwd)))
    }

    async fn run(commands: &HostCommands, argv: &[&str]) -> String {
        let argv: Vec<_> = argv.iter().map(|word| word.to_string()).collect();
        let value = commands.secret(&argv).await;
        value.map_or_else(|error| error.message, |value| value.expose_secret().into())
    }

    #[tokio::test]
    async fn nothing_that_a_container_can_write_takes_part() {
        let (_scratch, commands) = scene();
        for argv in [&["tool"][..], &["~/bin/tool"], &["sh", "~/bin/tool"]] {
            assert_eq!(run(&commands, argv).await, "ran", "{argv:?}");
        }
        for argv in [
            &["~/now/tool"][..],
            &["~/before/tool"],
            &["~/.clause/profiles/a/.claude/tool"],
            &["inward"],
            &["through"],
            &["interpreted"],
            &["sh", "~/now/tool"],
            &["sh", "-c", "cat <~/now/not-yet"],
            &["sh", "-c", "inward --role=a"],
            &["sh", "-c", "echo `~/now/tool`"],
            &["~/mounted/tool"],
        ] {
            assert!(run(&commands, argv).await.starts_with("a container can write"), "{argv:?}");
        }
        assert_eq!(run(&commands, &["planted"]).await, "planted is not on PATH");
        assert_eq!(run(&commands, &["./tool"]).await, "./tool is a relative path");
        let shown =
            run(&commands, &["sh", "-c", "echo $PWD $NODE_PATH $NODE_OPTIONS $OTHER $PATH"]).await;
        let home = commands.exposure.host.home.display();
        assert_eq!(shown, format!("/ https://example.com:1/a {home}/bin:/usr/bin:/bin"));
    }

    #[tokio::test]
    async fn a_failure_says_why_and_quotes_neither_output_nor_arguments() {
        let (_scratch, commands) = scene();
        for (script, said) in [
            (
                "echo token; echo sign >&2; echo in >&2; exit 4",
                "sh failed (exit status: 4): sign in",
            ),
            ("true", "sh printed nothing"),
            ("echo token; echo more", "sh printed more than one line"),
            ("yes", "sh printed over 1 MiB"),
            ("printf '\\357\\273\\277 token\\r\\n\\n'", "token"),
        ] {
            assert_eq!(run(&commands, &["sh", "-c", script]).await, said);
        }
        assert_eq!(commands.output(&["cat".into()], b"input").await.unwrap(), b"input");
    }
}
