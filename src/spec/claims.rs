//! What a spec claims, in the kernel's terms.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Sensing, Spec};
use crate::diagnostic::Diagnostic;
use crate::kernel::lyapunov::{ExportedRegion, Setting};
use crate::kernel::program::{Design, Tables};
use crate::kernel::{Graph, Grid, Region, System, Var};

impl Spec {
    /// Whether the controller depends on a region of attraction.
    pub fn names_attraction(&self) -> bool {
        self.requirements.goals.iter().chain(&self.requirements.starts).any(Region::names_attraction)
    }

    /// The spec, with each of its proven `regions` in place of its name.
    pub fn with_regions(&self, regions: &[Arc<ExportedRegion>]) -> Cow<'_, Self> {
        if !self.names_attraction() {
            return Cow::Borrowed(self);
        }
        let mut spec = self.clone();
        for goal in &mut spec.requirements.goals {
            let Some(region) = goal.attraction().map(|index| &regions[index]) else { continue };
            goal.condition = Arc::new(region.hands_over.clone());
            spec.handovers.push(region.clone());
        }
        for start in &mut spec.requirements.starts {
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

    /// The `lyapunov` block of this number. It leaves out the names, which play no part.
    pub fn attraction_setting(&self, index: usize) -> Setting {
        let with = |system: &System, obstacles: &[Region]| {
            let mut system = system.clone();
            system.states.iter_mut().for_each(|state| state.name.clear());
            system.inputs.iter_mut().for_each(|input| input.name.clear());
            Setting {
                system: Arc::new(system),
                obstacles: Region::shapes(obstacles),
                errors: Vec::new(),
                in_readings: None,
                attraction: self.attractions[index].problem.clone(),
                precision: self.architecture.precision,
            }
        };
        let in_readings = with(&self.plant.system, &self.requirements.obstacles);
        let Some(Sensing { system, obstacles, errors }) = &self.sensing else { return in_readings };
        let is_goal = self.requirements.goals.iter().any(|goal| goal.attraction() == Some(index));
        Setting {
            errors: errors.clone(),
            in_readings: is_goal.then(|| Box::new(in_readings)),
            ..with(system, obstacles)
        }
    }

    /// The controller that `tables` make on the cells of `grid`.
    pub fn design<'d>(&'d self, grid: &'d Grid, tables: Tables) -> Design<'d> {
        Design {
            system: &self.plant.system,
            cuts: tables.cuts(grid),
            grid,
            tables,
            policy: self.policy(),
            fallback: &self.fallback,
            handovers: &self.handovers,
        }
    }

    /// An error if a part of `start` lies in the states' ranges but outside the cells.
    pub fn start_beyond_grid(&self) -> Option<Diagnostic> {
        let (start, state) = self.requirements.start_beyond(&self.plant.system, &self.plant.grid)?;
        let message = format!("`start` is not certified: no cell covers that part of `{state}`");
        Some(
            Diagnostic::error(start.span, message, "extend the axis, or narrow `start`")
                .with(self.places.partition, "the cells"),
        )
    }
}
