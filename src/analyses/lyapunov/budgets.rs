//! The budgets and tuned constants of the search for a region of attraction.

use crate::kernel::arithmetic::LANES;

/// The work, in additions, for one proof in two dimensions, for one in more, and for the survey of the range.
pub const PLANAR_PROOF_WORK: usize = 10_000_000_000;
pub const PROOF_WORK: usize = 30_000_000_000;
pub const SURVEY_WORK: usize = 4_000_000_000;
/// The work of training, in products, for each state.
pub const TRAINING_WORK: usize = 100_000_000_000;
pub const MAX_TRAINING_STEPS_PER_STATE: usize = 10_000;
/// A trajectory is followed for this many time constants of the slowest mode, up to that many steps.
pub const SIMULATED_DECAYS: f64 = 40.0;
pub const MAX_SIMULATED_STEPS: usize = 20_000;
/// Training goes on from a proof's faults until this level is proven, at most so often.
pub const GOOD_LEVEL: f64 = 0.95;
pub const MAX_RETRAININGS: usize = 3;

// The linearisation.

/// Both iterations converge quadratically, so these limits only end one that fails.
pub const NEWTON_STEPS: usize = 60;
pub const DOUBLINGS: usize = 48;
/// A correction below this share of a range is rounding.
pub const SETTLED: f64 = 1e-11;
pub const NEGLIGIBLE: f64 = 1e-15;

// Training.

/// The network's outputs, whose squares v sums.
pub const FEATURES: usize = 8;
/// A batch is cut into this many parts, whatever the threads. Each has so many states.
pub const SHARDS: usize = 2;
pub const SHARD_STATES: usize = 127;
/// The hard states are looked for again after this many steps.
pub const STEPS_PER_SEARCH: usize = 250;
/// The quadratic part of v at a typical state of the region.
pub const FLOOR: f64 = 0.02;
/// How fast v must fall for each unit of a state's pace, for each pair of axes. More makes the proof cheaper.
pub const MARGIN: f32 = 0.04;
/// Deep inside, v must also fall by this share of what the slowest mode allows.
pub const HASTE: f32 = 0.3;
/// Faults count up to this far above the level, and converging states are pulled to this far below it.
pub const BAND: f32 = 0.03;
/// The weight of a fault against that of a converging state left out, at the end of training.
pub const FAULT_WEIGHT: f32 = 10.0;
/// How much too slow a fall counts as much as a unit of v below the level.
pub const ESCAPE: f32 = 4.0;
/// How many states of a batch are those with the worst faults.
pub const HARD_STATES: usize = 2 * SHARD_STATES / 5;
/// The learning rates, for fitting the simulated costs and for growing the region.
pub const FIT_RATE: f32 = 0.004;
pub const GROWTH_RATE: f32 = 0.002;

// The search for the level.

/// Enough boxes for four threads, and few enough that they are all among the lowest.
pub const MAX_ROUND: usize = 128 * LANES;
/// After this many boxes, a proof stops if half as many again raise the level by less than that share.
pub const PATIENCE: usize = 100_000;
pub const LEAST_GAIN: f64 = 0.01;
/// How many boxes that a proof left open are trained on.
pub const MAX_CLOSE_CALLS: usize = 64;
/// A box is given up once v varies by less than this share on it.
pub const RESOLUTION: f64 = 1e-3;
/// How far below the expected level a disturbed state must stay, so that a slightly lower level will do.
pub const HEADROOM: f64 = 0.95;
/// Each attempt starts again below the level that the last one reached.
pub const MAX_ATTEMPTS: usize = 5;
/// The last boxes of a proof cost the most, and gain the least. It stops this far below the expected level.
pub const SHORTFALL: f64 = 0.997;
