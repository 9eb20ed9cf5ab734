//! What the plan of a session's next container takes over from the last one's.

use super::{Cover, GuardKind, Plan, Runtime};
use crate::error::{Error, Result};

impl Plan {
    /// The paths that it hides, or would hide if they were there.
    pub fn hidden_covers(&self) -> Vec<Cover> {
        let Some(planned) = self.container() else { return Vec::new() };
        let hidden = planned.mounts.guards.iter().filter(|guard| guard.kind == GuardKind::Hidden);
        hidden.map(|guard| &guard.cover).chain(&planned.mounts.awaited).cloned().collect()
    }

    /// `gone` are those of the earlier plan's [`Self::hidden_covers`] that the host has removed.
    pub fn follow_on(&mut self, earlier: &Self, mut gone: Vec<Cover>) -> Result<()> {
        let hidden = self.hidden_covers();
        let (Runtime::Container(planned), Some(old)) = (&mut self.runtime, earlier.container())
        else {
            return Err(Error::new("it has no container"));
        };
        // The gateway stays, and the guest names what it offers by place.
        if self.workspace != earlier.workspace
            || planned.preparation.listeners != old.preparation.listeners
        {
            return Err(Error::new("its folder or what the host offers it has changed"));
        }
        gone.retain(|cover| !hidden.contains(cover));
        planned.mounts.awaited = gone;
        self.sudo_log.clone_from(&earlier.sudo_log);
        Ok(())
    }
}
