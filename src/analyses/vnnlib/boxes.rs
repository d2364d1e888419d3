//! The open boxes of a search, and what a prover does with them.

use smallvec::SmallVec;

use super::problem::Problem;
use crate::kernel::arithmetic::Interval;
use crate::kernel::{Sides, axis_to_split, halved};

pub trait Prover {
    /// Bounds a box and some of its parts.
    fn explore(&mut self, root: &Open) -> Findings;
    /// Tries points of a box.
    fn sample(&mut self, root: &Open, points: &[Vec<f64>]) -> Findings;
}

#[derive(Clone)]
pub struct Open {
    pub sides: Sides,
    /// The clauses that are not yet refuted on it.
    pub clauses: SmallVec<[u32; 4]>,
    /// How far the best point seen in its parent was from meeting a clause.
    pub miss: f64,
}

/// What became of a box and its parts.
#[derive(Default)]
pub struct Findings {
    pub open: Vec<Open>,
    /// A clause, and a point that seems to meet it.
    pub candidates: Vec<(usize, Vec<f64>)>,
    pub has_given_up: bool,
}

impl Findings {
    /// How far `excesses`, those of `point`, are from meeting one of `clauses`.
    pub fn probe(
        &mut self,
        problem: &Problem<'_>,
        clauses: &[u32],
        point: &[f64],
        excess: impl Fn(usize) -> f64,
    ) -> f64 {
        let miss = |&clause: &u32| {
            let excesses = problem.clauses[clause as usize].1.iter().map(|&own| excess(own));
            (excesses.fold(f64::MIN, |most, own| if own <= most { most } else { own }), clause as usize)
        };
        let Some((miss, clause)) = clauses.iter().map(miss).min_by(|a, b| a.0.total_cmp(&b.0)) else { return f64::MAX };
        if miss <= 0.0 {
            self.candidates.push((clause, point.to_vec()));
        }
        miss
    }

    /// The halves of a box, on the axis with the most `branching_scores`.
    pub fn halve(&mut self, open: Open, branching_scores: &[f64]) -> impl Iterator<Item = Open> + use<> {
        let has_room = |&axis: &usize| {
            open.sides[axis].lo < open.sides[axis].mid() && open.sides[axis].mid() < open.sides[axis].hi
        };
        let axis = axis_to_split(
            (0..open.sides.len()).filter(has_room),
            |axis| branching_scores[axis],
            |axis| open.sides[axis].width(),
        );
        if axis.is_none() {
            self.has_given_up = true;
            let point: Vec<_> = open.sides.iter().map(|side| side.mid()).collect();
            self.candidates.extend(open.clauses.iter().map(|&clause| (clause as usize, point.clone())));
        }
        let halves = axis
            .map(|axis| halved(&open.sides, axis).map(|sides| Open { sides, clauses: open.clauses.clone(), ..open }));
        halves.into_iter().flatten()
    }
}

/// Narrows `sides` to where `constant + Σ slope * (x - centre) <= 0` can hold. Returns whether it can.
pub fn narrow(sides: &mut [Interval], centre: &[f64], constant: Interval, slope: impl Fn(usize) -> Interval) -> bool {
    let term = |axis: usize, side: Interval| slope(axis) * (side - Interval::point(centre[axis]));
    let least = (0..sides.len()).fold(constant, |sum, axis| sum + Interval::point(term(axis, sides[axis]).lo));
    for (axis, side) in sides.iter_mut().enumerate() {
        // From its best end, an axis may go on until it has used up what the others leave.
        let room = Interval::point(-least.lo) * slope(axis).abs().recip();
        if room.hi < side.width() && slope(axis).lo > 0.0 {
            side.hi = side.hi.min((Interval::point(side.lo) + room).hi.max(side.lo));
        } else if room.hi < side.width() {
            side.lo = side.lo.max((Interval::point(side.hi) - room).lo.min(side.hi));
        }
    }
    least.lo <= 0.0 || least.lo.is_nan()
}

/// Keeps the clauses that `remains` leaves a box for, and narrows `open` to the hull of those boxes.
pub fn keep_possible(open: &mut Open, mut remains: impl FnMut(usize, &mut Sides) -> bool) {
    let mut hull: Option<Sides> = None;
    let mut position = 0;
    open.clauses.retain(|_| {
        let mut sides = open.sides.clone();
        position += 1;
        if !remains(position - 1, &mut sides) {
            return false;
        }
        hull.iter().flatten().zip(&mut sides).for_each(|(earlier, side)| *side = side.hull(*earlier));
        hull = Some(sides);
        true
    });
    open.sides = hull.unwrap_or_default();
}
