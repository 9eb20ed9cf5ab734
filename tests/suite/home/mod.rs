//! Settings, and what else `~/.clause` holds.

mod defaults;
mod exposure;
pub mod settings;
mod upgrade;
