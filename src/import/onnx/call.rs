//! What every operator works with: its operands, its attributes, and the roundings of its results.

use super::floats::{Floats, is_subnormal};
use super::tensor::{Entry, Tensor};
use crate::format::proto::{self, Element};
use crate::import::Terms;
use crate::import::refusal::{DAMAGED, MAX_WEIGHTS, Outcome, Refusal};
use crate::kernel::{Graph, Id};

/// One operator's inputs and attributes, and the graph that its results go into.
pub struct Call<'c, 'f> {
    pub node: &'c proto::Node,
    pub inputs: Vec<Option<&'c Tensor>>,
    /// The type of its results.
    pub element: Element,
    pub opset: i64,
    pub graph: &'c mut Graph,
    /// Absent in exact arithmetic.
    pub floats: Option<&'c mut Floats<'f>>,
    pub weights: &'c mut usize,
}

impl<'c> Call<'c, '_> {
    pub fn optional(&self, index: usize) -> Option<&'c Tensor> {
        self.inputs.get(index).copied().flatten()
    }

    pub fn input(&self, index: usize) -> Outcome<&'c Tensor> {
        self.optional(index).ok_or_else(|| Refusal::new(format!("it lacks input {index}"), DAMAGED))
    }

    pub fn attribute(&self, name: &str) -> Option<&'c proto::Attribute> {
        self.node.attribute.iter().find(|attribute| attribute.name == name)
    }

    pub fn integer(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.i.unwrap_or(0))
    }

    pub fn real(&self, name: &str, default: f32) -> Outcome<Entry> {
        Entry::finite(self.attribute(name).map_or(default, |attribute| attribute.f.unwrap_or(0.0)).into())
    }

    /// A list that older opsets give as an attribute, and newer ones as input `index`.
    pub fn integers(&self, name: &str, index: usize) -> Outcome<Option<Vec<i64>>> {
        let listed = self.attribute(name).map(|attribute| Ok(attribute.ints.clone()));
        listed.or_else(|| self.optional(index).map(Tensor::integers)).transpose()
    }

    /// Counts weights before they are used, so that a huge layer is refused at once.
    pub fn spend(&mut self, weights: usize) -> Outcome<()> {
        *self.weights = self.weights.saturating_add(weights);
        if *self.weights > MAX_WEIGHTS { Err(Refusal::too_large()) } else { Ok(()) }
    }

    pub fn refuse_training(&self, is_training: bool) -> Outcome<()> {
        let is_training = is_training || (self.opset < 7 && self.integer("is_test", 0) == 0);
        if is_training {
            Err(Refusal::new("it is in training mode", "export the network for inference"))
        } else {
            Ok(())
        }
    }

    /// An operand's value. [`Entry::node`] leaves out the error of an open chain.
    pub fn read(&mut self, entry: Entry) -> Id {
        match &mut self.floats {
            Some(floats) => floats.read(self.graph, entry),
            None => entry.node(self.graph),
        }
    }

    /// The terms of an operand whose chain goes on.
    pub fn terms(&mut self, entry: Entry) -> Terms {
        match (entry, &self.floats) {
            (Entry::Chain(_, chain), Some(floats)) => floats.terms(chain),
            _ => {
                let value = entry.node(self.graph);
                Terms::of(self.graph, value)
            }
        }
    }

    /// A result that is `value` but for `times` roundings of `terms`.
    pub fn rounded(&mut self, value: Id, times: usize, terms: impl FnOnce(&mut Self) -> Terms) -> Outcome<Entry> {
        let precision = self.element.precision().filter(|_| self.floats.is_some());
        let terms = precision.map(|precision| (terms(self).rounded(times, precision), precision));
        match (&mut self.floats, terms) {
            (Some(floats), Some((terms, precision))) => floats.open(value, terms, precision),
            _ => Ok(Entry::Node(value)),
        }
    }

    /// In a replay, the float that a known float plus `sign` times another rounds to.
    pub fn replayed(&mut self, operands: [Entry; 2], sign: f64) -> Option<Entry> {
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
