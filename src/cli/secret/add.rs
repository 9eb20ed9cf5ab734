//! `clause secret add`.

use clap::Args;
use toml::{Table, Value};

use super::presets::{Preset, reads_glabs_settings};
use super::{FileChoice, remotes};
use crate::cli::question::{self, AnswerFlags, UserAnswer};
use crate::cli::ui;
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::home::commands::HostCommands;
use crate::home::settings::secrets::{ANY_METHOD, Origin, Secret, SecretSource, Secrets};
use crate::host::Host;
use crate::text;
use crate::workspace::Layout;

const USUAL_PUSH: &str = "claude/*";

#[derive(Args)]
#[command(after_help = "\
Examples:
  clause secret add github                 the token of `gh`, for this clone and claude/* branches
  clause secret add npm                    the tokens in your .npmrc, to install and audit
  clause secret add LINEAR_API_KEY --host api.linear.app

Adding a secret again keeps what you leave out.")]
pub struct AddSecretArgs {
    /// github, gitlab, npm, or the variable that holds the placeholder inside
    name: String,
    /// A host that gets the value: example.com or example.com:8443
    #[arg(long = "host", value_name = "HOST")]
    hosts: Vec<String>,
    /// Take the value from this variable of the host's [default: the same name]
    #[arg(long, value_name = "VARIABLE", conflicts_with = "command")]
    env: Option<String>,
    /// Take the value from what this command prints on the host
    #[arg(long, value_name = "COMMAND")]
    command: Option<String>,
    /// The header that carries it [default: Authorization]
    #[arg(long = "header", value_name = "NAME")]
    headers: Vec<String>,
    /// Send it only with this HTTP method [default for npm: GET and HEAD, and the audit's POST]
    #[arg(long = "method", value_name = "METHOD")]
    methods: Vec<String>,
    /// Add to the only repositories that it is for: me/app or me/*
    #[arg(long = "repository", value_name = "NAME")]
    repositories: Vec<String>,
    /// Push only to branches that match [default for github and gitlab: claude/*]
    #[arg(long, value_name = "PATTERN")]
    push: Vec<String>,
    /// Let it do all that the token can
    #[arg(long, conflicts_with_all = ["methods", "repositories", "push"])]
    no_limits: bool,
}

pub async fn run(args: &AddSecretArgs, mut file: FileChoice, setup: &Setup) -> Result<()> {
    args.check(&setup.host)?;
    let parse = |host: &String| {
        let hint = "write the host alone, without https:// or a path";
        Origin::try_from(host.clone()).map_err(|cause| Error::new(cause).hint(hint))
    };
    let hosts = args.hosts.iter().map(parse).collect::<Result<Vec<_>>>()?;
    let clone = Layout::enclosing(&file.target.folder(&setup.host)?)?;
    let commands = HostCommands::new(
        &setup.host,
        &Vec::from_iter(clone.iter().map(|clone| clone.root.clone())),
    );
    let preset = Preset::named(&args.name);
    // One project's repository is not every project's.
    let is_for_clone = preset.is_some_and(Preset::is_code_host) && clone.is_some();
    file.project |= is_for_clone && !file.global && !file.all_projects;
    let file = &file;
    let known = if file.global || file.project {
        super::in_file(file, setup)?
    } else {
        super::entries(&file.target.profile_setup(setup.host.clone(), Default::default())?.layers)?
    };
    let found = match preset {
        Some(preset) => preset.find(&hosts, setup, &commands).await?,
        None => vec![args.by_name(&known)?],
    };

    let mut added = Vec::new();
    for (name, mut entry) in found {
        let earlier = known.get(&name).and_then(Value::as_table);
        let is_same = |earlier: &&Table| {
            preset.is_none() || hosts.is_empty() || earlier.get("hosts") == entry.get("hosts")
        };
        let earlier = earlier.filter(is_same);
        if let Some(earlier) = earlier {
            entry = merged(earlier.clone(), entry, preset);
        }
        args.apply_to(&mut entry)?;
        if let Some(preset) = preset {
            preset.check_source(&entry)?;
        }
        check_value(&name, &read(&name, &entry)?, setup, &commands).await?;
        if preset.is_some_and(Preset::is_code_host) && !args.no_limits {
            entry.entry("push").or_insert(vec![USUAL_PUSH].into());
            let secret = read(&name, &entry)?;
            let remotes =
                clone.iter().flat_map(|clone| remotes::repositories(clone, &secret.scope.hosts[0]));
            let mut proposed =
                if args.repositories.is_empty() { remotes.collect() } else { Vec::new() };
            proposed.retain(|name| {
                !secret.scope.limits.repositories.iter().flatten().any(|known| known == name)
            });
            if !proposed.is_empty() && !confirm(&name, &secret, &proposed)? {
                return Ok(());
            }
            add_repositories(&mut entry, &proposed);
            if !entry.contains_key("repositories") {
                let host = &secret.scope.hosts[0];
                return Err(Error::new(format!("found no repository on {host} here"))
                    .hint("name one with --repository me/app, or all with --repository '*/*'"));
            }
        }
        added.push((read(&name, &entry)?, name, entry));
    }

    let entries = added.iter().map(|(_, name, entry)| (name.clone(), entry.clone().into()));
    super::change(file, setup, |all| all.extend(entries))?;
    let path = ui::short_path(&setup.host, &file.path(&setup.host)?);
    for (Secret { source, scope, .. }, name, _) in &added {
        let (source, hosts) = (text::printable(&source.describe()), scope.describe_hosts());
        ui::note(format_args!("Added {name} to {path}: from {source}, for {hosts}"));
        let earlier = known.get(name).and_then(Value::as_table).and_then(|it| read(name, it).ok());
        if let Some(earlier) = earlier.filter(|earlier| earlier.scope.hosts != scope.hosts) {
            ui::note(format_args!("It is no longer for {}", earlier.scope.describe_hosts()));
        }
        if scope.is_limited() {
            ui::note(format_args!("Limits: {}", scope.describe_limits()));
        }
    }
    ui::note("Sessions that start from now on get a placeholder. The value stays on the host.");
    Ok(())
}

