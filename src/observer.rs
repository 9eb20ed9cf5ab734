//! How a session tells its caller what is happening.

use crate::checkpoint::Receipt;
use crate::engine::Step;

pub trait Observer: Send + Sync {
    fn notice(&self, _line: &str) {}
    /// Something that may be slow has begun, or has moved on. It ends with [`Self::done`].
    fn progress(&self, _doing: &str) {}
    fn build_step(&self, _step: &Step) {}
    fn done(&self) {}
    /// Text from a command that prepares the container, safe to print.
    fn output(&self, _text: &str) {}
    /// Another program is drawing the screen, so notices must wait for [`Self::release`].
    fn hold(&self) {}
    fn release(&self) {}
    /// The receipt of an earlier session whose launcher was killed.
    fn recovered(&self, _receipt: &Receipt) {}
}

pub struct Quiet;

impl Observer for Quiet {}
