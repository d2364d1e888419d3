//! The budgets and tuned constants of `assign`. They steer the choice among safe partitions, and no proof rests on them.

/// Fewer words than this are not worth waking another thread for.
pub const WORDS_PER_TASK: usize = 48;
/// Values are multiples of this, so that the faint, far effects of an edit die out.
pub const QUANTUM: f32 = 1.0 / 256.0;
/// What the next step counts when there is no goal to end the sum of costs.
pub const DISCOUNT_WITHOUT_GOAL: f32 = 0.95;
/// The least cost of a step, relative to the mean. A free step would allow endless loops.
pub const LEAST_COST: f64 = 1e-3;
/// Past this many rows of successors, a side counts as its middle cell alone.
pub const MAX_ROWS: usize = 32;

/// The rounds of policy iteration, and the sweeps that evaluate each round's policy.
pub const MAX_ROUNDS: usize = 400;
pub const SWEEPS_PER_ROUND: usize = 24;
/// No round starts after this many pairs of a cell and a partition have been weighed.
pub const MAX_PAIRS: usize = 40_000_000;
/// A value falls only by this share or more. That ends the iteration, and keeps an edit's effect local.
pub const LEAST_GAIN: f32 = 1e-3;

/// Advantages up to a tolerance do not delay a cell. The last one gives the fewest steps.
pub const TOLERANCES: [u8; 5] = [NEGLIGIBLE, 31, 63, 127, u8::MAX];
pub const NEGLIGIBLE: u8 = 7;
/// An advantage stands for the square of its ratio to these: a share of the input range, or of a step's cost.
pub const TARGET_SCALE: f32 = 250.0;
pub const COST_SCALE: f32 = 64.0;
/// The RMS advantages that make it worth trying without ranks.
pub const HIGH_TARGET_ADVANTAGE: f64 = 0.01;
pub const HIGH_COST_ADVANTAGE: f64 = 0.15;
/// Advantages that differ by less than this are ranked in one layer.
pub const LEVEL: u8 = 8;
