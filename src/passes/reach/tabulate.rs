//! Fills the tables of `reach`: in float batches, and exactly where a bound grazes a face.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::budgets::{CHUNK, EXACT_WORK, EXACT_WORK_FOR_FLOWS, TYPICAL_RUNS};
use super::{Entry, Indexer, Reach, Table, TooLarge};
use crate::kernel::arithmetic::{End, Exact, ExactInterval, Interval, LANES, vectorized};
use crate::kernel::{Axis, Coordinates, Covers, Graph, Id, Motion, Tape, Var, motions};
use crate::passes::cells::Layout;
use crate::passes::closed_loop;
use crate::search::Monitor;
use crate::spec::Plant;

/// Which cells of an axis a table tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Distinction {
    None,
    /// The closed last cell from the rest.
    Last,
    /// Those of different widths.
    Width,
    All,
}

impl Distinction {
    /// For each cell of `axis`, the first one that the table treats the same.
    fn representatives(self, axis: &Axis) -> Vec<usize> {
        let mut by_width = FxHashMap::default();
        let representative = |cell: usize| match self {
            Self::None => 0,
            Self::Last if cell + 1 < axis.cells() => 0,
            Self::Width if !axis.is_closed(cell) => {
                *by_width.entry(&axis.cuts()[cell + 1] - &axis.cuts()[cell]).or_insert(cell)
            }
            _ => cell,
        };
        (0..axis.cells()).map(representative).collect()
    }
}

/// The axes that a table is indexed by.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Dependence {
    cells: Vec<Distinction>,
    laws: Vec<bool>,
}

impl Dependence {
    fn of(plant: &Plant, state: usize, vars: &[Var]) -> Self {
        let distinction = |(index, axis): (usize, &Axis)| {
            let on_place = vars.contains(&Var::State(index))
                || vars.contains(&Var::Centre(index))
                || (index == state && !axis.is_uniform());
            if on_place && axis.cells() > 1 {
                Distinction::All
            } else if vars.contains(&Var::Local(index)) && !axis.is_uniform() {
                Distinction::Width
            } else {
                Distinction::None
            }
        };
        let laws = (0..plant.laws.axes.len()).map(|axis| vars.contains(&Var::Law(axis))).collect();
        Self { cells: plant.grid.axes.iter().enumerate().map(distinction).collect(), laws }
    }
}

/// One digit of a table's index.
#[derive(Clone, Copy, PartialEq)]
enum Digit {
    Law(usize),
    Cell(usize),
}

/// The digits of a table's index, slowest first, and the cell or slice that each value stands for.
struct Domain {
    digits: Vec<(Digit, Vec<usize>)>,
    /// How many leading digits are discrete inputs. Each of their combinations has its own tape.
    discrete: usize,
}

impl Domain {
    fn new(plant: &Plant, dependence: &Dependence) -> Self {
        let is_discrete = |axis: usize| plant.system.inputs.get(axis).is_some_and(|input| input.is_discrete());
        let mut laws: Vec<_> = (0..dependence.laws.len()).filter(|&axis| dependence.laws[axis]).collect();
        laws.sort_by_key(|&axis| !is_discrete(axis));
        let law_digits = laws.iter().map(|&axis| (Digit::Law(axis), (0..plant.laws.axes[axis].slices.len()).collect()));
        let told_apart = (0..dependence.cells.len()).filter(|&axis| dependence.cells[axis] != Distinction::None);
        let cell_digits = told_apart.map(|axis| {
            let cells = dependence.cells[axis].representatives(&plant.grid.axes[axis]).into_iter().enumerate();
            (Digit::Cell(axis), cells.filter_map(|(cell, first)| (cell == first).then_some(cell)).collect())
        });
        Self {
            discrete: laws.iter().filter(|&&axis| is_discrete(axis)).count(),
            digits: law_digits.chain(cell_digits).collect(),
        }
    }

    /// The combinations of the digits from `first` on.
    fn size_from(&self, first: usize) -> usize {
        self.digits[first..].iter().fold(1, |size, (_, values)| size.saturating_mul(values.len()))
    }

