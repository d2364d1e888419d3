//! Lowers a graph of sums and kinks to a [`Piecewise`] function.
//!
//! An error term, which is a rounding's variable times a sum of magnitudes, widens the weights of their sources.
//! If it is a unit's only one, and counts the sources that are not zero, each restriction counts them anew.

use super::budgets::{MAX_COPIED_TERMS, MAX_UNITS};
use super::piecewise::Piecewise;
use super::rounding;
use super::tile::{Growth, Kind, Tile, WIDTH};
use crate::kernel::arithmetic::{Binary, Interval, Unary};
use crate::kernel::{Function, Graph, Id, Node, ROUNDING, Var};

/// The relative width of a weight's enclosure that counts as rounding.
const ROUNDED: f64 = 16.0 * f64::EPSILON;

/// A constant plus multiples of sources, in rising order.
#[derive(Clone)]
struct Form {
    constant: Interval,
    terms: Vec<(usize, Interval)>,
    /// Multiples of [`CountedError`]s, by their numbers.
    errors: Vec<(usize, Interval)>,
}

/// An error of at most `(least_rate + step * n) * (size + share * |value|)`, if `n` of `counted` are not zero.
#[derive(Clone)]
struct CountedError {
    least_rate: f64,
    step: f64,
    counted: Vec<usize>,
    /// Only its magnitudes matter.
    size: Form,
    share: f64,
    value: Form,
}

fn is_narrow(weight: Interval) -> bool {
    (0.0..=ROUNDED * weight.mid().abs()).contains(&weight.width())
}

impl Form {
    fn constant(constant: Interval) -> Self {
        Self { constant, terms: Vec::new(), errors: Vec::new() }
    }

    fn source(source: usize) -> Self {
        Self { terms: vec![(source, Interval::ONE)], ..Self::constant(Interval::ZERO) }
    }

    fn is_constant(&self) -> bool {
        self.terms.is_empty() && self.errors.is_empty()
    }

    fn sum<'f>(constant: Interval, parts: impl IntoIterator<Item = (&'f Self, Interval)>) -> Self {
        let mut sum = Self::constant(constant);
        for (form, factor) in parts {
            let times = |own: Interval| match (own, factor) {
                (Interval::ONE, other) | (other, Interval::ONE) => other,
                _ => own * factor,
            };
            if form.constant != Interval::ZERO {
                sum.constant = sum.constant + times(form.constant);
            }
            sum.terms.extend(form.terms.iter().map(|&(source, own)| (source, times(own))));
            sum.errors.extend(form.errors.iter().map(|&(error, own)| (error, times(own))));
        }
        sum.terms.sort_by_key(|term| term.0);
        sum.terms.dedup_by(|later, kept| later.0 == kept.0 && (kept.1 = kept.1 + later.1, true).1);
        sum
    }
}

struct Unit {
    stage: usize,
    kind: Kind,
    form: Form,
    /// What `form` leaves out. Its `value` is that form.
    error: Option<CountedError>,
}

struct Lowering {
    /// For each source, its stage and a bound on its size.
    sources: Vec<(usize, f64)>,
    units: Vec<Unit>,
    errors: Vec<CountedError>,
}

impl Lowering {
    /// `form` with its errors in its weights, as large as they can get.
    fn widened(&self, form: &Form) -> Form {
        let errors = form.errors.iter().flat_map(|&(error, factor)| {
            let CountedError { least_rate, step, counted, size, share, value } = &self.errors[error];
            let rate = Interval::point(*least_rate) + Interval::point(*step) * Interval::point(counted.len() as f64);
            let factor = factor * Interval::symmetric(rate.hi);
            [(size, factor), (value, factor * Interval::point(*share))]
        });
        let plain = Form { errors: Vec::new(), ..form.clone() };
        Form::sum(Interval::ZERO, errors.chain([(&plain, Interval::ONE)]))
    }

    fn range(&self, form: &Form) -> Interval {
        let form = self.widened(form);
        let sizes = form.terms.iter().map(|&(source, weight)| weight * Interval::symmetric(self.sources[source].1));
        sizes.fold(form.constant, |sum, size| sum + size)
    }

    /// The only error of `form`, in terms of the rest of it.
    fn own_error(&self, form: &Form) -> Option<CountedError> {
        let [(error, factor)] = form.errors[..] else { return None };
        form.terms.iter().all(|term| is_narrow(term.1)).then_some(())?;
        let (error, rest) = (&self.errors[error], Form { errors: Vec::new(), ..form.clone() });
        // The rest is as a rule the value times the factor. Whatever it lacks of that is added to the size.
        let lack = Form::sum(Interval::ZERO, [(&error.value, factor), (&rest, -Interval::ONE)]);
        let parts = [(&error.size, factor.magnitude()), (&lack, error.share)];
        let size = Form::sum(Interval::ZERO, parts.map(|(part, weight)| (part, Interval::symmetric(weight))));
        Some(CountedError { size, value: rest, counted: error.counted.clone(), ..*error })
    }

