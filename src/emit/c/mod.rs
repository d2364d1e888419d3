//! `controller.c` and `controller.h`: a [`Program`] in C99, with a statement for each operation.

mod tables;

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::format::c as frame;
use crate::kernel::arithmetic::{Binary, Unary};
use crate::kernel::program::{Controller, DenseLayer, Extent, Instruction, Op, Program, Value};
use tables::{Tables, distinct};

/// A longer sum is a loop over a table.
const MAX_SPELLED_TERMS: usize = 8;

pub struct CSource {
    pub header: String,
    pub source: String,
    /// What the constant tables take in the compiled program.
    pub table_bytes: usize,
}

/// Appends a line to the function's body.
macro_rules! put {
    ($writer:expr, $($line:tt)*) => {{ writeln!($writer.body, "    {}", format_args!($($line)*)).ok(); }};
}

struct Writer<'p> {
    program: &'p Program,
    tables: Tables,
    body: String,
    /// What stands for each value as an operand.
    operands: Vec<String>,
    /// The arrays of operands so far, by their entries.
    lists: FxHashMap<String, String>,
    /// The expressions for the lookups that are stored together with an earlier one.
    lookups: FxHashMap<Value, String>,
}

impl Controller {
    pub fn to_c(&self) -> CSource {
        let program = self.program();
        let mut writer = Writer {
            program,
            tables: Tables { text: String::new(), bytes: 0, precision: program.precision },
            body: String::new(),
            operands: Vec::new(),
            lists: FxHashMap::default(),
            lookups: FxHashMap::default(),
        };
        program.instructions().for_each(|(value, instruction)| writer.instruction(value, instruction));
        for (index, control) in program.outputs[0].values.iter().enumerate() {
            put!(writer, "control[{index}] = {};", writer.operands[control.index()]);
        }
        put!(writer, "return (int){};", writer.operands[program.outputs[1].values[0].index()]);

        let Writer { tables, body, .. } = writer;
        let used = frame::helpers(program.precision).filter(|(name, _)| body.contains(&format!("{name}(")));
        let helpers: String = used.map(|(_, text)| text.trim_end().to_owned() + "\n\n").collect();
        let [entry, ending] = frame::entry(program.precision);
        let source = [
            frame::BANNER,
            &frame::prelude(program.precision),
            "\n",
            &helpers,
            &tables.text,
            "\n",
            entry,
            &body,
            "}\n",
            ending,
        ];
        CSource {
            header: frame::BANNER.to_owned() + &program.c_header(),
            source: source.concat(),
            table_bytes: tables.bytes,
        }
    }
}

