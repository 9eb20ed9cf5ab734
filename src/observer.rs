//! How a session tells its caller what is happening.

use std::pin::pin;

use crate::engine::BuildStep;

pub trait Observer: Send + Sync {
    fn notice(&self, _line: &str) {}
    /// Says that long work begins. Unlike a notice, it is not worth reading later.
    fn announce(&self, line: &str) {
        self.notice(line);
    }
    /// Whether a notice is now on a terminal, where the user can read it.
    fn is_in_sight(&self) -> bool {
        false
    }
    /// Something that may be slow has begun, or has moved on. It ends with [`Self::done`].
    fn progress(&self, _doing: &str) {}
    fn build_step(&self, _step: &BuildStep) {}
    fn done(&self) {}
    /// Text from a command that prepares the container, safe to print.
    fn output(&self, _text: &str) {}
    /// Another program is drawing the screen, so notices must wait for [`Self::release`].
    fn hold(&self) {}
    fn release(&self) {}
    /// Shows an earlier session's receipt, and says whether the user now has it. If not, it is kept.
    fn show_receipt(&self, _text: &str) -> bool {
        false
    }
}

pub struct Quiet;

impl Observer for Quiet {}

/// Runs two jobs side by side. Whichever ends first leaves the progress line to the other.
pub async fn wait_for_both<First: Future, Second: Future>(
    observer: &dyn Observer,
    (doing_first, first): (&str, First),
    (doing_second, second): (&str, Second),
) -> (First::Output, Second::Output) {
    let (mut first, mut second) = (pin!(first), pin!(second));
    observer.progress(doing_first);
    tokio::select! {
        done = &mut first => {
            observer.progress(doing_second);
            (done, second.await)
        }
        done = &mut second => {
            observer.progress(doing_first);
            (first.await, done)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[derive(Default)]
    struct Spinner(Mutex<String>);

    impl Observer for Spinner {
        fn progress(&self, doing: &str) {
            *self.0.lock().unwrap() = doing.into();
        }
    }

    #[tokio::test]
    async fn the_progress_line_names_the_job_that_is_left() {
        let spinner = Spinner::default();
        let quick = async || spinner.progress("quick: 1 file");
        let slow = async || {
            tokio::task::yield_now().await;
            spinner.0.lock().unwrap().clone()
        };
        assert_eq!(wait_for_both(&spinner, ("slow", slow()), ("quick", quick())).await.0, "slow");
        assert_eq!(wait_for_both(&spinner, ("quick", quick()), ("slow", slow())).await.1, "slow");
    }
}
