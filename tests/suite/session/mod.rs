//! A session, from its launch to its end.

mod clients;
mod guards;
mod launch;
pub mod link;
mod real_projects;
mod standby;
