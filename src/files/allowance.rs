//! How much memory the parse of an untrusted file may take.

/// What any input may take, so that no ordinary file comes near the limit.
const FLOOR: usize = 32 << 20;
const PER_INPUT_BYTE: usize = 4;

/// The bytes that a parser may still allocate. Two bytes of text can become a hundred in memory,
/// so a limit on the file's size is not enough.
#[derive(Clone, Debug)]
pub struct Allowance(usize);

impl Default for Allowance {
    fn default() -> Self {
        Self(FLOOR)
    }
}

impl Allowance {
    pub const UNLIMITED: Self = Self(usize::MAX);

    pub fn for_input(length: usize) -> Self {
        Self(length.saturating_mul(PER_INPUT_BYTE).saturating_add(FLOOR))
    }

    /// `None` if that much is not left.
    #[must_use]
    pub fn spend(&mut self, bytes: usize) -> Option<()> {
        self.0 = self.0.checked_sub(bytes)?;
        Some(())
    }
}
