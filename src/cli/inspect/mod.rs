//! Commands that show, check and change how clause is set up.

pub mod config;
pub mod doctor;
mod in_effect;
pub mod status;
