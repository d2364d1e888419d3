//! The backward pass: each line's error, weighed by its effect on one output.

use super::{Affine, Floats, Relaxed, Step, Term, add_scaled, masked, second_order, spread};
use crate::kernel::arithmetic::{Interval, LANES, each, vectorized};
use crate::kernel::relax::quadratic::greatest;
use crate::kernel::relax::{TINY, rounding};

impl Relaxed<'_> {
    /// An output's form, with the error that the backward pass leaves.
    pub fn affine(&mut self, output: usize) -> Affine<'_> {
        let (last, stride) = (self.relaxation.outputs[output], self.relaxation.axes + 1);
        let (range, error) = vectorized(
            #[inline(always)]
            || {
                let total = self.backward(last);
                let (own, form) = (&self.facts[last], &self.forms[last * stride..][..stride]);
                let (slack, spread) = (rounding(last + stride), spread(form));
                // The forward error bounds the pulls' own rounding.
                let error: Floats = each(|lane| total[lane] + slack * (total[lane] + own.size[lane]) + TINY);
                let mut range = own.range;
                for lane in 0..LANES {
                    let (centre, radius) = (form[0].0[lane], spread[lane] + error[lane]);
                    range.set(lane, range.get(lane).meet(Interval::new(centre - radius, centre + radius)));
                }
                if let Step::Products(_, terms) = &self.relaxation.steps[last] {
                    let [matrix, slopes, work] = &mut self.work;
                    let [lowest, highest] = [(-1.0, 0), (1.0, 1)].map(
                        #[inline(always)]
                        |(sign, end): (f64, usize)| -> Floats {
                            second_order(matrix, terms, &self.forms, stride);
                            matrix.as_flattened_mut().iter_mut().for_each(|entry| *entry *= sign);
                            slopes.clear();
                            for rise in &form[1..] {
                                slopes.push(each(|lane| sign * rise.0[lane]));
                            }
                            // The form's centre and error hold the cruder bound on the quadratic, which this replaces.
                            let most = greatest(slopes, matrix, work);
                            each(|lane| form[0].0[lane] + sign * (error[lane] - own.slopes[end][lane] + most[lane]))
                        },
                    );
                    for lane in 0..LANES {
                        range.set(lane, range.get(lane).meet(Interval::new(lowest[lane], highest[lane])));
                    }
                }
                (range, error)
            },
        );
        Affine { range, error, form: &self.forms[last * stride..][..stride], branching_scores: &self.branching_scores }
    }

    #[inline(always)]
    fn backward(&mut self, last: usize) -> Floats {
        let (mut total, stride) = ([0.0; LANES], self.relaxation.axes + 1);
        self.facts[..last].iter_mut().for_each(|facts| facts.pull = [0.0; LANES]);
        self.facts[last].pull = [1.0; LANES];
        self.branching_scores.fill(Term([0.0; LANES]));
        for (index, step) in self.relaxation.steps[..=last].iter().enumerate().rev() {
            let (earlier, [own, ..]) = self.facts.split_at_mut(index) else { break };
            let (pull, mut loss) = (own.pull, [0.0; LANES]);
            if pull.iter().fold(true, |all, &pull| all & (pull == 0.0)) {
                continue;
            }
            for lane in 0..LANES {
                loss[lane] = masked(pull[lane].abs(), own.own_error[lane]);
                total[lane] += loss[lane];
            }
            let (operands, cause) = match step {
                Step::Sum(_, terms, ..) => {
                    for &(term, factor) in terms {
                        add_scaled(&mut earlier[term].pull, factor, &pull);
                    }
                    continue;
                }
                Step::Products(_, terms) => {
                    let share = 0.5 / terms.len() as f64;
                    for &([a, b], weight) in terms {
                        for (own, other) in [(a, b), (b, a)] {
                            let centre = &self.forms[other * stride].0;
                            add_scaled(&mut earlier[own].pull, weight.mid(), &each(|lane| pull[lane] * centre[lane]));
                            branching_scores(
                                &mut self.branching_scores,
                                &self.forms[own * stride..][..stride],
                                share,
                                &loss,
                            );
                        }
                    }
                    continue;
                }
                Step::Same(x) => (std::slice::from_ref(x), &[][..]),
                Step::Unary(_, x) => (std::slice::from_ref(x), std::slice::from_ref(x)),
                Step::Extreme(_, both, lead) => (&both[..], std::slice::from_ref(lead)),
                Step::Binary(_, both) | Step::Select(_, both) => (&both[..], &both[..]),
                _ => continue,
            };
            for (&operand, slopes) in operands.iter().zip(&own.slopes) {
                for lane in 0..LANES {
                    earlier[operand].pull[lane] += slopes[lane] * pull[lane];
                }
            }
            for own in cause {
                branching_scores(
                    &mut self.branching_scores,
                    &self.forms[own * stride..][..stride],
                    1.0 / cause.len() as f64,
                    &loss,
                );
            }
        }
        total
    }
}

/// Shares out a part of `loss` among the axes, by how much `form` rises along each.
#[inline(always)]
fn branching_scores(all_scores: &mut [Term], form: &[Term], part: f64, loss: &Floats) {
    let spread = spread(form);
    let share: Floats = each(|lane| part * loss[lane] / (spread[lane] + TINY));
    for (branching_scores, rise) in all_scores.iter_mut().zip(&form[1..]) {
        for (lane, &share) in share.iter().enumerate() {
            branching_scores.0[lane] += masked(share, rise.0[lane].abs());
        }
    }
}
