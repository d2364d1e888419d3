//! The limits and tuned constants of the search for a VNN-LIB answer. Its budget is the user's timeout.

/// Few, so that a round follows the best boxes, and the clock is looked at often.
pub const BOXES_PER_ROUND: usize = 16;
/// Random points cost about as much as one dive.
pub const SAMPLES_PER_ROUND: usize = 768;
/// Once rounding has ruled out `unsat`, a witness is sought for this many more rounds.
pub const LAST_ROUNDS: usize = 64;
/// Past this much memory the newest boxes come first, so that the queue grows no further.
pub const MAX_QUEUE_BYTES: usize = 256 << 20;
/// A thread's memory for a batch of a curved network.
pub const MAX_BATCH_BYTES: usize = 1 << 30;

/// A dive bounds so many boxes of a piecewise-linear network, or batches of a curved one, before the queue ranks them.
pub const BOXES_PER_DIVE: usize = 96;
pub const BATCHES_PER_DIVE: usize = 10;
/// Rounding errors add up from one restriction to the next, so a dive goes no deeper.
pub const MAX_LEVELS: usize = 16;
/// How often the lines and the weights are improved on one box, by a step that shrinks each time.
pub const ROUNDS: usize = 6;
pub const FIRST_STEP: f64 = 0.4;
pub const STEP_DECAY: f64 = 0.7;
/// How much a bound's slope counts towards halving an axis, beside the slack that the axis causes.
pub const SLOPE_WEIGHT: f64 = 0.1;

/// The most candidates of one dive that are replayed.
pub const MAX_CANDIDATES: usize = 4;
/// Exact arithmetic settles ties, and so does following the floats one by one, but both are slow.
pub const MAX_EXACT_REPLAYS: usize = 8;
pub const MAX_FLOAT_REPLAYS: usize = 64;
