//! Settings: flags, then the environment, then the profile's file, then the shared one.

pub mod ask;
mod choices;
mod declared;
mod edit;
mod file;
mod key;
pub mod keys;
mod layers;
mod rule;
pub mod secrets;
pub mod session;
mod values;

#[cfg(test)]
mod tests;

pub use choices::{
    Auth, Effort, GitIdentity, History, HomeFolder, NetworkMode, OutputFormat, PermissionMode,
    Selinux, TimeZone, WorkspacePath, spelling,
};
pub use declared::{
    ContainerSettings, GitSettings, HeadlessSettings, HostAccess, KEYS, SessionSettings, Settings,
    WorkspaceSettings,
};
pub use edit::change_file;
pub use key::{SettingKey, Shape};
pub use layers::{Layers, Overrides};
pub use rule::{HostName, HostPattern, Rule, Rules};
pub use values::{PortSpec, Private, Span, VariableName};
