//! The forward pass: each node's form, range and error.

use super::{Facts, Floats, Relaxed, Step, Term, add_scaled, masked, second_order, spread};
use crate::kernel::Var;
use crate::kernel::arithmetic::Noise;
use crate::kernel::arithmetic::{Binary, Interval, LANES, Lanes, Unary, each, vectorized};
use crate::kernel::relax::budgets::MAX_SHORT_SUM;
use crate::kernel::relax::lines::Line;
use crate::kernel::relax::quadratic::discs;
use crate::kernel::relax::{TINY, rounding};

/// The values and the lines of a step's lanes.
struct Lines {
    values: Lanes,
    rest: Lanes,
    slopes: [Floats; 2],
}

impl Lines {
    #[inline(always)]
    fn draw(&mut self, line: impl Fn(usize) -> (Interval, Line)) {
        for lane in 0..LANES {
            let (values, line) = line(lane);
            let Line { slopes, rest } = line.or_level(values);
            self.values.set(lane, values);
            self.rest.set(lane, rest);
            (self.slopes[0][lane], self.slopes[1][lane]) = (slopes[0], slopes[1]);
        }
    }

    #[inline(always)]
    fn level(&mut self, values: &Lanes) {
        (self.values, self.rest, self.slopes) = (*values, *values, [[0.0; LANES]; 2]);
    }

    #[inline(always)]
    fn unary(&mut self, op: Unary, x: &Lanes) {
        macro_rules! one_loop_each {
            ($($op:expr),*) => {
                $(if op == $op {
                    return self.draw(#[inline(always)] |lane| Line::unary($op, x.get(lane)));
                })*
            };
        }
        use Unary::*;
        one_loop_each!(Tanh, Sigmoid, Power(2), Sin, Cos, Recip, Abs);
        if op.is_test() {
            self.rest.unary(op, x);
            return self.level(&{ self.rest });
        }
        self.draw(|lane| Line::unary(op, x.get(lane)));
    }
}

impl Relaxed<'_> {
    /// Runs on `count` boxes of the states, which spare lanes repeat. Any other variable lies in `others`.
    pub fn run_on(&mut self, count: usize, others: Interval, side: impl Fn(usize, usize) -> Interval) {
        self.run(|lane, var| var.state().map_or(others, |axis| side(lane % count, axis)));
    }

    /// Works out every node's form. `value` gives a variable's interval in a lane.
    pub fn run(&mut self, value: impl Fn(usize, Var) -> Interval) {
        for (step, facts) in self.relaxation.steps.iter().zip(&mut self.facts) {
            let var = match *step {
                Step::Axis(axis) => Var::State(axis),
                Step::Given(var) => var,
                _ => continue,
            };
            (0..LANES).for_each(|lane| facts.range.set(lane, value(lane, var)));
        }
        self.forward();
    }

