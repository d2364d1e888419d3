//! What the goals and `start` come to, once the cells and the regions of attraction are known.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Function, Graph, Region, Spec, Var};
use crate::diagnostic::Diagnostic;
use crate::enclose::{End, ExactInterval, Truth};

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

    /// The spec, with each region's condition in place of its name.
    pub fn with_regions(&self, conditions: &[&Function]) -> Cow<'_, Self> {
        if !self.names_attraction() {
            return Cow::Borrowed(self);
        }
        let mut spec = self.clone();
        for region in spec.goals.iter_mut().chain(&mut spec.starts).filter(|region| region.names_attraction()) {
            let graph = &mut Graph::default();
            let condition = graph.call(&region.condition, |graph, var| match var {
                Var::Region(index) => graph.call(conditions.get(index)?, |_, _| None).pop(),
                _ => None,
            });
            region.condition = Arc::new(graph.extract(&condition));
        }
        Cow::Owned(spec)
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
