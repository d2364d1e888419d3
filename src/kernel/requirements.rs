//! Where a closed loop begins, where it must get to, and where it must never be.

use std::sync::Arc;

use super::arithmetic::{Binary, End, ExactInterval, Truth, Unary};
use super::{Function, Graph, Grid, Id, Node, System, Var, is_empty};
use crate::span::Span;

/// An obstacle, a goal or a part of `start`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub name: String,
    pub span: Span,
    /// One condition on the states. A part of `start` may have a second: that no region's law acts there.
    pub condition: Arc<Function>,
}

impl Region {
    /// The conditions alone, in an order that does not depend on the spec's.
    pub fn shapes(regions: &[Self]) -> Vec<Arc<Function>> {
        let mut shapes: Vec<_> = regions.iter().map(|region| region.condition.clone()).collect();
        shapes.sort_by_key(|shape| shape.graph.fingerprint(shape.outputs[0]));
        shapes
    }

    /// The region of attraction that it is, if it is one.
    pub fn attraction(&self) -> Option<usize> {
        match self.condition.graph.node(self.condition.outputs[0]) {
            Node::Var(Var::Region(index)) => Some(*index),
            _ => None,
        }
    }

    pub fn names_attraction(&self) -> bool {
        self.condition.graph.vars(&self.condition.outputs).iter().any(|var| matches!(var, Var::Region(_)))
    }

    /// The condition that a state lies in none of `regions`.
    pub fn outside<'r>(regions: impl IntoIterator<Item = &'r Self>) -> Function {
        let graph = &mut Graph::default();
        let outside = graph.none_of(regions.into_iter().map(|region| &*region.condition));
        graph.extract(&[outside])
    }
}

impl Graph {
    /// The condition that none of `conditions` holds.
    pub fn none_of<'f>(&mut self, conditions: impl Iterator<Item = &'f Function>) -> Id {
        let any = conditions.fold(self.number(0), |any, condition| {
            let own = self.call(condition, |_, _| None)[0];
            self.binary(Binary::Or, any, own)
        });
        self.unary(Unary::Not, any)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirements {
    pub obstacles: Vec<Region>,
    /// How many of the last `obstacles` only keep a sensor's readings off the ends of a range.
    pub margins: usize,
    pub goals: Vec<Region>,
    pub starts: Vec<Region>,
    /// The most steps to the goal that status 2 allows.
    pub horizon: Option<u32>,
}

impl Requirements {
    /// Whether every state is shown to lie in a goal or in an obstacle, so that no other can be certified.
    pub fn is_all_goal(&self, system: &System) -> bool {
        is_empty(&Region::outside(self.goals.iter().chain(&self.obstacles)), &system.states)
    }

    /// A part of `start` that may lie in the ranges but outside the cells, and the name of that state.
    pub fn start_beyond<'s>(&'s self, system: &'s System, grid: &Grid) -> Option<(&'s Region, &'s str)> {
        let (states, axes) = (&system.states, &grid.axes);
        let mut gaps = states.iter().zip(axes).enumerate().flat_map(|(index, (state, axis))| {
            let open = |cut: usize| End { value: axis.cuts()[cut].clone(), open: true };
            let below = ExactInterval { lo: End::closed(state.lo.clone()), hi: open(0) };
            let above = ExactInterval { lo: open(axis.cells()), hi: End::closed(state.hi.clone()) };
            [below, above].into_iter().filter(|gap| gap.lo.value < gap.hi.value).map(move |gap| (index, gap))
        });
        gaps.find_map(|(index, gap)| {
            let side = |state: usize| {
                if state == index {
                    gap.clone()
                } else {
                    ExactInterval::closed(states[state].lo.clone(), states[state].hi.clone())
                }
            };
            let meets = |start: &&Region| {
                let value = start.condition.tape().enclose_exactly(|var| side(var.axis()));
                ExactInterval::floats(value[0].as_ref()).truth() != Truth::Never
            };
            Some((self.starts.iter().find(meets)?, states[index].name.as_str()))
        })
    }
}