impl Writer<'_> {
    fn of(&self, value: &Value) -> &str {
        &self.operands[value.index()]
    }

    fn name(&self, value: Value) -> String {
        match self.program.instruction(value) {
            Instruction { op: Op::Layer(_), .. } => format!("layer_{}", value.index()),
            Instruction { name, .. } => format!("{}_{}", name.as_deref().unwrap_or("value"), value.index()),
        }
    }

    fn instruction(&mut self, value: Value, Instruction { op, most, .. }: &Instruction) {
        let name = self.name(value);
        let expression = match op {
            Op::Constant(float, _) => return self.operands.push(self.tables.real(*float)),
            Op::Sum(constant, terms) if terms.len() > MAX_SPELLED_TERMS => {
                return self.long_sum(name, *constant, terms);
            }
            Op::Layer(layer) => return self.layer(name, layer),
            Op::State(column) => format!("state[{column}]"),
            Op::Sum(constant, terms) => {
                terms.iter().fold(self.tables.real(*constant), |sum, (term, factor)| match factor {
                    1.0 => format!("{sum} + {}", self.of(term)),
                    _ => format!("{sum} + {} * {}", self.tables.real(*factor), self.of(term)),
                })
            }
            Op::Unary(op, x) => self.unary(*op, self.of(x)),
            Op::Binary(op, a, b) => self.binary(*op, self.of(a), self.of(b)),
            Op::Select(condition, yes, no) => {
                format!("{} > 0 ? {} : {}", self.of(condition), self.of(yes), self.of(no))
            }
            Op::Reduce(x, Extent { ends, accepted, period }) => {
                let numbers =
                    [ends.lo, ends.hi, accepted.lo, accepted.hi, *period].map(|float| self.tables.real(float));
                format!("reduce({}, {})", self.of(x), numbers.join(", "))
            }
            Op::Between(x, ends) => {
                format!(
                    "(uint32_t)({x} >= {} && {x} <= {})",
                    self.tables.real(ends.lo),
                    self.tables.real(ends.hi),
                    x = self.of(x)
                )
            }
            Op::Search(x, entries) => {
                let stored = self.tables.reals(&format!("{name}_starts"), entries);
                format!("search_{stored}({name}_starts, {}u, {})", entries.len(), self.of(x))
            }
            Op::Index(offset, terms) => terms
                .iter()
                .fold(format!("{offset}u"), |sum, (term, factor)| format!("{sum} + {} * {factor}u", self.of(term))),
            Op::Lookup(position, entries) => format!("({})", self.lookup(value, *position, entries)),
            Op::Scale { value, cell, centres, scales } => {
                self.tables.reals(&format!("{name}_centres"), centres);
                self.tables.reals(&format!("{name}_scales"), scales);
                format!(
                    "({} - (real){name}_centres[{cell}]) * (real){name}_scales[{cell}]",
                    self.of(value),
                    cell = self.of(cell)
                )
            }
            Op::Unit(layer, unit) => format!("{}[{unit}]", self.of(layer)),
        };
        put!(self, "const {} {name} = {expression};", if most.is_some() { "uint32_t" } else { "real" });
        self.operands.push(name);
    }

    /// The name of an array of `values`.
    fn list<'v>(&mut self, name: &str, values: impl Iterator<Item = &'v Value>) -> String {
        let entries = values.map(|value| self.of(value)).collect::<Vec<_>>().join(", ");
        let list = self.lists.entry(entries).or_insert_with_key(|entries| {
            put!(self, "const real {name}_terms[] = {{{entries}}};");
            format!("{name}_terms")
        });
        list.clone()
    }

    fn long_sum(&mut self, name: String, constant: f64, terms: &[(Value, f64)]) {
        let list = self.list(&name, terms.iter().map(|term| &term.0));
        self.tables.reals(&format!("{name}_factors"), &terms.iter().map(|term| term.1).collect::<Vec<_>>());
        put!(self, "real {name} = {};", self.tables.real(constant));
        put!(self, "for (int i = 0; i < {}; i++) {name} += (real){name}_factors[i] * {list}[i];", terms.len());
        self.operands.push(name);
    }

    /// Networks that have the layer in common share it.
    fn layer(&mut self, name: String, layer: &DenseLayer) {
        let inputs = if layer.inputs.is_empty() { "0".to_owned() } else { self.list(&name, layer.inputs.iter()) };
        let (rows, numbers) = distinct(layer.weights.chunks(layer.size()));
        let stored = self.tables.reals(&format!("{name}_weights"), &rows);
        let row = self.tables.look_up(&format!("{name}_of"), &numbers, &self.operands[layer.network.index()]);
        let (units, size, width, rectifies) =
            (layer.units, layer.size(), layer.inputs.len(), u8::from(layer.rectifies));
        put!(self, "real {name}[{units}];");
        put!(
            self,
            "layer_{stored}({name}, {units}u, {name}_weights + ({row}) * {size}u, {inputs}, {width}u, {rectifies});"
        );
        self.operands.push(name);
    }

    /// Two lookups at one position are stored as one of pairs, if few pairs occur.
    fn lookup(&mut self, value: Value, position: Value, entries: &[u32]) -> String {
        if let Some(expression) = self.lookups.remove(&value) {
            return expression;
        }
        let (name, index) = (self.name(value), self.of(&position).to_owned());
        let partner = self.program.instructions().skip(value.index() + 1).find_map(|(later, instruction)| {
            match &instruction.op {
                Op::Lookup(at, others) if *at == position => Some((later, others)),
                _ => None,
            }
        });
        if let Some((later, others)) = partner {
            let pairs: Vec<_> = entries.iter().zip(others).map(|(&own, &other)| [own, other]).collect();
            let (kinds, kind_at) = distinct(pairs.iter().map(|pair| &pair[..]));
            if kinds.len() / 2 < entries.len() {
                let kind = self.tables.look_up(&format!("{name}_kinds"), &kind_at, &index);
                let of_kind = |part: usize| kinds.iter().skip(part).step_by(2).copied().collect::<Vec<_>>();
                let other = self.tables.look_up(&format!("{}_table", self.name(later)), &of_kind(1), &kind);
                self.lookups.insert(later, other);
                return self.tables.look_up(&format!("{name}_table"), &of_kind(0), &kind);
            }
        }
        self.tables.look_up(&format!("{name}_table"), entries, &index)
    }

    /// A function of `math.h`, in the export's precision.
    fn math(&self, name: &str, arguments: &str) -> String {
        format!("{name}{}({arguments})", frame::suffix(self.program.precision))
    }

    fn unary(&self, op: Unary, x: &str) -> String {
        use Unary::*;
        match op {
            Sign => format!("(real)(({x} > 0) - ({x} < 0))"),
            Recip => format!("1 / {x}"),
            Power(2) => format!("{x} * {x}"),
            Power(exponent) => self.math("pow", &format!("{x}, {}", self.tables.real(exponent.into()))),
            Sigmoid => format!("1 / (1 + {})", self.math("exp", &format!("-{x}"))),
            Negative => format!("(real)({x} < 0)"),
            NotPositive => format!("(real)({x} <= 0)"),
            IsZero => format!("(real)({x} == 0)"),
            Not => format!("1 - {x}"),
            Abs => self.math("fabs", x),
            Ln => self.math("log", x),
            Sqrt | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Exp => {
                self.math(&format!("{op:?}").to_lowercase(), x)
            }
            Steady | Fence(_) => "NAN".to_owned(),
        }
    }

    fn binary(&self, op: Binary, a: &str, b: &str) -> String {
        use Binary::*;
        match op {
            Mul => format!("{a} * {b}"),
            // As in ONNX, NaN wins.
            Min | And => format!("({a} < {b} || isnan({a})) ? {a} : {b}"),
            Max | Or => format!("({a} > {b} || isnan({a})) ? {a} : {b}"),
            Pow => self.math("pow", &format!("{a}, {b}")),
            // Adding zero turns -0 into +0, which atan2 tells apart.
            Atan2 => self.math("atan2", &format!("{a} + 0, {b} + 0")),
            Meet | Hull | Inside => "NAN".to_owned(),
        }
    }
}
