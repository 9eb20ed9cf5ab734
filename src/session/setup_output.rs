//! Shows what a command that prepares the container prints.
//!
//! An observer takes text without waiting, so all that a slow terminal has not read is held on the
//! host. The container chooses how much there is, and only so much is passed on.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::observer::Observer;
use crate::text;

const MAX_BYTES: usize = 8 << 20;
/// What holding a piece costs, however short it is.
const PIECE_BYTES: usize = 128;

pub struct SetupOutput {
    observer: Arc<dyn Observer>,
    shown: AtomicUsize,
}

impl SetupOutput {
    pub fn new(observer: &Arc<dyn Observer>) -> Self {
        Self { observer: observer.clone(), shown: AtomicUsize::new(0) }
    }

    pub fn show(&self, bytes: &[u8]) {
        if self.shown.load(Ordering::Relaxed) >= MAX_BYTES {
            return;
        }
        self.observer.output(&text::printable_lines(&String::from_utf8_lossy(bytes)));
        let cost = bytes.len() + PIECE_BYTES;
        if self.shown.fetch_add(cost, Ordering::Relaxed) + cost >= MAX_BYTES {
            self.observer.output("\n");
            self.observer.notice("The command goes on. The rest of its output is not shown.");
        }
    }

    pub fn stop(&self) {
        self.shown.store(MAX_BYTES, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[derive(Default)]
    struct Unread(Mutex<Vec<String>>);

    impl Observer for Unread {
        fn output(&self, text: &str) {
            self.0.lock().unwrap().push(text.into());
        }

        fn notice(&self, line: &str) {
            self.output(line);
        }
    }

    #[test]
    fn endless_output_is_cut_once_whatever_the_size_of_its_pieces() {
        for piece in [0, 32 << 10] {
            let unread = Arc::new(Unread::default());
            let (output, bytes) = (SetupOutput::new(&(unread.clone() as _)), vec![b'y'; piece]);
            let fitting = MAX_BYTES.div_ceil(piece + PIECE_BYTES);
            (0..2 * fitting).for_each(|_| output.show(&bytes));
            let held = unread.0.lock().unwrap();
            assert_eq!(held.len(), fitting + 2);
            assert!(held[fitting + 1].ends_with("is not shown."));
        }
    }
}