    fn forward(&mut self) {
        vectorized(
            #[inline(always)]
            || {
                let (stride, zero) = (self.relaxation.axes + 1, Lanes::splat(Interval::ZERO));
                let mut lines = Lines { values: zero, rest: zero, slopes: [[0.0; LANES]; 2] };
                for (index, step) in self.relaxation.steps.iter().enumerate() {
                    let (earlier, [own, ..]) = self.facts.split_at_mut(index) else { return };
                    let (forms, form) = self.forms[..(index + 1) * stride].split_at_mut(index * stride);
                    let range = |step: usize| &earlier[step].range;
                    let mut operands = &[][..];
                    match step {
                        Step::Same(x) => {
                            (lines.values, lines.rest) = (*range(*x), zero);
                            lines.slopes[0] = [1.0; LANES];
                            operands = std::slice::from_ref(x);
                        }
                        Step::Sum(constant, terms, factors, noise) => {
                            own.sum(form, (*constant, terms, factors), *noise, earlier, forms);
                            continue;
                        }
                        Step::Products(constant, terms) => {
                            own.products(form, (*constant, terms), (earlier, forms), &mut self.work[0]);
                            continue;
                        }
                        Step::Axis(axis) => {
                            own.axis(form, *axis);
                            continue;
                        }
                        Step::Given(_) => lines.level(&own.range),
                        Step::Constant(value) => lines.level(&Lanes::splat(*value)),
                        Step::Unary(op, x) => {
                            lines.unary(*op, range(*x));
                            operands = std::slice::from_ref(x);
                        }
                        Step::Extreme(is_max, both @ [a, b], lead) => {
                            let (a, b, lead) = (range(*a), range(*b), range(*lead));
                            own.range.binary(if *is_max { Binary::Max } else { Binary::Min }, a, b);
                            lines.draw(
                                #[inline(always)]
                                |lane| (own.range.get(lane), Line::extreme(*is_max, lead.get(lane))),
                            );
                            operands = both;
                        }
                        Step::Binary(Binary::Mul, both @ [a, b]) => {
                            let (a, b) = (range(*a), range(*b));
                            lines.draw(
                                #[inline(always)]
                                |lane| (a.get(lane) * b.get(lane), Line::product(a.get(lane), b.get(lane))),
                            );
                            operands = both;
                        }
                        Step::Binary(op, [a, b]) => {
                            own.range.binary(*op, range(*a), range(*b));
                            lines.level(&own.range);
                        }
                        Step::Select(condition, both @ [yes, no]) => {
                            let condition = range(*condition);
                            own.range.select(condition, range(*yes), range(*no));
                            lines.draw(
                                #[inline(always)]
                                |lane| (own.range.get(lane), Line::choice(condition.get(lane))),
                            );
                            operands = both;
                        }
                    }
                    own.follow(form, &lines, operands, earlier, forms);
                }
            },
        );
    }

    /// An output's range from the forward pass alone.
    pub fn range(&self, output: usize) -> &Lanes {
        &self.facts[self.relaxation.outputs[output]].range
    }
}

impl Facts {
    #[inline(always)]
    fn axis(&mut self, form: &mut [Term], axis: usize) {
        for lane in 0..LANES {
            let side = self.range.get(lane);
            (form[0].0[lane], form[1 + axis].0[lane]) = (side.mid(), side.radius());
            self.size[lane] = side.mid().abs() + side.radius();
        }
    }

    #[inline(always)]
    fn sum(
        &mut self,
        form: &mut [Term],
        (constant, terms, factors): (Interval, &[(usize, f64)], &[Interval]),
        noise: Noise,
        facts: &[Self],
        forms: &[Term],
    ) {
        let stride = form.len();
        for (row, own) in form.iter_mut().enumerate() {
            let mut sum = [if row == 0 { constant.mid() } else { 0.0 }; LANES];
            for &(term, factor) in terms {
                add_scaled(&mut sum, factor, &forms[term * stride + row].0);
            }
            own.0 = sum;
        }
        let (mut carried, mut size) = ([0.0; LANES], [constant.magnitude(); LANES]);
        for &(term, factor) in terms {
            add_scaled(&mut carried, factor.abs(), &facts[term].error);
            add_scaled(&mut size, factor.abs(), &facts[term].size);
        }
        let exported: Floats = if noise == Noise::NONE { [0.0; LANES] } else { each(|lane| noise.at(size[lane])) };
        self.own_error = each(|lane| rounding(terms.len()) * size[lane] + exported[lane] + TINY);
        if terms.len() > MAX_SHORT_SUM {
            self.range = Lanes::splat(Interval { lo: f64::MIN, hi: f64::MAX });
        } else {
            self.range = Lanes::splat(constant);
            for (&(term, _), &factor) in terms.iter().zip(factors) {
                self.range.add_scaled(factor, &facts[term].range);
            }
            if noise != Noise::NONE {
                for (lane, &error) in exported.iter().enumerate() {
                    self.range.set(lane, self.range.get(lane) + Interval::symmetric(error));
                }
            }
        }
        self.finish(form, &carried);
    }

