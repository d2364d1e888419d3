//! Near the equilibrium, where boxes cannot show that v falls: that it exists, and that v falls around it.

use nalgebra::DMatrix;

use super::matrix::{Matrix, column, exactly, norm, product, sum};
use super::{Chart, Jacobian};
use crate::kernel::arithmetic::Interval;
use crate::kernel::{AffinePost, Feedback, Function, Post, Var};

const MAX_SERIES_TERMS: usize = 400;
/// The radii, as shares of the ranges, between which the equilibrium and the core are looked for.
const EQUILIBRIUM_RADII: [f64; 2] = [1e-17, 1e-7];
const CORE_RADII: [f64; 2] = [4e-9, 0.05];

/// A plant under a law, without disturbances, and its Jacobian.
pub struct Neighbourhood<'n> {
    chart: &'n Chart,
    law: Jacobian,
    /// The rates of a true flow, or else the step. It is zero at an equilibrium.
    field: Jacobian,
    feedback: Feedback,
}

impl<'n> Neighbourhood<'n> {
    pub fn new(chart: &'n Chart, law: &Function) -> Self {
        let (system, states) = (&chart.system, chart.system.states.len());
        Self {
            chart,
            law: Jacobian::new(&system.applied(law, chart.precision), states, 0),
            field: Jacobian::new(&system.field(), states, system.inputs.len()),
            feedback: Feedback::new(system, law, chart.precision),
        }
    }

    /// With the law fed from `sampled` and the plant in `moving`: the field, its Jacobian with the input held, and
    /// those in closed loop.
    fn field(&self, sampled: &[Interval], moving: &[Interval]) -> (Vec<Interval>, Matrix, Matrix) {
        let (inputs, gains) = self.law.on(sampled, &[], |_| Interval::UNDEFINED);
        let (field, jacobian) = self.field.on(moving, &inputs, |var| self.chart.nominal(var));
        let held = jacobian.columns(0, moving.len()).into_owned();
        let closed = sum(&held, &product(&jacobian.columns(moving.len(), inputs.len()).into_owned(), &gains));
        (field, held, closed)
    }

    /// A tiny box around `centre` that holds an equilibrium, by Krawczyk's test.
    pub fn equilibrium(&self, centre: &[f64]) -> Option<Vec<Interval>> {
        let point: Vec<_> = centre.iter().copied().map(Interval::point).collect();
        let ((residual, _, jacobian), size) = (self.field(&point, &point), centre.len());
        let inverse = exactly(&-jacobian.map(Interval::mid).try_inverse()?);
        let (correction, ranges) = (product(&inverse, &column(&residual)), self.chart.ranges());
        let mut shares = std::iter::successors(Some(EQUILIBRIUM_RADII[0]), |share| {
            Some(8.0 * share).filter(|&own| own < EQUILIBRIUM_RADII[1])
        });
        shares.find_map(|share| {
            let offsets: Vec<_> = ranges.iter().map(|range| Interval::symmetric(share * range.width())).collect();
            let sides: Vec<_> = point.iter().zip(&offsets).map(|(&x, &offset)| x + offset).collect();
            let remainder =
                sum(&exactly(&DMatrix::identity(size, size)), &product(&inverse, &self.field(&sides, &sides).2));
            let image = sum(&correction, &product(&remainder, &column(&offsets)));
            image
                .iter()
                .zip(&offsets)
                .all(|(image, offset)| offset.lo < image.lo && image.hi < offset.hi)
                .then_some(sides)
        })
    }

    /// On a box around the equilibrium, the step is one of these matrices times the offset from it.
    fn step_jacobian(&self, sides: &[Interval]) -> Option<Matrix> {
        let Some(flow) = &self.chart.system.flow else { return Some(self.field(sides, sides).2) };
        let mut post = AffinePost::new(&self.feedback);
        let images =
            post.post(|_, var| if let Var::State(state) = var { sides[state] } else { self.chart.nominal(var) });
        let flowpipe: Vec<_> =
            images.flowpipe.iter().zip(sides).map(|(flowpipe, side)| flowpipe.get(0).hull(*side)).collect();
        // At the ends of its range a state may be held, and the rates then say nothing.
        self.chart
            .system
            .states
            .iter()
            .zip(&flowpipe)
            .all(|(state, &flowpipe)| state.surrounds(flowpipe))
            .then_some(())?;
        // The step Z solves Z' = held Z + closed from Z = 0. This series holds though the Jacobians vary in time.
        let ((_, held, closed), period) = (self.field(sides, &flowpipe), flow.period());
        let mut term = closed.map(|entry| entry * period);
        let mut total = term.clone();
        for order in 2..MAX_SERIES_TERMS {
            let factor = period * Interval::point(order as f64).recip();
            // From here on each term is at most half of the one before.
            if (norm(&held) * factor).hi <= 0.5 && norm(&term).hi <= 1e-14 * norm(&total).hi {
                return Some(total.map(|entry| entry + Interval::symmetric(norm(&term).hi)));
            }
            term = product(&held, &term).map(|entry| entry * factor);
            total = sum(&total, &term);
        }
        None
    }

    /// Whether the sum of the squares of `features` strictly falls on `sides`, except at the equilibrium.
    ///
    /// With e the offset from it, the change is (J D e) · (J (I + D) e + J e), for Jacobians D of the step and J of
    /// the features. In coordinates in which that is about -|e|², Gershgorin's discs show that it is negative.
    fn falls(&self, features: &Jacobian, sides: &[Interval]) -> Option<()> {
        let step = self.step_jacobian(sides)?;
        let offsets: Vec<_> = sides.iter().map(|side| Interval::symmetric(2.0 * side.radius())).collect();
        let moves = product(&step, &column(&offsets));
        let reached: Vec<_> = sides.iter().zip(&moves).map(|(&side, &step)| side.hull(side + step)).collect();
        let jacobian = features.on(&reached, &[], |_| Interval::UNDEFINED).1;
        let change = |basis: &Matrix| {
            let (moved, still) = (product(&jacobian, &product(&step, basis)), product(&jacobian, basis));
            let change = product(&moved.transpose(), &sum(&sum(&moved, &still), &still));
            sum(&change, &change.transpose())
        };
        let size = sides.len();
        let factor = (-change(&exactly(&DMatrix::identity(size, size))).map(Interval::mid)).cholesky()?;
        let change = change(&exactly(&factor.l().transpose().try_inverse()?));
        let is_negative = |row: usize| {
            let others = (0..size).filter(|&column| column != row).map(|column| change[(row, column)].abs());
            others.fold(change[(row, row)], |sum, other| sum + other).hi < 0.0
        };
        (0..size).all(is_negative).then_some(())
    }

    /// The largest box of the given `shape` around `equilibrium` that [`Self::falls`] accepts.
    pub fn core(&self, features: &Function, equilibrium: &[Interval], shape: &[f64]) -> Option<Vec<Interval>> {
        let (features, ranges) = (Jacobian::new(features, equilibrium.len(), 0), self.chart.ranges());
        let widest = shape.iter().zip(&ranges).map(|(own, range)| own / range.width()).fold(0.0, f64::max);
        let shares =
            std::iter::successors(Some(CORE_RADII[1]), |share| Some(0.5 * share).filter(|&own| own > CORE_RADII[0]));
        let around = |share: f64| -> Vec<_> {
            equilibrium
                .iter()
                .zip(shape)
                .map(|(&equilibrium, own)| equilibrium + Interval::symmetric(share * own / widest))
                .collect()
        };
        shares.map(around).find(|sides| self.falls(&features, sides).is_some())
    }
}
