//! The ways to the model that the host's Claude is set up for.

/// Whether a variable chooses the API or signs in to it.
pub fn stays_on_host(variable: &str) -> bool {
    const STARTS: &str = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL";
    STARTS.split(' ').any(|start| variable.starts_with(start))
}