/// Adding a secret again keeps what the command line leaves out.
fn merged(mut earlier: Table, mut found: Table, preset: Option<Preset>) -> Table {
    if preset.is_none() {
        earlier.extend(found.remove_entry("hosts"));
    }
    if reads_glabs_settings(&earlier) && earlier.get("hosts") == found.get("hosts") {
        earlier.extend(found.remove_entry("command"));
    }
    earlier
}

impl AddSecretArgs {
    fn check(&self, host: &Host) -> Result<()> {
        // As after `--env $TOKEN`.
        let is_value = |word: &String| {
            let is_mixed = word.contains(char::is_lowercase) && word.contains(char::is_numeric);
            let is_held = host.variables.values().any(|value| value == word);
            word.len() >= 16 && host.var(word).is_none() && (is_mixed || is_held)
        };
        if self.env.iter().chain([&self.name]).any(is_value) {
            return Err(Error::new("that looks like a secret's value, so it was not saved")
                .hint("give no value here: name its variable, without $"));
        }
        if ["PATH", "HOME", "SHELL", "TERM", "USER"].contains(&self.name.as_str()) {
            return Err(Error::new(format!("programs inside need {} as it is", self.name))
                .hint("choose another name, and give the host's variable with --env"));
        }
        let mut words = self.command.iter().flat_map(|line| shell_words::split(line)).flatten();
        if words.any(|word| ["|", "&&", "||", ";"].contains(&word.as_str())) {
            return Err(Error::new("--command runs with no shell")
                .hint("write it as: --command \"sh -c 'FIRST | SECOND'\""));
        }
        Ok(())
    }

