//! The budgets and tuned constants for a given policy, beside those of `prove`. Work is counted in interval additions.

/// The work for one level of the whole range, once something is certified: a fraction of a second.
pub const OPTIONAL_WORK: u64 = 400_000_000;
/// The axes that the compiler chooses start with about this many cells, and grow up to that many.
pub const FIRST_CELLS: usize = 1 << 10;
pub const MAX_CHOSEN_CELLS: usize = 1 << 20;
/// How often a cell is halved in all. The exports list each piece of a cell with any guarantee.
pub const MAX_DEPTH: usize = 18;
/// Once `start` is certified, finer pieces must add this share to what is certified.
pub const LEAST_GAIN: f64 = 0.02;

/// The work of all simulations that look for a counterexample, which is shared out within these limits.
pub const SIMULATION_WORK: usize = 300_000_000;
pub const MIN_BATCHES: usize = 4;
pub const MAX_BATCHES: usize = 256;
pub const MAX_STEPS: usize = 2000;
/// How often a lane draws from the box around `start`, which may be far larger than `start`.
pub const DRAWS_PER_LANE: usize = 16;
/// How many failing trajectories of each kind are replayed. Rounding may spoil those that only graze.
pub const MAX_REPLAYS: usize = 48;
