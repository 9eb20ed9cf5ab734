//! Reads and changes refs and their logs as git does. A copy always keeps them in files.

mod files;
mod stack;
mod store;
mod table;

pub use files::{FileRefs, PACKED};
pub use stack::TABLES;
pub use store::{
    LogChange, LogLine, RefStore, RefUpdate, RefValues, SYMBOLIC, checkout_of, is_in,
    is_in_the_way, is_shared_ref,
};

use super::folder::GitFolder;
use super::objects::HashKind;

pub fn of_host(host: &GitFolder, hash: HashKind, has_reftables: bool) -> Box<dyn RefStore + '_> {
    if has_reftables {
        Box::new(stack::TableRefs::new(host, hash))
    } else {
        Box::new(FileRefs::new(host))
    }
}
