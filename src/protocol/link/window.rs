//! How far a stream's writer may run ahead of its reader.
//!
//! Every stream starts with a small window, so that thousands cost little. One whose reader keeps
//! up borrows more from a pool that the whole link shares.

pub const FIRST_WINDOW: usize = 32 << 10;
pub const LARGEST_WINDOW: usize = 512 << 10;
/// What the streams of a link may borrow together, give or take the last loan.
pub const POOL: usize = 16 << 20;

/// The reader's account of one stream.
#[derive(Default)]
pub struct Window {
    borrowed: usize,
    /// Received, and not yet reported as read.
    used: usize,
    /// The part of that which has been read.
    owed: usize,
}

impl Window {
    /// Whether the other side was allowed to send this many more bytes.
    pub fn receive(&mut self, count: usize) -> bool {
        self.used += count;
        self.used <= FIRST_WINDOW + self.borrowed
    }

    /// Notes that bytes were read, and gives the credit to send now. `lent` is the link's total.
    pub fn read(&mut self, count: usize, lent: &mut usize) -> usize {
        self.owed += count;
        if self.owed < (FIRST_WINDOW + self.borrowed) / 4 {
            return 0;
        }
        let owed = std::mem::take(&mut self.owed);
        self.used -= owed;
        if *lent > POOL {
            let returned = owed.min(self.borrowed);
            self.borrowed -= returned;
            *lent -= returned;
            return owed - returned;
        }
        let keeps_up = self.used == 0;
        let room = LARGEST_WINDOW - FIRST_WINDOW - self.borrowed;
        let loan = if keeps_up { owed.min(room) } else { 0 };
        self.borrowed += loan;
        *lent += loan;
        owed + loan
    }

    pub fn close(&self, lent: &mut usize) {
        *lent -= self.borrowed;
    }
}
