//! What headless work did, and how it ended.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::Report;
use super::cowork::{CoworkLog, Limit};
use crate::error::{Error, Kind};

pub enum Summary {
    Turn(Box<Report>),
    Cowork(CoworkLog),
}

impl Summary {
    /// The last turn of the conversation that is kept.
    pub fn report(&self) -> Option<&Report> {
        match self {
            Self::Turn(report) => Some(report),
            Self::Cowork(log) => log.last_execution(),
        }
    }

    pub fn cost_usd(&self) -> Option<f64> {
        match self {
            Self::Turn(report) => report.cost_usd(),
            Self::Cowork(log) => log.cost_usd(),
        }
    }

    /// The values are a contract.
    pub fn status(&self, error: Option<&Error>) -> &'static str {
        let limit = match self {
            Self::Cowork(log) => log.exhausted,
            Self::Turn(report) => Limit::reached_by(report),
        };
        match (error.map(|error| error.kind), limit) {
            (None, _) if matches!(self, Self::Cowork(_)) => "passed",
            (None, _) => "completed",
            (Some(Kind::Timeout), _) => "timed_out",
            (Some(Kind::Signal(_)), _) => "interrupted",
            (_, Some(Limit::Budget)) => "out_of_budget",
            (_, Some(Limit::Turns)) => "out_of_turns",
            _ => "failed",
        }
    }

    pub fn to_json(&self, error: Option<&Error>, time: Duration) -> Map<String, Value> {
        let mut object = match self {
            Self::Turn(report) => report.to_json(error),
            Self::Cowork(log) => cowork(log, error, time),
        };
        object.insert("status".into(), self.status(error).into());
        object
    }
}

fn cowork(log: &CoworkLog, error: Option<&Error>, time: Duration) -> Map<String, Value> {
    let phases = log.turns.iter().map(|(phase, report)| {
        json!({ "phase": phase, "num_turns": report.model_calls, "cost_usd": report.cost_usd() })
    });
    let execution = log.last_execution();
    let object = json!({
        "type": "cowork",
        "is_error": error.is_some(),
        "error": error.map(|error| &error.message),
        "result": execution.and_then(Report::answer),
        "structured_output": execution.and_then(Report::structured_output),
        "session_id": execution.and_then(|report| report.session_id.as_ref()),
        "attempts": log.attempts,
        "num_turns": log.model_calls(),
        "cost_usd": log.cost_usd(),
        "duration_ms": time.as_millis() as u64,
        "plan": log.plan,
        "checks": log.checks,
        "verdict": log.verdict,
        "phases": phases.collect::<Vec<_>>(),
        "tools_used": log.tools(),
    });
    object.as_object().cloned().unwrap_or_default()
}
