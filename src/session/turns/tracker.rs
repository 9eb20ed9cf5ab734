//! Makes turns of what Claude's hooks and its transcript say. Pure.
//!
//! The workspace passes to a turn only with its first tool. So an edit that the user makes while
//! Claude thinks, or after stopping it there, is still the user's.

use crate::claude::conversation::TranscriptSign;
use crate::protocol::hook::{HookCall, HookEvent};

/// What the record is to be told, in order. All but the first are about the latest turn.
#[derive(Debug, PartialEq)]
pub enum TurnStep {
    /// With the prompt's text.
    Begin(String),
    TakeWorkspace,
    End {
        interrupted: bool,
        doubtful: bool,
    },
    /// The user's own `Stop` hooks have run, and what they changed belongs to the turn.
    Extend,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Thinking,
    Working,
    /// Other `Stop` hooks may still be running.
    Answered,
    Over,
}

struct LatestTurn {
    conversation: String,
    prompt_id: Option<String>,
    phase: Phase,
}

#[derive(Default)]
pub struct Tracker {
    latest: Option<LatestTurn>,
    has_background_work: bool,
}

impl Tracker {
    fn phase(&self) -> Phase {
        self.latest.as_ref().map_or(Phase::Over, |turn| turn.phase)
    }

    fn enter(&mut self, phase: Phase) {
        if let Some(turn) = &mut self.latest {
            turn.phase = phase;
        }
    }

    /// The conversation in which a turn is under way.
    pub fn open_conversation(&self) -> Option<&str> {
        let turn = self.latest.as_ref()?;
        matches!(turn.phase, Phase::Thinking | Phase::Working).then_some(&turn.conversation)
    }

    pub fn needs_transcript(&self) -> bool {
        self.phase() != Phase::Over
    }

    pub fn hear(&mut self, call: &HookCall) -> Vec<TurnStep> {
        let is_open = self.open_conversation().is_some();
        // A Claude that a tool has started works within the turn of the one that started it.
        if self.open_conversation().is_some_and(|open| open != call.conversation) {
            return Vec::new();
        }
        let is_latest = self.latest.as_ref().is_some_and(|turn| {
            turn.conversation == call.conversation && turn.prompt_id == call.prompt_id
        });
        if call.event == HookEvent::Answered {
            self.has_background_work = call.has_background_work;
        }
        self.has_background_work |= call.has_background_work;
        let mut steps = Vec::new();
        match &call.event {
            // Claude takes what is typed during a turn into that turn.
            HookEvent::Prompt(_) if is_open && is_latest && call.prompt_id.is_some() => {}
            HookEvent::Prompt(text) => {
                steps.extend(self.interrupt());
                steps.push(self.begin(call, text));
            }
            // That is background work.
            HookEvent::Tool { in_subagent: true } if !is_open => {}
            HookEvent::Tool { .. } if self.phase() == Phase::Working => {}
            HookEvent::Tool { .. } => {
                // Claude answers a `!` command too, though no hook reports that as a prompt.
                if !is_open && !is_latest {
                    steps.push(self.begin(call, ""));
                }
                self.enter(Phase::Working);
                steps.push(TurnStep::TakeWorkspace);
            }
            // Another hook has made Claude go on, if it answers the same prompt again.
            HookEvent::Answered if is_open || is_latest => {
                self.enter(Phase::Answered);
                steps
                    .push(TurnStep::End { interrupted: false, doubtful: self.has_background_work });
            }
            HookEvent::Answered | HookEvent::Question => {}
            HookEvent::Ended => steps.extend(self.interrupt()),
        }
        steps
    }

    pub fn see(&mut self, sign: &TranscriptSign) -> Option<TurnStep> {
        match sign {
            TranscriptSign::Interrupted(id)
                if self.latest.as_ref()?.prompt_id.as_ref() == Some(id) =>
            {
                self.interrupt()
            }
            TranscriptSign::StopHooksRan(count) if self.phase() == Phase::Answered => {
                self.enter(Phase::Over);
                (*count > 1).then_some(TurnStep::Extend)
            }
            TranscriptSign::Interrupted(_) | TranscriptSign::StopHooksRan(_) => None,
        }
    }

    /// Ends the turn that is under way, if there is one.
    pub fn interrupt(&mut self) -> Option<TurnStep> {
        self.open_conversation()?;
        self.enter(Phase::Over);
        Some(TurnStep::End { interrupted: true, doubtful: self.has_background_work })
    }

    fn begin(&mut self, call: &HookCall, text: &str) -> TurnStep {
        let (conversation, prompt_id) = (call.conversation.clone(), call.prompt_id.clone());
        self.latest = Some(LatestTurn { conversation, prompt_id, phase: Phase::Thinking });
        TurnStep::Begin(text.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is an event and its prompt's id. A capital is another conversation's event, and
    /// `&` says that there is background work.
    fn steps(events: &str) -> String {
        let (mut tracker, mut all) = (Tracker::default(), Vec::new());
        for word in events.split(' ') {
            let (name, id) = word.trim_end_matches('&').split_once(':').unwrap();
            let event = match name.to_lowercase().as_str() {
                "prompt" => HookEvent::Prompt(id.into()),
                "tool" => HookEvent::Tool { in_subagent: false },
                "subagent" => HookEvent::Tool { in_subagent: true },
                "stop" => HookEvent::Answered,
                "end" => HookEvent::Ended,
                "esc" => {
                    all.extend(tracker.see(&TranscriptSign::Interrupted(id.into())));
                    continue;
                }
                _ => {
                    all.extend(tracker.see(&TranscriptSign::StopHooksRan(id.parse().unwrap())));
                    continue;
                }
            };
            all.extend(tracker.hear(&HookCall {
                event,
                conversation: name.starts_with(char::is_uppercase).to_string(),
                prompt_id: Some(id.into()),
                has_background_work: word.ends_with('&'),
                said: None,
            }));
        }
        let spell = |step: TurnStep| match step {
            TurnStep::Begin(text) => format!("begin{text}"),
            TurnStep::TakeWorkspace => "take".into(),
            TurnStep::End { interrupted, doubtful } => {
                String::from(if interrupted { "cut" } else { "end" })
                    + if doubtful { "?" } else { "" }
            }
            TurnStep::Extend => "extend".into(),
        };
        Vec::from_iter(all.into_iter().map(spell)).join(" ")
    }

    #[test]
    fn each_run_of_events_has_its_turns() {
        for (events, wanted) in [
            ("prompt:1 tool:1 tool:1 stop:1 hooks:1 end:1", "begin1 take end"),
            ("prompt:1 stop:1 hooks:2 hooks:2", "begin1 end extend"),
            ("prompt:1 tool:1 esc:1 esc:1 prompt:2", "begin1 take cut begin2"),
            ("prompt:1 prompt:2 esc:1 tool:2 end:2", "begin1 cut begin2 take cut"),
            ("prompt:1 tool:1 prompt:1 stop:1", "begin1 take end"),
            ("prompt:1 tool:1 Prompt:2 Tool:2 Stop:2 End:2 stop:1", "begin1 take end"),
            ("prompt:1 stop:1 tool:1 stop:1", "begin1 end take end"),
            ("stop:1 tool:2 stop:2", "begin take end"),
            ("prompt:1 stop:1& subagent:1 prompt:2 stop:2", "begin1 end? begin2 end"),
            ("prompt:1 tool:1& esc:1", "begin1 take cut?"),
        ] {
            assert_eq!(steps(events), wanted, "{events}");
        }
    }
}
