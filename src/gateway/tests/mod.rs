//! The gateway with the real relay, and no engine.
