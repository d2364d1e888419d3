//! The expression graph. It shares equal nodes and folds sums and constants exactly as it grows.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::kernel::arithmetic::Noise;
use crate::kernel::arithmetic::{Binary, Exact, ExactInterval, Interval, Truth, Unary};

/// Longer sums stay one term of their users, or an integrator's graph would grow quadratically.
const MAX_FLATTENED_TERMS: usize = 6;
const MAX_COEFFICIENT_BITS: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Var {
    State(usize),
    Input(usize),
    Disturbance(usize),
    /// The centre of the cell on a state's axis.
    Centre(usize),
    /// A state less that centre.
    Local(usize),
    /// The offset or gain on an axis of the controller partition.
    Law(usize),
    /// Whether the state is in a region of attraction. It is replaced once that region is proven.
    Region(usize),
}

impl Var {
    pub fn state(self) -> Option<usize> {
        if let Self::State(state) = self { Some(state) } else { None }
    }

    /// Its state, in a function that reads nothing else.
    pub fn axis(self) -> usize {
        self.state().unwrap_or_else(|| unreachable!("{self:?} is in a function of the states"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Var(Var),
    /// A constant plus multiples of nodes. Without terms, it is a number.
    Sum(Exact, Box<[(Id, Exact)]>),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Select(Id, Id, Id),
    Rounded(Box<RoundedSum>),
}

/// A constant plus multiples of nodes, as an export computes it. It is never folded, since its error is its own.
#[derive(Clone, Debug)]
pub struct RoundedSum {
    pub constant: f64,
    pub terms: Box<[(Id, f64)]>,
    pub noise: Noise,
}

impl RoundedSum {
    fn bits(&self) -> impl Iterator<Item = u64> {
        let terms = self.terms.iter().flat_map(|(term, factor)| [term.0.into(), factor.to_bits()]);
        [self.constant, self.noise.relative, self.noise.absolute, self.noise.limit]
            .map(f64::to_bits)
            .into_iter()
            .chain(terms)
    }

    /// Its values, where each term has its values in `terms`.
    #[inline(always)]
    pub fn enclose(&self, terms: impl Iterator<Item = Interval>) -> Interval {
        let mut sum = Interval::point(self.constant);
        let mut size = sum.abs();
        for (values, &(_, factor)) in terms.zip(&self.terms) {
            let term = Interval::point(factor) * values;
            (sum, size) = (sum + term, size + term.abs());
        }
        sum + Interval::symmetric(self.noise.at(size.hi))
    }
}

impl PartialEq for RoundedSum {
    fn eq(&self, other: &Self) -> bool {
        self.bits().eq(other.bits())
    }
}

impl Eq for RoundedSum {}

impl Hash for RoundedSum {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.terms.len());
        self.bits().for_each(|bits| state.write_u64(bits));
    }
}

impl Node {
    pub fn operands(&self) -> SmallVec<[Id; 4]> {
        match self {
            Self::Var(_) => SmallVec::new(),
            Self::Sum(_, terms) => terms.iter().map(|term| term.0).collect(),
            Self::Unary(_, a) => [*a].into_iter().collect(),
            Self::Binary(_, a, b) => [*a, *b].into_iter().collect(),
            Self::Select(a, b, c) => [*a, *b, *c].into_iter().collect(),
            Self::Rounded(sum) => sum.terms.iter().map(|term| term.0).collect(),
        }
    }

