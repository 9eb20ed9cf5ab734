//! Tasks that end with whatever started them.

use std::ops::Deref;

use tokio_util::sync::CancellationToken;

/// Ends its tasks when dropped.
#[derive(Default)]
pub struct Scope(Tasks);

impl Deref for Scope {
    type Target = Tasks;

    fn deref(&self) -> &Tasks {
        &self.0
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.0.ended.cancel();
    }
}

/// Starts tasks in a [`Scope`] without keeping it alive.
#[derive(Clone, Default)]
pub struct Tasks {
    ended: CancellationToken,
}

impl Tasks {
    /// `None` if the scope ends first.
    pub fn run<F: Future>(&self, work: F) -> impl Future<Output = Option<F::Output>> + use<F> {
        self.ended.clone().run_until_cancelled_owned(work)
    }

    pub fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.run(work));
    }
}

impl<F: Future<Output: Send> + Send + 'static> hyper::rt::Executor<F> for Tasks {
    fn execute(&self, work: F) {
        self.spawn(work);
    }
}
