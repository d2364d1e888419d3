//! What the stored files are made of, as both their writers and `verify` need it.

pub mod c;
pub mod certificate;
pub mod onnx;
pub(crate) mod proto;
pub mod summary;

use crate::kernel::State;

/// The first line of a `stability` block's `NAME.csv`.
pub fn boxes_header(states: &[State]) -> String {
    states.iter().map(|state| format!("{0}_low,{0}_high,", state.name)).collect::<String>() + "label"
}