    /// A copy whose operands went through `map`.
    fn renamed(&self, map: impl Fn(Id) -> Id) -> Self {
        match self {
            Self::Var(var) => Self::Var(*var),
            Self::Sum(constant, terms) => {
                Self::Sum(constant.clone(), terms.iter().map(|(id, factor)| (map(*id), factor.clone())).collect())
            }
            Self::Unary(op, a) => Self::Unary(*op, map(*a)),
            Self::Binary(op, a, b) => Self::Binary(*op, map(*a), map(*b)),
            Self::Select(a, b, c) => Self::Select(map(*a), map(*b), map(*c)),
            Self::Rounded(sum) => {
                let terms = sum.terms.iter().map(|&(id, factor)| (map(id), factor)).collect();
                Self::Rounded(Box::new(RoundedSum { terms, ..**sum }))
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Facts {
    /// Orders terms by what they are, so that the order of a spec's items changes nothing.
    fingerprint: u32,
    /// It may have no value somewhere, so it must not be cancelled.
    partial: bool,
    /// The value, if no variable takes part.
    constant: Option<Interval>,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    facts: Vec<Facts>,
    ids: FxHashMap<Node, Id>,
    terms: usize,
}

/// Some outputs and just the nodes that they need, in an order that depends on nothing else.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub graph: Graph,
    pub outputs: Vec<Id>,
}

impl Function {
    /// Each output plus `sign` times the state of the same number.
    pub fn plus_states(&self, sign: i64) -> Self {
        let graph = &mut Graph::default();
        let outputs = graph.call(self, |_, _| None).into_iter().enumerate().map(|(state, output)| {
            let own = graph.var(Var::State(state));
            graph.sum(Exact::ZERO, [(output, Exact::ONE), (own, sign.into())])
        });
        let outputs: Vec<_> = outputs.collect();
        graph.extract(&outputs)
    }

    /// About the value of each output that is a constant; NaN for the others.
    pub fn constants(&self) -> Vec<f64> {
        self.outputs.iter().map(|&id| self.graph.constant(id).map_or(f64::NAN, Interval::mid)).collect()
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.outputs == other.outputs && self.graph.nodes == other.graph.nodes
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.graph.nodes, &self.outputs).hash(state);
    }
}

impl Graph {
    pub fn node(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// Its size for limits, in which a long sum counts as several nodes.
    pub fn bulk(&self) -> usize {
        self.size() + self.terms / 16
    }

    /// The node's value, if it is a number of the exact form.
    pub fn exact(&self, id: Id) -> Option<&Exact> {
        match self.node(id) {
            Node::Sum(constant, terms) if terms.is_empty() => Some(constant),
            _ => None,
        }
    }

    /// An enclosure of the node's value, if it depends on no variable.
    pub fn constant(&self, id: Id) -> Option<Interval> {
        self.facts[id.index()].constant
    }

    pub fn is_zero(&self, id: Id) -> bool {
        self.exact(id).is_some_and(Exact::is_zero)
    }

    pub fn is_partial(&self, id: Id) -> bool {
        self.facts[id.index()].partial
    }

    pub fn fingerprint(&self, id: Id) -> u32 {
        self.facts[id.index()].fingerprint
    }

    fn constant_value(&self, node: &Node) -> Option<Interval> {
        Some(match node {
            Node::Var(_) => return None,
            Node::Sum(constant, terms) => {
                let values: SmallVec<[_; 4]> = terms.iter().map(|term| self.constant(term.0)).collect::<Option<_>>()?;
                terms
                    .iter()
                    .zip(values)
                    .fold(constant.enclosure(), |sum, (term, value)| sum + term.1.enclosure() * value)
            }
            Node::Unary(op, a) => op.enclose(self.constant(*a)?),
            Node::Binary(op, a, b) => op.enclose(self.constant(*a)?, self.constant(*b)?),
            Node::Select(a, b, c) => self.constant(*a)?.select(self.constant(*b)?, self.constant(*c)?),
            Node::Rounded(sum) => {
                let values: SmallVec<[_; 4]> =
                    sum.terms.iter().map(|term| self.constant(term.0)).collect::<Option<_>>()?;
                sum.enclose(values.into_iter())
            }
        })
    }

    fn intern(&mut self, node: Node) -> Id {
        if let Some(&id) = self.ids.get(&node) {
            return id;
        }
        let constant = self.constant_value(&node);
        if let Some(whole) = constant.filter(|value| value.lo == value.hi && !node.operands().is_empty())
            && let Some(value) = Exact::from_float(whole.lo)
        {
            return self.number(value);
        }
        let partial = match &node {
            _ if constant.is_some_and(Interval::is_defined) => false,
            Node::Rounded(_) => true,
            Node::Unary(op, _) if op.is_partial() => true,
            Node::Binary(op, ..) if op.is_partial() => true,
            _ => node.operands().iter().any(|&operand| self.is_partial(operand)),
        };
        let fingerprint = FxBuildHasher.hash_one(node.renamed(|id| Id(self.fingerprint(id)))) as u32;
        let id = Id(self.nodes.len() as u32);
        self.terms += if let Node::Sum(_, terms) = &node { terms.len() } else { 0 };
        self.nodes.push(node.clone());
        self.facts.push(Facts { fingerprint, partial, constant });
        self.ids.insert(node, id);
        id
    }

    pub fn var(&mut self, var: Var) -> Id {
        self.intern(Node::Var(var))
    }

    pub fn number(&mut self, value: impl Into<Exact>) -> Id {
        self.intern(Node::Sum(value.into(), Box::default()))
    }

    /// `factor * id` as a constant and terms, if the products are exact and of a sane size.
    fn expand(&mut self, id: Id, factor: &Exact) -> Option<(Exact, Vec<(Id, Exact)>)> {
        let Node::Sum(constant, terms) = self.node(id).clone() else { return None };
        let (mut terms, others): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|term| matches!(self.node(term.0), Node::Var(_)));
        if others.len() > MAX_FLATTENED_TERMS {
            terms.push((self.intern(Node::Sum(Exact::ZERO, others.into())), Exact::ONE));
        } else {
            terms.extend(others);
        }
        let times = |x: &Exact| x.checked_mul(factor).filter(|product| product.bits() <= MAX_COEFFICIENT_BITS);
        let terms = terms.iter().map(|(id, own)| Some((*id, times(own)?))).collect::<Option<_>>()?;
        Some((times(&constant)?, terms))
    }

    /// `constant + Σ factor · term`.
    pub fn sum(&mut self, mut constant: Exact, parts: impl IntoIterator<Item = (Id, Exact)>) -> Id {
        let mut terms = Vec::new();
        for (id, factor) in parts {
            match self.expand(id, &factor) {
                Some((offset, inner)) => {
                    constant = &constant + &offset;
                    terms.extend(inner);
                }
                None => terms.push((id, factor)),
            }
        }
        terms.sort_by_key(|term| (self.fingerprint(term.0), term.0));
        terms.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            if same {
                kept.1 = &kept.1 + &later.1;
            }
            same
        });
        terms.retain(|(id, factor)| !factor.is_zero() || self.is_partial(*id));
        match &terms[..] {
            [(only, factor)] if constant.is_zero() && *factor == Exact::ONE => *only,
            _ => self.intern(Node::Sum(constant, terms.into())),
        }
    }