    fn unit(&mut self, kind: Kind, form: Form) -> Form {
        let (error, wide) = (self.own_error(&form), self.widened(&form));
        let stage = 1 + wide.terms.iter().map(|term| self.sources[term.0].0).max().unwrap_or(0);
        self.sources.push((stage, self.range(&wide).magnitude()));
        let form = error.as_ref().map_or(wide, |error| error.value.clone());
        self.units.push(Unit { stage: if kind == Kind::Output { usize::MAX } else { stage }, kind, form, error });
        Form::source(self.sources.len() - 1)
    }

    /// `rate * size`, if `rate` counts sources that are not zero, among those of `size`.
    fn counted_error(&self, graph: &Graph, rate: Id, size: Id, forms: &[Form]) -> Option<CountedError> {
        let (Node::Sum(least_rate, steps), Node::Sum(floor, parts)) = (graph.node(rate), graph.node(size)) else {
            return None;
        };
        let inside = |op: Unary, id: Id| match *graph.node(id) {
            Node::Unary(own, operand) if own == op => Some(operand),
            _ => None,
        };
        let source = |step: &(Id, _)| {
            let form = &forms[inside(Unary::Sign, inside(Unary::Abs, step.0)?)?.index()];
            let is_source = form.constant == Interval::ZERO && form.errors.is_empty() && form.terms.len() == 1;
            is_source.then(|| form.terms[0].0)
        };
        let counted: Vec<_> = steps.iter().map(source).collect::<Option<_>>()?;
        (1..counted.len()).all(|later| !counted[..later].contains(&counted[later])).then_some(())?;
        // The sum's own value comes after its terms.
        let (last, share) = parts.iter().max_by_key(|part| inside(Unary::Abs, part.0))?;
        let others = parts.iter().filter(|part| part.0 != *last);
        let size =
            Form::sum(floor.enclosure(), others.map(|(part, weight)| (&forms[part.index()], weight.enclosure())));
        counted.iter().all(|source| size.terms.binary_search_by_key(source, |term| term.0).is_ok()).then_some(())?;
        Some(CountedError {
            least_rate: least_rate.enclosure().magnitude(),
            step: steps.iter().map(|step| step.1.enclosure().magnitude()).fold(0.0, f64::max),
            counted,
            size: self.widened(&size),
            share: share.enclosure().magnitude(),
            value: self.widened(&forms[inside(Unary::Abs, *last)?.index()]),
        })
    }

    /// `base + sign * relu(sign * (other - base))`.
    fn extreme(&mut self, sign: f64, a: &Form, b: &Form) -> Form {
        let ((base, other), sign) =
            (if a.terms.len() < b.terms.len() { (a, b) } else { (b, a) }, Interval::point(sign));
        let excess = self.unit(Kind::Rectified, Form::sum(Interval::ZERO, [(other, sign), (base, -sign)]));
        Form::sum(Interval::ZERO, [(base, Interval::ONE), (&excess, sign)])
    }

    /// Unless `is_value`, the node only sizes an error term or guards a value, and a wide form will do.
    fn form(&mut self, graph: &Graph, id: Id, is_value: bool, forms: &[Form]) -> Option<Form> {
        let of = |operand: &Id| &forms[operand.index()];
        if let Some(constant) = graph.constant(id) {
            return Some(Form::constant(constant));
        }
        Some(match graph.node(id) {
            Node::Var(Var::Disturbance(_)) => Form::constant(ROUNDING),
            Node::Var(var) => Form::source(var.state()?),
            Node::Sum(constant, terms) => {
                Form::sum(constant.enclosure(), terms.iter().map(|(term, factor)| (of(term), factor.enclosure())))
            }
            Node::Binary(Binary::Mul, a, b) => {
                let orders = [(a, b), (b, a)].into_iter();
                let counted = |(rate, size): (&Id, &Id)| self.counted_error(graph, *rate, *size, forms);
                if let Some(error) = orders.clone().filter(|_| !is_value).find_map(counted) {
                    self.errors.push(error);
                    let errors = vec![(self.errors.len() - 1, Interval::ONE)];
                    return Some(Form { errors, ..Form::constant(Interval::ZERO) });
                }
                let (factor, scaled) = orders.into_iter().find(|(factor, _)| of(factor).is_constant())?;
                // An error has either sign already, and its factor must stay that of the value beside it.
                if of(factor).constant == ROUNDING
                    && of(scaled).terms.is_empty()
                    && of(scaled).constant == Interval::ZERO
                {
                    return Some(of(scaled).clone());
                }
                Form::sum(Interval::ZERO, [(of(scaled), of(factor).constant)])
            }
            Node::Binary(Binary::Max, a, b) => self.extreme(1.0, of(a), of(b)),
            Node::Binary(Binary::Min, a, b) => self.extreme(-1.0, of(a), of(b)),
            Node::Unary(Unary::Abs, a) if !is_value => Form::sum(Interval::ZERO, [(of(a), Interval::symmetric(1.0))]),
            Node::Unary(Unary::Sign, _) if !is_value => Form::constant(Interval::symmetric(1.0)),
            Node::Unary(Unary::Sqrt, a) if !is_value => {
                Form::constant(Some(self.range(of(a)).sqrt()).filter(|root| root.is_defined())?)
            }
            Node::Unary(Unary::Abs, a) => {
                let positive = self.unit(Kind::Rectified, of(a).clone());
                Form::sum(Interval::ZERO, [(&positive, Interval::point(2.0)), (of(a), -Interval::ONE)])
            }
            _ => return None,
        })
    }

