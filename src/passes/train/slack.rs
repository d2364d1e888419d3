//! Widens a cell's partition as far as its successors allow, so that its network has slack to learn.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::budgets::{LOOSENINGS, MAX_GROWTH, MAX_SUCCESSORS};
use crate::kernel::arithmetic::{Exact, Interval};
use crate::kernel::{Coordinates, for_each_in_box};
use crate::passes::assign::Action;
use crate::passes::reach::{Reach, Side};
use crate::passes::tiles::Window;
use crate::spec::{Frame, LawAxis, Plant};

/// The plant again for each degree of loosening, if its offsets leave gaps.
pub fn loosened(plant: &Plant) -> Vec<Plant> {
    let loosen = |axis: &mut LawAxis, divisor: u64| {
        let gaps = axis.slices.windows(2).map(|pair| &pair[1].0 - &pair[0].1);
        let Some(gap) = gaps
            .min()
            .filter(|gap| *gap > Exact::ZERO && axis.state.is_none() && !plant.system.inputs[axis.input].is_discrete())
        else {
            return;
        };
        axis.slices
            .iter_mut()
            .for_each(|(lo, hi)| (*lo, *hi) = (&*lo - &gap.scaled(1, divisor), &*hi + &gap.scaled(1, divisor)));
    };
    let degree = |divisor| {
        let mut looser = plant.clone();
        looser.laws.axes.iter_mut().for_each(|axis| loosen(axis, divisor));
        Some(looser).filter(|looser| looser.laws != plant.laws)
    };
    LOOSENINGS.into_iter().filter_map(degree).collect()
}

/// A box of laws in a cell's scaled coordinates z: `u = k · (z + origin) + b`.
///
/// Each bound lies inside the true one. For each input it holds `b`, then each `k`, then each origin.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
    reads: usize,
    #[serde(with = "crate::passes::plain_data")]
    sides: Vec<[f64; 2]>,
}

impl PartialEq for Limits {
    fn eq(&self, other: &Self) -> bool {
        self.reads == other.reads && self.bits() == other.bits()
    }
}

impl Hash for Limits {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

impl Limits {
    fn bits(&self) -> &[u8] {
        bytemuck::cast_slice(&self.sides)
    }

    #[inline]
    fn side(&self, input: usize, index: usize) -> Interval {
        let [lo, hi] = self.sides[input * (1 + 2 * self.reads) + index];
        Interval { lo, hi }
    }

    #[inline]
    pub fn offset(&self, input: usize) -> Interval {
        self.side(input, 0)
    }

    #[inline]
    pub fn gain(&self, input: usize, read: usize) -> Interval {
        self.side(input, 1 + read)
    }

    /// Encloses the cell's centre in radii, in the world frame. Zero otherwise.
    #[inline]
    pub fn origin(&self, input: usize, read: usize) -> Interval {
        self.side(input, 1 + self.reads + read)
    }

    /// The gain that training starts from: the middle if the network carries the state, else nearest zero.
    #[inline]
    pub fn central_gain(&self, input: usize, read: usize, carried: bool) -> f64 {
        let gain = self.gain(input, read);
        if carried { gain.mid() } else { 0f64.max(gain.lo).min(gain.hi) }
    }

    /// The central law's value at `place`.
    #[inline]
    pub fn central(&self, input: usize, place: &[f64], carried: &[bool]) -> f64 {
        let term = |read: usize| {
            self.central_gain(input, read, carried[read]) * (place[read] + self.origin(input, read).mid())
        };
        (0..self.reads).map(term).fold(self.offset(input).mid(), |sum, term| sum + term)
    }

    /// About the values that the laws take at `place`.
    #[inline]
    pub fn values(&self, input: usize, place: &[f64]) -> Interval {
        (0..self.reads).fold(self.offset(input), |Interval { lo, hi }, read| {
            let (gain, x) = (self.gain(input, read), place[read] + self.origin(input, read).mid());
            Interval { lo: lo + (gain.lo * x).min(gain.hi * x), hi: hi + (gain.lo * x).max(gain.hi * x) }
        })
    }

