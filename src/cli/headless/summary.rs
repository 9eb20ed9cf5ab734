//! How the work ended, in a line for people.

use std::time::Duration;

use crate::agent::{Summary, ToolCounts};
use crate::error::Error;
use crate::text::{self, count};

pub fn line(
    summary: &Summary,
    error: Option<&Error>,
    time: Duration,
    name: Option<&str>,
) -> String {
    let mut parts = vec![summary.status(error).replace('_', " ")];
    let (turns, tools) = match summary {
        Summary::Turn(report) => (report.model_calls, report.tools.clone()),
        Summary::Cowork(log) => {
            parts.push(count(log.attempts as usize, "attempt"));
            (log.model_calls(), log.tools())
        }
    };
    parts.push(count(turns as usize, "turn"));
    parts.extend(summary.cost_usd().map(|cost| format!("${cost:.4}")));
    parts.push(format!("{:.1}s", time.as_secs_f64()));
    parts.extend(listed("tools", &tools));
    let mut denied = ToolCounts::new();
    let outcome = summary.report().and_then(|report| report.outcome.as_ref());
    for denial in outcome.iter().flat_map(|outcome| &outcome.permission_denials) {
        *denied.entry(denial["tool_name"].as_str().unwrap_or("?").into()).or_default() += 1;
    }
    parts.extend(listed("denied", &denied));
    parts.extend(name.map(|name| format!("session {name}")));
    text::printable(&format!("clause: {}", parts.join(" · ")))
}

fn listed(title: &str, tools: &ToolCounts) -> Option<String> {
    let each = tools.iter().map(|(name, calls)| match calls {
        1 => name.clone(),
        _ => format!("{name} ×{calls}"),
    });
    (!tools.is_empty()).then(|| format!("{title} {}", each.collect::<Vec<_>>().join(", ")))
}