    fn into_tiles(self, inputs: usize) -> Piecewise {
        let mut order: Vec<_> = (0..self.units.len()).collect();
        order.sort_by_key(|&unit| (self.units[unit].stage, self.units[unit].kind));
        let mut numbers: Vec<_> = (0..self.sources.len()).collect();
        order.iter().enumerate().for_each(|(number, unit)| numbers[inputs + unit] = inputs + number);
        let mut function =
            Piecewise { centre: vec![0.0; inputs], rounding: rounding(self.sources.len()), ..Default::default() };
        let key = |unit: &usize| (self.units[*unit].stage, self.units[*unit].kind);
        for group in order.chunk_by(|a, b| key(a) == key(b)).flat_map(|stage| stage.chunks(WIDTH)) {
            let units = group.iter().map(|&unit| &self.units[unit]);
            let forms = units.clone().flat_map(|unit| unit.error.iter().map(|error| &error.size).chain([&unit.form]));
            let read = forms.flat_map(|form| &form.terms).map(|term| numbers[term.0]);
            let sources = read.clone().min().unwrap_or(0)..read.max().map_or(0, |last| last + 1);
            let ((stage, kind), first_row) = (key(&group[0]), function.weights.len());
            let mut tile = Tile::new(kind, stage, numbers[inputs + group[0]], sources.clone(), first_row);
            function.weights.resize(first_row + sources.len(), [0.0; WIDTH]);
            function.spreads.resize(first_row + sources.len(), [0.0; WIDTH]);
            let mut growth = Growth::default();
            for (lane, Unit { form: Form { constant, terms, .. }, error, .. }) in units.enumerate() {
                let row = |source: usize| first_row + numbers[source] - sources.start;
                for &(source, weight) in terms {
                    function.weights[row(source)][lane] = weight.mid();
                    function.spreads[row(source)][lane] = if is_narrow(weight) { 0.0 } else { weight.radius() };
                }
                growth.least_rate[lane] = 1.0;
                if let Some(CountedError { least_rate, step, size, share, .. }) = error {
                    size.terms.iter().for_each(|&(source, own)| function.spreads[row(source)][lane] = own.magnitude());
                    growth.least_rate[lane] = *least_rate;
                    growth.step[lane] = *step;
                    growth.floor[lane] = size.constant.magnitude();
                    growth.share[lane] = *share;
                }
                tile.bias[lane] = constant.mid();
                tile.error[lane] = (*constant - Interval::point(constant.mid())).magnitude();
                tile.units = lane + 1;
            }
            function.tiles.push(tile);
            function.growths.push(growth);
        }
        if self.errors.is_empty() && function.spreads.as_flattened().iter().all(|&spread| spread == 0.0) {
            function.spreads = Vec::new();
        }
        function
    }
}

/// The operands whose values a node's own value follows.
fn followed(graph: &Graph, id: Id) -> Vec<Id> {
    let is_rounding = |id: &Id| matches!(graph.node(*id), Node::Var(Var::Disturbance(_)));
    match graph.node(id) {
        Node::Binary(Binary::Mul, a, b) if is_rounding(a) || is_rounding(b) => Vec::new(),
        Node::Sum(_, terms) => terms.iter().filter(|term| !term.1.is_zero()).map(|term| term.0).collect(),
        node => node.operands().into_vec(),
    }
}

impl Piecewise {
    /// `function` of the states in `ranges`, if it is piecewise linear and not too large.
    pub fn new(function: &Function, ranges: &[Interval]) -> Option<Self> {
        let (graph, order) = (&function.graph, function.graph.needed_by(&function.outputs));
        let mut users = vec![0; graph.size()];
        let mut is_value = vec![false; graph.size()];
        function.outputs.iter().for_each(|output| is_value[output.index()] = true);
        for &id in order.iter().rev() {
            for operand in if is_value[id.index()] { followed(graph, id) } else { Vec::new() } {
                users[operand.index()] += 1;
                is_value[operand.index()] = true;
            }
        }
        let sources = ranges.iter().map(|range| (0, range.magnitude())).collect();
        let mut lowering = Lowering { sources, units: Vec::new(), errors: Vec::new() };
        let mut forms = vec![Form::constant(Interval::UNDEFINED); graph.size()];
        for id in order {
            let form = lowering
                .form(graph, id, is_value[id.index()], &forms)
                .filter(|_| lowering.sources.len() <= MAX_UNITS)?;
            let is_shared = users[id.index()] > 1 && form.terms.len() > MAX_COPIED_TERMS;
            forms[id.index()] = if is_shared { lowering.unit(Kind::Linear, form) } else { form };
        }
        for output in &function.outputs {
            lowering.unit(Kind::Output, forms[output.index()].clone());
        }
        Some(lowering.into_tiles(ranges.len()))
    }
}