    /// Each product is its tangent plane at the forms' centres, a quadratic in the coordinates, and what the
    /// factors' errors add to that. Gershgorin's discs bound the sum of the quadratics.
    #[inline(always)]
    fn products(
        &mut self,
        form: &mut [Term],
        (constant, terms): (Interval, &[([usize; 2], Interval)]),
        (facts, forms): (&[Self], &[Term]),
        matrix: &mut Vec<Floats>,
    ) {
        let stride = form.len();
        let (mut carried, mut size, mut cross) = ([0.0; LANES], [constant.magnitude(); LANES], [0.0; LANES]);
        form.fill(Term([0.0; LANES]));
        (form[0].0, self.range) = ([constant.mid(); LANES], Lanes::splat(constant));
        for &([a, b], weight) in terms {
            let (left, right, factor) = (&forms[a * stride..][..stride], &forms[b * stride..][..stride], weight.mid());
            add_scaled(&mut form[0].0, factor, &each(|lane| left[0].0[lane] * right[0].0[lane]));
            for row in 1..stride {
                let rise = each(|lane| left[0].0[lane] * right[row].0[lane] + right[0].0[lane] * left[row].0[lane]);
                add_scaled(&mut form[row].0, factor, &rise);
            }
            let (spreads, errors, mut natural) =
                ([spread(left), spread(right)], [&facts[a].error, &facts[b].error], self.range);
            add_scaled(&mut size, factor.abs(), &each(|lane| facts[a].size[lane] * facts[b].size[lane]));
            let linear =
                each(|lane| left[0].0[lane].abs() * errors[1][lane] + right[0].0[lane].abs() * errors[0][lane]);
            let mixed = each(|lane| {
                errors[0][lane] * (spreads[1][lane] + errors[1][lane]) + errors[1][lane] * spreads[0][lane]
            });
            add_scaled(&mut carried, factor.abs(), &linear);
            add_scaled(&mut cross, factor.abs(), &mixed);
            if a == b {
                natural.unary(Unary::Power(2), &facts[a].range);
            } else {
                natural.binary(Binary::Mul, &facts[a].range, &facts[b].range);
            }
            self.range.add_scaled(weight, &natural);
        }
        second_order(matrix, terms, forms, stride);
        let (least, most) = (discs(-1.0, matrix, stride - 1), discs(1.0, matrix, stride - 1));
        self.slopes = [least, most];
        add_scaled(&mut form[0].0, 0.5, &each(|lane| most[lane] - least[lane]));
        let slack = rounding(2 * terms.len() + 2 * stride);
        self.own_error = each(|lane| 0.5 * (most[lane] + least[lane]) + cross[lane] + slack * size[lane]);
        self.finish(form, &carried);
    }

    #[inline(always)]
    fn follow(&mut self, form: &mut [Term], lines: &Lines, operands: &[usize], facts: &[Self], forms: &[Term]) {
        let (mut carried, mut size, stride) = ([0.0; LANES], [0.0; LANES], form.len());
        form[1..].fill(Term([0.0; LANES]));
        for (lane, size) in size.iter_mut().enumerate() {
            let rest = lines.rest.get(lane);
            (form[0].0[lane], self.own_error[lane], *size) = (rest.mid(), rest.radius(), rest.magnitude());
        }
        for (&operand, slopes) in operands.iter().zip(&lines.slopes) {
            for (own, other) in form.iter_mut().zip(&forms[operand * stride..]) {
                for (lane, &slope) in slopes.iter().enumerate() {
                    own.0[lane] += masked(slope, other.0[lane]);
                }
            }
            for lane in 0..LANES {
                carried[lane] += masked(slopes[lane].abs(), facts[operand].error[lane]);
                size[lane] += masked(slopes[lane].abs(), facts[operand].size[lane]);
            }
        }
        add_scaled(&mut self.own_error, rounding(0), &size);
        (self.range, self.slopes) = (lines.values, lines.slopes);
        self.finish(form, &carried);
    }

    /// Narrows the range to that of the form. Where the form has no value, neither has the node.
    #[inline(always)]
    fn finish(&mut self, form: &[Term], carried: &Floats) {
        let (spread, slack) = (spread(form), rounding(form.len()));
        for lane in 0..LANES {
            let (centre, error) = (form[0].0[lane], carried[lane] + self.own_error[lane] + TINY);
            let size = centre.abs() + spread[lane] + error;
            let radius = spread[lane] + error + slack * size;
            (self.error[lane], self.size[lane]) = (error, size);
            let values = self.range.get(lane);
            let narrowed = Interval::new(centre - radius, centre + radius).meet(values);
            self.range.set(lane, Interval::pick(values.is_defined(), narrowed, values));
        }
    }
}
