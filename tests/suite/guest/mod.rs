//! clause's code inside the container.

pub mod host_ports;
mod separate_guest;
