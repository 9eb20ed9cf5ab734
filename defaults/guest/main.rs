//! The guest as a program of its own.

// Half of the protocol is the host's.
#![allow(dead_code, unused_imports)]

mod files {
    pub mod three_way;
}
mod guest;
mod protocol;

fn main() {
    guest::run_if_inside();
    eprintln!("This is the guest of clause, which clause starts inside a container.");
    std::process::exit(2);
}
