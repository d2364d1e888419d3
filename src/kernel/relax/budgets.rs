//! The relaxations' limits and tuned constants. Each trades tightness against time, and none bears on soundness.

/// A longer sum with several users becomes a unit of its own.
pub const MAX_COPIED_TERMS: usize = 8;
/// Restrictions take memory in the square of the units.
pub const MAX_UNITS: usize = 6000;
/// An error below this share of its kink's radius is not worth tracing.
pub const NEGLIGIBLE: f64 = 2e-3;
/// Once this many kinks have settled, the sizes and counts behind an error are too large.
pub const STALE_KINKS: usize = 8;
/// A box is bounded afresh if it misses its label by less than this many of the rounding errors that it inherits.
pub const STALE_WEIGHT: f64 = 3.0;

/// Intervals add little to the form of a longer sum.
pub const MAX_SHORT_SUM: usize = 6;
/// With more axes than this, a sum of products costs too much as a quadratic.
pub const MAX_QUADRATIC_AXES: usize = 12;

/// How much a bound's slope counts towards halving an axis, beside the slack that the axis causes.
pub const LABEL_SLOPE_WEIGHT: f64 = 0.5;
pub const LYAPUNOV_SLOPE_WEIGHT: f64 = 0.15;