    fn position(&self, digit: Digit) -> Option<usize> {
        self.digits.iter().position(|(own, _)| *own == digit)
    }

    fn decode(&self, mut index: usize) -> Coordinates {
        let mut digits: Coordinates = self.digits.iter().map(|(_, values)| values.len()).collect();
        for size in digits.iter_mut().rev() {
            (index, *size) = (index / *size, index % *size);
        }
        digits
    }

    /// Writes the digits of the next [`LANES`] indices, and moves `digits` past them.
    #[inline(always)]
    fn advance(&self, digits: &mut [usize], lanes: &mut [[usize; LANES]]) {
        let Some(last) = digits.len().checked_sub(1) else { return };
        let mut lane = 0;
        while lane < LANES {
            let run = (LANES - lane).min(self.digits[last].1.len() - digits[last]);
            for (position, lanes) in lanes.iter_mut().enumerate() {
                let step = usize::from(position == last);
                lanes[lane..lane + run]
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, digit)| *digit = digits[position] + step * index);
            }
            lane += run;
            let mut carry = run;
            for (digit, (_, values)) in digits.iter_mut().zip(&self.digits).rev() {
                (*digit, carry) = if *digit + carry == values.len() { (0, 1) } else { (*digit + carry, 0) };
            }
        }
    }

    /// The cell or slice that `digits` stand for; the first, if the table does not tell them apart.
    #[inline]
    fn chosen(&self, position: Option<usize>, digits: &[usize]) -> usize {
        position.map_or(0, |position| self.digits[position].1[digits[position]])
    }

    fn indexer(&self, plant: &Plant, dependence: &Dependence) -> Indexer {
        let mut by_cell = Vec::new();
        let mut law_strides = vec![0; plant.laws.axes.len()];
        for (position, (digit, values)) in self.digits.iter().enumerate() {
            let stride = self.size_from(position + 1);
            match *digit {
                Digit::Law(axis) => law_strides[axis] = stride,
                Digit::Cell(axis) => {
                    let adds = |cell| (values.partition_point(|&value| value < cell) * stride) as u32;
                    by_cell.push((
                        axis,
                        dependence.cells[axis].representatives(&plant.grid.axes[axis]).into_iter().map(adds).collect(),
                    ));
                }
            }
        }
        let adds = |partition| {
            plant.laws.slices_of(partition).iter().zip(&law_strides).map(|(i, stride)| i * stride).sum::<usize>() as u32
        };
        Indexer { by_cell, by_partition: (0..plant.laws.partitions()).map(adds).collect() }
    }
}

fn closed_loop_with(plant: &Plant, fixed: impl Fn(usize) -> Option<Exact>) -> (Graph, Vec<Motion>) {
    let mut graph = Graph::default();
    let mut controls = closed_loop::affine_controls(&mut graph, plant, &plant.laws.gains(), plant.laws.frame);
    for (input, control) in controls.iter_mut().enumerate() {
        *control = fixed(input).map_or(*control, |value| graph.number(value));
    }
    let motions = motions(&mut graph, &plant.system, &controls);
    (graph, motions)
}

