//! A session, from its launch to its end.

mod clients;
pub mod docker;
mod guards;
mod launch;
pub mod link;
mod live_settings;
mod real_projects;
mod standby;
