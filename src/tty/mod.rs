//! What terminals send and show, as data. Nothing here touches a real one.

pub mod decoder;
pub mod filter;
pub mod modes;
pub mod screen;

const ESCAPE: u8 = 0x1b;
pub const END_OF_LINK: &str = "\x1b]8;;\x07";

/// How much of the output is left without a last character that is not yet whole.
fn whole_characters(output: &[u8]) -> usize {
    let is_cut = |start: &usize| {
        str::from_utf8(&output[*start..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (output.len().saturating_sub(3)..output.len()).find(is_cut).unwrap_or(output.len())
}
