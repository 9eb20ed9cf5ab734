//! clause's code inside the container.

pub mod resolver;
mod separate_guest;
