//! All that a session reaches through the host.

pub mod editors;
pub mod network;
mod proxy;
pub mod secrets;
mod services;
