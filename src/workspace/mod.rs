//! What a session did to its workspace.
