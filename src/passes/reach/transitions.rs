//! The tables of `reach`, arranged so that 64 cells are tested against a set at once.
//!
//! A move is a run of cells in a word whose successors have the same shape. Rows that differ only on
//! axes that no motion depends on share their moves, so transitions are never stored one by one.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::budgets::MAX_COMPARED;
use super::{Entry, Reach, Side, Table, TooLarge};
use crate::kernel::{Coordinates, for_each_in_box};
use crate::passes::cells::{CellSet, Layout};
use crate::passes::classify::Labelling;

/// One side of a shape: its offset, its cells, and how many of them come before the axis wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Extent {
    first: i32,
    count: u16,
    before_wrap: u16,
}

impl Extent {
    fn last(self) -> i32 {
        self.first + i32::from(self.count) - 1
    }
}

type Outline = SmallVec<[Extent; 4]>;

/// A box of successors, relative to the cell.
#[derive(Debug, PartialEq)]
struct Shape {
    along: Extent,
    /// What to add to a row's first word to get that of each row of the box.
    rows: Vec<i32>,
    /// The cells of each free axis from which the box stays inside the grid.
    inside: SmallVec<[(usize, std::ops::Range<i32>); 2]>,
    /// The box that a true flow passes through on the way.
    sweep: Option<Box<Shape>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    mask: u64,
    shape: u32,
    /// No other move of these cells has fewer successors.
    essential: bool,
    partitions: SmallVec<[u16; 4]>,
}

impl Transition {
    pub fn partitions(&self) -> impl Iterator<Item = usize> + '_ {
        self.partitions.iter().map(|&partition| usize::from(partition))
    }
}

#[derive(Debug, PartialEq)]
pub struct Transitions {
    pub layout: Layout,
    /// What a step on each axis adds to a list's number. On the word axis a step is a word.
    list_strides: Vec<usize>,
    lists: Vec<Box<[Transition]>>,
    shapes: Vec<Shape>,
    pub periodic: Vec<bool>,
    /// The least and the greatest offset of a successor on each axis.
    pub hull: Vec<(i32, i32)>,
}

/// The moves of some lists, with shapes numbered on their own.
#[derive(Default)]
struct Part {
    lists: Vec<Box<[Transition]>>,
    outlines: Vec<Outline>,
    numbers: FxHashMap<Outline, u32>,
}

impl Part {
    fn number(&mut self, outline: &Outline) -> u32 {
        if let Some(&number) = self.numbers.get(outline) {
            return number;
        }
        self.numbers.insert(outline.clone(), self.outlines.len() as u32);
        self.outlines.push(outline.clone());
        self.outlines.len() as u32 - 1
    }

