//! Gives a notice that no later launch would give again.

use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::Plan;

/// Passes notices on, and keeps each for the project's next terminal unless it is in sight now.
pub struct GivenOnce<'a> {
    pub setup: &'a Setup,
    pub plan: &'a Plan,
    pub observer: &'a dyn Observer,
}

impl Observer for GivenOnce<'_> {
    fn notice(&self, line: &str) {
        if !self.observer.is_in_sight() {
            self.keep(line);
        }
        self.observer.notice(line);
    }
}

impl GivenOnce<'_> {
    /// For one that was in sight, but that a full screen is about to cover.
    pub fn keep(&self, line: &str) {
        if let Some(scope) = &self.plan.scope {
            let project = self.setup.home.project(&scope.root);
            if project.remember(&scope.root).is_ok() {
                project.keep_unread(line);
            }
        }
    }
}
