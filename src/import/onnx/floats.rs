//! The roundings of the file's operators, where it is read as it runs.
//!
//! Runtimes fuse a layer with the sums and the constant factors that follow it. So such a chain stays open, and gets
//! one error term when another operator reads it.

use super::tensor::Entry;
use crate::import::refusal::Outcome;
use crate::import::{Refusal, Roundings, Terms};
use crate::kernel::arithmetic::Precision;
use crate::kernel::{Graph, Id};

/// A runtime's elementary function is taken to be within this many unit roundoffs, times one plus its result's size.
pub const ELEMENTARY: usize = 32;

pub struct Floats<'f> {
    roundings: &'f mut Roundings,
    /// Each chain's terms, and its value with its error once that is read.
    chains: Vec<(Terms, Option<Id>)>,
    /// Whether the inputs are given floats. A plain sum of two floats then has one possible result.
    pub is_replay: bool,
    /// The narrowest type so far.
    narrowest: Precision,
}

pub fn is_subnormal(x: f64) -> bool {
    x != 0.0 && x.abs() < f32::MIN_POSITIVE.into()
}

impl<'f> Floats<'f> {
    pub fn new(roundings: &'f mut Roundings, is_replay: bool) -> Self {
        Self { roundings, chains: Vec::new(), is_replay, narrowest: Precision::Float64 }
    }

    pub fn terms(&self, chain: u32) -> Terms {
        self.chains[chain as usize].0.clone()
    }

    pub fn open(&mut self, value: Id, terms: Terms, precision: Precision) -> Outcome<Entry> {
        if !self.roundings.hold(&terms) {
            return Err(Refusal::too_large());
        }
        if precision == Precision::Float32 {
            self.narrowest = precision;
        }
        self.chains.push((terms, None));
        Ok(Entry::Chain(value, self.chains.len() as u32 - 1))
    }

    /// `value`, stored in `precision`.
    pub fn stored(&mut self, graph: &Graph, value: Id, precision: Precision) -> Outcome<Entry> {
        match graph.constant(value).filter(|known| known.lo == known.hi) {
            Some(known) if precision.round(known.lo) == known.lo && !is_subnormal(known.lo) => {
                Ok(Entry::Real(known.lo))
            }
            _ => self.open(value, Terms::of(graph, value).rounded(1, precision), precision),
        }
    }

    pub fn read(&mut self, graph: &mut Graph, entry: Entry) -> Id {
        let value = entry.node(graph);
        let mut with_error = |graph: &mut Graph, terms: &Terms| {
            let error = self.roundings.error(graph, terms, Some(value));
            graph.add(value, error)
        };
        match entry {
            Entry::Chain(_, chain) => {
                let (terms, read) = &mut self.chains[chain as usize];
                *read.get_or_insert_with(|| with_error(graph, terms))
            }
            Entry::Real(stored) if is_subnormal(stored) => with_error(graph, &Terms::of(graph, value)),
            _ => value,
        }
    }

    pub fn outputs(&mut self, graph: &mut Graph, entries: &[Entry]) -> Outcome<Vec<Id>> {
        let values: Vec<_> = entries.iter().map(|&entry| self.read(graph, entry)).collect();
        self.roundings.guarded(graph, &values, self.narrowest)
    }
}
