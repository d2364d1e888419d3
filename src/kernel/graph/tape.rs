//! A graph compiled to registers, and its two evaluators: batches of floats, and exact.

use rustc_hash::FxHashMap;

use crate::kernel::arithmetic::{Binary, Exact, ExactInterval, Interval, LANES, Lanes, Unary, vectorized};
use crate::kernel::{Graph, Id, Node, RoundedSum, Var};

#[derive(Clone, Debug)]
pub(crate) struct Number {
    exact: Exact,
    pub floats: Interval,
    pub nearest: f64,
}

impl Number {
    fn new(exact: &Exact) -> Self {
        let floats = exact.enclosure();
        let nearest = if floats.lo == floats.hi { floats.lo } else { exact.approximate() };
        Self { exact: exact.clone(), floats, nearest }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Sum(Number, Box<[(usize, Number)]>),
    /// With the register of each term.
    Rounded(Box<RoundedSum>, Box<[usize]>),
    /// A constant that has no exact form.
    Enclosed(Interval),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    Select(usize, usize, usize),
}

impl Step {
    fn cost(&self) -> usize {
        match self {
            Self::Sum(_, terms) => terms.len(),
            Self::Rounded(_, terms) => terms.len(),
            Self::Unary(Unary::Sin | Unary::Cos, _) => 5,
            Self::Unary(op, _) if op.is_test() => 1,
            Self::Unary(Unary::Abs | Unary::Sign | Unary::Recip | Unary::Sqrt | Unary::Power(_) | Unary::Steady, _) => {
                2
            }
            Self::Unary(..) | Self::Binary(Binary::Atan2 | Binary::Pow, ..) => 80,
            _ => 1,
        }
    }
}

/// The variables take the first registers. No step writes a register that it reads.
#[derive(Clone, Debug)]
pub struct Tape {
    vars: Vec<Var>,
    pub(crate) steps: Vec<(usize, Step)>,
    pub(crate) outputs: Vec<usize>,
    pub(crate) registers: usize,
    cost: usize,
}

impl crate::kernel::Function {
    pub fn tape(&self) -> Tape {
        Tape::new(&self.graph, &self.outputs)
    }
}

impl Tape {
    pub fn new(graph: &Graph, outputs: &[Id]) -> Self {
        let vars = graph.vars(outputs);
        let mut order = graph.needed_by(outputs);
        // Fences only matter while a graph is folded, so each shares its operand's register.
        let mut bare = FxHashMap::default();
        for &id in &order {
            bare.insert(id, if let Node::Unary(Unary::Fence(_), inner) = graph.node(id) { bare[inner] } else { id });
        }
        order.retain(|id| bare[id] == *id);
        let mut uses: FxHashMap<Id, usize> = FxHashMap::default();
        for id in order.iter().flat_map(|&id| graph.node(id).operands()).chain(outputs.iter().copied()) {
            *uses.entry(bare[&id]).or_default() += 1;
        }
        let mut home: FxHashMap<Id, usize> = FxHashMap::default();
        let (mut steps, mut free, mut registers) = (Vec::new(), Vec::new(), vars.len());
        for id in order {
            let step = match (graph.node(id), graph.constant(id).filter(|_| graph.exact(id).is_none())) {
                (Node::Var(var), _) => {
                    home.insert(id, vars.partition_point(|earlier| earlier < var));
                    continue;
                }
                (_, Some(value)) => Step::Enclosed(value),
                (Node::Sum(constant, terms), _) => Step::Sum(
                    Number::new(constant),
                    terms.iter().map(|(id, factor)| (home[&bare[id]], Number::new(factor))).collect(),
                ),
                (Node::Rounded(sum), _) => {
                    Step::Rounded(sum.clone(), sum.terms.iter().map(|term| home[&bare[&term.0]]).collect())
                }
                (Node::Unary(op, a), _) => Step::Unary(*op, home[&bare[a]]),
                (Node::Binary(op, a, b), _) => Step::Binary(*op, home[&bare[a]], home[&bare[b]]),
                (Node::Select(a, b, c), _) => Step::Select(home[&bare[a]], home[&bare[b]], home[&bare[c]]),
            };
            let target = free.pop().unwrap_or_else(|| {
                registers += 1;
                registers - 1
            });
            home.insert(id, target);
            steps.push((target, step));
            for operand in graph.node(id).operands().iter().map(|operand| bare[operand]) {
                let left = uses.entry(operand).and_modify(|left| *left -= 1).or_default();
                if *left == 0 && home[&operand] >= vars.len() {
                    free.push(home[&operand]);
                }
            }
        }
        Self {
            outputs: outputs.iter().map(|id| home[&bare[id]]).collect(),
            vars,
            cost: steps.iter().map(|(_, step)| step.cost()).sum(),
            steps,
            registers,
        }
    }

