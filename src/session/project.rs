//! A session's hold on what clause stores for its workspace.

use crate::files::Lock;
use crate::home::Setup;
use crate::plan::Plan;

pub struct Hold {
    _in_use: Option<Lock>,
}

impl Hold {
    pub fn take(setup: &Setup, plan: &Plan) -> Self {
        // As on a full disk, which must not stop a session that stores nothing.
        let root = plan.scope.as_ref().map(|scope| &scope.root);
        Self { _in_use: root.and_then(|root| setup.home.project(root).occupy(root).ok()) }
    }
}