    fn by_name(&self, known: &Table) -> Result<(String, Table)> {
        let mut entry = Table::from_iter([("env".into(), self.name.clone().into())]);
        if !self.hosts.is_empty() {
            entry.insert("hosts".into(), self.hosts.clone().into());
        } else if !known.contains_key(&self.name) {
            return Err(Error::new("a secret needs a host to go to")
                .hint("name it with --host, or add github, gitlab or npm"));
        }
        Ok((self.name.clone(), entry))
    }

    fn apply_to(&self, entry: &mut Table) -> Result<()> {
        let words = self.command.as_deref().map(shell_words::split).transpose();
        let words = words.map_err(|_| Error::new("--command has a quote that is not closed"))?;
        let source = (self.env.clone().map(|name| ("env".into(), Value::from(name))))
            .or(words.map(|words| ("command".into(), words.into())));
        if source.is_some() {
            entry.retain(|key, _| !matches!(key, "env" | "command"));
        }
        entry.extend(source);
        for (key, list) in
            [("header", &self.headers), ("methods", &self.methods), ("push", &self.push)]
        {
            if !list.is_empty() {
                entry.insert(key.into(), list.clone().into());
            }
        }
        add_repositories(entry, &self.repositories);
        if self.no_limits {
            entry.retain(|key, _| !matches!(key, "methods" | "repositories" | "push"));
            // Without the key, an npm registry's secret has its usual methods.
            if entry.contains_key("npm_registry") {
                entry.insert("methods".into(), vec![ANY_METHOD].into());
            }
        }
        Ok(())
    }
}

fn add_repositories(entry: &mut Table, names: &[String]) {
    for name in names.iter().cloned().map(Value::from) {
        if let Value::Array(listed) =
            entry.entry("repositories").or_insert(Value::Array(Vec::new()))
            && !listed.contains(&name)
        {
            listed.push(name);
        }
    }
}

fn read(name: &str, entry: &Table) -> Result<Secret> {
    // Someone may have typed the value, so a wrong name is not repeated.
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(Error::new("a secret's name has only letters, digits and _")
            .hint("give no value here: clause takes it from --env or --command"));
    }
    let read = Table::from_iter([(name.into(), entry.clone().into())]).try_into::<Secrets>();
    let secret = read.map_err(|cause| Error::new(cause.message()))?.0.remove(name);
    secret.ok_or_else(|| Error::new(format!("cannot read the secret {name}")))
}

/// A variable may be set only in the shell that launches clause.
async fn check_value(
    name: &str,
    secret: &Secret,
    setup: &Setup,
    commands: &HostCommands,
) -> Result<()> {
    match (secret.source.fetch(&setup.host, commands).await, &secret.source) {
        (Ok(_), _) => {}
        (Err(error), SecretSource::Variable(_)) => {
            ui::note(format_args!("Warning: {error}; export it before you run clause."));
        }
        (Err(error), _) => {
            let message = format!("cannot get {name}: {}", error.message);
            return Err(Error { message, ..error }
                .hint("sign in on the host, or name another source with --env or --command"));
        }
    }
    Ok(())
}

/// A session can write the remote's name, so only a person at a terminal agrees to it.
fn confirm(name: &str, secret: &Secret, proposed: &[String]) -> Result<bool> {
    let options: Vec<_> = proposed.iter().map(|name| format!("--repository {name}")).collect();
    let hint = format!("say what it is for, as with {}, or pass --no-limits", options.join(" "));
    let (host, repositories) = (&secret.scope.hosts[0], proposed.join(" and "));
    let found =
        format!("this clone's remotes, which a session can add to, name {repositories} on {host}");
    if !question::at_terminal() {
        return Err(
            Error::new(format!("{found}, and there is no terminal to confirm it")).hint(hint)
        );
    }
    ui::note(format_args!("T{}.", &found[1..]));
    let push = secret.scope.limits.push.iter().flatten().cloned().collect::<Vec<_>>().join(", ");
    let question = format!("Use {name} for {repositories}, and push only to {push}?");
    let agreed = AnswerFlags::default().ask(&question)? == UserAnswer::Yes;
    if !agreed {
        ui::note(format_args!("Nothing was added. Run it again and {hint}."));
    }
    Ok(agreed)
}
