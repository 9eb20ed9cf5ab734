//! Commands that show, check and change how clause is set up.

pub mod config;
pub mod doctor;
pub mod status;
