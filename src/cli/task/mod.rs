//! `clause apply` and `clause discard`.

pub mod apply;
pub mod discard;
