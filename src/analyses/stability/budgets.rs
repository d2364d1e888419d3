//! The tuned constants of the search for stable labels. Its budget of boxes is the spec's.

/// The budget and the coverage are looked at after this many open boxes.
pub const BOXES_PER_ROUND: usize = 128;
/// The halves of so many boxes soon fill a batch.
pub const BOXES_PER_TASK: usize = 2;
/// How many halvings deep a box is followed at once. Each dive starts from the whole network, which is dear.
pub const DIVE: usize = 7;
/// In a box's price, what one halving counts, and what twice the looseness does.
pub const PRICE_PER_HALVING: u32 = 10;
pub const PRICE_PER_DOUBLING: u32 = 7;