pub fn reach(plant: &Plant, monitor: &dyn Monitor) -> Result<Reach, TooLarge> {
    let (graph, motions) = closed_loop_with(plant, |_| None);
    let dependence = |(state, motion): (usize, &Motion)| {
        Dependence::of(plant, state % plant.system.states.len(), &graph.vars(&[motion.step, motion.landing]))
    };
    let mut pending: Vec<_> = motions.iter().enumerate().map(dependence).enumerate().collect();
    let sizes = pending.iter().map(|(_, dependence)| Domain::new(plant, dependence).size_from(0));
    let total = sizes.fold(0, usize::saturating_add);
    TooLarge::check(total, size_of::<Entry>())?;
    monitor.expect(total);

    let mut tables = Vec::new();
    while let Some((_, shared)) = pending.first().cloned() {
        // States that depend on the same axes share one tape.
        let states: Vec<_> = pending.extract_if(.., |(_, own)| *own == shared).map(|(state, _)| state).collect();
        let domain = Domain::new(plant, &shared);
        for (state, (entries, open_end_matters)) in
            states.iter().copied().zip(tabulate(plant, &domain, &states, monitor))
        {
            let (own, axis) = (state % plant.system.states.len(), &plant.grid.axes[state % plant.system.states.len()]);
            if open_end_matters && shared.cells[own] == Distinction::None && axis.cells() > 1 {
                let mut finer = shared.clone();
                finer.cells[own] = Distinction::Last;
                pending.push((state, finer));
                continue;
            }
            let (indexer, limits) = (domain.indexer(plant, &shared), axis.cells_of(&motions[state].limits));
            tables.push((state, Table { indexer, entries, limits, cells: axis.cells(), periodic: axis.is_periodic() }));
        }
    }
    tables.sort_by_key(|(state, _)| *state);
    let mut tables: Vec<_> = tables.into_iter().map(|(_, table)| table).collect();
    let layout = Layout::new(&plant.grid.sizes(), choose_word_axis(plant, &tables));
    Ok(Reach {
        layout,
        sweeps: tables.split_off(plant.system.states.len()),
        tables,
        partitions: plant.laws.partitions(),
    })
}

/// The axis whose cells fill words best. One on which the motion varies breaks words into runs.
fn choose_word_axis(plant: &Plant, tables: &[Table]) -> usize {
    let cells_per_word = |axis: usize| {
        let varies = tables.iter().any(|table| table.indexer.depends_on(axis));
        let cells = plant.grid.axes[axis].cells();
        TYPICAL_RUNS * cells / cells.div_ceil(64) / if varies { TYPICAL_RUNS } else { 1 }
    };
    (0..plant.system.states.len())
        .fold(0, |best, axis| if cells_per_word(axis) >= cells_per_word(best) { axis } else { best })
}

/// The entries of each of `states`, and whether one of them would be wrong for a closed last cell.
fn tabulate(plant: &Plant, domain: &Domain, states: &[usize], monitor: &dyn Monitor) -> Vec<(Vec<Entry>, bool)> {
    let (size, per_mode) = (domain.size_from(0), domain.size_from(domain.discrete));
    let mut results: Vec<_> = states.iter().map(|_| (bytemuck::zeroed_vec(size), false)).collect();
    for start in (0..size).step_by(per_mode) {
        let kernel = Kernel::new(plant, domain, states, &domain.decode(start));
        let mut chunks: Vec<Vec<&mut [Entry]>> = (0..per_mode.div_ceil(CHUNK)).map(|_| Vec::new()).collect();
        for (entries, _) in &mut results {
            chunks
                .iter_mut()
                .zip(entries[start..start + per_mode].chunks_mut(CHUNK))
                .for_each(|(all, own)| all.push(own));
        }
        let fill = |(chunk, mut outputs): (usize, Vec<&mut [Entry]>)| {
            monitor.advance(outputs.len() * outputs[0].len());
            vectorized(
                #[inline(always)]
                || kernel.fill(start + chunk * CHUNK, &mut outputs),
            )
        };
        let flags = chunks.into_par_iter().enumerate().map(fill).reduce(|| 0, |a, b| a | b);
        results.iter_mut().enumerate().for_each(|(output, result)| result.1 |= flags >> output & 1 == 1);
    }
    results
}

/// Evaluates the motions of some states, for one combination of the discrete inputs.
struct Kernel<'k> {
    plant: &'k Plant,
    domain: &'k Domain,
    /// Each state, the position of its own digit, and a tape for its landing alone.
    states: Vec<(usize, Option<usize>, Tape)>,
    /// Gives each state's step and landing.
    tape: Tape,
    /// For each variable of the tape, its digit and its enclosure for each value of that.
    sources: Vec<(Option<usize>, Vec<Interval>)>,
}

