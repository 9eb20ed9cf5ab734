//! How the work ended: a line for people and an object for programs.

use std::time::Duration;

use serde_json::{Map, Value, json};

use crate::agent::cowork::{Limit, Log};
use crate::agent::{Report, Tools};
use crate::error::{Error, Kind};
use crate::text::{self, count};

pub enum Account {
    Turn(Box<Report>),
    Cowork(Log),
}

impl Account {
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
            Self::Cowork(log) => Some(log.cost_usd()),
        }
    }

    /// The values are a contract.
    fn status(&self, error: Option<&Error>) -> &'static str {
        let outcome = self.report().and_then(|report| report.outcome.as_ref());
        let limit = match (self, outcome) {
            (Self::Cowork(log), _) => log.exhausted,
            (_, Some(outcome)) if outcome.is_out_of_budget() => Some(Limit::Budget),
            (_, Some(outcome)) if outcome.is_out_of_turns() => Some(Limit::Turns),
            _ => None,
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

    pub fn line(&self, error: Option<&Error>, time: Duration, name: Option<&str>) -> String {
        let mut parts = vec![self.status(error).replace('_', " ")];
        let (turns, tools) = match self {
            Self::Turn(report) => (report.model_calls, report.tools.clone()),
            Self::Cowork(log) => {
                parts.push(count(log.attempts as usize, "attempt"));
                (log.model_calls(), log.tools())
            }
        };
        parts.push(count(turns as usize, "turn"));
        parts.extend(self.cost_usd().map(|cost| format!("${cost:.4}")));
        parts.push(format!("{:.1}s", time.as_secs_f64()));
        parts.extend(listed("tools", &tools));
        let mut denied = Tools::new();
        let outcome = self.report().and_then(|report| report.outcome.as_ref());
        for denial in outcome.iter().flat_map(|outcome| &outcome.permission_denials) {
            *denied.entry(denial["tool_name"].as_str().unwrap_or("?").into()).or_default() += 1;
        }
        parts.extend(listed("denied", &denied));
        parts.extend(name.map(|name| format!("session {name}")));
        text::printable(&format!("clause: {}", parts.join(" · ")))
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

fn listed(title: &str, tools: &Tools) -> Option<String> {
    let each = tools.iter().map(|(name, calls)| match calls {
        1 => name.clone(),
        _ => format!("{name} ×{calls}"),
    });
    (!tools.is_empty()).then(|| format!("{title} {}", each.collect::<Vec<_>>().join(", ")))
}

fn cowork(log: &Log, error: Option<&Error>, time: Duration) -> Map<String, Value> {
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
