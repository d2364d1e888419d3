//! One cell's part of a strategy.

use bytemuck::{Pod, Zeroable};

use crate::passes::cells::{CellSet, Layout};
use crate::passes::classify::Labelling;
use crate::search::ranks;

/// What `assign` decided for one cell.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Action {
    /// The most steps to the goal under any network in the partitions, or one of the marks below.
    pub rank: u32,
    pub partition: u32,
    /// The expected cost to the goal, in units of an average step.
    pub value: f32,
}

impl Action {
    pub const UNSAFE: u32 = ranks::UNSAFE;
    /// Safe, with no worst-case rank.
    pub const UNRANKED: u32 = ranks::UNRANKED;
    /// The value of a cell from which the goal is not in sight.
    pub const HOPELESS: f32 = 1e6;

    /// The action of a cell that meets an obstacle.
    pub const BLOCKED: Self = Self { rank: Self::UNSAFE, partition: u32::MAX, value: Self::HOPELESS };

    /// The actions that say no more than which cells are safe, and which are in the goal.
    pub fn unranked(layout: &Layout, labelling: &Labelling, safe: &CellSet) -> Vec<Self> {
        let mut strategy = vec![Self { rank: Self::UNSAFE, partition: 0, value: Self::HOPELESS }; layout.cells()];
        labelling.blocked.cells(layout).for_each(|cell| strategy[cell] = Self::BLOCKED);
        safe.cells(layout).for_each(|cell| strategy[cell].rank = Self::UNRANKED);
        labelling.goal.cells(layout).for_each(|cell| strategy[cell] = Self { rank: 0, partition: 0, value: 0.0 });
        strategy
    }

    /// Whether the cell is safe and outside the goal.
    #[inline]
    pub fn needs_network(self) -> bool {
        self.rank != 0 && self.rank != Self::UNSAFE
    }
}

impl PartialEq for Action {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        bytemuck::bytes_of(self) == bytemuck::bytes_of(other)
    }
}
