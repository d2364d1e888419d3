//! Outputs of format 1. All that sets them apart from the present format is here.
//!
//! Their certificate is read as it is, and their claims are proven as those of today. Their exports hold the same
//! formulas and tables as a [`Program`], inside a frame of their own, which is spelled out below and never changes.

use super::c::Reader;
use crate::format::onnx::{Builder, Tensor};
use crate::format::proto::{Element, Model};
use crate::kernel::arithmetic::{Binary, Interval, Precision, Unary};
use crate::kernel::lyapunov::ExportedRegion;
use crate::kernel::program::{Cuts, Design, Domain, Extent, Op, Output, Program, Tables, Value};
use crate::kernel::{Function, Status, System};

pub const VERSION: u32 = 1;

const PRELUDE: &str = r#"#include "controller.h"
#include <math.h>
#include <stdint.h>
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "the proof needs IEEE arithmetic: compile without -ffast-math and -ffinite-math-only"
#endif
"#;

/// Format 1 accepted no reading past the exact end of a range and its sensor's error.
fn narrowed(mut domain: Domain, system: &System, precision: Precision) -> Domain {
    for (Extent { ends, accepted, .. }, state) in domain.0.iter_mut().zip(&system.states).filter(|own| !own.1.periodic)
    {
        let [lo, hi] =
            [precision.ceil(&(&state.lo - &state.overshoot)), precision.floor(&(&state.hi + &state.overshoot))];
        *accepted = Interval { lo: accepted.lo.max(lo).min(ends.lo), hi: accepted.hi.min(hi).max(ends.hi) };
    }
    domain
}

fn formula(
    system: &System,
    precision: Precision,
    values: impl FnOnce(&mut Program, &[Value]) -> Vec<Value>,
) -> Program {
    let mut program = Program::new(precision, vec![String::new(); system.states.len()]);
    let readings = program.readings();
    let values = values(&mut program, &readings);
    program.outputs.push(Output { name: "y", values, columns: None });
    program
}

/// The reason why onnxruntime does not compute a proven formula as the proof assumes.
fn dropped_factor(program: &Program) -> Result<(), String> {
    let is_dropped = |factor: f64| factor as f32 == 1.0 && (factor - 1.0).abs() > f64::EPSILON;
    let constant =
        |value: &Value| if let Op::Constant(float, _) = program.instruction(*value).op { Some(float) } else { None };
    let factors = program.instructions().flat_map(|(_, instruction)| match &instruction.op {
        Op::Sum(_, terms) if terms.len() <= 3 || terms.iter().any(|term| constant(&term.0).is_some()) => {
            terms.iter().map(|term| term.1).collect()
        }
        Op::Binary(Binary::Mul, a, b) => [a, b].into_iter().filter_map(constant).collect(),
        _ => Vec::new(),
    });
    factors.into_iter().find(|&factor| is_dropped(factor)).map_or(Ok(()), |factor| {
        Err(format!("onnxruntime's optimiser drops its factor {factor}; build the spec again"))
    })
}

/// A controller as format 1 holds it.
pub struct Controller<'c> {
    design: &'c Design<'c>,
    domain: Domain,
    range: Domain,
    fallback: Program,
    policy: Option<Program>,
    /// For each region that is a goal: whether a state is in it, then each input there.
    handovers: Vec<Program>,
}

impl<'c> Controller<'c> {
    /// The error is a fault of format 1 that this controller has.
    pub fn new(design: &'c Design<'c>) -> Result<Self, String> {
        let Design { system, grid, handovers, .. } = *design;
        let precision = design.tables.precision;
        let of = |function: &Function| Program::of(function, precision, system.states.len());
        let handover = |region: &std::sync::Arc<ExportedRegion>| {
            formula(system, precision, |program, states| {
                let (holds, law) = region.handover(program, states);
                [&[holds][..], &law].concat()
            })
        };
        let controller = Self {
            design,
            domain: narrowed(Domain::of_cells(system, grid, precision), system, precision),
            range: narrowed(Domain::of_ranges(system, precision), system, precision),
            fallback: of(&design.fallback(None)),
            policy: design.policy.map(of),
            handovers: handovers.iter().map(handover).collect(),
        };
        controller.policy.iter().chain(&controller.handovers).try_for_each(dropped_factor)?;
        controller.check_held_ends().map(|()| controller)
    }