    pub fn rounded(&mut self, sum: RoundedSum) -> Id {
        self.intern(Node::Rounded(Box::new(sum)))
    }

    pub fn add(&mut self, a: Id, b: Id) -> Id {
        self.total([a, b])
    }

    pub fn total(&mut self, parts: impl IntoIterator<Item = Id>) -> Id {
        self.sum(Exact::ZERO, parts.into_iter().map(|id| (id, Exact::ONE)))
    }

    pub fn sub(&mut self, a: Id, b: Id) -> Id {
        self.sum(Exact::ZERO, [(a, Exact::ONE), (b, (-1).into())])
    }

    pub fn scale(&mut self, a: Id, factor: impl Into<Exact>) -> Id {
        self.sum(Exact::ZERO, [(a, factor.into())])
    }

    pub fn mul(&mut self, a: Id, b: Id) -> Id {
        self.binary(Binary::Mul, a, b)
    }

    pub fn div(&mut self, a: Id, b: Id) -> Id {
        if let Some(quotient) = self.exact(a).zip(self.exact(b)).and_then(|(a, b)| a.checked_div(b)) {
            return self.number(quotient);
        }
        let inverse = self.unary(Unary::Recip, b);
        self.mul(a, inverse)
    }

    pub fn power(&mut self, base: Id, exponent: u32) -> Id {
        match exponent {
            0 => self.sum(Exact::ONE, [(base, Exact::ZERO)]),
            1 => base,
            _ if self.exact(base).is_some() => {
                let half = self.power(base, exponent / 2);
                let square = self.mul(half, half);
                if exponent % 2 == 1 { self.mul(square, base) } else { square }
            }
            _ => self.unary(Unary::Power(exponent), base),
        }
    }

    pub fn clamp(&mut self, value: Id, lo: Id, hi: Id) -> Id {
        let raised = self.binary(Binary::Max, value, lo);
        self.binary(Binary::Min, raised, hi)
    }

    /// The condition `a <= b`.
    pub fn at_most(&mut self, a: Id, b: Id) -> Id {
        let excess = self.sub(a, b);
        self.unary(Unary::NotPositive, excess)
    }

    /// The condition `a < b`.
    pub fn below(&mut self, a: Id, b: Id) -> Id {
        let excess = self.sub(a, b);
        self.unary(Unary::Negative, excess)
    }

    fn exact_point(&self, id: Id) -> Option<ExactInterval> {
        self.exact(id).cloned().map(ExactInterval::point)
    }

    fn number_or(&mut self, folded: Option<ExactInterval>, node: Node) -> Id {
        match folded.filter(|range| range.lo == range.hi) {
            Some(point) => self.number(point.lo.value),
            None => self.intern(node),
        }
    }

