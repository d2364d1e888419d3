//! The cells of the state space. Cuts are exact; cells are half-open, and the last one is closed.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::kernel::arithmetic::{End, Exact, ExactInterval, Interval, LANES, Lanes, Precision, vectorized};

/// A bound this close to a face, in cell widths, may be on it.
const NEAR_FACE: f64 = 1e-7;
/// Nothing is known of an image that lies this many cells away.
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

/// The cells that some intervals meet, each counted from a given cell and not yet wrapped.
pub struct Covers {
    /// The first and the last cell, as whole floats. Undefined where the interval is.
    pub cells: Lanes,
    /// Where the interval lies, in cells; an estimate.
    pub position: Lanes,
}

impl Covers {
    /// Whether exact arithmetic might drop a lane's first cell or its last.
    #[inline(always)]
    pub fn grazes(&self, lane: usize) -> bool {
        (self.position.lo[lane] - self.cells.lo[lane] > 1.0 - NEAR_FACE)
            | (self.position.hi[lane] - self.cells.hi[lane] < NEAR_FACE)
    }

    /// A lane's first and last cell if exact arithmetic dropped all that it might, and `noise` more, in cells.
    #[inline(always)]
    pub fn firm(&self, lane: usize, noise: f64) -> [i64; 2] {
        let margin = NEAR_FACE + noise;
        [self.position.lo[lane] + margin, self.position.hi[lane] - margin].map(|end| end.floor() as i64)
    }

    /// A lane's first and last cell, unless they are unknown or too far for floats to count.
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Option<[i64; 2]> {
        let cells = self.cells.get(lane);
        (cells.magnitude() < FAR).then_some([cells.lo as i64, cells.hi as i64])
    }
}

impl Axis {
    /// The most cells on one axis of a spec.
    pub const MAX_CELLS: usize = 32_000;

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
        if parts == 1 {
            return self.clone();
        }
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

    /// Whether floats of `precision` tell the cells apart with digits to spare.
    pub fn fits(&self, precision: Precision) -> bool {
        let least = self.range().magnitude().max(1e-20) * if precision == Precision::Float32 { 1e-5 } else { 1e-9 };
        self.radii.iter().all(|radius| 2.0 * radius.lo >= least)
    }

    pub fn is_periodic(&self) -> bool {
        self.periodic
    }

    pub fn is_uniform(&self) -> bool {
        self.uniform.is_some()
    }