    /// A state that rests at an end of its range must not lose its status there.
    fn check_held_ends(&self) -> Result<(), String> {
        let Design { system, grid, tables, .. } = self.design;
        let precision = tables.precision;
        let today = Domain::of_cells(system, grid, precision);
        for (axis, state) in system.states.iter().enumerate() {
            let cells = grid.axes[axis].cells();
            for (end, column) in [(&state.lo, 0), (&state.hi, cells - 1)] {
                let reading = Interval::point(precision.round(end.approximate()));
                let mut at_end =
                    (0..tables.pattern_of_cell.len()).filter(|cell| cell / tables.strides[axis] % cells == column);
                if today.0[axis].accepted.contains(reading)
                    && !self.domain.0[axis].accepted.contains(reading)
                    && at_end.any(|cell| tables.statuses(cell).iter().any(|&status| status != Status::Uncertified))
                {
                    let name = &state.name;
                    return Err(format!("it gives status 0 where `{name}` is held at {end}; build the spec again"));
                }
            }
        }
        Ok(())
    }

    fn has_networks(&self) -> bool {
        self.design.tables.networks() > 0
    }

    pub fn compare_c(&self, text: &str) -> Result<(), String> {
        Reader::read(text, self.design.tables.precision, |reader| self.read_c(reader))
    }

    fn read_c(&self, c: &mut Reader<'_>) -> Option<()> {
        let precision = self.design.tables.precision;
        let [entry, ending] = crate::format::c::entry(precision);
        c.expect_lines(&format!("{PRELUDE} typedef {} real;", crate::format::c::real_type(precision)))?;
        let unpack = crate::format::c::helpers(precision).find(|helper| helper.0 == "unpack")?.1;
        c.expect(&unpack.replace("inline", ""));
        c.arrays()?;
        read_reduction(c, "on_cells", &self.domain)?;
        self.read_legalisation(c)?;
        read_formula(c, "fallback", &self.fallback)?;
        let mut regions = String::new();
        for (index, handover) in self.handovers.iter().enumerate() {
            if index == 0 {
                read_reduction(c, "in_range", &self.range)?;
            }
            read_formula(c, &format!("region{index}"), handover)?;
            regions += &format!(
                "region{index}(x, law); if (law[0] > 0) {{ legalise(law + 1, control); return RAV_IN_GOAL; }}"
            );
        }
        self.policy.iter().try_for_each(|policy| read_formula(c, "policy", policy))?;
        c.expect_lines(&format!("{entry} real x[{}];", self.design.cuts.len()))?;
        if !regions.is_empty() {
            c.expect_lines(&format!("if (in_range(state, x)) {{ real law[1 + RAV_INPUTS]; {regions} }}"))?;
        }
        c.expect_lines("int status = RAV_UNCERTIFIED; real wanted[RAV_INPUTS]; if (on_cells(state, x)) {")?;
        self.read_search(c)?;
        if self.policy.is_some() || self.has_networks() {
            c.expect_lines("if (status == RAV_SAFE || status == RAV_REACHING) {")?;
            if self.policy.is_some() { c.expect_lines("policy(x, wanted);") } else { self.read_network(c) }?;
            c.expect_lines("legalise(wanted, control); return status; }")?;
        }
        c.expect_lines(&format!("}} fallback(x, wanted); legalise(wanted, control); return status; }} {ending}"))
    }

    fn read_legalisation(&self, c: &mut Reader<'_>) -> Option<()> {
        let precision = self.design.tables.precision;
        c.expect_lines("static void legalise(const real *wanted, real *control) { real u;")?;
        for (index, input) in self.design.system.inputs.iter().enumerate() {
            let Interval { lo, hi } = input.limits(precision);
            c.expect_lines(&format!("u = isfinite(wanted[{index}]) ? wanted[{index}] : 0; control[{index}] ="))?;
            if !input.is_discrete() {
                c.expect_floats("u > REAL ? REAL : u > REAL ? u :", &[hi, hi, lo])?;
            }
            input
                .switches(precision)
                .iter()
                .rev()
                .try_for_each(|switch| c.expect_floats("u > REAL ? REAL :", switch))?;
            c.expect_floats("REAL;", &[lo])?;
        }
        c.expect_lines("(void)u; }")
    }

