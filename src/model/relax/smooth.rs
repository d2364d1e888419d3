//! Affine forms of any graph on a batch of boxes.
//!
//! A forward pass gives each node a form in the box's coordinates, and a range on which its users draw their
//! lines. A backward pass then weighs each line's error by its effect on an output, so errors that cancel do.
//! Every node must stand for one value at a time, which rules out the sets of a [`Flow`](crate::model::Flow).

use super::export::Noise;
use super::lines::Line;
use super::quadratic::{discs, greatest};
use super::{TINY, rounding};
use crate::enclose::{Binary, Exact, Interval, LANES, Lanes, Precision, Unary, each, vectorized};
use crate::model::{Function, Graph, Id, Node, Var};

pub(super) type Floats = [f64; LANES];

/// Intervals add little to the form of a longer sum.
const MAX_SHORT_SUM: usize = 6;
/// With more axes than this, a sum of products costs too much as a quadratic.
const MAX_QUADRATIC_AXES: usize = 12;

#[derive(Clone, Debug)]
pub(super) enum Step {
    Axis(usize),
    /// Any other variable.
    Given(Var),
    Constant(Interval),
    /// With the factors' enclosures, if it is short.
    Sum(Interval, Box<[(usize, f64)]>, Box<[Interval]>),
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
    /// For each step, what an export's rounding adds.
    noise: Vec<Noise>,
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
    blame: Vec<Term>,
    work: [Vec<Floats>; 3],
}

/// One output on a batch of boxes.
pub struct Affine<'a> {
    pub range: Lanes,
    error: Floats,
    form: &'a [Term],
    blame: &'a [Term],
}

impl Affine<'_> {
    /// The output less the sum of each axis's `rise` times its coordinate, scaled to [-1, 1] by [`Interval::radius`].
    pub fn offset(&self, lane: usize) -> Interval {
        Interval::point(self.form[0].0[lane]) + Interval::symmetric(self.error[lane])
    }

    pub fn rise(&self, lane: usize, axis: usize) -> f64 {
        self.form[1 + axis].0[lane]
    }

    /// About how much of the error is due to an axis's width.
    pub fn blame(&self, lane: usize, axis: usize) -> f64 {
        self.blame[axis].0[lane]
    }
}

/// The factors and the weight of each term, if `id` is a sum of several products and nothing else.
fn products(graph: &Graph, id: Id) -> Option<Vec<([Id; 2], Interval)>> {
    let Node::Sum(_, terms) = graph.node(id) else { return None };
    let product = |(term, weight): &(Id, Exact)| match *graph.node(*term) {
        Node::Binary(Binary::Mul, a, b) => Some(([a, b], weight.enclosure())),
        Node::Unary(Unary::Power(2), a) => Some(([a, a], weight.enclosure())),
        _ => None,
    };
    terms.iter().map(product).collect::<Option<_>>().filter(|_| terms.len() > 1)
}

impl Relaxation {
    pub fn new(function: &Function, axes: usize) -> Self {
        Self::exporting(function, axes, &[], Precision::Float64)
    }

    /// Each of `calls` has the results and the point of a [`Graph::call_apart`](crate::model::Graph::call_apart).
    /// The bounds hold whether those calls are exact or computed in `precision`.
    pub fn exporting(function: &Function, axes: usize, calls: &[(&[Id], &[Id])], precision: Precision) -> Self {
        let mut graph = function.graph.clone();
        let lead = |id: Id| match *function.graph.node(id) {
            Node::Binary(Binary::Min | Binary::Max, a, b) if graph.is_zero(a) => Some((id, [b, a, b])),
            Node::Binary(Binary::Min | Binary::Max, a, b) if graph.is_zero(b) => Some((id, [a, b, a])),
            Node::Binary(Binary::Min | Binary::Max, a, b) => Some((id, [a, b, graph.sub(a, b)])),
            _ => None,
        };
        let leads: rustc_hash::FxHashMap<_, _> =
            function.graph.needed_by(&function.outputs).into_iter().filter_map(lead).collect();
        let (mut steps, mut places) = (Vec::new(), vec![usize::MAX; graph.size()]);
        let mut pending: Vec<_> = function.outputs.iter().rev().copied().collect();
        while let Some(&id) = pending.last() {
            let products = products(&graph, id).filter(|_| axes <= MAX_QUADRATIC_AXES);
            let operands = match (&products, leads.get(&id)) {
                (Some(products), _) => products.iter().flat_map(|product| product.0).collect(),
                (_, Some(all)) => all[..].into(),
                _ => graph.node(id).operands(),
            };
            let (before, constant) = (pending.len(), graph.constant(id));
            pending.extend(operands.into_iter().filter(|own| constant.is_none() && places[own.index()] == usize::MAX));
            if pending.len() > before || pending.pop().is_some_and(|id| places[id.index()] != usize::MAX) {
                continue;
            }
            let at = |id: &Id| places[id.index()];
            let step = match (graph.node(id), constant, leads.get(&id)) {
                (_, Some(value), _) => Step::Constant(value),
                (Node::Var(Var::State(axis)), ..) => Step::Axis(*axis),
                (Node::Var(var), ..) => Step::Given(*var),
                (Node::Sum(constant, _), ..) if let Some(products) = products => Step::Products(
                    constant.enclosure(),
                    products.iter().map(|(both, by)| (both.each_ref().map(at), *by)).collect(),
                ),
                (Node::Sum(constant, terms), ..) => {
                    let factors = terms.iter().filter(|_| terms.len() <= MAX_SHORT_SUM).map(|term| term.1.enclosure());
                    let floats = terms.iter().map(|(id, by)| (at(id), by.enclosure().mid()));
                    Step::Sum(constant.enclosure(), floats.collect(), factors.collect())
                }
                (Node::Unary(Unary::Fence(_), a), ..) => Step::Same(at(a)),
                (Node::Unary(op, a), ..) => Step::Unary(*op, at(a)),
                (Node::Binary(op, ..), _, Some([a, b, lead])) => {
                    Step::Extreme(*op == Binary::Max, [at(a), at(b)], at(lead))
                }
                (Node::Binary(op, a, b), ..) => Step::Binary(*op, [at(a), at(b)]),
                (Node::Select(condition, yes, no), ..) => Step::Select(at(condition), [at(yes), at(no)]),
            };
            places[id.index()] = steps.len();
            steps.push(step);
        }
        let mut noise = vec![Noise::default(); steps.len()];
        for (results, point) in calls {
            let mut pending = results.to_vec();
            let mut seen: rustc_hash::FxHashSet<_> = point.iter().copied().collect();
            while let Some(id) = pending.pop() {
                if seen.insert(id)
                    && let Some(step) = steps.get(places[id.index()])
                {
                    noise[places[id.index()]] = Noise::of(step, precision);
                    pending.extend(graph.node(id).operands());
                }
            }
        }
        Self { steps, noise, outputs: function.outputs.iter().map(|id| places[id.index()]).collect(), axes }
    }

