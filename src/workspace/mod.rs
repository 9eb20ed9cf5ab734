//! What a session did to its workspace.

mod checkpoint;

pub use checkpoint::{
    Checkpoints, Diff, Extras, Listed, Look, Presence, Progress, Receipt, Recording, Scope,
    UndoPlan,
};
