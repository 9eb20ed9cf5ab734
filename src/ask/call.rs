//! One call, from its guards to its audit record.

use std::sync::Arc;
use std::time::Instant;

use secrecy::ExposeSecret;

use super::adapter::{CallProgress, CliJob};
use super::answer::PieceSink;
use super::audit::{Audit, AuditEntry};
use super::builder::AskConfig;
use super::deadline::Deadline;
use super::error::Result;
use super::exchange::Exchange;
use super::sandbox::{self, Sealed};
use super::{Answer, Prompt, Standby, catalog, gate};

pub(super) async fn make(
    config: &Arc<AskConfig>,
    standby: Option<Standby>,
    prompt: Prompt,
    pieces: Option<PieceSink<'_>>,
) -> Result<Answer> {
    let mut audit = Audit::begin(config)?;
    let outcome = guarded(config, standby, &prompt, pieces, &mut audit.record).await;
    audit.finish(outcome)
}

/// Every refusal that needs no process.
fn admit<'a>(config: &'a AskConfig, prompt: &'a Prompt) -> Result<CliJob<'a>> {
    sandbox::check_strength(config.sandbox, config.adapter)?;
    let model = prompt.model.as_ref().unwrap_or(&config.models[0]);
    if !prompt.unlisted_model {
        catalog::check(model, &config.models)?;
    }
    let provider = catalog::provider(config.adapter, model)?;
    let job = CliJob { adapter: config.adapter, model, provider, prompt };
    prompt.validate()?;
    job.check()?;
    if config.injection_gate {
        gate::check(prompt)?;
    }
    Ok(job)
}

async fn guarded(
    config: &Arc<AskConfig>,
    standby: Option<Standby>,
    prompt: &Prompt,
    pieces: Option<PieceSink<'_>>,
    record: &mut AuditEntry,
) -> Result<Answer> {
    let job = admit(config, prompt)?;
    record.model = Some(job.model.into());
    let _permit = config.permits.acquire().await;
    let started = Instant::now();
    let mut deadline = Deadline::start(config.timeout);

    let mut standby = match standby {
        Some(standby) => Some(deadline.limit(standby.revived(config.clone())).await?),
        None => None,
    };
    let Sealed { process, session, access, turn_limit, argv, variables } =
        match standby.as_mut().and_then(Standby::take) {
            Some(sealed) => sealed,
            None => sandbox::start(config, &job, &mut deadline).await?,
        };
    (record.credential, record.argv, record.variables) = (Some(access.variable), argv, variables);

    let (mut progress, hurried) = (CallProgress::default(), standby.is_some());
    let exchange = Exchange::new(config, &job, process, &mut progress, record, pieces, hurried);
    let mut own = None;
    let session = match &mut standby {
        Some(standby) => standby.close_later(session),
        None => own.insert(session),
    };
    let outcome = deadline.limit(exchange.run(session, turn_limit)).await;
    let duration = started.elapsed();
    if let Some(session) = own {
        session.close().await;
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
        calls: progress.calls,
    })
}
