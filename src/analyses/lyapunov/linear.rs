//! The equilibrium in floats, and what the linearisation there gives: LQR gains and a quadratic candidate.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::budgets::{DOUBLINGS, NEGLIGIBLE, NEWTON_STEPS, SETTLED};
use crate::kernel::Function;
use crate::kernel::arithmetic::Interval;
use crate::kernel::lyapunov::{Chart, Jacobian, LinearLaw, LyapunovFunction, Setting};

type Matrix = DMatrix<f64>;

/// Why the spec's equilibrium cannot have a region.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Misfit {
    /// With each state's step or rate at the given point.
    NoEquilibrium {
        residual: Vec<f64>,
        nearest: Option<Vec<f64>>,
    },
    /// The real and the imaginary part, for one step.
    Unstable {
        eigenvalue: [f64; 2],
    },
    NotSmooth,
    NotStabilisable,
    TooWeak {
        input: usize,
        needed: f64,
    },
}

/// nalgebra's own product fuses operations on some processors, which would change the last bits.
pub fn times(a: &Matrix, b: &Matrix) -> Matrix {
    Matrix::from_fn(a.nrows(), b.ncols(), |row, column| {
        (0..a.ncols()).map(|inner| a[(row, inner)] * b[(inner, column)]).sum()
    })
}

fn sandwich(outer: &Matrix, inner: &Matrix) -> Matrix {
    times(&outer.transpose(), &times(inner, outer))
}

pub fn rows(matrix: &Matrix) -> Vec<Vec<f64>> {
    matrix.row_iter().map(|row| row.iter().copied().collect()).collect()
}

fn square(weights: &Function) -> Matrix {
    let size = weights.outputs.len().isqrt();
    Matrix::from_row_slice(size, size, &weights.constants())
}

/// The plant around a point, without disturbances.
pub struct Linearisation<'l> {
    chart: &'l Chart,
    setting: &'l Setting,
    field: Jacobian,
    next: Jacobian,
}

/// The closed loop at its equilibrium.
pub struct Linear {
    pub centre: Vec<f64>,
    /// Of the next state.
    pub jacobian: Matrix,
    /// The cost of a step, as a quadratic form in the offset from the centre.
    pub cost: Matrix,
}

fn evaluate(chart: &Chart, function: &Jacobian, states: &[f64], inputs: &[f64]) -> (Vec<f64>, Matrix) {
    let points = |values: &[f64]| values.iter().copied().map(Interval::point).collect::<Vec<_>>();
    let (values, jacobian) = function.on(&points(states), &points(inputs), |var| chart.nominal(var));
    (values.into_iter().map(Interval::mid).collect(), jacobian.map(Interval::mid))
}

/// Moves `unknowns` to where `residual` is zero, by the shortest steps in units of `scales`. Returns whether it got there.
fn solve(unknowns: &mut [f64], scales: &[f64], residual: impl Fn(&[f64]) -> (Vec<f64>, Matrix)) -> bool {
    let scales = Matrix::from_diagonal(&DVector::from_column_slice(scales));
    let mut last = f64::MAX;
    for _ in 0..NEWTON_STEPS {
        let (values, jacobian) = residual(unknowns);
        let (jacobian, values) = (times(&jacobian, &scales), Matrix::from_column_slice(values.len(), 1, &values));
        let step = match jacobian.is_square() {
            true => jacobian.lu().solve(&values),
            false => times(&jacobian, &jacobian.transpose())
                .lu()
                .solve(&values)
                .map(|own| times(&jacobian.transpose(), &own)),
        };
        let Some(step) = step.filter(|step| step.iter().all(|x| x.is_finite())) else {
            return values.amax() < SETTLED * SETTLED;
        };
        // A point that is right as far as floats can tell stays as it was written.
        if step.amax() < NEGLIGIBLE || (last < SETTLED && step.amax() > 0.5 * last) {
            return true;
        }
        for ((x, step), scale) in unknowns.iter_mut().zip(&times(&scales, &step)).zip(&scales.diagonal()) {
            // What is left of a zero would only clutter messages.
            *x = if (*x - step).abs() < NEGLIGIBLE * scale { 0.0 } else { *x - step };
        }
        last = step.amax();
    }
    false
}

impl<'l> Linearisation<'l> {
    pub fn new(chart: &'l Chart, setting: &'l Setting) -> Self {
        let (system, states) = (&chart.system, chart.system.states.len());
        let jacobian = |function: &Function| Jacobian::new(function, states, system.inputs.len());
        Self { chart, setting, field: jacobian(&system.field()), next: jacobian(&system.next) }
    }

    fn check_near(&self, found: Option<&[f64]>, residual: Vec<f64>) -> Result<(), Misfit> {
        let is_near = found.is_some_and(|found| self.setting.is_near(found));
        is_near.then_some(()).ok_or(Misfit::NoEquilibrium { residual, nearest: found.map(<[f64]>::to_vec) })
    }

