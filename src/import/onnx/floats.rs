//! The roundings of the file's operators, where it is read as it runs.
//!
//! Runtimes fuse a layer with the sums and the constant factors that follow it. So such a chain stays open, and gets
//! one error term when another operator reads it.

use super::tensor::Entry;
use super::{Call, Outcome};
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
    is_replay: bool,
    /// The narrowest type so far.
    narrowest: Precision,
}

fn is_subnormal(x: f64) -> bool {
    x != 0.0 && x.abs() < f32::MIN_POSITIVE.into()
}

impl<'f> Floats<'f> {
    pub fn new(roundings: &'f mut Roundings, is_replay: bool) -> Self {
        Self { roundings, chains: Vec::new(), is_replay, narrowest: Precision::Float64 }
    }

    fn open(&mut self, value: Id, terms: Terms, precision: Precision) -> Outcome<Entry> {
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
            let error = self.roundings.error(graph, terms);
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

impl Call<'_, '_> {
    /// An operand's value. [`Entry::node`] leaves out the error of an open chain.
    pub(super) fn read(&mut self, entry: Entry) -> Id {
        match &mut self.floats {
            Some(floats) => floats.read(self.graph, entry),
            None => entry.node(self.graph),
        }
    }

    /// The terms of an operand whose chain goes on.
    pub(super) fn terms(&mut self, entry: Entry) -> Terms {
        match (entry, &self.floats) {
            (Entry::Chain(_, chain), Some(floats)) => floats.chains[chain as usize].0.clone(),
            _ => {
                let value = entry.node(self.graph);
                Terms::of(self.graph, value)
            }
        }
    }

    /// A result that is `value` but for `times` roundings of `terms`.
    pub(super) fn rounded(
        &mut self,
        value: Id,
        times: usize,
        terms: impl FnOnce(&mut Self) -> Terms,
    ) -> Outcome<Entry> {
        let precision = self.element.precision().filter(|_| self.floats.is_some());
        let terms = precision.map(|precision| (terms(self).rounded(times, precision), precision));
        match (&mut self.floats, terms) {
            (Some(floats), Some((terms, precision))) => floats.open(value, terms, precision),
            _ => Ok(Entry::Node(value)),
        }
    }

    /// In a replay, the float that a known float plus `sign` times another rounds to.
    pub(super) fn replayed(&mut self, operands: [Entry; 2], sign: f64) -> Option<Entry> {
        let is_replay = self.floats.as_ref()?.is_replay && self.inputs.len() == 2;
        let [a, b] = operands.map(|entry| match entry {
            Entry::Real(known) => Some(known),
            Entry::Node(id) => self.graph.constant(id).filter(|known| known.lo == known.hi).map(|known| known.lo),
            _ => None,
        });
        let (a, b) = a.zip(b).filter(|_| is_replay)?;
        let sum = self.element.precision()?.round(a + sign * b);
        (sum.is_finite() && ![a, b, sum].into_iter().any(is_subnormal)).then_some(Entry::Real(sum))
    }
}
