//! The keys that clause itself acts on.

/// Whether Ctrl and this lower-case letter are among the keys, in any keyboard protocol.
pub fn has_control_key(typed: &[u8], letter: u8) -> bool {
    let has = |sequence: String| memchr::memmem::find(typed, sequence.as_bytes()).is_some();
    typed.contains(&(letter & 0x1f))
        // With Caps Lock or Num Lock on, the kitty protocol adds 64 or 128.
        || [5, 69, 133, 197].iter().any(|modifiers| has(format!("\x1b[{letter};{modifiers}u")))
        || has(format!("\x1b[27;5;{letter}~"))
}
