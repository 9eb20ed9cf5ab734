//! Podman lists all images and then reads each, when it looks one up or looks for a cached step of
//! a build. It fails if another program removes an image in between, so clause tries again.

pub const MAX_TRIES: usize = 10;

/// Whether Podman's message says that an image or a layer went while it was being read.
pub fn met_a_removal(message: &str) -> bool {
    let message = message.trim_end();
    message.ends_with("image not known") || message.ends_with("layer not known")
}