    /// Adds the list for the cells at `at`: a word of them, or a whole row if `varies` is false.
    fn add_list(&mut self, reach: &Reach, fixed: &[bool], varies: bool, at: &mut [usize]) {
        let (along, start) = (reach.layout.word_axis, at[reach.layout.word_axis]);
        let length = if varies { (reach.layout.row_length - start).min(64) } else { 1 };
        let tables: Vec<_> = reach.all_tables().collect();
        let mut bases = Vec::with_capacity(length * tables.len());
        for bit in 0..length {
            at[along] = start + bit;
            bases.extend(tables.iter().map(|(_, table)| table.indexer.base(at)));
        }
        let mut transitions = Vec::new();
        let mut outline = Outline::new();
        for partition in 0..reach.partitions {
            let entry = |bit: usize, table: usize| tables[table].1.entry(bases[bit * tables.len() + table], partition);
            // A bit for each cell that starts a run.
            let mut starts = 1;
            for (index, (_, table)) in
                tables.iter().enumerate().filter(|(_, (axis, table))| *axis == along && table.is_limited())
            {
                // A cell whose successors are held, or off the axis, is a run of its own.
                let is_plain = |bit: usize| {
                    let (own, entry) = (start + bit, entry(bit, index));
                    table.side(own, entry).is_some_and(|side| {
                        side.first == own as i64 + i64::from(entry.first) && side.count() == usize::from(entry.count)
                    })
                };
                (0..length)
                    .filter(|&bit| !is_plain(bit))
                    .for_each(|bit| starts |= (3 << bit) & (u64::MAX >> (64 - length)));
            }
            for (index, (_, table)) in tables.iter().enumerate().filter(|_| length > 1) {
                let entries = &table.entries[table.indexer.by_partition[partition] as usize..];
                let reaches =
                    bases[index..].iter().step_by(tables.len()).map(|&base| (entries[base].first, entries[base].count));
                let mut previous = (0, 0);
                starts |= reaches.enumerate().fold(0, |starts, (bit, own)| {
                    starts | u64::from(std::mem::replace(&mut previous, own) != own) << bit
                });
            }
            while starts != 0 {
                let bit = starts.trailing_zeros() as usize;
                starts &= starts - 1;
                at[along] = start + bit;
                outline.clear();
                outline.extend(
                    tables
                        .iter()
                        .enumerate()
                        .map_while(|(index, &(axis, table))| extent(table, fixed[axis], at[axis], entry(bit, index))),
                );
                if outline.len() == tables.len() {
                    let mask = (starts & starts.wrapping_neg()).wrapping_sub(1 << bit);
                    transitions.push(Transition {
                        mask,
                        shape: self.number(&outline),
                        essential: true,
                        partitions: smallvec::smallvec![partition as u16],
                    });
                }
            }
        }
        self.lists.push(self.merged(transitions).into());
    }

    /// Joins equal moves, and puts the essential ones first, the smallest in front.
    fn merged(&self, mut transitions: Vec<Transition>) -> Vec<Transition> {
        let outline = |step: &Transition| &self.outlines[step.shape as usize];
        transitions.sort_by_key(|step| (step.shape, step.partitions[0]));
        transitions.dedup_by(|later, kept| {
            let same = later.shape == kept.shape && later.partitions == kept.partitions;
            kept.mask |= if same { later.mask } else { 0 };
            same
        });
        transitions.sort_by_key(|step| (step.shape, step.mask));
        transitions.dedup_by(|later, kept| {
            let same = later.shape == kept.shape && later.mask == kept.mask;
            kept.partitions.extend(later.partitions.iter().copied().filter(|_| same));
            same
        });
        transitions.sort_by_key(|step| {
            (outline(step).iter().map(|side| u64::from(side.count)).fold(1, u64::saturating_mul), step.partitions[0])
        });
        let within = |a: &Extent, b: &Extent| b.first <= a.first && a.last() <= b.last();
        let compared = if transitions.len() <= MAX_COMPARED { transitions.len() } else { 0 };
        for index in 0..compared {
            let step = &transitions[index];
            let beats = |other: &&Transition| {
                other.mask & step.mask != 0 && outline(other).iter().zip(outline(step)).all(|(a, b)| within(a, b))
            };
            transitions[index].essential =
                step.mask & !transitions[..index].iter().filter(beats).fold(0, |mask, other| mask | other.mask) != 0;
        }
        transitions.sort_by_key(|step| !step.essential);
        transitions
    }
}

/// On a `fixed` axis the list is for one cell, so limits, walls and wrapping are applied here.
#[inline]
fn extent(table: &Table, fixed: bool, own: usize, entry: Entry) -> Option<Extent> {
    if !fixed {
        return (entry.count > 0).then_some(Extent {
            first: entry.first.into(),
            count: entry.count,
            before_wrap: entry.count,
        });
    }
    let side @ Side { first, .. } = table.side(own, entry)?;
    let before_wrap = side.count().min(table.cells - table.wrap(first)) as u16;
    // Past a wrap the offset to the row differs, so the wrap's place is part of the shape.
    Some(Extent { first: (table.wrap(first) as i64 - own as i64) as i32, count: side.count() as u16, before_wrap })
}

