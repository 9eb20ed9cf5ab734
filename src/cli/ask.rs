//! `clause ask`.

use std::io::{IsTerminal, Read, stdin, stdout};
use std::num::NonZeroUsize;

use clap::{Args, ValueHint};
use serde_json::{Value, json};

use super::options::Target;
use super::ui::{self, Reporter};
use crate::ask::{
    self, Adapter, Answer, Ask, Chunk, ErrorKind, Image, Prompt, Sandbox, StopReason,
};
use crate::error::{Context, Error, Result};
use crate::files::NamedPath;
use crate::home::settings::{Auth, Overrides, Span, spelling};
use crate::host::Host;
use crate::signals::Signals;
use crate::text;

const SUBSCRIPTION_WARNING: &str = "Warning: this call gives Claude Code your subscription's \
    access token. Anthropic's terms allow it for your own use alone.";

#[derive(Args)]
pub struct AskArgs {
    /// The prompt. With `-`, or with none, it is read from stdin
    text: Option<String>,
    /// Add piped input to the prompt
    #[arg(long)]
    stdin: bool,
    /// The system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// A model from the catalog
    #[arg(short, long)]
    model: Option<String>,
    /// Earlier turns, as a JSON list of {"role", "content"}
    #[arg(long, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    messages: Option<NamedPath>,
    /// Attach a PNG, JPEG, GIF or WebP file; may be repeated
    #[arg(long, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    image: Vec<NamedPath>,
    /// Answer with a JSON object that fits this schema, given inline or as a file
    #[arg(long, value_name = "SCHEMA")]
    json_schema: Option<String>,
    /// Print JSON, with the model, token counts and cost
    #[arg(long)]
    json: bool,
    /// Print the answer as it is written
    #[arg(long)]
    stream: bool,
    /// List the tiers that work here, and ask nothing
    #[arg(long, conflicts_with_all = ["text", "stdin", "messages", "stream"])]
    probe: bool,
    /// Use this profile's image and settings instead of the folder's
    #[arg(short = 'P', long, value_name = "PROFILE")]
    profile: Option<String>,
    #[command(flatten)]
    guards: Guards,
}

#[derive(Args)]
#[command(next_help_heading = "Guards")]
struct Guards {
    /// The tier [default: container]
    #[arg(long, value_name = "TIER")]
    sandbox: Option<Sandbox>,
    /// The CLI that makes the call [default: claude]
    #[arg(long, value_name = "NAME")]
    adapter: Option<Adapter>,
    /// That CLI's program: on this machine for flags and os, in the image for container
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    binary: Option<NamedPath>,
    /// The deadline; 0 is none [default: 90]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Span>,
    /// The longest answer [default: 4194304]
    #[arg(long, value_name = "N")]
    max_bytes: Option<NonZeroUsize>,
    /// Append a line of JSON about the call, with no prompt, answer or key in it
    #[arg(long, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    audit: Option<NamedPath>,
    /// Let well-known injection phrases through
    #[arg(long)]
    no_gate: bool,
    /// Use your Claude login instead of an API key
    #[arg(long)]
    subscription: bool,
    /// Which login that is; `login` and `host` imply --subscription
    #[arg(long, value_name = "MODE")]
    auth: Option<Auth>,
}

pub async fn run(args: AskArgs, host: Host) -> Result<()> {
    let outcome = attempt(&args, host).await?;
    if let (Err(error), true) = (&outcome, args.json) {
        ui::say(json!({ "type": "error", "error": error }));
    }
    Ok(outcome?)
}

/// The outer error is a signal, or says that the plain text which was printed is no whole answer.
async fn attempt(args: &AskArgs, host: Host) -> Result<Result<(), ask::Error>> {
    let ask = match args.configure(host.clone()) {
        Ok(ask) if args.probe => return probe(&ask, args.json).await.map(Ok),
        Ok(ask) => ask,
        Err(cause) => return Ok(Err(ErrorKind::Config.wrap(cause))),
    };
    let prompt = match args.prompt(&host) {
        Ok(prompt) => prompt,
        Err(cause) => return Ok(Err(ErrorKind::InvalidPrompt.wrap(cause))),
    };
    if args.guards.uses_subscription() {
        ui::note(SUBSCRIPTION_WARNING);
    }
    let mut printer = Printer { json: args.json, line_is_open: false, failure: None };
    let call = async {
        Ok(match args.stream {
            true => printer.stream(&ask, prompt).await,
            false => ask.run(prompt).await.map(|answer| printer.whole(&answer)),
        })
    };
    let outcome = Signals::listen()?.unless_interrupted(call).await;
    // A dropped stream's task gets its turn to kill its processes and write its record.
    tokio::task::yield_now().await;
    printer.end_line();
    // Only now, since the pipe's writer may have been slow to start.
    if pipe_holds_input() {
        ui::note("Note: the piped input was not read. Pass --stdin to add it to the prompt.");
    }
    printer.failure.map_or(outcome, Err)
}

fn pipe_holds_input() -> bool {
    use rustix::fs::{FileType, fstat};
    fstat(stdin()).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo)
        && rustix::io::ioctl_fionread(stdin()).is_ok_and(|waiting| waiting > 0)
}

impl Guards {
    fn uses_subscription(&self) -> bool {
        self.subscription || matches!(self.auth, Some(Auth::Login | Auth::Host))
    }
}

