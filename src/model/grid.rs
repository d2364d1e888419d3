//! The cells of the state space. Cuts are exact; cells are half-open, and the last one is closed.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::enclose::{End, Exact, ExactInterval, Interval};

/// A bound this close to a face, in cell widths, may be on it.
const NEAR_FACE: f64 = 1e-7;
/// Positions are cut off this many cells away, where floats still count cells exactly.
const FAR: f64 = 1e12;
/// Within this many periods, unrolling errs by less than the narrowest cell that a spec may have.
const MAX_TURNS: f64 = 1000.0;

/// An index on each axis.
pub type Coordinates = SmallVec<[usize; 8]>;

/// A number on each axis.
pub type Floats = SmallVec<[f64; 8]>;

#[derive(Clone, Debug)]
pub struct Axis {
    cuts: Vec<Exact>,
    periodic: bool,
    /// The width of every cell, if they are equal, and its inverse.
    uniform: Option<(Exact, Interval)>,
    faces: Vec<Interval>,
    centres: Vec<Interval>,
    radii: Vec<Interval>,
}

impl PartialEq for Axis {
    fn eq(&self, other: &Self) -> bool {
        self.periodic == other.periodic && self.cuts == other.cuts
    }
}

impl Eq for Axis {}

impl Hash for Axis {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.cuts, self.periodic).hash(state);
    }
}

/// The cells that an interval meets, counted from a given cell and not yet wrapped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cover {
    pub first: i64,
    pub last: i64,
    /// Where the interval lies, in cells; an estimate.
    pub position: Interval,
}

impl Cover {
    /// Whether exact arithmetic might drop the first cell or the last.
    #[inline]
    pub fn grazes(&self) -> bool {
        (self.position.lo - self.first as f64 > 1.0 - NEAR_FACE) | (self.position.hi - (self.last as f64) < NEAR_FACE)
    }
}

/// `x.floor()` for |x| up to `FAR`, without a call on processors that lack the instruction.
#[inline]
fn floor(x: f64) -> i64 {
    let towards_zero = x as i64;
    towards_zero - i64::from((towards_zero as f64) > x)
}

impl Axis {
    /// The most cells on one axis of a spec.
    pub const MAX_CELLS: usize = 32_000;

    /// The least width of a spec's cell, as a share of the axis' largest magnitude.
    pub const MIN_RELATIVE_WIDTH: f64 = 1e-9;

    /// `cuts` must rise, and be at least two.
    pub fn new(cuts: Vec<Exact>, periodic: bool) -> Self {
        let widths: Vec<_> = cuts.windows(2).map(|pair| &pair[1] - &pair[0]).collect();
        let faces: Vec<_> = cuts.iter().map(Exact::enclosure).collect();
        let is_uniform = widths.iter().all(|width| *width == widths[0]);
        let uniform = is_uniform.then(|| (widths[0].clone(), widths[0].enclosure().recip()));
        let radius = |width: &Exact| width.scaled(1, 2).enclosure();
        let radii: Vec<_> =
            if is_uniform { vec![radius(&widths[0]); widths.len()] } else { widths.iter().map(radius).collect() };
        let centres = faces.iter().zip(&radii).map(|(&face, &radius)| face + radius).collect();
        Self { cuts, periodic, uniform, faces, centres, radii }
    }

    /// `count` equal steps from `lo` to `hi`, both included.
    pub fn even_cuts(lo: &Exact, hi: &Exact, count: usize) -> impl Iterator<Item = Exact> + use<> {
        let (lo, span) = (lo.clone(), hi - lo);
        (0..=count).map(move |i| &lo + &span.scaled(i as i64, count as u64))
    }

    /// The axis with each cell cut into `parts` equal ones.
    pub fn refined(&self, parts: usize) -> Self {
        let inner = self.cuts.windows(2).flat_map(|pair| Self::even_cuts(&pair[0], &pair[1], parts).take(parts));
        Self::new(inner.chain(self.cuts.last().cloned()).collect(), self.periodic)
    }

    #[inline]
    pub fn cells(&self) -> usize {
        self.radii.len()
    }

    pub fn cuts(&self) -> &[Exact] {
        &self.cuts
    }

    pub fn is_periodic(&self) -> bool {
        self.periodic
    }

    pub fn is_uniform(&self) -> bool {
        self.uniform.is_some()
    }

    pub fn span(&self) -> Exact {
        &self.cuts[self.cells()] - &self.cuts[0]
    }

    pub fn range(&self) -> Interval {
        self.faces[0].hull(self.faces[self.cells()])
    }

    #[inline]
    pub fn cell(&self, index: usize) -> Interval {
        Interval { lo: self.faces[index].lo, hi: self.faces[index + 1].hi }
    }

    #[inline]
    pub fn centre(&self, index: usize) -> Interval {
        self.centres[index]
    }

    /// Half the width of a cell.
    #[inline]
    pub fn radius(&self, index: usize) -> Interval {
        self.radii[index]
    }

    /// Whether the cell holds its upper face.
    pub fn is_closed(&self, index: usize) -> bool {
        !self.periodic && index + 1 == self.cells()
    }

    pub fn exact_cell(&self, index: usize) -> ExactInterval {
        let hi = End { value: self.cuts[index + 1].clone(), open: !self.is_closed(index) };
        ExactInterval { lo: End::closed(self.cuts[index].clone()), hi }
    }