impl<'k> Kernel<'k> {
    fn new(plant: &'k Plant, domain: &'k Domain, states: &[usize], digits: &[usize]) -> Self {
        let (graph, motions) = closed_loop_with(plant, |input| {
            plant.system.inputs[input].values.get(domain.chosen(domain.position(Digit::Law(input)), digits)).cloned()
        });
        let outputs: Vec<Id> = states.iter().flat_map(|&state| [motions[state].step, motions[state].landing]).collect();
        let tape = Tape::new(&graph, &outputs);
        let source = |&var: &Var| {
            let position = Self::digit_of(var).and_then(|digit| domain.position(digit));
            let chosen = position.map_or(&[0][..], |position| &domain.digits[position].1);
            let value = |&index: &usize| match var {
                Var::State(i) => plant.grid.axes[i].cell(index),
                Var::Centre(i) => plant.grid.axes[i].centre(index),
                Var::Local(i) => Interval::symmetric(plant.grid.axes[i].radius(index).hi),
                _ => Self::exact_value(plant, var, index, true).enclosure(),
            };
            (position, chosen.iter().map(value).collect())
        };
        let own = |&motion: &usize| {
            let state = motion % plant.system.states.len();
            (state, domain.position(Digit::Cell(state)), Tape::new(&graph, &[motions[motion].landing]))
        };
        Self {
            plant,
            domain,
            states: states.iter().map(own).collect(),
            sources: tape.vars().iter().map(source).collect(),
            tape,
        }
    }

    fn digit_of(var: Var) -> Option<Digit> {
        match var {
            Var::State(i) | Var::Centre(i) | Var::Local(i) => Some(Digit::Cell(i)),
            Var::Law(axis) => Some(Digit::Law(axis)),
            Var::Input(_) | Var::Disturbance(_) | Var::Region(_) => None,
        }
    }

    /// The exact range of `var` in cell or slice `index`. A cell that stands for others is `closed`.
    fn exact_value(plant: &Plant, var: Var, index: usize, closed: bool) -> ExactInterval {
        let cell = |axis: &Axis| {
            let mut cell = axis.exact_cell(index);
            cell.hi.open &= !closed || axis.is_periodic();
            cell
        };
        let between = |lo: &Exact, hi: &Exact| ExactInterval::closed(lo.clone(), hi.clone());
        match var {
            Var::State(i) => cell(&plant.grid.axes[i]),
            Var::Centre(i) => ExactInterval::point(plant.grid.axes[i].exact_centre(index)),
            Var::Local(i) => {
                cell(&plant.grid.axes[i]).add(&ExactInterval::point(-&plant.grid.axes[i].exact_centre(index)))
            }
            Var::Law(axis) => between(&plant.laws.axes[axis].slices[index].0, &plant.laws.axes[axis].slices[index].1),
            Var::Disturbance(i) => between(&plant.system.disturbances[i].lo, &plant.system.disturbances[i].hi),
            Var::Region(_) => between(&Exact::ZERO, &Exact::ONE),
            Var::Input(i) => between(&plant.system.inputs[i].lo, &plant.system.inputs[i].hi),
        }
    }

    /// Fills the entries from index `start` on. Returns a bit for each state whose open end mattered.
    #[inline(always)]
    fn fill(&self, start: usize, outputs: &mut [&mut [Entry]]) -> u64 {
        let mut batch = self.tape.batch();
        let mut digits = self.domain.decode(start);
        let mut lane_digits = vec![[0; LANES]; digits.len()];
        let (mut flags, mut work) =
            (0, if self.plant.system.flow.is_some() { EXACT_WORK_FOR_FLOWS } else { EXACT_WORK });
        for offset in (0..outputs[0].len()).step_by(LANES) {
            self.domain.advance(&mut digits, &mut lane_digits);
            let lanes_of = |position: Option<usize>| position.map_or(&[0; LANES], |position| &lane_digits[position]);
            for (slot, (position, values)) in self.sources.iter().enumerate() {
                let register = batch.slot(slot);
                for (lane, &digit) in
                    lanes_of(*position).iter().enumerate().filter(|_| offset == 0 || position.is_some())
                {
                    register.set(lane, values[digit]);
                }
            }
            batch.run();
            for (output, (entries, (state, position, tape))) in outputs.iter_mut().zip(&self.states).enumerate() {
                // On an uneven axis, a state's own digit is its cell. On an even one the cell plays no part.
                let axis = &self.plant.grid.axes[*state];
                let mut covers = closed_loop::covers(
                    axis,
                    lanes_of(*position),
                    batch.output(2 * output),
                    batch.output(2 * output + 1),
                );
                let lanes = LANES.min(entries.len() - offset);
                if (0..LANES).fold(false, |any, lane| any | covers.grazes(lane)) {
                    for lane in 0..lanes {
                        let Some(left) = work.checked_sub(tape.cost()).filter(|_| covers.grazes(lane)) else {
                            continue;
                        };
                        work = left;
                        flags |= u64::from(self.settle(output, start + offset + lane, &mut covers, lane)) << output;
                    }
                }
                entries[offset..offset + lanes].copy_from_slice(&pack(axis, &covers)[..lanes]);
            }
        }
        flags
    }

