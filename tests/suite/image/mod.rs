//! Builds, and images that clause did not build.

pub mod builds;
pub mod devcontainer;
pub mod other_images;
