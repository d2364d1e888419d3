//! The budgets and tuned constants of `prove`. Work is counted in interval additions.

/// The work for one attempt while `start` is not certified: some seconds on one core.
pub const NEEDED_WORK: u64 = 6_000_000_000;
/// The work for one attempt after that, if a tenth or more of the safe cells lack a rank.
pub const OPTIONAL_WORK: u64 = 600_000_000;
/// The work of ranking a piece by scanning its image, beside that of bounding it.
pub const SCAN_COST: u64 = 200;
/// Where the edges are stored instead: the work of ranking a piece, and of following an edge.
pub const PIECE_COST: u64 = 100;
pub const EDGE_COST: u64 = 10;

/// The most pieces, decided or not, and the most stored edges. They keep a proof within about a gigabyte.
pub const MAX_PIECES: usize = 1 << 23;
pub const MAX_EDGES: usize = 1 << 26;
/// The most pieces that are tested for a state of `start`. Many fail the test, and take no room.
pub const MAX_TESTED_PIECES: usize = 4 * MAX_PIECES;
/// The most pieces of the cells with any guarantee, which the exports then list.
pub const MAX_LISTED_PIECES: usize = 1 << 24;
/// How often a cell is halved on one axis, and how many pieces an axis may have: each has an exact cut.
pub const MAX_HALVINGS: usize = 8;
pub const MAX_FINE_CELLS: usize = 1 << 16;
/// The parts of a piece that may be open in the test for `start`. Far fewer than the checker allows itself.
pub const MAX_OPEN_PARTS: usize = 64;

/// How many pieces are bounded before their successors are followed, so that a failure ends the work early.
pub const PIECES_PER_WAVE: usize = 1 << 14;

/// How many trajectories look for traps. Each takes some steps, and more for each that the values expect.
pub const ROLLOUTS: usize = 1024;
pub const LEAST_STEPS: usize = 200;
pub const STEPS_PER_EXPECTED_STEP: usize = 8;
pub const MAX_STEPS: usize = 4000;
/// How often simulation may find traps to repair, and after how many of those rounds a repair may be broad.
pub const SIMULATED_ROUNDS: usize = 16;
pub const NARROW_ROUNDS: usize = 3;
/// How often the mesh is tried again after a repair of the cycles that block it.
pub const MESH_ROUNDS: usize = 3;
/// If more than this share is trapped or unproven, the repair is broad: every open cell goes to its best partition.
pub const BROAD_SHARE: f64 = 0.25;
/// Once `start` is certified, the mesh is tried again only if more than this share of its volume is left.
pub const TOLERATED_SHARE: f64 = 0.05;

/// The work for one attempt.
#[derive(Clone, Copy)]
pub struct Budget {
    pub before_start_is_certified: u64,
    pub after: u64,
}

impl Budget {
    /// For an attempt after a repair, which is less likely to gain.
    pub fn for_retry(self) -> Self {
        Self { before_start_is_certified: (self.before_start_is_certified / 2).max(self.after), ..self }
    }
}