    fn read_search(&self, c: &mut Reader<'_>) -> Option<()> {
        let Design { tables, cuts, .. } = self.design;
        for (axis, Cuts { starts, paths, .. }) in cuts.iter().enumerate() {
            c.expect_lines(&format!("uint32_t piece{axis} = 0;"))?;
            let mut left = starts.len();
            while left > 1 {
                (c.floats(&format!("starts{axis}"))?.1 == starts).then_some(())?;
                let half = left / 2;
                c.expect_lines(&format!(
                    "piece{axis} += (uint32_t)(x[{axis}] >= (real)starts{axis}[piece{axis} + {half}u]) * {half}u;"
                ))?;
                left -= half;
            }
            c.expect_lines(&format!("const uint32_t cell{axis} = piece{axis} / {}u;", paths.len()))?;
        }
        let terms: Vec<_> =
            tables.strides.iter().enumerate().map(|(axis, stride)| format!("cell{axis} * {stride}u")).collect();
        c.expect_lines(&format!("const uint32_t cell = {}; const uint32_t kind =", terms.join(" + ")))?;
        let kinds = read_table(c, "cell", tables.pattern_of_cell.len())?;
        let kind_count = *kinds.iter().max().filter(|&&most| (most as usize) < kinds.len())? as usize + 1;
        let by_kind = |c: &mut Reader<'_>, of_cell: &[u32]| {
            let entries = read_table(c, "kind", kind_count)?;
            kinds.iter().map(|&kind| &entries[kind as usize]).eq(of_cell).then_some(())
        };
        let per_cell = tables.splits.pieces_per_root();
        if per_cell == 1 {
            c.expect_lines("; (void)kind; status = (int)")?;
            by_kind(c, &tables.pattern_of_cell)?;
        } else {
            c.expect_lines("; (void)kind; const uint32_t piece =")?;
            by_kind(c, &tables.pattern_of_cell)?;
            c.expect_lines(&format!("* {per_cell}u + 0u"))?;
            for (axis, Cuts { starts, paths, .. }) in cuts.iter().enumerate().filter(|own| own.1.paths.len() > 1) {
                c.expect_lines("+")?;
                let found = read_table(c, &format!("piece{axis}"), starts.len())?;
                found.iter().zip(paths.iter().cycle()).all(|(&found, &path)| found as usize == path).then_some(())?;
            }
            c.expect_lines("; status = (int)")?;
            let statuses = read_table(c, "piece", tables.patterns.len())?;
            statuses.into_iter().eq(tables.patterns.iter().map(|&status| status as u32)).then_some(())?;
        }
        if self.has_networks() {
            c.expect_lines("; const uint32_t network =")?;
            by_kind(c, &tables.network_of_cell)?;
        }
        c.expect_lines(";")
    }

    fn read_network(&self, c: &mut Reader<'_>) -> Option<()> {
        let Design { tables, cuts, .. } = self.design;
        let (reads, layers) = (&tables.topology.reads, tables.topology.layers());
        let place = |&axis: &usize| {
            let stored = [c.floats(&format!("centres{axis}"))?.1, c.floats(&format!("scales{axis}"))?.1];
            (stored == [&cuts[axis].centres, &cuts[axis].scales])
                .then(|| format!("(x[{axis}] - (real)centres{axis}[cell{axis}]) * (real)scales{axis}[cell{axis}]"))
        };
        if !reads.is_empty() {
            let places: Vec<_> = reads.iter().map(place).collect::<Option<_>>()?;
            c.expect_lines(&format!("const real values0[] = {{ {} }};", places.join(", ")))?;
        }
        for (depth, layer) in layers.iter().enumerate().skip(if reads.is_empty() { layers.len() - 1 } else { 0 }) {
            let (inputs, units, is_last) = (layer.inputs, layer.units, depth + 1 == layers.len());
            let target = if is_last { "wanted".to_owned() } else { format!("values{}", depth + 1) };
            if !is_last {
                c.expect_lines(&format!("real {target}[{units}];"))?;
            }
            c.expect_lines(&format!("for (uint32_t unit = 0; unit < {units}u; unit++) {{ const uint32_t first = ("))?;
            let rows = read_table(c, "network", tables.networks())?;
            let stored = c.floats(&format!("layer{depth}"))?.1;
            for (row, weights) in rows.into_iter().zip(tables.weights.chunks(tables.topology.weights())) {
                let found = stored.chunks_exact(layer.end() - layer.start).nth(row as usize)?;
                let is_unread = |index: usize| reads.is_empty() && index % (inputs + 1) < inputs;
                (0..found.len())
                    .all(|index| is_unread(index) || found[index] == weights[layer.start + index])
                    .then_some(())?;
            }
            c.expect_lines(&format!(
                "* {units}u + unit) * {}u; real sum = (real)layer{depth}[first + {inputs}u];",
                inputs + 1
            ))?;
            if !reads.is_empty() {
                c.expect_lines(&format!(
                    "for (uint32_t i = 0; i < {inputs}u; i++) sum += (real)layer{depth}[first + i] * values{depth}[i];"
                ))?;
            }
            c.expect_lines(&format!("{target}[unit] = {}; }}", if is_last { "sum" } else { "sum > 0 ? sum : 0" }))?;
        }
        Some(())
    }

    pub fn onnx(&self) -> Model {
        let (system, precision) = (self.design.system, self.design.tables.precision);
        let mut builder = Builder::new("controller", precision);
        let onnx = &mut builder;
        let given = onnx.input("state", &system.state_names());
        let state = reduce(onnx, &self.domain, given);
        let (inside, safe_state) = confine(onnx, &self.domain, state);
        let pieces = self.search(onnx, safe_state);
        let cell =
            self.add_up(onnx, pieces, |axis, cuts, piece| piece / cuts.paths.len() * self.design.tables.strides[axis]);
        let mut status = self.status(onnx, pieces, cell);
        status = onnx.op("Mul", &[status, inside]);
        let mut law = |formula: &Program| {
            let columns = columns(onnx, formula, state);
            self.legal(onnx, &columns)
        };
        let (fallback, policy) = (law(&self.fallback), self.policy.as_ref().map(law));
        let local = policy.unwrap_or_else(|| self.network(onnx, safe_state, pieces, cell));
        let [none, arrived] = [Status::Uncertified, Status::InGoal].map(|status| onnx.integers(&[], [status as i64]));
        let tests = [onnx.op("Greater", &[status, none]), onnx.op("Less", &[status, arrived])];
        let steers = onnx.op("And", &tests);
        let steers = unsqueeze(onnx, steers);
        let mut control = onnx.op("Where", &[steers, local, fallback]);
        for handover in self.handovers.iter().rev() {
            let state = reduce(onnx, &self.range, given);
            let (inside, columns) = (confine(onnx, &self.range, state).0, columns(onnx, handover, state));
            let holds = onnx.sum(columns[0]);
            let tests = [onnx.with("Greater", holds, 0.5), onnx.op("Greater", &[inside, none])];
            let takes_over = onnx.op("And", &tests);
            status = onnx.op("Where", &[takes_over, arrived, status]);
            let parts = [unsqueeze(onnx, takes_over), self.legal(onnx, &columns[1..]), control];
            control = onnx.op("Where", &parts);
        }
        let limits = || system.inputs.iter().map(|input| input.limits(precision));
        let lo = onnx.reals(&[system.inputs.len()], limits().map(|limits| limits.lo));
        let hi = onnx.reals(&[system.inputs.len()], limits().map(|limits| limits.hi));
        let control = onnx.clamp(control, lo, hi);
        onnx.output("control", control, onnx.real, Some(&system.input_names()));
        onnx.output("status", status, Element::Int64, None);
        builder.finish(VERSION.into())
    }

    /// An entry for each piece of each axis. Every axis is padded to the same power of two.
    fn by_piece<T: Copy>(&self, padding: T, entry: impl Fn(usize, &Cuts, usize) -> T) -> Vec<T> {
        let cuts = &self.design.cuts;
        let stretch = cuts.iter().fold(1, |most, own| own.starts.len().next_power_of_two().max(most));
        let entry = |index: usize| {
            let (axis, piece) = (index / stretch, index % stretch);
            if piece < cuts[axis].starts.len() { entry(axis, &cuts[axis], piece) } else { padding }
        };
        (0..cuts.len() * stretch).map(entry).collect()
    }

    fn search(&self, onnx: &mut Builder, state: Tensor) -> Tensor {
        let starts = self.by_piece(f64::INFINITY, |_, cuts, piece| cuts.starts[piece]);
        let axes = self.design.cuts.len();
        let stretch = starts.len() / axes;
        let starts = onnx.reals(&[starts.len()], starts);
        let parts = [onnx.integers(&[axes], (0..axes).map(|axis| (axis * stretch) as i64)), onnx.op("Shape", &[state])];
        (0..stretch.ilog2()).rev().fold(onnx.op("Expand", &parts), |found, bit| {
            let step = onnx.integers(&[], [1 << bit]);
            let probe = onnx.op("Add", &[found, step]);
            let start = onnx.op("Gather", &[starts, probe]);
            let reached = onnx.op("GreaterOrEqual", &[state, start]);
            let reached = onnx.cast(reached, Element::Int64);
            let advance = onnx.op("Mul", &[reached, step]);
            onnx.op("Add", &[found, advance])
        })
    }

    fn add_up(&self, onnx: &mut Builder, pieces: Tensor, entry: impl Fn(usize, &Cuts, usize) -> usize) -> Tensor {
        let table = self.by_piece(0, |axis, cuts, piece| entry(axis, cuts, piece) as i64);
        let table = onnx.integers(&[table.len()], table);
        let parts = onnx.op("Gather", &[table, pieces]);
        onnx.sum(parts)
    }

    fn status(&self, onnx: &mut Builder, pieces: Tensor, cell: Tensor) -> Tensor {
        let (tables, per_cell) = (&self.design.tables, self.design.tables.splits.pieces_per_root());
        let patterns = tables.pattern_of_cell.iter().copied();
        let pattern = onnx.look_up(Tables::PATTERN_OF_CELL, patterns, tables.patterns.len() / per_cell, cell);
        if per_cell == 1 {
            return pattern;
        }
        let parts = [pattern, onnx.integers(&[], [per_cell as i64])];
        let parts =
            [onnx.op("Mul", &parts), self.add_up(onnx, pieces, |_, cuts, piece| cuts.paths[piece % cuts.paths.len()])];
        let index = onnx.op("Add", &parts);
        onnx.look_up(Tables::PATTERNS, tables.patterns.iter().map(|&status| status as u32), Status::ALL.len(), index)
    }

    fn network(&self, onnx: &mut Builder, state: Tensor, pieces: Tensor, cell: Tensor) -> Tensor {
        let (tables, count) = (&self.design.tables, self.design.tables.networks());
        if count == 0 {
            return onnx.real(0.0);
        }
        let network = onnx.look_up(Tables::NETWORK_OF_CELL, tables.network_of_cell.iter().copied(), count, cell);
        let layers = tables.topology.layers();
        let parameters = |onnx: &mut Builder, depth: usize, are_biases: bool| {
            let (layer, networks) = (layers[depth], tables.weights.chunks(tables.topology.weights()));
            let rows = networks.flat_map(|weights| weights[layer.start..layer.end()].chunks_exact(layer.inputs + 1));
            let table = match are_biases {
                true => onnx.reals(&[count, layer.units], rows.map(|row| row[layer.inputs])),
                false => onnx.reals(
                    &[count, layer.units, layer.inputs],
                    rows.flat_map(|row| row[..layer.inputs].iter().copied()),
                ),
            };
            onnx.op("Gather", &[table, network])
        };
        if tables.topology.reads.is_empty() {
            return parameters(onnx, layers.len() - 1, true);
        }
        let [centres, scales] = [false, true].map(|are_scales| {
            let entry = |_, cuts: &Cuts, piece| {
                (if are_scales { &cuts.scales } else { &cuts.centres })[piece / cuts.paths.len()]
            };
            let table = self.by_piece(0.0, entry);
            let table = onnx.reals(&[table.len()], table);
            onnx.op("Gather", &[table, pieces])
        });
        let offsets = onnx.op("Sub", &[state, centres]);
        let places = onnx.op("Mul", &[offsets, scales]);
        (0..layers.len()).fold(onnx.columns(places, &tables.topology.reads), |values, depth| {
            let factors = [parameters(onnx, depth, false), unsqueeze(onnx, values)];
            let products = onnx.op("Mul", &factors);
            let parts = [onnx.sum(products), parameters(onnx, depth, true)];
            let sums = onnx.op("Add", &parts);
            if depth + 1 < layers.len() { onnx.op("Relu", &[sums]) } else { sums }
        })
    }

    fn legal(&self, onnx: &mut Builder, columns: &[Tensor]) -> Tensor {
        let precision = self.design.tables.precision;
        let mut columns = columns.to_vec();
        for (column, input) in columns.iter_mut().zip(&self.design.system.inputs) {
            let magnitude = onnx.op("Abs", &[*column]);
            let parts = [onnx.with("Less", magnitude, f64::INFINITY), *column, onnx.real(0.0)];
            let finite = onnx.op("Where", &parts);
            let least = if input.is_discrete() { onnx.real(input.limits(precision).lo) } else { finite };
            let nearest = input.switches(precision).into_iter().fold(least, |below, [threshold, above]| {
                let parts = [onnx.with("Greater", finite, threshold), onnx.real(above), below];
                onnx.op("Where", &parts)
            });
            let shape = onnx.op("Shape", &[finite]);
            *column = onnx.op("Expand", &[nearest, shape]);
        }
        onnx.op_with("Concat", &columns, "axis", 1)
    }
}

