//! Builds and pulls go through the engine's own command line, which owns BuildKit, registry
//! logins and ignore files.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use super::{Engine, EngineKind, podman_config, retry, service};
use crate::error::{Context, Error, Result};
use crate::suggestion::Suggestion;
use crate::text;

const TAIL_LINES: usize = 25;

pub struct BuildSpec {
    pub tag: String,
    pub file: PathBuf,
    pub context: PathBuf,
    pub args: BTreeMap<String, String>,
    pub label: (&'static str, String),
    pub network: Option<String>,
    /// Fetch a newer base image.
    pub pull: bool,
    /// More words for the command line.
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BuildStep {
    pub number: u64,
    pub total: u64,
    pub instruction: String,
    /// The line that it has just printed. It is `None` as the step begins.
    pub doing: Option<String>,
}

impl BuildStep {
    /// Docker's "Step 2/9 : RUN", Podman's "STEP 2/9: RUN" and BuildKit's "#5 [name 2/9] RUN".
    fn parse(line: &str) -> Option<Self> {
        let (count, instruction) = match line.strip_prefix('#') {
            Some(rest) => rest.split_once(" [")?.1.split_once("] ")?,
            None => line.split_once("STEP ").or(line.split_once("Step "))?.1.split_once(": ")?,
        };
        let (number, total) = count.split_whitespace().last()?.split_once('/')?;
        // A command in the build can print such a line too.
        let instruction = text::printable(instruction);
        Some(Self {
            number: number.parse().ok()?,
            total: total.parse().ok()?,
            instruction,
            doing: None,
        })
    }
}

impl Engine {
    /// The tag moves only if the build succeeds.
    pub async fn build(&self, build: &BuildSpec, on_step: impl FnMut(BuildStep)) -> Result<()> {
        let mut args = vec!["build".into(), "--force-rm".into(), format!("--tag={}", build.tag)];
        args.push(format!("--file={}", build.file.display()));
        args.push(format!("--label={}={}", build.label.0, build.label.1));
        args.extend(build.network.iter().map(|network| format!("--network={network}")));
        if build.pull {
            args.push("--pull".into());
        }
        // By name alone, so that no value shows in the process list.
        args.extend(build.args.keys().map(|name| format!("--build-arg={name}")));
        if self.endpoint.kind == EngineKind::Podman {
            args.push("--layers".into());
        }
        args.extend(self.cgroup_option());
        args.extend(build.options.iter().cloned());
        args.push(build.context.display().to_string());
        let doing = format!("cannot build image '{}'", build.tag);
        let Err(error) = self.run_program(&args, &build.args, on_step).await.context(doing) else {
            return Ok(());
        };
        let error = self.explain(error).await;
        if !self.has_loopback_proxy() || build.network.as_deref() == Some("host") {
            return Err(error);
        }
        Err(error.suggest(
            "your proxy is at this machine's loopback, which a build cannot reach. On Linux, \
             {} lets it; where the engine is rootless Docker or in a virtual machine, give the \
             proxy an address that containers reach",
            Suggestion::in_same_scope("config set build.network host"),
        ))
    }

    fn cgroup_option(&self) -> Option<String> {
        // Only a Podman whose service clause starts is sure to build on this machine.
        let is_rootless_here = self.endpoint.private && self.facts.rootless;
        podman_config::rootless_build_option(&self.host)
            .filter(|_| is_rootless_here)
            .map(Into::into)
    }

    fn has_loopback_proxy(&self) -> bool {
        let proxies = ["http_proxy", "https_proxy"].map(|name| self.host.proxy_var(name));
        proxies.into_iter().flatten().any(is_at_loopback)
    }

    /// For a build whose steps are the user's or clause's own, and never for a project's, to
    /// which the host's network would open all of its services.
    pub fn trusted_build_network(&self, chosen: &Option<String>) -> Option<String> {
        // Rootless Docker's "host" is a namespace of its own.
        let is_this_machine = self.facts.shares_kernel
            && !(self.facts.rootless && self.facts.kind == EngineKind::Docker);
        chosen.clone().or((is_this_machine && self.has_loopback_proxy()).then(|| "host".into()))
    }

    pub async fn pull(&self, reference: &str) -> Result<()> {
        let args = ["pull".into(), reference.into()];
        let pulled = self.run_program(&args, &BTreeMap::new(), |_| {}).await;
        pulled.context(format_args!("cannot pull image '{reference}'"))
    }

    async fn run_program(
        &self,
        args: &[String],
        env: &BTreeMap<String, String>,
        on_step: impl FnMut(BuildStep),
    ) -> Result<()> {
        let mut command = tokio::process::Command::new(&self.endpoint.program);
        command.args(args).env_clear().envs(&self.host.variables).envs(env);
        command.env("BUILDKIT_PROGRESS", "plain");
        follow_build(command, on_step).await
    }

    /// A script that is the engine's command line, for a program that has none of the user's
    /// variables. Its builds get `network`, and as arguments the caller's variables `passed`.
    pub fn command_line_script(&self, network: Option<String>, passed: &[&String]) -> String {
        let is_needed = |name: &str| {
            service::is_for_podman(name)
                || ["DOCKER_", "CONTAINER_", "BUILDX_"].iter().any(|start| name.starts_with(start))
        };
        let variables = self.host.variables.iter().filter(|(name, _)| is_needed(name));
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let exports: String = (variables.filter(|(name, _)| is_name(name)))
            .map(|(name, value)| format!("export {name}={}\n", shell_words::quote(value)))
            .collect();
        let network = network.map(|network| format!("--network={network}"));
        let options = passed.iter().map(|name| format!("--build-arg={name}"));
        let options = options.chain(network).chain(self.cgroup_option());
        let (options, program) =
            (shell_words::join(options), self.endpoint.program.to_string_lossy());
        format!(
            "#!/bin/sh\nexport BUILDKIT_PROGRESS=plain\n{exports}case \"$1 $2\" in\n\
             'build '*) shift; set -- build {options} \"$@\" ;;\n\
             'buildx build') shift 2; set -- buildx build {options} \"$@\" ;;\n\
             esac\nexec {} \"$@\"\n",
            shell_words::quote(&program)
        )
    }
}

fn is_at_loopback(proxy: &str) -> bool {
    let Ok(url) = proxy.parse::<hyper::Uri>() else { return false };
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

/// Runs a program that prints a build's log. If it fails, the error has the log's end.
pub async fn follow_build(
    mut command: tokio::process::Command,
    mut on_step: impl FnMut(BuildStep),
) -> Result<()> {
    let mut tries = 1;
    loop {
        let (status, tail) = run_once(&mut command, &mut on_step).await?;
        if status.success() {
            return Ok(());
        }
        if tries == retry::MAX_TRIES || !ends_in_a_removal(&tail) {
            let error = Error::new(format!("the log ends:\n  {}", tail.join("\n  ")));
            return Err(Error { program_log: tail.join("\n"), ..error });
        }
        tracing::debug!("building again, from the cached steps: an image was removed meanwhile");
        tries += 1;
    }
}

/// A step that fails may print anything, so the last error that Podman names decides. The dev
/// container command line adds an error of its own after that.
fn ends_in_a_removal(tail: &[String]) -> bool {
    let is_podmans = |line: &&String| line.contains("Error: ") && !line.contains("Command failed");
    tail.iter().rfind(is_podmans).is_some_and(|line| retry::met_a_removal(line))
}

/// Gives how the program ended, and the last lines that it printed.
async fn run_once(
    command: &mut tokio::process::Command,
    on_step: &mut impl FnMut(BuildStep),
) -> Result<(ExitStatus, Vec<String>)> {
    let (reader, writer) = std::io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mut child = command.kill_on_drop(true).spawn()?;
    // The log would never end while the command still held the pipe open.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let (sender, mut lines) = tokio::sync::mpsc::channel(64);
    std::thread::spawn(move || {
        let mut lines = BufReader::new(reader).split(b'\n').map_while(|line| line.ok());
        lines.try_for_each(|line| sender.blocking_send(text::tail(&line, 400)))
    });
    let (mut tail, mut current) = (VecDeque::new(), None);
    while let Some(line) = lines.recv().await {
        if let Some(step) = BuildStep::parse(&line) {
            on_step(current.insert(step).clone());
        } else if let Some(step) = current.clone().filter(|_| !line.is_empty()) {
            on_step(BuildStep { doing: Some(without_builders_marks(&line)), ..step });
        }
        tail.push_back(line);
        if tail.len() > TAIL_LINES {
            tail.pop_front();
        }
    }
    Ok((child.wait().await?, tail.into()))
}

/// BuildKit starts each line with the step's number and its seconds.
fn without_builders_marks(line: &str) -> String {
    let is_mark = |word: &&str| word.trim_start_matches('#').parse::<f64>().is_ok();
    let marks =
        if line.starts_with('#') { line.split(' ').take(2).take_while(is_mark).count() } else { 0 };
    text::printable(line.splitn(marks + 1, ' ').last().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_at_loopback_is_known_in_any_spelling() {
        let local = ["http://localhost:3128", "127.0.0.2:80", "http://a:b@[::1]:8080/"];
        assert_eq!(local.map(is_at_loopback), [true; 3]);
        let other = ["http://proxy:3128", "http://localhost.example", "http://127.0.0.1@proxy"];
        assert_eq!(other.map(is_at_loopback), [false; 3]);
    }

    #[tokio::test]
    async fn a_build_is_repeated_only_if_an_image_was_removed_meanwhile() {
        let removal = "Error: checking if cached image exists from a previous build: \
                       getting top layer info: layer not known";
        // Each case has what a failing run prints, how many runs fail, and how many are made.
        for (message, failures, runs) in [
            (removal, 2, 3),
            ("Error: reading image 447a: image not known", 1, 2),
            (removal, 100, retry::MAX_TRIES),
            ("Error: x: layer not known\n[2026] Error: Command failed: podman build", 1, 2),
            ("Error: x: image not known\nError: building at STEP 2: exit status 1", 1, 1),
            ("OSError: [Errno -2] Name or service not known", 1, 1),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let script = r#"echo STEP 1/1: FROM x | tee -a runs
                [ "$(wc -l <runs)" -gt "$2" ] || { echo "$1" >&2; exit 125; }"#;
            let mut command = tokio::process::Command::new("sh");
            command.args(["-c", script, "sh", message, &failures.to_string()]).current_dir(&folder);
            let mut steps = 0;
            let built =
                follow_build(command, |step| steps += usize::from(step.doing.is_none())).await;
            assert_eq!(steps, runs, "{message}");
            match built {
                Ok(()) => assert!(runs > failures),
                Err(error) => {
                    assert!(runs <= failures);
                    assert!(error.message.ends_with(&message.replace('\n', "\n  ")));
                }
            }
        }
    }

    #[test]
    fn every_builder_reports_its_steps() {
        for line in
            ["Step 2/9 : RUN x", "STEP 2/9: RUN x", "[1/2] STEP 2/9: RUN x", "#5 [full 2/9] RUN x"]
        {
            let step = BuildStep { number: 2, total: 9, instruction: "RUN x".into(), doing: None };
            assert_eq!(BuildStep::parse(line), Some(step));
        }
        assert_eq!(BuildStep::parse("#1 [internal] load metadata"), None);
        assert_eq!(["#5 1.2 Get:1 a", "Get:1 a"].map(without_builders_marks), ["Get:1 a"; 2]);
    }
}
