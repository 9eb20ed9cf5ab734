//! Podman lists all images and then reads each, when it looks one up or looks for a cached step of
//! a build. It fails if another program removes an image in between, so clause tries again.

use bollard::errors::Error as ApiError;

pub const MAX_TRIES: usize = 10;

/// Whether Podman's message says that an image or a layer went while it was being read.
pub fn met_a_removal(message: &str) -> bool {
    let message = message.trim_end();
    message.ends_with("image not known") || message.ends_with("layer not known")
}

/// Repeats a request that failed only because of such a removal.
pub async fn past_removals<T, F>(ask: impl Fn() -> F) -> Result<T, ApiError>
where
    F: Future<Output = Result<T, ApiError>>,
{
    for _ in 1..MAX_TRIES {
        match ask().await {
            Err(ApiError::DockerResponseServerError { status_code: 500, message })
                if met_a_removal(&message) =>
            {
                tracing::debug!("asking again: {message}")
            }
            answer => return answer,
        }
    }
    ask().await
}