    pub fn unary(&mut self, op: Unary, a: Id) -> Id {
        let folded = ExactInterval::unary(op, self.exact_point(a).as_ref());
        self.number_or(folded, Node::Unary(op, a))
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        use Binary::*;
        for (known, other) in [(a, b), (b, a)] {
            match (op, self.exact(known).cloned()) {
                (Mul, Some(factor)) => return self.scale(other, factor),
                (And, Some(truth)) => return if truth.is_zero() { known } else { other },
                (Or, Some(truth)) => return if truth.is_zero() { other } else { known },
                _ => {}
            }
        }
        match op {
            Mul if a == b => return self.unary(Unary::Power(2), a),
            Min | Max | And | Or | Meet | Hull if a == b => return a,
            _ => {}
        }
        let swap = op.commutes() && self.fingerprint(b) < self.fingerprint(a);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let points = self.exact_point(a).zip(self.exact_point(b));
        let folded = points.and_then(|(a, b)| ExactInterval::binary(op, Some(&a), Some(&b)));
        self.number_or(folded, Node::Binary(op, a, b))
    }

    pub fn select(&mut self, condition: Id, yes: Id, no: Id) -> Id {
        match self.constant(condition).map(Interval::truth) {
            Some(Truth::Always) => yes,
            Some(Truth::Never) => no,
            _ if yes == no && !self.is_partial(condition) => yes,
            _ => self.intern(Node::Select(condition, yes, no)),
        }
    }

    /// The nodes that `roots` need, each after its operands.
    pub fn needed_by(&self, roots: &[Id]) -> Vec<Id> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut order = Vec::new();
        let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((id, operands_done)) = stack.pop() {
            if operands_done {
                order.push(id);
            } else if seen.insert(id) {
                stack.push((id, true));
                stack.extend(self.node(id).operands().iter().rev().map(|&operand| (operand, false)));
            }
        }
        order
    }

    /// The variables that `roots` depend on, sorted.
    pub fn vars(&self, roots: &[Id]) -> Vec<Var> {
        let var_of = |id| if let Node::Var(var) = self.node(id) { Some(*var) } else { None };
        let mut vars: Vec<_> = self.needed_by(roots).into_iter().filter_map(var_of).collect();
        vars.sort_unstable();
        vars
    }

    pub fn extract(&self, roots: &[Id]) -> Function {
        let mut graph = Self::default();
        let mut copies = FxHashMap::default();
        for id in self.needed_by(roots) {
            let copy = graph.intern(self.node(id).renamed(|operand| copies[&operand]));
            copies.insert(id, copy);
        }
        Function { graph, outputs: roots.iter().map(|root| copies[root]).collect() }
    }

    /// Builds the function's outputs here, with the variables that `argument` gives replaced.
    pub fn call(&mut self, function: &Function, mut argument: impl FnMut(&mut Self, Var) -> Option<Id>) -> Vec<Id> {
        let mut copies: Vec<Id> = Vec::with_capacity(function.graph.size());
        for node in &function.graph.nodes {
            let copy = match node.renamed(|operand| copies[operand.index()]) {
                Node::Var(var) => argument(self, var).unwrap_or_else(|| self.var(var)),
                Node::Sum(constant, terms) => self.sum(constant, terms),
                Node::Unary(op, a) => self.unary(op, a),
                Node::Binary(op, a, b) => self.binary(op, a, b),
                Node::Select(a, b, c) => self.select(a, b, c),
                rounded @ Node::Rounded(_) => self.intern(rounded),
            };
            copies.push(copy);
        }
        function.outputs.iter().map(|output| copies[output.index()]).collect()
    }

    pub fn substitute(&mut self, roots: &[Id], argument: impl FnMut(&mut Self, Var) -> Option<Id>) -> Vec<Id> {
        self.call(&self.extract(roots), argument)
    }

    /// The operands of a chain of `op`, such as the conditions that a nest of `and` joins.
    pub fn flatten(&self, op: Binary, root: Id) -> Vec<Id> {
        let mut seen = rustc_hash::FxHashSet::default();
        let (mut parts, mut stack) = (Vec::new(), vec![root]);
        while let Some(id) = stack.pop() {
            match self.node(id) {
                _ if !seen.insert(id) => {}
                Node::Binary(inner, a, b) if *inner == op => stack.extend([*b, *a]),
                _ => parts.push(id),
            }
        }
        parts
    }

    /// The conditions that `root` joins by `and`, in groups that share no variable.
    pub fn independent_conditions(&self, root: Id) -> Vec<Vec<Id>> {
        let mut groups: Vec<(Vec<Var>, Vec<Id>)> = Vec::new();
        for part in self.flatten(Binary::And, root) {
            let own = self.vars(&[part]);
            let mut merged = (own.clone(), vec![part]);
            for (vars, parts) in groups.extract_if(.., |(vars, _)| vars.iter().any(|var| own.contains(var))) {
                merged.0.extend(vars);
                merged.1.extend(parts);
            }
            groups.push(merged);
        }
        groups.into_iter().map(|(_, parts)| parts).collect()
    }
}