/// `NAME.onnx`. The error is a fault of format 1 that it has.
pub fn region_onnx(region: &ExportedRegion, system: &System, precision: Precision) -> Result<Model, String> {
    let membership = formula(system, precision, |program, states| region.membership(program, states).into());
    dropped_factor(&membership)?;
    let (mut onnx, domain) = (Builder::new("region", precision), narrowed(region.domain.clone(), system, precision));
    let state = onnx.input("state", &system.state_names());
    let state = reduce(&mut onnx, &domain, state);
    let (inside, columns) = (confine(&mut onnx, &domain, state).0, columns(&mut onnx, &membership, state));
    let [value, holds] = [columns[0], columns[1]].map(|column| onnx.sum(column));
    let factors = [onnx.cast(holds, Element::Int64), onnx.integers(&[], [Status::Reaching as i64])];
    let status = onnx.op("Mul", &factors);
    let status = onnx.op("Mul", &[status, inside]);
    onnx.output("value", value, onnx.real, None);
    onnx.output("status", status, Element::Int64, None);
    Ok(onnx.finish(VERSION.into()))
}

/// One operand: its value for each of the `count` values of `variable`.
fn read_table(c: &mut Reader<'_>, variable: &str, count: usize) -> Option<Vec<u32>> {
    c.tabulate_operand(&mut |_, name| (name == variable).then_some(count))
}

