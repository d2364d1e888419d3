//! What the goals and `start` come to, once the cells and the regions of attraction are known.

use std::borrow::Cow;
use std::sync::Arc;

use super::basin::RegionOfAttraction;
use super::{Function, Graph, Id, Region, Spec, Var, is_empty};
use crate::diagnostic::Diagnostic;
use crate::enclose::{Binary, End, ExactInterval, Truth, Unary};

impl Graph {
    fn none_of<'f>(&mut self, conditions: impl Iterator<Item = &'f Function>) -> Id {
        let any = conditions.fold(self.number(0), |any, condition| {
            let own = self.call(condition, |_, _| None)[0];
            self.binary(Binary::Or, any, own)
        });
        self.unary(Unary::Not, any)
    }
}

impl Region {
    fn names_attraction(&self) -> bool {
        self.condition.graph.vars(&self.condition.outputs).iter().any(|var| matches!(var, Var::Region(_)))
    }
}

impl Spec {
    /// Whether the controller depends on a region of attraction.
    pub fn names_attraction(&self) -> bool {
        self.goals.iter().chain(&self.starts).any(Region::names_attraction)
    }

    /// The spec, with each of its proven `regions` in place of its name.
    pub fn with_regions(&self, regions: &[Arc<RegionOfAttraction>]) -> Cow<'_, Self> {
        if !self.names_attraction() {
            return Cow::Borrowed(self);
        }
        let mut spec = self.clone();
        for goal in &mut spec.goals {
            let Some(region) = goal.attraction().map(|index| &regions[index]) else { continue };
            goal.condition = Arc::new(region.hands_over.clone());
            spec.handovers.push(region.clone());
        }
        for start in &mut spec.starts {
            let graph = &mut Graph::default();
            let mut conditions = graph.call(&start.condition, |graph, var| match var {
                Var::Region(index) => graph.call(&regions[index].holds_state, |_, _| None).pop(),
                _ => None,
            });
            if !spec.handovers.is_empty() {
                conditions.push(graph.none_of(spec.handovers.iter().map(|region| &region.hands_over)));
            }
            start.condition = Arc::new(graph.extract(&conditions));
        }
        Cow::Owned(spec)
    }

    /// The condition that a state lies in none of `regions`.
    pub fn outside<'r>(regions: impl IntoIterator<Item = &'r Region>) -> Function {
        let graph = &mut Graph::default();
        let outside = graph.none_of(regions.into_iter().map(|region| &*region.condition));
        graph.extract(&[outside])
    }

    /// Whether every state is shown to lie in a goal or in an obstacle, so that no other can be certified.
    pub fn is_all_goal(&self) -> bool {
        is_empty(&Self::outside(self.goals.iter().chain(&self.obstacles)), &self.plant.states)
    }

    /// An error if a part of `start` lies in the states' ranges but outside the cells.
    pub fn start_beyond_grid(&self) -> Option<Diagnostic> {
        let (states, axes) = (&self.plant.states, &self.plant.grid.axes);
        let mut gaps = states.iter().zip(axes).enumerate().flat_map(|(index, (state, axis))| {
            let open = |cut: usize| End { value: axis.cuts()[cut].clone(), open: true };
            let below = ExactInterval { lo: End::closed(state.lo.clone()), hi: open(0) };
            let above = ExactInterval { lo: open(axis.cells()), hi: End::closed(state.hi.clone()) };
            [below, above].into_iter().filter(|gap| gap.lo.value < gap.hi.value).map(move |gap| (index, gap))
        });
        let (start, state) = gaps.find_map(|(index, gap)| {
            let side = |state: usize| {
                if state == index {
                    gap.clone()
                } else {
                    ExactInterval::closed(states[state].lo.clone(), states[state].hi.clone())
                }
            };
            let meets = |start: &&Region| {
                let value = start.condition.tape().enclose_exactly(|var| side(var.state().unwrap_or(0)));
                ExactInterval::floats(value[0].as_ref()).truth() != Truth::Never
            };
            Some((self.starts.iter().find(meets)?, states[index].name.as_str()))
        })?;
        let message = format!("`start` is not certified: no cell covers that part of `{state}`");
        Some(
            Diagnostic::error(start.span, message, "extend the axis, or narrow `start`")
                .with(self.places.partition, "the cells"),
        )
    }
}
