//! Editors and SDKs.

mod bridge;
mod editor;
mod sdks;
mod stand_in;
