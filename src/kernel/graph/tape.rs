//! A graph compiled to registers, and the one walk over it.

use rustc_hash::FxHashMap;

use crate::kernel::arithmetic::{Binary, ExactInterval, Interval, Lanes, Unary, vectorized};
use crate::kernel::{Coefficient, Graph, Id, Node, Number, RoundedSum, Var};

#[derive(Clone, Debug)]
enum Step {
    Sum(Coefficient, Box<[(usize, Coefficient)]>),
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
    steps: Vec<(usize, Step)>,
    outputs: Vec<usize>,
    registers: usize,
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
        let mut steps = Vec::new();
        let mut free = Vec::new();
        let mut registers = vars.len();
        for id in order {
            let step = match (graph.node(id), graph.constant(id).filter(|_| graph.exact(id).is_none())) {
                (Node::Var(var), _) => {
                    home.insert(id, vars.partition_point(|earlier| earlier < var));
                    continue;
                }
                (_, Some(value)) => Step::Enclosed(value),
                (Node::Sum(constant, terms), _) => Step::Sum(
                    Coefficient::new(constant),
                    terms.iter().map(|(id, factor)| (home[&bare[id]], Coefficient::new(factor))).collect(),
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

    /// How many registers a walk needs.
    pub fn registers(&self) -> usize {
        self.registers
    }

    /// The register of each output.
    pub fn outputs(&self) -> &[usize] {
        &self.outputs
    }

    /// Computes the outputs from the variables in the first `registers`, which keep their values.
    #[inline(always)]
    pub fn walk<N: Number>(&self, registers: &mut [N]) {
        for (target, step) in &self.steps {
            let at = |register: &usize| &registers[*register];
            registers[*target] = match step {
                Step::Sum(constant, terms) => {
                    let mut sum = N::constant(constant);
                    for (term, factor) in terms {
                        sum.add_scaled(factor, at(term));
                    }
                    sum
                }
                Step::Rounded(sum, terms) => N::rounded(sum, terms.iter().map(at)),
                Step::Enclosed(value) => N::enclosed(*value),
                Step::Unary(op, a) => N::unary(*op, at(a)),
                Step::Binary(op, a, b) => N::binary(*op, at(a), at(b)),
                Step::Select(a, b, c) => N::select(at(a), at(b), at(c)),
            };
        }
    }

    /// The outputs for one value of each variable.
    pub fn evaluate<N: Number + Clone>(&self, value: impl Fn(Var) -> N, blank: N) -> impl Iterator<Item = N> {
        let mut registers: smallvec::SmallVec<[_; 32]> = self.vars.iter().map(|&var| value(var)).collect();
        registers.resize(self.registers, blank);
        self.walk(&mut registers);
        self.outputs.iter().map(move |&output| registers[output].clone())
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
        self.evaluate(|var| Some(value(var)), None).collect()
    }
}

/// The registers for evaluating a tape on [`Lanes`] of boxes at once.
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
            || self.tape.walk(&mut self.registers),
        );
    }
}
