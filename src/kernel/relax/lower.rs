//! Lowers a graph of sums and kinks to a [`Piecewise`] function.
//!
//! An error term, which is a rounding's variable times a sum of magnitudes, widens the weights of their sources.

use super::piecewise::{Kind, Piecewise, Tile, WIDTH};
use super::rounding;
use crate::kernel::arithmetic::{Binary, Interval, Unary};
use crate::kernel::{Function, Graph, Id, Node, ROUNDING, Var};

/// A longer sum with several users becomes a unit of its own.
const MAX_COPIED_TERMS: usize = 8;
/// Restrictions take memory in the square of the units.
const MAX_UNITS: usize = 6000;
/// The relative width of a weight's enclosure that counts as rounding.
const ROUNDED: f64 = 16.0 * f64::EPSILON;

/// A constant plus multiples of sources, in rising order.
#[derive(Clone)]
struct Form {
    constant: Interval,
    terms: Vec<(usize, Interval)>,
}

impl Form {
    fn source(source: usize) -> Self {
        Self { constant: Interval::ZERO, terms: vec![(source, Interval::ONE)] }
    }

    fn sum<'f>(constant: Interval, parts: impl IntoIterator<Item = (&'f Self, Interval)>) -> Self {
        let mut sum = Self { constant, terms: Vec::new() };
        for (form, factor) in parts {
            let times = |own: Interval| match (own, factor) {
                (Interval::ONE, other) | (other, Interval::ONE) => other,
                _ => own * factor,
            };
            if form.constant != Interval::ZERO {
                sum.constant = sum.constant + times(form.constant);
            }
            sum.terms.extend(form.terms.iter().map(|&(source, own)| (source, times(own))));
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
}

struct Lowering {
    /// For each source, its stage and a bound on its size.
    sources: Vec<(usize, f64)>,
    units: Vec<Unit>,
}

impl Lowering {
    fn range(&self, form: &Form) -> Interval {
        let sizes = form.terms.iter().map(|&(source, weight)| weight * Interval::symmetric(self.sources[source].1));
        sizes.fold(form.constant, |sum, size| sum + size)
    }

    fn unit(&mut self, kind: Kind, form: Form) -> Form {
        let stage = 1 + form.terms.iter().map(|term| self.sources[term.0].0).max().unwrap_or(0);
        self.sources.push((stage, self.range(&form).magnitude()));
        self.units.push(Unit { stage: if kind == Kind::Output { usize::MAX } else { stage }, kind, form });
        Form::source(self.sources.len() - 1)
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
            return Some(Form { constant, terms: Vec::new() });
        }
        Some(match graph.node(id) {
            Node::Var(Var::Disturbance(_)) => Form { constant: ROUNDING, terms: Vec::new() },
            Node::Var(var) => Form::source(var.state()?),
            Node::Sum(constant, terms) => {
                Form::sum(constant.enclosure(), terms.iter().map(|(term, factor)| (of(term), factor.enclosure())))
            }
            Node::Binary(Binary::Mul, a, b) => {
                let (factor, scaled) = [(a, b), (b, a)].into_iter().find(|(factor, _)| of(factor).terms.is_empty())?;
                Form::sum(Interval::ZERO, [(of(scaled), of(factor).constant)])
            }
            Node::Binary(Binary::Max, a, b) => self.extreme(1.0, of(a), of(b)),
            Node::Binary(Binary::Min, a, b) => self.extreme(-1.0, of(a), of(b)),
            Node::Unary(Unary::Abs, a) if !is_value => Form::sum(Interval::ZERO, [(of(a), Interval::symmetric(1.0))]),
            Node::Unary(Unary::Sqrt, a) if !is_value => {
                Form { constant: Some(self.range(of(a)).sqrt()).filter(|root| root.is_defined())?, terms: Vec::new() }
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
            let read = group.iter().flat_map(|&unit| &self.units[unit].form.terms).map(|term| numbers[term.0]);
            let sources = read.clone().min().unwrap_or(0)..read.max().map_or(0, |last| last + 1);
            let ((stage, kind), first_row) = (key(&group[0]), function.weights.len());
            let mut tile = Tile::new(kind, stage, numbers[inputs + group[0]], sources.clone(), first_row);
            function.weights.resize(first_row + sources.len(), [0.0; WIDTH]);
            for (lane, Form { constant, terms }) in group.iter().map(|&unit| &self.units[unit].form).enumerate() {
                let error = *constant - Interval::point(constant.mid());
                for &(source, weight) in terms {
                    let row = first_row + numbers[source] - sources.start;
                    function.weights[row][lane] = weight.mid();
                    if !(0.0..=ROUNDED * weight.mid().abs()).contains(&weight.width()) {
                        function.spreads.resize(function.weights.len(), [0.0; WIDTH]);
                        function.spreads[row][lane] = weight.radius();
                    }
                }
                (tile.bias[lane], tile.error[lane], tile.units) = (constant.mid(), error.magnitude(), lane + 1);
            }
            function.tiles.push(tile);
        }
        if !function.spreads.is_empty() {
            function.spreads.resize(function.weights.len(), [0.0; WIDTH]);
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
        let (mut lowering, mut forms) = (Lowering { sources, units: Vec::new() }, vec![Form::source(0); graph.size()]);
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
