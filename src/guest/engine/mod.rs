//! The guest in the container of a session's Docker engine, and the helpers that the daemon runs.
//!
//! Process 1 moves into a user namespace whose root is the user, with a network of its own. So the
//! daemon needs no `newuidmap`, no TUN device and no network stack in user space, and no process
//! stays outside that namespace.

mod adjustments;
mod daemon;
mod ids;
mod init;
mod namespaces;
mod publishing;
mod runtime;
mod state;
mod watchdog;

pub use init::run;
pub use namespaces::map_ids;
pub use publishing::docker_proxy;
pub use runtime::runc;
