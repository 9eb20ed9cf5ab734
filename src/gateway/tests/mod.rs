//! The gateway with the real relay as a child process, and no engine.

mod broker;
mod clipboard;
mod forwards;
mod log;
#[path = "../../../tests/suite/mock/mod.rs"]
mod mock;
mod policy;
mod proxy;
mod relay;
mod rig;
mod upstream;