    pub fn exact_centre(&self, index: usize) -> Exact {
        (&self.cuts[index] + &self.cuts[index + 1]).scaled(1, 2)
    }

    /// The cell that holds `value`: -1 below the axis, and the number of cells above it.
    pub fn index_of(&self, value: &Exact) -> i64 {
        let on_closed_end = !self.periodic && self.cuts.last() == Some(value);
        self.cuts.partition_point(|cut| cut <= value) as i64 - 1 - i64::from(on_closed_end)
    }

    /// The cell that holds a float, as near as floats can tell, and the float's place in [-1, 1] there.
    pub fn locate(&self, value: f64) -> Option<(usize, f64)> {
        let range = self.range();
        let value = if self.periodic { range.lo + (value - range.lo).rem_euclid(range.width()) } else { value };
        let index = self.faces.partition_point(|face| face.hi <= value).clamp(1, self.cells()) - 1;
        range
            .contains(Interval::point(value))
            .then(|| (index, (value - self.centre(index).mid()) / self.radius(index).mid()))
    }

    /// The index that `index` stands for, unless it is off the axis.
    #[inline]
    pub fn wrap(&self, index: i64) -> Option<usize> {
        let cells = self.cells() as i64;
        if (0..cells).contains(&index) {
            Some(index as usize)
        } else {
            self.periodic.then(|| index.rem_euclid(cells) as usize)
        }
    }

    /// The lower face of a cell on the unrolled axis. An uneven axis that does not wrap ends.
    pub fn exact_face(&self, index: i64) -> Option<Exact> {
        let cells = self.cells() as i64;
        match &self.uniform {
            _ if (0..=cells).contains(&index) => Some(self.cuts[index as usize].clone()),
            Some((width, _)) => Some(&self.cuts[0] + &width.scaled(index, 1)),
            None => self.wrap(index).map(|inside| &self.cuts[inside] + &self.span().scaled(index.div_euclid(cells), 1)),
        }
    }

    /// The cells met by the values at `landing` from the centre of cell `from`.
    #[inline]
    pub fn cover(&self, from: usize, landing: Interval) -> Option<Cover> {
        let position = match &self.uniform {
            Some((_, per_width)) => landing * *per_width + Interval::point(0.5),
            None => {
                let target = self.centre(from) + landing;
                Interval::new(self.position(target.lo).lo, self.position(target.hi).hi) - Interval::point(from as f64)
            }
        };
        let usable = position.is_defined() && !(self.periodic && position.magnitude() >= FAR);
        let position = Interval { lo: position.lo.clamp(-FAR, FAR), hi: position.hi.clamp(-FAR, FAR) };
        usable.then(|| Cover { first: floor(position.lo), last: floor(position.hi), position })
    }

    /// Encloses a rising map of the unrolled axis that takes each face to its index.
    fn position(&self, value: f64) -> Interval {
        let (cells, start) = (self.cells(), self.faces[0]);
        let period = self.faces[cells] - start;
        let turns = if self.periodic { ((value - start.mid()) / period.mid()).floor() } else { 0.0 };
        if turns.abs() > MAX_TURNS {
            return Interval::UNDEFINED;
        }
        let value = Interval::point(value) - Interval::point(turns) * period;
        let within = |x: f64| {
            let index = self.faces.partition_point(|face| face.hi <= x).clamp(1, cells) - 1;
            // Near a face the point may be in the neighbour, where the map has another slope.
            let width = |i: usize| self.radii[self.wrap(i as i64).unwrap_or(index)] * Interval::point(2.0);
            let in_cell =
                |i: usize| Interval::point(i as f64) + (Interval::point(x) - self.faces[i]) * width(i).recip();
            let here = in_cell(index);
            match () {
                _ if x >= self.faces[index + 1].lo => here.hull(in_cell(index + 1)),
                _ if self.periodic && x < start.hi => {
                    here.hull((Interval::point(x) - start) * width(cells - 1).recip())
                }
                _ => here,
            }
        };
        within(value.lo).hull(within(value.hi)) + Interval::point(turns) * Interval::point(cells as f64)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    pub axes: Vec<Axis>,
}

impl Grid {
    /// The most cells of a spec.
    pub const MAX_CELLS: usize = 100_000_000;

    pub fn cells(&self) -> usize {
        self.axes.iter().map(Axis::cells).product()
    }

    pub fn sizes(&self) -> Coordinates {
        self.axes.iter().map(Axis::cells).collect()
    }

    /// The share of the grid's volume that a cell takes.
    pub fn share(&self, at: &[usize]) -> f64 {
        self.axes.iter().zip(at).map(|(axis, &index)| 2.0 * axis.radius(index).mid() / axis.range().width()).product()
    }
}

/// Visits every index of a box with the given sizes, the last axis fastest.
#[inline]
pub fn for_each_in_box(sizes: &[usize], mut visit: impl FnMut(&[usize])) {
    if sizes.contains(&0) {
        return;
    }
    let mut at: Coordinates = smallvec::smallvec![0; sizes.len()];
    let at = &mut at[..];
    loop {
        visit(at);
        let Some(axis) = (0..sizes.len()).rfind(|&axis| at[axis] + 1 < sizes[axis]) else { return };
        at[axis] += 1;
        at[axis + 1..].iter_mut().for_each(|index| *index = 0);
    }
}
