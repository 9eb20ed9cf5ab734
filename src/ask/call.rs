//! One call, from its guards to its audit record.

use std::time::Instant;

use secrecy::ExposeSecret;

use super::access::Access;
use super::adapter::{Job, Progress};
use super::answer::TextSink;
use super::audit::{Audit, Record};
use super::builder::Config;
use super::catalog::{self, Provider};
use super::deadline::Deadline;
use super::error::Result;
use super::exchange::Exchange;
use super::sandbox::{self, Sealed};
use super::{Adapter, Answer, ErrorKind, Prompt, gate};

/// Claude Code, started in its sandbox and waiting for one call. Dropping it ends both.
pub(crate) struct Standby(Sealed);

impl Standby {
    pub(super) async fn start(config: &Config) -> Result<Self> {
        let Config { adapter: Adapter::Claude, .. } = config else {
            return Err(ErrorKind::Config.error("only Claude Code can be started ahead of a call"));
        };
        let (provider, prompt) = (Provider::Anthropic, &Prompt::default());
        let job = Job { adapter: Adapter::Claude, model: "", provider, prompt };
        start(config, &job, &mut Deadline::start(config.timeout)).await.map(Self)
    }

    /// False once its process has ended, as after a restart of the engine.
    pub fn is_alive(&mut self) -> bool {
        self.0.is_alive()
    }
}

pub(super) async fn make(
    config: &Config,
    standby: Option<Standby>,
    prompt: Prompt,
    texts: Option<TextSink>,
) -> Result<Answer> {
    let mut audit = Audit::begin(config)?;
    let outcome = guarded(config, standby, &prompt, texts, &mut audit.record).await;
    audit.finish(outcome)
}

/// Every refusal that needs no process.
fn admit<'a>(config: &'a Config, prompt: &'a Prompt) -> Result<Job<'a>> {
    sandbox::check_strength(config.sandbox, config.adapter)?;
    let model = prompt.model.as_ref().unwrap_or(&config.models[0]);
    catalog::check(model, &config.models)?;
    let provider = catalog::provider(config.adapter, model)?;
    let job = Job { adapter: config.adapter, model, provider, prompt };
    prompt.validate()?;
    job.check()?;
    if config.injection_gate {
        gate::check(prompt)?;
    }
    Ok(job)
}

async fn start(config: &Config, job: &Job<'_>, deadline: &mut Deadline) -> Result<Sealed> {
    let access = match config.subscription {
        true => Access::subscription(&config.setup)?,
        false => Access::key(&config.setup.host, job.provider)?,
    };
    sandbox::start(config, job, access, deadline).await
}

async fn guarded(
    config: &Config,
    mut standby: Option<Standby>,
    prompt: &Prompt,
    texts: Option<TextSink>,
    record: &mut Record,
) -> Result<Answer> {
    let job = admit(config, prompt)?;
    record.model = Some(job.model.into());
    let _place = config.places.acquire().await;
    let started = Instant::now();
    let mut deadline = Deadline::start(config.timeout);

    let standby = standby.take_if(|standby| standby.is_alive());
    let hurried = standby.is_some();
    let Sealed { process, place, access, turnstile, argv, variables } = match standby {
        Some(Standby(sealed)) => sealed,
        None => start(config, &job, &mut deadline).await?,
    };
    (record.credential, record.argv, record.variables) = (Some(access.variable), argv, variables);

    let mut progress = Progress::default();
    let exchange = Exchange::new(config, &job, &mut progress, record, texts, hurried);
    let outcome = deadline.limit(exchange.run(process, &place, turnstile)).await;
    let duration = started.elapsed();
    if hurried {
        tokio::spawn(place.close());
    } else {
        place.close().await;
    }
    (record.usage, record.cost_usd) = (progress.usage, progress.cost_usd);
    record.cli_version = progress.version;
    outcome.map_err(|error| error.without(access.secret.expose_secret()))?;
    Ok(Answer {
        content: progress.text,
        model: progress.model.unwrap_or_else(|| job.model.into()),
        adapter: config.adapter,
        usage: progress.usage,
        cost_usd: progress.cost_usd,
        duration,
        sandbox: config.sandbox,
        stop_reason: progress.stop_reason,
    })
}