    /// The variables that it reads, in the order of a batch's slots.
    pub fn vars(&self) -> &[Var] {
        &self.vars
    }

    /// Whether its outputs can jump.
    pub fn has_conditions(&self) -> bool {
        self.steps.iter().any(|(_, step)| matches!(step, Step::Unary(op, _) if op.is_test() || *op == Unary::Sign))
    }

    /// A rough measure of the work for one lane, in additions.
    pub fn cost(&self) -> usize {
        self.cost
    }

    pub fn batch(&self) -> Batch<'_> {
        Batch { tape: self, registers: vec![Lanes::splat(Interval::ZERO); self.registers] }
    }

    /// The outputs on one box. A [`Batch`] is far cheaper for many.
    pub fn enclose(&self, value: impl Fn(Var) -> Interval) -> Vec<Interval> {
        let mut batch = self.batch();
        batch.load(0, value);
        batch.run();
        (0..self.outputs.len()).map(|output| batch.output(output).get(0)).collect()
    }

    /// The outputs on one box, with exact ends wherever the operations allow.
    pub fn enclose_exactly(&self, value: impl Fn(Var) -> ExactInterval) -> Vec<Option<ExactInterval>> {
        let mut registers: Vec<_> = self.vars.iter().map(|&var| Some(value(var))).collect();
        registers.resize(self.registers, None);
        for (target, step) in &self.steps {
            let at = |register: &usize| registers[*register].as_ref();
            let point = |number: &Number| ExactInterval::point(number.exact.clone());
            registers[*target] = match step {
                Step::Sum(constant, terms) => terms.iter().try_fold(point(constant), |sum, (term, factor)| {
                    Some(sum.add(&ExactInterval::binary(Binary::Mul, Some(&point(factor)), at(term))?))
                }),
                Step::Rounded(sum, terms) => {
                    ExactInterval::from_floats(sum.enclose(terms.iter().map(|term| ExactInterval::floats(at(term)))))
                }
                Step::Enclosed(value) => ExactInterval::from_floats(*value),
                Step::Unary(op, a) => ExactInterval::unary(*op, at(a)),
                Step::Binary(op, a, b) => ExactInterval::binary(*op, at(a), at(b)),
                Step::Select(a, b, c) => ExactInterval::select(at(a), at(b), at(c)),
            };
        }
        self.outputs.iter().map(|&output| registers[output].clone()).collect()
    }
}

/// The registers for evaluating a tape on [`LANES`] boxes at once.
pub struct Batch<'t> {
    tape: &'t Tape,
    registers: Vec<Lanes>,
}

impl Batch<'_> {
    /// The lanes of the variable at `slot` in [`Tape::vars`]. They keep their values across runs.
    #[inline]
    pub fn slot(&mut self, slot: usize) -> &mut Lanes {
        &mut self.registers[slot]
    }

    #[inline]
    pub fn load(&mut self, lane: usize, mut value: impl FnMut(Var) -> Interval) {
        for (register, &var) in self.registers.iter_mut().zip(&self.tape.vars) {
            register.set(lane, value(var));
        }
    }

    #[inline]
    pub fn output(&self, output: usize) -> &Lanes {
        &self.registers[self.tape.outputs[output]]
    }

    pub fn run(&mut self) {
        vectorized(
            #[inline(always)]
            || {
                for (target, step) in &self.tape.steps {
                    let at = |register: &usize| &self.registers[*register];
                    let mut result = Lanes::splat(Interval::ZERO);
                    match step {
                        Step::Sum(constant, terms) => {
                            result = Lanes::splat(constant.floats);
                            for (term, factor) in terms {
                                result.add_scaled(factor.floats, at(term));
                            }
                        }
                        Step::Rounded(sum, terms) => {
                            (0..LANES).for_each(|lane| {
                                result.set(lane, sum.enclose(terms.iter().map(|term| at(term).get(lane))))
                            });
                        }
                        Step::Enclosed(value) => result = Lanes::splat(*value),
                        Step::Unary(op, a) => result.unary(*op, at(a)),
                        Step::Binary(op, a, b) => result.binary(*op, at(a), at(b)),
                        Step::Select(a, b, c) => result.select(at(a), at(b), at(c)),
                    }
                    self.registers[*target] = result;
                }
            },
        );
    }
}
