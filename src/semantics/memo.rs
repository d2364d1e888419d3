//! The costly steps of a check, kept so that the check after a keystroke repeats few of them.
//!
//! Each is a pure function of its key, so this changes no result.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::values::Cost;
use crate::digest::Digest;
use crate::kernel::Function;

#[derive(Default)]
pub struct Memo {
    /// By the obstacle's meaning: its condition, and what evaluating it cost.
    pub(super) conditions: FxHashMap<Digest, (Arc<Function>, Cost)>,
    /// By the condition and the ranges.
    pub(super) interiors: FxHashMap<Digest, bool>,
}
