//! What a launch finds and makes before its container starts.

mod lasting_home;
mod repository;
mod shared;