    /// Drops the end cells of a lane's cover that exact arithmetic rules out.
    /// Returns whether that may rest on the cell's open end, in a way that the last cell cannot share.
    #[cold]
    fn settle(&self, output: usize, index: usize, covers: &mut Covers, lane: usize) -> bool {
        let (state, own_position, tape) = &self.states[output];
        let Some(loose @ [mut first, mut last]) = covers.get(lane) else {
            return false;
        };
        let (axis, digits) = (&self.plant.grid.axes[*state], self.domain.decode(index));
        let own = self.domain.chosen(*own_position, &digits);
        let landing = tape.enclose_exactly(|var| {
            let digit = Self::digit_of(var);
            let position = digit.and_then(|digit| self.domain.position(digit));
            let stands_for_last = position.is_none() && digit != Some(Digit::Cell(*state));
            Self::exact_value(self.plant, var, self.domain.chosen(position, &digits), stands_for_last)
        });
        let Some(Some(landing)) = landing.first() else { return false };
        let ExactInterval { lo, hi: End { value: hi, open } } =
            landing.add(&ExactInterval::point(axis.exact_centre(own)));
        if axis.exact_face(own as i64 + first + 1).is_some_and(|face| face <= lo.value) {
            first += 1;
        }
        let face = axis.exact_face(own as i64 + last);
        let knows_place = own_position.is_some_and(|position| self.domain.digits[position].1.len() == axis.cells())
            || axis.is_closed(own);
        let on_closed_end = knows_place && !axis.is_periodic() && own as i64 + last == axis.cells() as i64;
        let on_face = face.as_ref() == Some(&hi) && (open || on_closed_end);
        if first < last && (on_face || face.is_some_and(|face| hi < face)) {
            last -= 1;
        }
        covers.cells.set(lane, Interval { lo: first as f64, hi: last as f64 });
        // A condition may have been decided by the open end too.
        !axis.is_periodic() && ((on_face && last < 0) || ([first, last] != loose && tape.has_conditions()))
    }
}

#[inline(always)]
fn pack(axis: &Axis, covers: &Covers) -> [Entry; LANES] {
    let cells = axis.cells() as f64;
    let within = |x: f64, lo: f64, hi: f64| {
        if x > hi {
            hi
        } else if x > lo {
            x
        } else {
            lo
        }
    };
    // The low bits of a whole float's sum with this are the whole number, which vectorises as a cast does not.
    let whole = |x: f64| (x + 6_755_399_441_055_744.0).to_bits();
    let mut entries = [Entry::default(); LANES];
    for (lane, entry) in entries.iter_mut().enumerate() {
        let (Interval { lo, hi }, position) = (covers.cells.get(lane), covers.position.get(lane));
        let (first, count) = if axis.is_periodic() {
            (lo - (lo / cells + 0.5).floor() * cells, within(hi - lo + 1.0, 0.0, cells))
        } else {
            (within(lo, -cells, cells), within(hi, -cells, cells) - within(lo, -cells, cells) + 1.0)
        };
        let share = |part: f64| whole(within(part * 255.0, 1.0, 255.0)) as u8;
        let known = Entry {
            first: whole(first) as i16,
            count: whole(count) as u16,
            head: share(lo + 1.0 - position.lo),
            tail: share(position.hi - hi),
        };
        *entry = if covers.get(lane).is_some() { known } else { Entry::default() };
    }
    entries
}
