//! The session's side of its Docker engine: the socket, published ports and the engine's way out.
//!
//! The session's guest makes every connection of the engine's as its own. So the session's network
//! rules are the engine's, whatever the mode, and the host needs none for it.

pub mod meeting;
mod names;
mod outbound;
mod published;
mod socket;

pub use socket::serve_socket;