    /// How many cells `distance` is, if they are equal and it is a whole number of them.
    pub fn whole_cells(&self, distance: &Exact) -> Option<i64> {
        distance.checked_div(&self.uniform.as_ref()?.0)?.to_integer().filter(|cells| cells.unsigned_abs() < 1 << 32)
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

    /// For each lane, the cells met by the values at `landing` from the centre of its cell in `from`.
    #[inline(always)]
    pub fn covers(&self, from: &[usize; LANES], landing: &Lanes) -> Covers {
        let mut covers = Covers { cells: *landing, position: *landing };
        if let Some((_, per_width)) = self.uniform {
            for lane in 0..LANES {
                let position = landing.get(lane) * per_width + Interval::point(0.5);
                covers.position.set(lane, position);
                covers.cells.set(lane, Interval { lo: position.lo.floor(), hi: position.hi.floor() });
            }
        } else {
            for (lane, &from) in from.iter().enumerate() {
                let target = self.centre(from) + landing.get(lane);
                let ((first, lo), (last, hi)) = (
                    self.position(target.lo, |x| x.lo, |face| face.hi),
                    self.position(target.hi, |x| x.hi, |face| face.lo),
                );
                covers.position.set(lane, Interval::new(lo - from as f64, hi - from as f64));
                covers.cells.set(lane, Interval::new(first - from as f64, last - from as f64));
            }
        }
        covers
    }

    /// As [`Self::covers`], for values that are not counted from a cell's centre.
    pub fn covers_of(&self, from: &[usize; LANES], values: &Lanes) -> Covers {
        vectorized(
            #[inline(always)]
            || {
                let mut landing = *values;
                for (lane, &from) in from.iter().enumerate() {
                    landing.set(lane, values.get(lane) - self.centres[from]);
                }
                self.covers(from, &landing)
            },
        )
    }

    /// The cells that hold the limits between which a state is held.
    pub fn cells_of(&self, limits: &crate::kernel::Limits) -> [i64; 2] {
        let cell = |limit: &Option<Exact>, absent| limit.as_ref().map_or(absent, |value| self.index_of(value));
        [cell(&limits[0], i64::MIN), cell(&limits[1], i64::MAX)]
    }

    /// A bound on the index of a value's cell on the unrolled axis, and about where it lies, in cells.
    /// `own` and `other` pick the ends of the value's and the faces' enclosures that make it a bound.
    fn position(&self, value: f64, own: impl Fn(Interval) -> f64, other: impl Fn(&Interval) -> f64) -> (f64, f64) {
        let (cells, start) = (self.cells(), self.faces[0]);
        let period = self.faces[cells] - start;
        let turns = if self.periodic { ((value - start.mid()) / period.mid()).floor() } else { 0.0 };
        if !value.is_finite() || turns.abs() > MAX_TURNS {
            return (f64::NAN, f64::NAN);
        }
        let value = if turns == 0.0 { value } else { own(Interval::point(value) - Interval::point(turns) * period) };
        let above = self.faces.partition_point(|face| other(face) <= value);
        let nearest = above.clamp(1, cells) - 1;
        let estimate = nearest as f64 + (value - self.faces[nearest].lo) / (2.0 * self.radii[nearest].lo);
        let index = above as f64 - 1.0;
        (turns * cells as f64 + index, turns * cells as f64 + estimate.clamp(index, index + 1.0))
    }

    /// About where `value` lies from the lower face of cell `from`, in cells.
    pub fn estimate(&self, from: usize, value: f64) -> f64 {
        match self.uniform {
            Some((_, per_width)) => (value - self.faces[from].lo) * per_width.lo,
            None => self.position(value, |x| x.lo, |face| face.hi).1 - from as f64,
        }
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

    /// About the centre of a cell.
    pub fn centre(&self, at: &[usize]) -> Vec<f64> {
        self.axes.iter().zip(at).map(|(axis, &index)| axis.centre(index).mid()).collect()
    }

    /// The share of the grid's volume that a cell takes.
    pub fn share(&self, at: &[usize]) -> f64 {
        self.axes.iter().zip(at).map(|(axis, &index)| 2.0 * axis.radius(index).mid() / axis.range().width()).product()
    }
}

/// The axes on which every root is halved, in order. A piece's path has one bit for each.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Splits(pub Vec<usize>);

impl Splits {
    pub fn pieces_per_root(&self) -> usize {
        1 << self.0.len()
    }

    pub fn halvings(&self, axis: usize) -> usize {
        self.0.iter().filter(|&&own| own == axis).count()
    }

    /// The grid of the pieces of `grid`'s cells.
    pub fn refine(&self, grid: &Grid) -> Grid {
        Grid {
            axes: grid.axes.iter().enumerate().map(|(index, axis)| axis.refined(1 << self.halvings(index))).collect(),
        }
    }

    /// What each index inside a root on `axis` adds to a piece's number.
    pub fn paths(&self, axis: usize) -> Vec<usize> {
        let bits = self.0.iter().rev().enumerate().rev().filter(|(_, own)| **own == axis);
        bits.fold(vec![0], |paths, (bit, _)| paths.iter().flat_map(|path| [*path, path | 1 << bit]).collect())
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

/// The pairs of states to draw. A single state is paired with itself.
pub fn views(states: usize) -> Vec<[usize; 2]> {
    const MAX_VIEWS: usize = 15;
    let pairs = (1..states).flat_map(|upward| (0..upward).map(move |rightward| [rightward, upward]));
    if states == 1 { vec![[0, 0]] } else { pairs.take(MAX_VIEWS).collect() }
}
