//! Affine forms of any graph on a batch of boxes.
//!
//! A forward pass gives each node a form in the box's coordinates, and a range on which its users draw their
//! lines. A backward pass then weighs each line's error by its effect on an output, so errors that cancel do.
//! Every node must stand for one value at a time, which rules out the sets of a [`Flow`](crate::kernel::Flow).

mod backward;
mod compile;
mod forward;

use crate::kernel::Var;
use crate::kernel::arithmetic::Noise;
use crate::kernel::arithmetic::{Binary, Interval, LANES, Lanes, Unary, each};

pub(super) type Floats = [f64; LANES];

#[derive(Clone, Debug)]
pub(super) enum Step {
    Axis(usize),
    /// Any other variable.
    Given(Var),
    Constant(Interval),
    /// With the factors' enclosures, if it is short, and what an export's rounding adds.
    Sum(Interval, Box<[(usize, f64)]>, Box<[Interval]>, Noise),
    /// A constant plus multiples of products. Their second-order terms are added up before they are bounded.
    Products(Interval, Box<[([usize; 2], Interval)]>),
    Same(usize),
    Unary(Unary, usize),
    /// `max` if true, and else `min`; the operands; and the first less the second.
    Extreme(bool, [usize; 2], usize),
    Binary(Binary, [usize; 2]),
    Select(usize, [usize; 2]),
}

/// A function of the states, compiled. Their boxes have `axes` sides.
#[derive(Clone, Debug)]
pub struct Relaxation {
    steps: Vec<Step>,
    outputs: Vec<usize>,
    axes: usize,
}

#[derive(Clone)]
#[repr(align(64))]
struct Facts {
    range: Lanes,
    /// How far the value may be from its form, and what this node alone adds to that.
    error: Floats,
    own_error: Floats,
    /// Bounds the form's terms and its error together.
    size: Floats,
    /// Along its operands. A sum of products keeps here how far its quadratic may fall and rise.
    slopes: [Floats; 2],
    /// Its effect on the output at hand.
    pull: Floats,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Term(Floats);

/// A [`Relaxation`] on [`LANES`] boxes.
pub struct Relaxed<'r> {
    relaxation: &'r Relaxation,
    facts: Vec<Facts>,
    /// For each step, its value at the centre, then its rise from there to the end of each axis.
    forms: Vec<Term>,
    branching_scores: Vec<Term>,
    work: [Vec<Floats>; 3],
}

/// One output on a batch of boxes.
pub struct Affine<'a> {
    pub range: Lanes,
    error: Floats,
    form: &'a [Term],
    branching_scores: &'a [Term],
}

impl Affine<'_> {
    /// The output less the sum of each axis's `rise` times its coordinate, scaled to [-1, 1] by [`Interval::radius`].
    pub fn offset(&self, lane: usize) -> Interval {
        Interval::point(self.form[0].0[lane]) + Interval::symmetric(self.error[lane])
    }

    pub fn rise(&self, lane: usize, axis: usize) -> f64 {
        self.form[1 + axis].0[lane]
    }

    /// About how much of the error is due to an axis's width, plus `slope_weight` times the rise along it.
    pub fn branching_score(&self, lane: usize, axis: usize, slope_weight: f64) -> f64 {
        self.branching_scores[axis].0[lane] + masked(slope_weight, self.rise(lane, axis).abs())
    }
}

impl Relaxation {
    pub fn axes(&self) -> usize {
        self.axes
    }

    pub fn outputs(&self) -> usize {
        self.outputs.len()
    }

    /// A rough measure of the work for one box, in additions.
    pub fn cost(&self) -> usize {
        let cost = |step: &Step| match step {
            Step::Sum(_, terms, ..) => terms.len() * (self.axes + 4) + 40,
            Step::Products(_, terms) => terms.len() * (2 * self.axes * self.axes + 100),
            _ => 200,
        };
        self.steps.iter().map(cost).sum::<usize>() / 16
    }

    /// The memory of a [`Relaxed`].
    pub fn bytes(&self) -> usize {
        self.steps.len() * (size_of::<Facts>() + (self.axes + 1) * size_of::<Term>())
    }

    pub fn batch(&self) -> Relaxed<'_> {
        let (zeros, steps) = ([0.0; LANES], self.steps.len());
        let range = Lanes::splat(Interval::ZERO);
        let facts = Facts { range, error: zeros, own_error: zeros, size: zeros, slopes: [zeros; 2], pull: zeros };
        let (forms, branching_scores) = (vec![Term(zeros); steps * (self.axes + 1)], vec![Term(zeros); self.axes]);
        Relaxed { relaxation: self, facts: vec![facts; steps], forms, branching_scores, work: Default::default() }
    }
}

/// `factor * x`, in which a factor of zero hides an undefined `x`.
#[inline(always)]
fn masked(factor: f64, x: f64) -> f64 {
    if factor == 0.0 { 0.0 } else { factor * x }
}

#[inline(always)]
pub(super) fn add_scaled(sum: &mut Floats, factor: f64, x: &Floats) {
    for lane in 0..LANES {
        sum[lane] += factor * x[lane];
    }
}

/// The matrix of the quadratic that a sum of products has in the box's coordinates.
#[inline(always)]
fn second_order(matrix: &mut Vec<Floats>, terms: &[([usize; 2], Interval)], forms: &[Term], stride: usize) {
    let axes = stride - 1;
    matrix.resize(axes * axes, [0.0; LANES]);
    for (row, column) in (0..axes).flat_map(|row| (0..=row).map(move |column| (row, column))) {
        let mut entry = [0.0; LANES];
        for &([a, b], weight) in terms {
            let (a, b) = (&forms[a * stride + 1..], &forms[b * stride + 1..]);
            let (w, x, y, z) = (&a[row].0, &b[column].0, &a[column].0, &b[row].0);
            add_scaled(&mut entry, 0.5 * weight.mid(), &each(|lane| w[lane] * x[lane] + y[lane] * z[lane]));
        }
        (matrix[row * axes + column], matrix[column * axes + row]) = (entry, entry);
    }
}

#[inline(always)]
fn spread(form: &[Term]) -> Floats {
    let mut sum = [0.0; LANES];
    for rise in &form[1..] {
        for (sum, rise) in sum.iter_mut().zip(&rise.0) {
            *sum += rise.abs();
        }
    }
    sum
}