    pub fn axes(&self) -> usize {
        self.axes
    }

    /// A rough measure of the work for one box, in additions.
    pub fn cost(&self) -> usize {
        let cost = |step: &Step| match step {
            Step::Sum(_, terms, _) => terms.len() * (self.axes + 4) + 40,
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
        let (forms, blame) = (vec![Term(zeros); steps * (self.axes + 1)], vec![Term(zeros); self.axes]);
        Relaxed { relaxation: self, facts: vec![facts; steps], forms, blame, work: Default::default() }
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
                    let (mut operands, noise) = (&[][..], self.relaxation.noise[index]);
                    match step {
                        Step::Same(x) => {
                            (lines.values, lines.rest) = (*range(*x), zero);
                            lines.slopes[0] = [1.0; LANES];
                            operands = std::slice::from_ref(x);
                        }
                        Step::Sum(constant, terms, factors) => {
                            own.sum(form, (*constant, terms, factors), noise, earlier, forms);
                            continue;
                        }
                        Step::Products(constant, terms) => {
                            own.products(form, (*constant, terms), noise, (earlier, forms), &mut self.work[0]);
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
                    if noise != Noise::default() {
                        let size: Floats = each(|lane| lines.values.get(lane).magnitude());
                        widen(&mut lines.values, noise, &size);
                        widen(&mut lines.rest, noise, &size);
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
        Affine { range, error, form: &self.forms[last * stride..][..stride], blame: &self.blame }
    }

    #[inline(always)]
    fn backward(&mut self, last: usize) -> Floats {
        let (mut total, stride) = ([0.0; LANES], self.relaxation.axes + 1);
        self.facts[..last].iter_mut().for_each(|facts| facts.pull = [0.0; LANES]);
        self.facts[last].pull = [1.0; LANES];
        self.blame.fill(Term([0.0; LANES]));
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
                Step::Sum(_, terms, _) => {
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
                            blame(&mut self.blame, &self.forms[own * stride..][..stride], share, &loss);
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
                blame(&mut self.blame, &self.forms[own * stride..][..stride], 1.0 / cause.len() as f64, &loss);
            }
        }
        total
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

/// Shares out a part of `loss` among the axes, by how much `form` rises along each.
#[inline(always)]
fn blame(blames: &mut [Term], form: &[Term], part: f64, loss: &Floats) {
    let spread = spread(form);
    let share: Floats = each(|lane| part * loss[lane] / (spread[lane] + TINY));
    for (blame, rise) in blames.iter_mut().zip(&form[1..]) {
        for (lane, &share) in share.iter().enumerate() {
            blame.0[lane] += masked(share, rise.0[lane].abs());
        }
    }
}

#[inline(always)]
fn widen(values: &mut Lanes, noise: Noise, size: &Floats) {
    for (lane, size) in size.iter().enumerate() {
        values.set(lane, values.get(lane) + Interval::symmetric(noise.relative * size + noise.absolute));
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
        self.own_error = each(|lane| (rounding(terms.len()) + noise.relative) * size[lane] + noise.absolute + TINY);
        if terms.len() > MAX_SHORT_SUM {
            self.range = Lanes::splat(Interval { lo: f64::MIN, hi: f64::MAX });
        } else {
            self.range = Lanes::splat(constant);
            for (&(term, _), &factor) in terms.iter().zip(factors) {
                self.range.add_scaled(factor, &facts[term].range);
            }
            if noise != Noise::default() {
                widen(&mut self.range, noise, &size);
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
        noise: Noise,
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
        let slack = rounding(2 * terms.len() + 2 * stride) + noise.relative;
        self.own_error =
            each(|lane| 0.5 * (most[lane] + least[lane]) + cross[lane] + slack * size[lane] + noise.absolute);
        if noise != Noise::default() {
            widen(&mut self.range, noise, &size);
        }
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
