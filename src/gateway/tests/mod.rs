//! The gateway with the guest's own listeners in this process, and no engine.

mod broker;
mod channels;
mod clipboard;
mod forwards;
mod log;
mod policy;
mod proxy;
mod rig;
mod secrets;
mod upstream;
