//! What projects store, and how it is freed.

mod ownership;
mod prune;
