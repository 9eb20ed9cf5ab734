//! What a turn did, gathered from Claude's events.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::claude::failure::Cause;
use crate::claude::stream::{Assistant, Block, Outcome, STRUCTURED_OUTPUT_TOOL, TokenCounts};
use crate::error::Error;

/// The container writes the events, and so chooses how many there are.
const MAX_TOOLS: usize = 1000;
const MAX_TOOL_NAME_BYTES: usize = 256;
const MAX_EARLIER_DENIAL_BYTES: usize = 1 << 20;

/// How often each tool was called, by subagents too.
pub type ToolCounts = BTreeMap<String, u32>;

/// After a failure or a cancellation it holds what had happened until then.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// `None` if Claude did not get as far as a conversation.
    pub session_id: Option<String>,
    /// The last result, but with the turns, usage and denials of all.
    pub outcome: Option<Outcome>,
    pub tools: ToolCounts,
    /// Answers from the model in the main conversation. This is what `--max-turns` counts.
    pub model_calls: u32,
    /// What a resumed conversation had cost before.
    pub(super) earlier_cost: f64,
    /// A Claude was killed on the way, or did not say what the conversation had cost before.
    pub(super) has_unknown_cost: bool,
    last_message: String,
    result_line: Map<String, Value>,
}

impl Report {
    /// Another Claude takes the turn over from one that was killed.
    pub(super) fn start_over(&mut self) {
        self.has_unknown_cost |= self.model_calls > 0;
        self.session_id = None;
    }

    pub(super) fn add_message(&mut self, message: &Assistant) {
        if !message.synthetic && !message.from_subagent && message.id != self.last_message {
            self.last_message.clone_from(&message.id);
            self.model_calls += 1;
        }
        for block in &message.blocks {
            if let Block::ToolUse { name, .. } = block
                && name != STRUCTURED_OUTPUT_TOOL
                && name.len() <= MAX_TOOL_NAME_BYTES
                && (self.tools.len() < MAX_TOOLS || self.tools.contains_key(name))
            {
                *self.tools.entry(name.clone()).or_default() += 1;
            }
        }
    }

    pub(super) fn add_result(&mut self, mut outcome: Outcome, line: Value) {
        if let Some(earlier) = self.outcome.take() {
            outcome.num_turns = outcome.num_turns.saturating_add(earlier.num_turns);
            outcome.usage = sum(outcome.usage, earlier.usage);
            let mut bytes = 0;
            let kept = earlier.permission_denials.into_iter().take_while(|denial| {
                bytes += denial.to_string().len();
                bytes <= MAX_EARLIER_DENIAL_BYTES
            });
            outcome.permission_denials.splice(..0, kept);
            // The answer to a late subagent need not repeat it.
            outcome.structured_output = outcome.structured_output.or(earlier.structured_output);
        }
        // A conversation that could not be resumed has a result too, with an id that means nothing.
        if self.session_id.is_some() {
            self.session_id = Some(outcome.session_id.clone());
        }
        self.outcome = Some(outcome);
        if let Value::Object(line) = line {
            self.result_line = line;
        }
    }

    /// Of this turn alone. Unknown if Claude was stopped before its result.
    pub fn cost_usd(&self) -> Option<f64> {
        if self.has_unknown_cost {
            return None;
        }
        let total = self.outcome.as_ref()?.total_cost_usd;
        // A total below the earlier one has started again, as it does after `/clear`.
        Some(if total < self.earlier_cost { total } else { rounded(total - self.earlier_cost) })
    }

    /// What a budget is charged. Where the turn's own cost is unknown, that is the conversation's.
    pub(super) fn charged_usd(&self) -> f64 {
        let total = self.outcome.as_ref().map(|outcome| outcome.total_cost_usd);
        self.cost_usd().or(total).unwrap_or_default()
    }

    /// Why Claude says that it failed, if it does.
    pub fn cause(&self) -> Option<Cause> {
        Some(self.outcome.as_ref()?.failure()?.cause)
    }

    pub fn structured_output(&self) -> Option<&Value> {
        self.outcome.as_ref()?.structured_output.as_ref()
    }

    /// The structured output as JSON, or else the last message. An error's text is no answer.
    pub fn answer(&self) -> Option<String> {
        let outcome = self.outcome.as_ref().filter(|outcome| !outcome.is_error)?;
        self.structured_output().map(Value::to_string).or_else(|| outcome.result.clone())
    }

    /// Claude's own result object, with `cost_usd`, `tools_used` and any `error` added.
    pub fn to_json(&self, error: Option<&Error>) -> Map<String, Value> {
        let mut object = self.result_line.clone();
        let mut set = |key: &str, value: Value| object.insert(key.into(), value);
        set("type", "result".into());
        set("is_error", error.is_some().into());
        set("session_id", json!(self.session_id));
        set("cost_usd", json!(self.cost_usd()));
        set("tools_used", json!(self.tools));
        set("error", json!(error.map(|error| &error.message)));
        match &self.outcome {
            None => {
                set("subtype", "error_during_execution".into());
                set("num_turns", self.model_calls.into());
            }
            Some(outcome) => {
                set("num_turns", outcome.num_turns.into());
                set("permission_denials", json!(outcome.permission_denials));
                if let Some(output) = &outcome.structured_output {
                    set("structured_output", output.clone());
                }
                if let (Some(Value::Object(usage)), Value::Object(totals)) =
                    (object.get_mut("usage"), json!(outcome.usage))
                {
                    usage.extend(totals);
                }
            }
        }
        object
    }
}

/// To a billionth of a dollar, which hides the noise of adding and subtracting floats.
pub(super) fn rounded(dollars: f64) -> f64 {
    (dollars * 1e9).round() / 1e9
}

fn sum(left: TokenCounts, right: TokenCounts) -> TokenCounts {
    let add = |count: fn(&TokenCounts) -> u64| count(&left).saturating_add(count(&right));
    TokenCounts {
        input_tokens: add(|usage| usage.input_tokens),
        output_tokens: add(|usage| usage.output_tokens),
        cache_read_input_tokens: add(|usage| usage.cache_read_input_tokens),
        cache_creation_input_tokens: add(|usage| usage.cache_creation_input_tokens),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claude::stream::StreamEvent;

    #[test]
    fn endless_events_add_only_so_much() {
        let mut report = Report::default();
        let call = |number| json!({ "type": "tool_use", "name": format!("t{}", number % 2000) });
        let calls = json!({ "content": (0..4000).map(call).collect::<Value>() });
        let denials = ["d".repeat(MAX_EARLIER_DENIAL_BYTES / 3)];
        let result = json!({ "type": "result", "permission_denials": denials });
        let message = json!({ "type": "assistant", "message": calls });
        for line in [message].into_iter().chain(vec![result; 6]) {
            match StreamEvent::from_value(&line) {
                StreamEvent::Assistant(message) => report.add_message(&message),
                StreamEvent::Result(outcome) => report.add_result(*outcome, line),
                other => panic!("{other:?}"),
            }
        }
        assert_eq!((report.tools.len(), report.tools["t0"]), (MAX_TOOLS, 2));
        assert_eq!(report.outcome.unwrap().permission_denials.len(), 3);
    }
}