impl Transitions {
    pub fn new(reach: &Reach) -> Result<Self, TooLarge> {
        let (layout, tables) = (&reach.layout, &reach.tables);
        let (axes, along) = (tables.len(), layout.word_axis);
        let matters = |axis: usize| {
            tables[axis].is_limited() || reach.all_tables().any(|(_, table)| table.indexer.depends_on(axis))
        };
        let fixed: Vec<_> = (0..axes)
            .map(|axis| if axis == along { tables[axis].is_limited() } else { matters(axis) || tables[axis].periodic })
            .collect();
        let size = |axis| match axis == along {
            true if matters(axis) => layout.row_words,
            false if fixed[axis] => layout.sizes[axis],
            _ => 1,
        };
        let sizes: Coordinates = (0..axes).map(size).collect();
        let list_strides: Vec<_> =
            (0..axes).map(|axis| if sizes[axis] > 1 { sizes[axis + 1..].iter().product() } else { 0 }).collect();
        let count: usize = sizes.iter().product();
        TooLarge::check(count * reach.partitions, size_of::<Transition>() * if matters(along) { 4 } else { 1 })?;

        let parts: Vec<Part> = (0..count)
            .into_par_iter()
            .fold(Part::default, |mut part, list| {
                let index = |axis: usize| list.checked_div(list_strides[axis]).map_or(0, |index| index % sizes[axis]);
                let mut at: Coordinates =
                    (0..axes).map(|axis| index(axis) * if axis == along { 64 } else { 1 }).collect();
                part.add_list(reach, &fixed, matters(along), &mut at);
                part
            })
            .collect();
        let mut whole = Part::default();
        for mut part in parts {
            let numbers: Vec<_> = part.outlines.iter().map(|outline| whole.number(outline)).collect();
            part.lists.iter_mut().flatten().for_each(|step| step.shape = numbers[step.shape as usize]);
            whole.lists.append(&mut part.lists);
        }
        let rows = |outline: &Outline| {
            (0..axes)
                .filter(|&axis| axis != along)
                .map(|axis| usize::from(outline[axis].count))
                .fold(1, usize::saturating_mul)
        };
        TooLarge::check(whole.outlines.iter().map(rows).fold(0, usize::saturating_add), size_of::<i32>())?;
        Ok(Self {
            shapes: whole.outlines.iter().map(|outline| Shape::new(layout, &fixed, outline)).collect(),
            hull: (0..axes)
                .map(|axis| {
                    hull(
                        whole.outlines.iter().flat_map(|outline| outline[axis..].iter().step_by(axes)),
                        tables[axis].periodic.then_some(layout.sizes[axis] as i32),
                    )
                })
                .collect(),
            periodic: tables.iter().map(|table| table.periodic).collect(),
            lists: whole.lists,
            layout: layout.clone(),
            list_strides,
        })
    }

    pub fn count(&self) -> usize {
        self.lists.iter().map(|list| list.len()).sum()
    }

    #[inline]
    pub fn word<'m>(&'m self, index: usize, labelling: &'m Labelling) -> Word<'m> {
        let (row, part) = (index / self.layout.row_words, index % self.layout.row_words);
        let mut at = self.layout.in_row(row, part);
        let list: usize = at.iter().zip(&self.list_strides).map(|(index, stride)| index * stride).sum();
        at[self.layout.word_axis] = 64 * part;
        Word {
            all: self,
            free: &labelling.free,
            transitions: &self.lists[list],
            at,
            row_start: index - part,
            position: 64 * part as i64,
        }
    }
}

fn hull<'e>(extents: impl Iterator<Item = &'e Extent>, period: Option<i32>) -> (i32, i32) {
    let nearest = |first: i32| period.map_or(first, |cells| (first + cells / 2).rem_euclid(cells) - cells / 2);
    let ends = extents.map(|extent| (nearest(extent.first), i32::from(extent.count) - 1));
    ends.map(|(first, more)| (first, first + more)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0))
}