fn read_formula(c: &mut Reader<'_>, name: &str, formula: &Program) -> Option<()> {
    c.expect_lines(&format!("static void {name}(const real *x, real *y) {{ (void)x;"))?;
    c.function(formula, "x", (0..formula.outputs[0].values.len()).map(|index| format!("y[{index}] = VALUE;")))?;
    c.expect_lines("}")
}

fn read_reduction(c: &mut Reader<'_>, name: &str, domain: &Domain) -> Option<()> {
    c.expect_lines(&format!("static int {name}(const real *state, real *x) {{ int inside = 1;"))?;
    for (axis, &Extent { ends: ends @ Interval { lo, hi }, accepted, period }) in domain.0.iter().enumerate() {
        let x = format!("x[{axis}]");
        c.expect_floats(&format!("{x} = state[{axis}]; if (!({x} >= REAL && {x} <= REAL)) {{"), &[lo, hi])?;
        if accepted == ends {
            c.expect_lines("inside = 0; }")?;
            continue;
        }
        c.expect_floats(&format!("if ({x} >= REAL && {x} <= REAL) {{"), &[accepted.lo, accepted.hi])?;
        if period != 0.0 {
            let turns = format!(
                "volatile real turns = {x} - REAL; turns = turns / REAL; turns = math_floor(turns) * REAL; {x} -= turns;"
            );
            c.expect_floats(&turns, &[lo, period, period])?;
        }
        c.expect_floats(&format!("{x} = {x} > REAL ? REAL : {x} > REAL ? {x} : REAL;"), &[hi, hi, lo, lo])?;
        c.expect_lines("} else { inside = 0; } }")?;
    }
    c.expect_lines("return inside; }")
}

