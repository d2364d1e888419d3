//! Checks the ranks against the spec's regions: obstacles, goals and `start`.

use rayon::prelude::*;

use super::ranks::{Block, Map, Rank, UNCERTIFIED};
use crate::kernel::arithmetic::{End, ExactInterval, LANES, Truth};
use crate::kernel::check::budgets::{MAX_EXACT_COST, MAX_OPEN_PARTS};
use crate::kernel::cover::{Order, Outcome, cover};
use crate::kernel::relax::Relaxation;
use crate::kernel::{Coordinates, Function, Region, Sides, Tape, may_hold_in_parts};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contact {
    /// The condition may hold inside a piece.
    Interior,
    /// It may hold at one of the piece's states.
    Anywhere,
}

struct Condition<'c> {
    map: &'c Map,
    tape: Tape,
    relaxation: Relaxation,
    axes: Vec<usize>,
}

impl Condition<'_> {
    fn sides(&self, block: &Block) -> Sides {
        let side = |(axis, [first, last]): (&crate::kernel::Axis, &[i64; 2])| {
            axis.cell(*first as usize).hull(axis.cell(*last as usize))
        };
        self.map.fine.axes.iter().zip(block).map(side).collect()
    }

    /// Only exact ends show that a region which touches a face stays out.
    fn may_hold_exactly(&self, block: &Block, contact: Contact) -> bool {
        let side = |var: crate::kernel::Var| {
            let axis = var.axis();
            let ([first, last], cuts) = (block[axis].map(|index| index as usize), &self.map.fine.axes[axis]);
            let side = ExactInterval { lo: End::closed(cuts.cuts()[first].clone()), hi: cuts.exact_cell(last).hi };
            if contact == Contact::Interior { side.interior() } else { side }
        };
        self.tape.enclose_exactly(side).iter().all(|own| ExactInterval::floats(own.as_ref()).truth() != Truth::Never)
    }

    /// The two halves of a block, cut between cells where it has several.
    fn halves(&self, block: &Block) -> Option<[Block; 2]> {
        let length = |axis: &&usize| {
            (block[**axis][1] - block[**axis][0] + 1) as f64 / f64::from(1 << self.map.halvings[**axis])
        };
        let &axis = self
            .axes
            .iter()
            .filter(|&&axis| block[axis][0] < block[axis][1])
            .max_by(|a, b| length(a).total_cmp(&length(b)))?;
        let ([first, last], unit) = (block[axis], if length(&&axis) > 1.0 { 1 << self.map.halvings[axis] } else { 1 });
        let (middle, mut halves) = (first + (last - first + 1) / unit / 2 * unit, [block.clone(), block.clone()]);
        (halves[0][axis][1], halves[1][axis][0]) = (middle - 1, middle);
        Some(halves)
    }
}

/// A piece with a rank among `ranks` that `condition` is not shown to keep out of.
pub fn find(map: &Map, condition: &Function, ranks: [Rank; 2], contact: Contact) -> Option<Coordinates> {
    let tape = condition.tape();
    let axes = tape.vars().iter().filter_map(|var| var.state()).collect();
    let is_cheap = tape.cost() < MAX_EXACT_COST;
    let condition = Condition { map, tape, relaxation: Relaxation::new(condition, map.halvings.len()), axes };
    let Condition { relaxation, axes, .. } = &condition;
    let outcome = |(block, truth): (&Block, Truth)| {
        let Some(piece) = (truth != Truth::Never).then(|| map.find(block, ranks)).flatten() else {
            return Ok(Outcome::Settled);
        };
        let is_one_cell = |&axis: &usize| block[axis][0] >> map.halvings[axis] == block[axis][1] >> map.halvings[axis];
        if is_cheap && axes.iter().all(is_one_cell) && !condition.may_hold_exactly(block, contact) {
            return Ok(Outcome::Settled);
        }
        match condition.halves(block) {
            Some(halves) => Ok(Outcome::Halved(halves)),
            None if may_hold_in_parts(relaxation, condition.sides(block), axes, MAX_OPEN_PARTS) => Err(piece),
            None => Ok(Outcome::Settled),
        }
    };
    let covered = cover([map.whole()], Order::Newest(8 * LANES), |blocks, _| {
        let sides: Vec<_> = blocks.iter().map(|block| condition.sides(block)).collect();
        blocks.iter().zip(relaxation.truths(&sides)).map(outcome).collect()
    });
    covered.err()
}

/// The spec's obstacles, for the pieces that a true flow passes through between two samples.
pub struct Obstacles {
    /// Rank 0 for each cell that they are shown to keep out of.
    cells: Option<Map>,
}

impl Obstacles {
    /// `claimed` says of each cell whether it is clear. The error is a cell that is not, and its obstacle's number.
    pub fn new(claimed: Option<Map>, obstacles: &[Region]) -> Result<Self, (usize, Vec<f64>)> {
        if let Some(map) = &claimed {
            first_contact(map, obstacles, [0, 0], Contact::Interior)?;
        }
        Ok(Self { cells: claimed })
    }

    /// A cell that `block`, on the fine grid of `map`, meets and that is not clear.
    pub fn find(&self, map: &Map, block: &[[i64; 2]]) -> Option<Coordinates> {
        let cells: Block =
            block.iter().zip(&map.halvings).map(|(side, halvings)| side.map(|index| index >> halvings)).collect();
        self.cells.as_ref().map_or(Some(smallvec::smallvec![0; block.len()]), |own| own.find(&cells, [1, UNCERTIFIED]))
    }
}

/// The error is the number of the first of `regions` that [`find`] finds a piece for, and that piece's centre.
pub fn first_contact(
    map: &Map,
    regions: &[Region],
    ranks: [Rank; 2],
    contact: Contact,
) -> Result<(), (usize, Vec<f64>)> {
    let contact = |(index, region): (usize, &Region)| {
        Some((index, map.fine.centre(&find(map, &region.condition, ranks, contact)?)))
    };
    regions.par_iter().enumerate().find_map_first(contact).map_or(Ok(()), Err)
}