    /// The equilibrium of the closed loop near `given`.
    pub fn settle(&self, law: &Function, given: &[f64]) -> Result<Linear, Misfit> {
        let (system, states) = (&self.chart.system, given.len());
        let law = Jacobian::new(&system.applied(law, self.chart.precision), states, 0);
        let closed = |function: &Jacobian, point: &[f64]| {
            let (inputs, gains) = evaluate(self.chart, &law, point, &[]);
            let (values, jacobian) = evaluate(self.chart, function, point, &inputs);
            (values, jacobian.columns(0, states) + times(&jacobian.columns(states, inputs.len()).into_owned(), &gains))
        };
        let (mut centre, widths): (_, Vec<_>) =
            (given.to_vec(), self.chart.ranges().iter().map(|range| range.width()).collect());
        if closed(&self.field, given).1.iter().any(|slope| !slope.is_finite()) {
            return Err(Misfit::NotSmooth);
        }
        let is_found = solve(&mut centre, &widths, |point| closed(&self.field, point));
        self.check_near(is_found.then_some(&centre[..]), closed(&self.field, given).0)?;
        // Each state and each input counts in units of its range.
        let unit =
            |widths: Vec<f64>| Matrix::from_diagonal(&DVector::from_vec(widths).map(|width| 4.0 / (width * width)));
        let efforts = unit(system.inputs.iter().map(|input| input.range().width()).collect());
        let cost = unit(widths) + sandwich(&evaluate(self.chart, &law, &centre, &[]).1, &efforts);
        Ok(Linear { jacobian: closed(&self.next, &centre).1, cost, centre })
    }

    /// The LQR law at the equilibrium nearest to `given`, and its cost for a step.
    pub fn lqr(
        &self,
        [state_weights, input_weights]: [&Function; 2],
        given: &[f64],
    ) -> Result<(LinearLaw, Matrix), Misfit> {
        /// The inputs move first, and the states only where no input can hold them.
        const STATE_SCALE: f64 = 1e-4;
        let (system, states) = (&self.chart.system, given.len());
        let idle = system.inputs.iter().map(|input| 0.0_f64.clamp(input.range().lo, input.range().hi));
        let mut unknowns: Vec<_> = given.iter().copied().chain(idle).collect();
        let widths = system.states.iter().map(|state| STATE_SCALE * state.range().width());
        let scales: Vec<_> = widths.chain(system.inputs.iter().map(|input| input.range().width())).collect();
        let field = |all: &[f64]| evaluate(self.chart, &self.field, &all[..states], &all[states..]);
        let at_first = field(&unknowns).0;
        let is_found = solve(&mut unknowns, &scales, field);
        let (centre, offsets) = unknowns.split_at(states);
        self.check_near(is_found.then_some(centre), at_first)?;
        if let Some(input) =
            (0..offsets.len()).find(|&own| !system.inputs[own].range().contains(Interval::point(offsets[own])))
        {
            return Err(Misfit::TooWeak { input, needed: offsets[input] });
        }
        let jacobian = evaluate(self.chart, &self.next, centre, offsets).1;
        let (a, b) = (jacobian.columns(0, states).into_owned(), jacobian.columns(states, offsets.len()).into_owned());
        let (q, r) = (square(state_weights), square(input_weights));
        let gains = riccati(&a, &b, &q, &r)
            .and_then(|p| (&r + sandwich(&b, &p)).lu().solve(&times(&b.transpose(), &times(&p, &a))));
        let gains = gains.filter(|gains| gains.iter().all(|gain| gain.is_finite())).ok_or(Misfit::NotStabilisable)?;
        Ok((
            LinearLaw { centre: centre.to_vec(), offsets: offsets.to_vec(), gains: rows(&gains) },
            q + sandwich(&gains, &r),
        ))
    }
}

/// The discrete algebraic Riccati equation, by doubling.
fn riccati(a: &Matrix, b: &Matrix, q: &Matrix, r: &Matrix) -> Option<Matrix> {
    let (mut a, mut g, mut h) = (a.clone(), sandwich(&b.transpose(), &r.clone().try_inverse()?), q.clone());
    for _ in 0..DOUBLINGS {
        let inverse = (Matrix::identity(a.nrows(), a.nrows()) + times(&g, &h)).try_inverse()?;
        let (added, spread) = (sandwich(&a, &times(&h, &inverse)), sandwich(&a.transpose(), &times(&inverse, &g)));
        (a, g, h) = (times(&a, &times(&inverse, &a)), g + spread, h + &added);
        if added.amax() <= 1e-15 * h.amax() {
            return Some(h);
        }
    }
    None
}

impl Linear {
    /// The cost of all steps to come, and the share by which the square of the slowest mode falls in a step.
    pub fn cost_to_go(&self) -> Result<(Matrix, f64), Misfit> {
        let (mut power, mut total) = (self.jacobian.clone(), self.cost.clone());
        for doublings in 0..32 {
            let added = sandwich(&power, &total);
            if added.amax() < 1e-14 * total.amax() && power.amax() < 1e-6 {
                let factor = (0..doublings).fold(power.amax().max(f64::MIN_POSITIVE), |factor, _| factor.sqrt());
                return Ok((total, 1.0 - factor * factor));
            }
            (total, power) = (total + added, times(&power, &power));
        }
        let values = self.jacobian.clone().try_schur(f64::EPSILON, 1000).map(|schur| schur.complex_eigenvalues());
        let largest =
            values.and_then(|values| values.iter().copied().max_by(|a, b| a.norm_sqr().total_cmp(&b.norm_sqr())));
        Err(largest.map_or(Misfit::NotSmooth, |value| Misfit::Unstable { eigenvalue: [value.re, value.im.abs()] }))
    }

    pub fn quadratic(&self, form: &Matrix) -> Option<LyapunovFunction> {
        let frame = rows(&form.clone().cholesky()?.l().transpose());
        Some(LyapunovFunction { centre: self.centre.clone(), frame, layers: Vec::new(), floor: 1.0 })
    }
}
