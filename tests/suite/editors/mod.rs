//! Editors and SDKs.

mod bridge;
mod editor;
