//! The budgets and tuned constants of `train`. They decide how well a network learns, and no proof rests on them.

/// How many slices a partition grows by at most, on each side of each axis.
pub const MAX_GROWTH: usize = 2;
/// A partition does not grow to more successors than this, which would take long to check.
pub const MAX_SUCCESSORS: usize = 512;
/// The shares of the gap to the next slice that an `at` axis may be loosened by.
pub const LOOSENINGS: [u64; 2] = [16, 4];

/// The controls that the expert tries for each input, from one end of its slack to the other, the middle first.
pub const CANDIDATES: [f32; 5] = [0.0, -0.5, 0.5, -1.0, 1.0];
/// A neighbour counts as at most this much worse than the cell itself, in steps.
pub const WORST_NEIGHBOUR: f32 = 8.0;
/// A control must beat the one before by this much, so that flat values give a flat network.
pub const MARGIN: f32 = 1e-3;
/// Below these shares of an input's range, a slack's labels are rounded coarsely, so that more cells share a network.
pub const NEGLIGIBLE_REACH: f64 = 0.025;
pub const SMALL_REACH: f64 = 0.04;

/// Adam on whole training sets, which are tiny: few steps, at a high rate that falls to zero.
pub const EPOCHS: usize = 80;
pub const RATE: f32 = 0.12;
pub const MOMENTUM: f32 = 0.8;
pub const VARIANCE_MEMORY: f32 = 0.97;
/// Pulls output weights to zero, which keeps a network flat between and beyond its samples.
pub const DECAY: f32 = 2e-3;

/// The units beside the carriers that are tried.
pub const FREE_UNITS: [usize; 4] = [0, 2, 4, 8];
/// How many training sets are tried: those with the least keys, which few edits change.
pub const SAMPLED_TRAINING_SETS: usize = 64;
/// A network fits if its RMS error beyond the largest one's is at most this share of the slack's reach.
pub const FITS: f32 = 0.15;
