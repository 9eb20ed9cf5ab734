//! What the host does for a container beside carrying its traffic.

pub mod clipboard;
pub mod editor;
pub mod sign_in;
pub mod signer;
