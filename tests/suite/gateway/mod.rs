//! All that a session reaches through the host.

pub mod editors;
mod proxy;
pub mod secrets;
mod services;