    /// How far a law of the box can be from the central one.
    #[inline]
    pub fn reach(&self, input: usize) -> f64 {
        let term = |read| self.gain(input, read).width() * (1.0 + self.origin(input, read).magnitude());
        (0.5 * (0..self.reads).map(term).fold(self.offset(input).width(), |sum, term| sum + term)).max(0.0)
    }
}

/// A box of neighbouring partitions, at one degree of loosening.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slack {
    degree: usize,
    first: Coordinates,
    counts: Coordinates,
}

struct Degree {
    reach: Arc<Reach>,
    slices: Vec<Vec<Interval>>,
    joins_next: Vec<Vec<bool>>,
}

pub struct Widener {
    plant: Arc<Plant>,
    reads: Vec<usize>,
    /// As written, then looser and looser.
    degrees: Vec<Degree>,
    /// What a step on each axis adds to a partition's number.
    strides: Vec<usize>,
    /// For each input and read state, the axis of that gain.
    gain_axes: Vec<Option<usize>>,
}

type Sides = SmallVec<[Side; 8]>;

impl Widener {
    /// `degrees` are the plant and then those of [`loosened`], each with its successors.
    pub fn new<'a>(plant: &Arc<Plant>, degrees: impl IntoIterator<Item = (&'a Plant, Arc<Reach>)>) -> Self {
        let degree = |(plant, reach): (&Plant, Arc<Reach>)| {
            let joins = |axis: &LawAxis| (0..axis.slices.len()).map(|slice| axis.joins_next(slice)).collect();
            Degree {
                reach,
                slices: plant.laws.axes.iter().map(LawAxis::inner_floats).collect(),
                joins_next: plant.laws.axes.iter().map(joins).collect(),
            }
        };
        let (reads, sizes, axes) = (plant.read_states(), plant.laws.sizes(), &plant.laws.axes);
        let pairs =
            (0..plant.system.inputs.len()).flat_map(|input| reads.iter().map(move |&state| (input, Some(state))));
        Self {
            gain_axes: pairs.map(|pair| axes.iter().position(|axis| (axis.input, axis.state) == pair)).collect(),
            strides: (0..sizes.len()).map(|axis| sizes[axis + 1..].iter().product()).collect(),
            degrees: degrees.into_iter().map(degree).collect(),
            plant: plant.clone(),
            reads,
        }
    }

    /// One partition as it was written.
    pub fn narrow(&self, partition: usize) -> Slack {
        Slack {
            degree: 0,
            first: self.plant.laws.slices_of(partition),
            counts: smallvec::smallvec![1; self.strides.len()],
        }
    }

    /// Grows `sides` by the successors under every partition of `slack`.
    fn cover(&self, slack: &Slack, at: &[usize], bases: &[usize], sides: &mut [Side]) -> bool {
        let (reach, mut inside) = (&self.degrees[slack.degree].reach, true);
        let first: usize = slack.first.iter().zip(&self.strides).map(|(slice, stride)| slice * stride).sum();
        for_each_in_box(&slack.counts, |steps| {
            let partition = first + steps.iter().zip(&self.strides).map(|(step, stride)| step * stride).sum::<usize>();
            for ((axis, table), (side, &base)) in reach.all_tables().zip(sides.iter_mut().zip(bases)) {
                match table.side(at[axis], table.entry(base, partition)) {
                    Some(next) => *side = Side { first: side.first.min(next.first), last: side.last.max(next.last) },
                    None => inside = false,
                }
            }
        });
        inside
    }

    /// Whether a box of successors lies in the halo of the cell at `at`, and every action in it is `allowed`.
    fn all_allowed(window: &Window, at: &[usize], sides: &[Side], allowed: impl Fn(Action) -> bool + Copy) -> bool {
        fn scan(window: &Window, sides: &[&[u32]], sum: usize, allowed: impl Fn(Action) -> bool + Copy) -> bool {
            match sides {
                [] => true,
                [last] => last.iter().all(|&offset| allowed(window.at(sum + offset as usize))),
                [first, rest @ ..] => first.iter().all(|&offset| scan(window, rest, sum + offset as usize, allowed)),
            }
        }
        let offsets = |(axis, side): (usize, &Side)| {
            let (halo, own) = window.halo(axis, at[axis]);
            halo.get(usize::try_from(own as i64 + side.first - at[axis] as i64).ok()?..)?.get(..side.count())
        };
        let is_small = sides.iter().fold(1, |cells, side| side.count().saturating_mul(cells)) <= MAX_SUCCESSORS;
        is_small
            && sides
                .iter()
                .enumerate()
                .map(offsets)
                .collect::<Option<SmallVec<[_; 8]>>>()
                .is_some_and(|sides| scan(window, &sides, 0, allowed))
    }

    /// The slack of the cell at `at`. A ranked cell keeps its rank in it, and any other stays safe.
    pub fn widen(&self, window: &Window, at: &[usize], action: Action) -> Slack {
        let bound = if action.rank == Action::UNRANKED { Action::UNSAFE } else { action.rank };
        let mut slack = self.narrow(action.partition as usize);
        let mut known: Sides =
            smallvec::smallvec![Side { first: i64::MAX, last: i64::MIN }; self.degrees[0].reach.all_tables().count()];
        let mut bases = self.degrees[0].reach.bases(at);
        self.cover(&slack, at, &bases, &mut known);
        let mut admits = |extra: &Slack, bases: &[usize]| {
            let mut sides = known.clone();
            let inside = self.cover(extra, at, bases, &mut sides);
            let ((next, flowpipe), (known_next, known_flowpipe)) = (sides.split_at(at.len()), known.split_at(at.len()));
            let fits = inside
                && (next == known_next || Self::all_allowed(window, at, next, |action| action.rank < bound))
                && (flowpipe == known_flowpipe
                    || Self::all_allowed(window, at, flowpipe, |action| action != Action::BLOCKED));
            if fits {
                known = sides;
            }
            fits
        };
        for degree in 1..self.degrees.len() {
            let (looser, own_bases) = (Slack { degree, ..slack.clone() }, self.degrees[degree].reach.bases(at));
            if !admits(&looser, &own_bases) {
                break;
            }
            (slack, bases) = (looser, own_bases);
        }
        let joins_next = &self.degrees[slack.degree].joins_next;
        let mut growing: SmallVec<[_; 16]> =
            (0..joins_next.len()).flat_map(|axis| [(axis, false), (axis, true)]).collect();
        for _ in 0..MAX_GROWTH {
            growing.retain(|&mut (axis, upward)| {
                let end = slack.first[axis] + slack.counts[axis];
                let (joint, slice) = if upward {
                    (end - 1, end)
                } else {
                    (slack.first[axis].wrapping_sub(1), slack.first[axis].wrapping_sub(1))
                };
                let grows = joins_next[axis].get(joint) == Some(&true) && {
                    let mut slab = slack.clone();
                    (slab.first[axis], slab.counts[axis]) = (slice, 1);
                    admits(&slab, &bases)
                };
                if grows {
                    (slack.first[axis], slack.counts[axis]) = (slack.first[axis].min(slice), slack.counts[axis] + 1);
                }
                grows
            });
        }
        slack
    }

    /// Writes the limits of `slack` in the cell at `at`.
    pub fn limits(&self, slack: &Slack, at: &[usize], limits: &mut Limits) {
        let slices = &self.degrees[slack.degree].slices;
        let side = |axis: usize| Interval {
            lo: slices[axis][slack.first[axis]].lo,
            hi: slices[axis][slack.first[axis] + slack.counts[axis] - 1].hi,
        };
        limits.reads = self.reads.len();
        limits.sides.clear();
        for input in 0..self.plant.system.inputs.len() {
            let gains = || {
                self.reads
                    .iter()
                    .zip(&self.gain_axes[input * self.reads.len()..])
                    .map(|(&state, axis)| (&self.plant.grid.axes[state], at[state], *axis))
            };
            let offset = side(input);
            limits.sides.push([offset.lo, offset.hi]);
            limits.sides.extend(gains().map(|(cells, index, axis)| {
                let scaled =
                    |end: f64| if end == 0.0 { Interval::ZERO } else { Interval::point(end) * cells.radius(index) };
                axis.map(side).map_or([0.0; 2], |gain| [scaled(gain.lo).hi, scaled(gain.hi).lo])
            }));
            limits.sides.extend(gains().map(|(cells, index, axis)| {
                let origin = (axis.is_some() && self.plant.laws.frame == Frame::World)
                    .then(|| cells.centre(index) * cells.radius(index).recip());
                origin.map_or([0.0; 2], |origin| [origin.lo, origin.hi])
            }));
        }
    }
}
