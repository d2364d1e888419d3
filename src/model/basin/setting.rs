//! A `lyapunov` block, with the parts of the spec that it depends on.

use std::sync::Arc;

use super::{Chart, LinearLaw};
use crate::enclose::{Interval, Precision};
use crate::model::{Attraction, Frame, Function, Named, Plant, Region, Regulator, Spec, State};

#[derive(Clone, Debug, Hash)]
pub struct Setting {
    pub plant: Arc<Plant>,
    pub obstacles: Vec<Arc<Function>>,
    pub attraction: Arc<Attraction>,
    pub precision: Precision,
}

impl Setting {
    /// It leaves out the names and the partitions, which play no part.
    pub fn new(spec: &Spec, claim: &Named<Attraction>) -> Self {
        let mut plant = (*spec.plant).clone();
        plant.states.iter_mut().for_each(|state| state.name.clear());
        plant.inputs.iter_mut().for_each(|input| input.name.clear());
        (plant.grid.axes, plant.laws.axes, plant.laws.frame) = (Vec::new(), Vec::new(), Frame::Cell);
        let (obstacles, attraction) = (Region::shapes(&spec.obstacles), claim.problem.clone());
        Self { plant: Arc::new(plant), obstacles, attraction, precision: spec.architecture.precision }
    }

    /// The equilibrium as it is written, within the ranges of the periodic states.
    pub fn given(&self) -> Vec<f64> {
        let reduced = |(x, state): (f64, &State)| match state.range() {
            range if state.periodic && !(range.lo..range.hi).contains(&x) => {
                range.lo + (x - range.lo).rem_euclid(range.width())
            }
            _ => x,
        };
        self.attraction.equilibrium.constants().into_iter().zip(&self.plant.states).map(reduced).collect()
    }

    /// Whether `point` is near enough to the equilibrium as it is written to stand for it.
    pub fn is_near(&self, point: &[f64]) -> bool {
        /// As a share of each range.
        const MAX_SHIFT: f64 = 0.05;
        let is_near = |(state, (given, found)): (&State, (f64, &f64))| {
            (given - found).abs() <= MAX_SHIFT * state.range().width()
                && (state.periodic || state.surrounds(Interval::point(*found)))
        };
        self.plant.states.iter().zip(self.given().into_iter().zip(point)).all(is_near)
    }

    pub fn chart(&self) -> Chart {
        Chart::new(&self.plant, &self.obstacles, &self.given())
    }

    /// The law in the chart's coordinates.
    pub fn law(&self, chart: &Chart, lqr: Option<&LinearLaw>) -> Function {
        match &self.attraction.regulator {
            Regulator::Formula(law) => chart.unrolled(law),
            Regulator::Lqr { .. } => lqr.map(LinearLaw::function).unwrap_or_default(),
        }
    }
}
