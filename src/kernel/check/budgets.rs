//! How long the checker tries, and how it shares out work. Past a limit it rejects, so no proof rests on one.

use crate::kernel::arithmetic::LANES;

/// For a region of attraction, in additions. A build spends less than half of this on any proof.
pub const MAX_REGION_WORK: usize = 120_000_000_000;
/// A round of a region's boxes, and one thread's part of it.
pub const BOXES_PER_ROUND: usize = 256 * LANES;
pub const BOXES_PER_TASK: usize = 32 * LANES;

/// A label is restricted from the whole function after this many halvings, which lets threads share the boxes.
pub const MAX_LEVELS: usize = 7;
/// A labelled box that its first bound does not settle is cut into at most this many.
pub const MAX_LABEL_PARTS: usize = 1 << 16;

/// Enough to fill the batches of a thread. It shrinks as cells hold more pieces.
pub const CELLS_PER_TASK: usize = 2048;
/// A task gives up after this many halvings below the pieces, and this many more for each of its pieces.
pub const SPARE_HALVINGS: usize = 400_000;
pub const HALVINGS_PER_PIECE: usize = 256;
/// An image this near to a face, as a share of the state's size, may pass it by rounding alone.
pub const NOISE: f64 = 1e-13;
/// Of one side of a cell.
pub const MAX_HALVINGS: u32 = 24;

/// A piece on which a region's condition stays open is halved while at most this many parts do.
pub const MAX_OPEN_PARTS: usize = 4096;
/// In additions. Exact arithmetic gains nothing on a network, and is slow there.
pub const MAX_EXACT_COST: usize = 100_000;
