//! What happens as terminals come and go while a command runs. Pure.

use crate::control::DetachReason;

/// When a session may go on with no terminal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DetachPolicy {
    /// `clause ps` does not list the session, so nobody could come back to it.
    Never,
    OnRequest,
    /// It also goes on when its terminal closes or stalls.
    OnHangup,
    /// Its own command has ended, and it lives on for Claude's background work. A terminal gets a
    /// command that only shows that work.
    Kept,
}

impl DetachPolicy {
    pub fn survives_hangup(self) -> bool {
        matches!(self, Self::OnHangup | Self::Kept)
    }
}

/// How a terminal's screen came to be. Only one drawn from the model is known row by row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drawn {
    FromOutput,
    FromModel,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AttachState {
    Detached,
    Attached(Drawn),
    /// The command's output waits, and is replayed when the panel closes.
    InPanel(Drawn),
    /// Some of the output that waited can no longer be replayed.
    InPanelBehind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AttachEvent {
    /// A terminal asks for the session.
    Arrived,
    /// The terminal is to leave, and is still there to be told why.
    Left(DetachReason),
    HungUp,
    EndAsked,
    PanelOpened,
    /// With `repaint`, the panel has used the terminal's main screen.
    PanelClosed {
        repaint: bool,
    },
    /// The output that waited was too much, or was made for another size.
    OutputLost,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AttachEffect {
    /// Go on without the terminal, and give it the reason if there is one.
    Dismiss(Option<DetachReason>),
    /// Join the terminal that has arrived to the command.
    Welcome,
    ShowPanel,
    Replay,
    Repaint,
    EndSession,
    /// End only the command that shows a kept session's work.
    EndView,
}

impl AttachState {
    pub fn is_in_panel(self) -> bool {
        matches!(self, Self::InPanel(_) | Self::InPanelBehind)
    }

    /// The next state, and what to do, in order.
    pub fn step(self, event: AttachEvent, policy: DetachPolicy) -> (Self, Vec<AttachEffect>) {
        use AttachEffect::*;
        use AttachEvent::*;
        let painted = Self::Attached(Drawn::FromModel);
        let leave = |reason| match policy {
            DetachPolicy::Never => (self, vec![EndSession]),
            DetachPolicy::OnRequest | DetachPolicy::OnHangup => {
                (Self::Detached, vec![Dismiss(reason)])
            }
            DetachPolicy::Kept => (Self::Detached, vec![Dismiss(reason), EndView]),
        };
        match (self, event) {
            (Self::Detached, Arrived) => (painted, vec![Welcome, Repaint]),
            (Self::Detached, _) => (self, Vec::new()),
            (_, Arrived) => {
                (painted, vec![Dismiss(Some(DetachReason::TakenOver)), Welcome, Repaint])
            }
            (_, Left(reason)) => leave(Some(reason)),
            (_, HungUp) if policy.survives_hangup() => leave(None),
            (_, HungUp | EndAsked) => (self, vec![EndSession]),
            (Self::Attached(drawn), PanelOpened) => (Self::InPanel(drawn), vec![ShowPanel]),
            (_, PanelOpened) => (Self::InPanelBehind, vec![ShowPanel]),
            (Self::Attached(drawn) | Self::InPanel(drawn), PanelClosed { repaint: false }) => {
                (Self::Attached(drawn), vec![Replay])
            }
            (_, PanelClosed { .. }) => (painted, vec![Repaint]),
            (Self::Attached(_), OutputLost) => (self, Vec::new()),
            (_, OutputLost) => (Self::InPanelBehind, Vec::new()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{AttachEffect::*, AttachEvent::*, AttachState::*, DetachPolicy::*, Drawn::*};
    use crate::control::DetachReason::{Asked, Stalled, TakenOver};

    #[test]
    fn each_event_has_its_next_state_and_its_effects() {
        let (plain, painted, panel) =
            (Attached(FromOutput), Attached(FromModel), InPanel(FromOutput));
        let closed = |repaint| PanelClosed { repaint };
        for (state, event, policy, next, effects) in [
            (Detached, Arrived, OnRequest, painted, &[Welcome, Repaint][..]),
            (Detached, HungUp, OnRequest, Detached, &[]),
            (panel, Arrived, Kept, painted, &[Dismiss(Some(TakenOver)), Welcome, Repaint]),
            (plain, HungUp, Never, plain, &[EndSession]),
            (panel, HungUp, OnRequest, panel, &[EndSession]),
            (panel, HungUp, OnHangup, Detached, &[Dismiss(None)]),
            (plain, HungUp, Kept, Detached, &[Dismiss(None), EndView]),
            (plain, EndAsked, OnHangup, plain, &[EndSession]),
            (plain, Left(Stalled), OnHangup, Detached, &[Dismiss(Some(Stalled))]),
            (panel, Left(Asked), OnRequest, Detached, &[Dismiss(Some(Asked))]),
            (panel, Left(Asked), Kept, Detached, &[Dismiss(Some(Asked)), EndView]),
            (panel, Left(Asked), Never, panel, &[EndSession]),
            (plain, PanelOpened, OnRequest, panel, &[ShowPanel]),
            (panel, PanelOpened, OnRequest, InPanelBehind, &[ShowPanel]),
            (panel, closed(false), OnRequest, plain, &[Replay]),
            (InPanel(FromModel), closed(false), OnRequest, painted, &[Replay]),
            (panel, closed(true), OnRequest, painted, &[Repaint]),
            (panel, OutputLost, OnRequest, InPanelBehind, &[]),
            (plain, OutputLost, OnRequest, plain, &[]),
            (InPanelBehind, closed(false), OnRequest, painted, &[Repaint]),
        ] {
            assert_eq!(state.step(event, policy), (next, effects.into()), "{state:?} {event:?}");
        }
    }
}