impl Shape {
    fn new(layout: &Layout, fixed: &[bool], outline: &[Extent]) -> Self {
        let (outline, flowpipe) = outline.split_at(fixed.len());
        let sweep = (!flowpipe.is_empty()).then(|| Box::new(Self::new(layout, fixed, flowpipe)));
        let across = || (0..outline.len()).filter(|&axis| axis != layout.word_axis);
        let counts: Coordinates = across().map(|axis| usize::from(outline[axis].count)).collect();
        let mut rows = Vec::new();
        for_each_in_box(&counts, |steps| {
            let offset = |(axis, &step): (usize, &usize)| {
                let wrapped = if step >= usize::from(outline[axis].before_wrap) { layout.sizes[axis] } else { 0 };
                (i64::from(outline[axis].first) + step as i64 - wrapped as i64)
                    * (layout.row_strides[axis] * layout.row_words) as i64
            };
            rows.push(across().zip(steps).map(offset).sum::<i64>() as i32);
        });
        let inside = |axis: usize| (axis, -outline[axis].first..layout.sizes[axis] as i32 - outline[axis].last());
        let stays = |axis: usize| outline[axis].first == 0 && outline[axis].count == 1;
        Self {
            sweep,
            along: outline[layout.word_axis],
            rows,
            inside: across().filter(|&axis| !fixed[axis] && !stays(axis)).map(inside).collect(),
        }
    }
}

/// Up to 64 cells of one row, and their moves.
pub struct Word<'m> {
    all: &'m Transitions,
    free: &'m CellSet,
    pub transitions: &'m [Transition],
    /// The first cell.
    pub at: Coordinates,
    row_start: usize,
    position: i64,
}

impl Word<'_> {
    /// Those of `cells` whose successors under `step` all lie in `target`, and whose way there is free.
    #[inline(always)]
    pub fn entering(&self, step: &Transition, cells: u64, target: &CellSet) -> u64 {
        let shape = &self.all.shapes[step.shape as usize];
        let cells = self.fitting(shape, cells & step.mask, target);
        let Some(sweep) = &shape.sweep else { return cells };
        self.fitting(sweep, cells, self.free)
    }

    #[inline(always)]
    fn fitting(&self, shape: &Shape, mut cells: u64, target: &CellSet) -> u64 {
        let layout = &self.all.layout;
        if cells == 0 || !shape.inside.iter().all(|(axis, range)| range.contains(&(self.at[*axis] as i32))) {
            return 0;
        }
        let (start, count) = (self.position + i64::from(shape.along.first), u32::from(shape.along.count));
        let period = self.all.periodic[layout.word_axis].then_some(layout.row_length as i64);
        for &offset in &shape.rows {
            let row = &target.words[self.row_start.wrapping_add_signed(offset as isize)..][..layout.row_words];
            for step in 0..count {
                let start = start + i64::from(step);
                cells &= period.map_or_else(|| window(row, start), |period| wrapped_window(row, start, period));
                if cells == 0 {
                    return 0;
                }
            }
        }
        cells
    }

    /// Those of `cells` that have a move whose successors all lie in `target`.
    #[inline]
    pub fn controllable(&self, cells: u64, target: &CellSet) -> u64 {
        let mut pending = cells;
        for step in self.transitions.iter().take_while(|step| step.essential) {
            pending &= !self.entering(step, pending, target);
            if pending == 0 {
                break;
            }
        }
        cells & !pending
    }
}

/// The 64 bits of `row` from `start` on, with zeros beyond its ends.
#[inline(always)]
fn window(row: &[u64], start: i64) -> u64 {
    let word = |index: i64| u128::from(row.get(index as usize).copied().unwrap_or(0));
    ((word((start >> 6) + 1) << 64 | word(start >> 6)) >> (start & 63)) as u64
}

fn wrapped_window(row: &[u64], start: i64, period: i64) -> u64 {
    let copies = std::iter::successors(Some(start.rem_euclid(period)), |start| Some(start - period));
    copies.take_while(|&start| start > -64).fold(0, |bits, start| bits | window(row, start))
}
