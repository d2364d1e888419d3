//! The budgets and tuned constants of `project`. Whatever they make the solvers propose is checked with intervals.

/// Past this many regions, a unit is no longer split on but enclosed by its hull with zero.
pub const MAX_REGIONS: usize = 600;
/// With this few units that can switch, listing every pattern is cheaper than solving for any.
pub const FEW_UNITS: usize = 4;
/// The constraints that the active-set solver may take up. Past them the central law stands in.
pub const MAX_STEPS: usize = 200;
/// A unit normal with less than this, squared, outside the active ones' span lies in it.
pub const DEPENDENT: f64 = 1e-14;
/// The solver keeps this share of a range's width clear of each end, for its own inaccuracy.
pub const CLEARANCE: f64 = 1e-5;
/// If a solver's answer fails the check, it is pulled this far towards the central law.
pub const RETREATS: [f64; 5] = [0.0, 1e-3, 0.1, 0.5, 1.0];
/// Keeps the distance between two output layers positive where the samples cannot tell them apart.
pub const RIDGE: f64 = 1e-2;
/// Training resumes if projection adds more than this to the mean squared error, in reaches.
pub const TOLERATED_LOSS: f32 = 0.02;
