//! The gateway with the real relay as a child process, and no engine.

mod broker;
mod clipboard;
mod forwards;
mod log;
mod policy;
mod proxy;
mod relay;
mod rig;
mod upstream;