/// A column for each output of a formula. Its constants are bare, and its sigmoid is the runtime's.
fn columns(onnx: &mut Builder, formula: &Program, state: Tensor) -> Vec<Tensor> {
    let mut tensors: Vec<Tensor> = Vec::new();
    for (_, instruction) in formula.instructions() {
        tensors.push(match instruction.op {
            Op::Unary(Unary::Sigmoid, x) => onnx.op("Sigmoid", &[tensors[x.index()]]),
            _ => onnx.instruction(formula, instruction, state, &tensors),
        });
    }
    let first_column = onnx.columns(state, &[0]);
    let shape = onnx.op("Shape", &[first_column]);
    formula.outputs[0].values.iter().map(|value| onnx.op("Expand", &[tensors[value.index()], shape])).collect()
}

fn unsqueeze(onnx: &mut Builder, value: Tensor) -> Tensor {
    let axis = onnx.integers(&[1], [1]);
    onnx.op("Unsqueeze", &[value, axis])
}

fn per_axis(onnx: &mut Builder, domain: &Domain, value: impl Fn(&Extent) -> f64) -> Tensor {
    onnx.reals(&[domain.0.len()], domain.0.iter().map(value))
}

fn is_between(
    onnx: &mut Builder,
    domain: &Domain,
    state: Tensor,
    range: fn(&Extent) -> Interval,
) -> (Tensor, [Tensor; 2]) {
    let ends = [per_axis(onnx, domain, |extent| range(extent).lo), per_axis(onnx, domain, |extent| range(extent).hi)];
    let tests = [onnx.op("GreaterOrEqual", &[state, ends[0]]), onnx.op("LessOrEqual", &[state, ends[1]])];
    (onnx.op("And", &tests), ends)
}

