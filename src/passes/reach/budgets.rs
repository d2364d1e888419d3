//! The budgets and tuned constants of `reach`.

use crate::kernel::arithmetic::LANES;

/// The most that one table may take, here and in later passes. A spec past it is refused at once.
pub const MAX_TABLE_BYTES: u64 = 2 << 30;
/// The entries of one piece of parallel work.
pub const CHUNK: usize = 64 * LANES;
/// The exact operations that one chunk may spend. A flow's enclosures are long and seldom exact.
pub const EXACT_WORK: usize = 32 * CHUNK;
pub const EXACT_WORK_FOR_FLOWS: usize = CHUNK / 4;
/// Into how many runs a word breaks if the motion varies along it.
pub const TYPICAL_RUNS: usize = 4;
/// Transitions are compared in pairs only up to this many, since that takes quadratic time.
pub const MAX_COMPARED: usize = 256;