impl AskArgs {
    fn configure(&self, host: Host) -> Result<Ask> {
        let guards = &self.guards;
        let mut overrides = Overrides::default();
        overrides.flag("auth", guards.auth.as_ref().map(spelling));
        let target = Target { profile: self.profile.clone(), workspace: None };

        let mut builder = Ask::builder().subscription_login(guards.uses_subscription());
        builder = guards.sandbox.into_iter().fold(builder, ask::Builder::sandbox);
        builder = guards.adapter.into_iter().fold(builder, ask::Builder::adapter);
        // Each is checked where it is opened.
        builder =
            guards.binary.iter().map(NamedPath::unchecked).fold(builder, ask::Builder::binary);
        builder = guards.audit.iter().map(NamedPath::unchecked).fold(builder, ask::Builder::audit);
        if let Some(Span(timeout)) = guards.timeout {
            builder = builder.timeout(timeout);
        }
        if let Some(bytes) = guards.max_bytes {
            builder = builder.max_bytes(bytes.get());
        }
        if guards.no_gate {
            builder = builder.injection_gate(false);
        }
        Ok(builder.build_in(target.profile_setup(host, overrides)?, Reporter::new())?)
    }

    fn prompt(&self, host: &Host) -> Result<Prompt> {
        let piped = || read_text(host, &NamedPath::new("-"));
        let text = match (self.text.as_deref(), &self.messages) {
            (None, _) if self.stdin => Some(piped()?),
            (None, Some(_)) => None,
            (None, None) if stdin().is_terminal() => {
                return Err(
                    Error::new("there is no prompt").hint("give it as an argument, or pipe it in")
                );
            }
            (Some("-"), _) | (None, None) => Some(piped()?),
            (Some(text), _) if self.stdin => match piped()? {
                input if input.trim().is_empty() => Some(text.to_owned()),
                input => Some(format!("{}\n\n{input}", text.trim_end())),
            },
            (Some(text), _) => Some(text.to_owned()),
        };
        let mut prompt = match &self.messages {
            None => Prompt::from_json("", self.system.clone(), text)?,
            Some(path) => Prompt::from_json(&read_text(host, path)?, self.system.clone(), text)
                .context(path)?,
        };
        for path in &self.image {
            prompt = prompt.image(Image::new(read(host, path)?).context(path)?);
        }
        if let Some(schema) = &self.json_schema {
            prompt = prompt.json_schema(parse_schema(host, schema)?);
        }
        Ok(self.model.iter().fold(prompt, Prompt::model))
    }
}

fn parse_schema(host: &Host, given: &str) -> Result<Value> {
    let inline = given.trim_start().starts_with(['{', '[']);
    let text = if inline { Ok(given.to_owned()) } else { read_text(host, &NamedPath::new(given)) };
    (text.and_then(|text| Ok(serde_json::from_str(&text)?)).context("--json-schema"))
        .map_err(|error| error.hint("give a JSON schema, or the path of a file that holds one"))
}

/// A file, or stdin for `-`. Reading stops at the limit, so an endless one is refused too.
fn read(host: &Host, path: &NamedPath) -> Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path.is_dash() { Box::new(stdin()) } else { Box::new(path.open(host)?) };
    let mut bytes = Vec::new();
    source.take(ask::MAX_PROMPT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > ask::MAX_PROMPT_BYTES {
        let message = format!("the prompt is over {} MiB", ask::MAX_PROMPT_BYTES >> 20);
        return Err(Error::new(message).hint("send less, in several calls if need be"));
    }
    Ok(bytes)
}

fn read_text(host: &Host, path: &NamedPath) -> Result<String> {
    let text = text::decode(&read(host, path)?);
    if text.contains('\0') {
        let error = Error::new("the input is not text");
        return Err(error.hint("pass a picture with --image, and convert anything else to text"));
    }
    Ok(text)
}

struct Printer {
    json: bool,
    line_is_open: bool,
    failure: Option<Error>,
}

impl Printer {
    fn whole(&mut self, answer: &Answer) {
        match self.json {
            true => ui::say(format_args!("{:#}", json!(answer))),
            false => self.text(&answer.content),
        }
        self.ending(answer);
    }

    async fn stream(&mut self, ask: &Ask, prompt: Prompt) -> Result<(), ask::Error> {
        let mut chunks = ask.stream(prompt);
        while let Some(chunk) = chunks.next().await {
            match chunk? {
                Chunk::Text(text) if self.json => ui::say(json!({ "type": "text", "text": text })),
                Chunk::Text(text) => self.text(&text),
                Chunk::Done(answer) => {
                    if self.json {
                        ui::say(json!({ "type": "answer", "answer": answer }));
                    }
                    self.ending(&answer);
                }
            }
        }
        Ok(())
    }

    /// A pipe gets the model's exact text, and a terminal none that could steer it.
    fn text(&mut self, text: &str) {
        let safe = stdout().is_terminal().then(|| text::printable_lines(text));
        ui::emit(safe.as_deref().unwrap_or(text).as_bytes());
        self.line_is_open = !text.ends_with('\n');
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.line_is_open) {
            ui::emit(b"\n");
        }
    }

    fn ending(&mut self, answer: &Answer) {
        self.end_line();
        let why = match answer.stop_reason {
            StopReason::End => return,
            StopReason::MaxTokens => "the model's limit cut the answer short",
            StopReason::Refusal => "the provider stopped the answer",
        };
        // JSON has `stop_reason`, while a script that reads plain text has only the exit code.
        if self.json {
            ui::note(format_args!("Warning: {why}."));
        } else {
            self.failure = Some(Error::new(why));
        }
    }
}

async fn probe(ask: &Ask, json: bool) -> Result<()> {
    let tiers = ask.probe().await;
    if json {
        return ui::say_json(&tiers);
    }
    let row = |tier: &ask::Tier| {
        let state = if tier.available { "available" } else { "unavailable" };
        vec![tier.sandbox.to_string(), state.into(), text::printable(&tier.detail)]
    };
    ui::say(ui::table(tiers.iter().map(row)));
    Ok(())
}