fn reduce(onnx: &mut Builder, domain: &Domain, state: Tensor) -> Tensor {
    if domain.0.iter().all(|extent| extent.accepted == extent.ends) {
        return state;
    }
    let (inside, [lo, hi]) = is_between(onnx, domain, state, |extent| extent.ends);
    let parts =
        [onnx.op("Sub", &[state, lo]), per_axis(onnx, domain, |own| if own.period == 0.0 { 1.0 } else { own.period })];
    let turns = onnx.op("Div", &parts);
    let parts = [onnx.op("Floor", &[turns]), per_axis(onnx, domain, |extent| extent.period)];
    let excess = onnx.op("Mul", &parts);
    let reduced = onnx.op("Sub", &[state, excess]);
    let reduced = onnx.clamp(reduced, lo, hi);
    let tests = [is_between(onnx, domain, state, |extent| extent.accepted).0, onnx.op("Not", &[inside])];
    let wraps = onnx.op("And", &tests);
    onnx.op("Where", &[wraps, reduced, state])
}

/// Whether each state is in the domain, as 0 or 1, and the state with a harmless value where it is not.
fn confine(onnx: &mut Builder, domain: &Domain, state: Tensor) -> (Tensor, Tensor) {
    let (inside, [lo, _]) = is_between(onnx, domain, state, |extent| extent.ends);
    let flags = onnx.cast(inside, Element::Int64);
    let parts = [onnx.sum(flags), onnx.integers(&[], [domain.0.len() as i64])];
    (onnx.op("Div", &parts), onnx.op("Where", &[inside, state, lo]))
}
