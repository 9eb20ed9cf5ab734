//! What terminals send and show, as data. Nothing here touches a real one.

pub mod decoder;
mod flood;
pub mod modes;
pub mod screen;

const ESCAPE: u8 = 0x1b;
