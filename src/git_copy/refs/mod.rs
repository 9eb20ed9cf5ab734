//! Reads and changes refs and their logs as git does. A copy always keeps them in files.

mod files;
mod stack;
mod store;
mod table;

pub use files::{FileRefs, PACKED};
pub use stack::{TABLES, TableRefs};
pub use store::{
    LogChange, LogLine, RefStore, RefUpdate, RefValues, SYMBOLIC, checkout_of, is_in,
    is_in_the_way, is_shared_ref,
};
